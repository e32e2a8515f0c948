"""What a drawing function returns: tables, figures and claims, in no particular format yet."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

#: A value printed in a paper, with its standard deviation if it has one.
PaperValue = tuple[float, float | None]
Verdict = Literal["holds", "does not hold", "undecided"]
#: Whose claim it is. `BEYOND` is for those that neither paper makes.
ICL_PAPER, GOIX_PAPER, BEYOND = "Shenkar & Wolf", "Goix", "Beyond the papers"


@dataclass(frozen=True)
class Score:
    """A table cell: our mean over splits, beside the paper's value. Without a mean it is a gap."""

    mean: float | None = None
    sd: float | None = None
    splits: int = 0
    paper: float | None = None
    paper_sd: float | None = None
    #: Footnote signs after our value and after the paper's; the table's notes explain them.
    mark: str = ""
    paper_mark: str = ""
    best: bool = False
    form: str = ".1f"

    @classmethod
    def of(cls, values: Iterable[float], paper: PaperValue | None = None, form: str = ".1f") -> "Score":
        """The mean and sample standard deviation of one value per split."""
        sample = np.fromiter(values, dtype=float)
        return cls(
            mean=float(sample.mean()) if len(sample) else None,
            sd=float(sample.std(ddof=1)) if len(sample) > 1 else None,
            splits=len(sample),
            paper=paper[0] if paper else None,
            paper_sd=paper[1] if paper else None,
            form=form,
        )

    def without_paper(self) -> "Score":
        return replace(self, paper=None, paper_sd=None, paper_mark="")


Cell = str | int | float | Score | None


@dataclass(frozen=True)
class Table:
    """Rows of cells under `columns`. All text is plain; each renderer escapes it."""

    #: The stem of its files, such as "table2".
    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    #: Summary rows, set apart from the others.
    footer: Sequence[Sequence[Cell]] = ()
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        for row in self.all_rows:
            if len(row) != len(self.columns):
                raise ValueError(f"{self.name}: a row has {len(row)} cells for {len(self.columns)} columns.")

    @property
    def all_rows(self) -> list[Sequence[Cell]]:
        return [*self.rows, *self.footer]


@dataclass(frozen=True)
class Figure:
    """A picture that is drawn only when it is written. The title and notes are its caption."""

    name: str
    title: str
    #: Fills an empty matplotlib figure.
    draw: Callable[["Canvas"], object]
    #: Width and height in inches.
    size: tuple[float, float] = (7.0, 4.0)
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Claim:
    """A statement of a paper, and what the stored runs say of it by a stated rule."""

    source: str
    statement: str
    published: str
    ours: str
    uncertainty: str
    verdict: Verdict
    rule: str
    paper: str = ICL_PAPER
    #: The name of the table or figure to link to; by default, the first that is returned with the claim.
    evidence: str = ""


Output = Table | Figure | Claim


@dataclass(frozen=True)
class Section:
    """One part of a report, such as all that one experiment draws."""

    name: str
    title: str
    outputs: Sequence[Output]

    @property
    def drawn(self) -> list[Table | Figure]:
        return [output for output in self.outputs if not isinstance(output, Claim)]
