"""What a drawing function returns: tables, figures and claims, in no particular format yet."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas as pd
    from matplotlib.axes import Axes as Axes

    Canvas = matplotlib.figure.Figure
else:
    # For annotations only: matplotlib is slow to import, and printing a table does not need it.
    Axes = Canvas = Any

Verdict = Literal["holds", "does not hold", "too close to call", "too few runs"]
#: Whose claim it is. `BEYOND` is for those that neither paper makes.
ICL_PAPER, GOIX_PAPER, BEYOND = "Shenkar & Wolf", "Goix", "Beyond the papers"
#: The marks of a score whose runs were fitted on a subsample, or some of whose runs failed.
SUBSAMPLED, FAILED = "‡", "!"


@dataclass(frozen=True)
class Score:
    """A table cell: our mean over splits, and the paper's value. Without a mean it is a gap."""

    mean: float | None = None
    sd: float | None = None
    splits: int = 0
    paper: float | None = None
    paper_sd: float | None = None
    #: Footnote signs after our value and after the paper's; the table's notes explain them.
    mark: str = ""
    paper_mark: str = ""
    #: Printed in bold.
    best: bool = False
    #: The format of its numbers.
    form: str = ".1f"
    #: The second best, which a table with `runner_up` underlines.
    second: bool = field(default=False, compare=False)

    @classmethod
    def of(cls, values: Iterable[float], **fields: Any) -> "Score":
        """The mean and sample standard deviation of one value per split."""
        sample = np.fromiter(values, dtype=float)
        mean = float(sample.mean()) if len(sample) else None
        return cls(mean, float(sample.std(ddof=1)) if len(sample) > 1 else None, len(sample), **fields)

    @property
    def ours(self) -> "Score":
        """Without the paper's value."""
        return replace(self, paper=None, paper_sd=None, paper_mark="")


Cell = str | int | float | Score | None


def number(value: float, form: str = ".1f") -> Cell:
    """A number in the format `form`. NaN is a gap."""
    return None if np.isnan(value) else Score(value, form=form)


@dataclass(frozen=True)
class Table:
    """A table, written as Markdown, CSV and LaTeX. All text is plain; each format escapes it.

    Parameters
    ----------
    name
        The stem of its files, such as "table2".
    title
    columns
        The headings.
    rows
        A cell for each column: text, a number, a `Score`, or None for a gap.
    footer
        Summary rows, set apart from the others.
    notes
        Sentences under the table.
    clean
        Show the paper's values only under the footer's rows. The CSV file has them all in any case.
    detail
        Write the table, but do not print it in the terminal.
    highlight
        The rows, by their first cells, and the columns, by their headings, that stand out.
    runner_up
        Underline the second best.
    """

    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    footer: Sequence[Sequence[Cell]] = ()
    notes: Sequence[str] = ()
    clean: bool = False
    detail: bool = False
    highlight: Sequence[str] = ()
    runner_up: bool = False

    def __post_init__(self) -> None:
        for row in self.all_rows:
            if len(row) != len(self.columns):
                raise ValueError(f"{self.name}: a row has {len(row)} cells for {len(self.columns)} columns.")

    @classmethod
    def of(cls, name: str, title: str, frame: "pd.DataFrame", form: str = ".1f", **fields: Any) -> "Table":
        """From a DataFrame of cells, with its index first if that has a name. `form` is for its floats."""
        flat = frame.reset_index(drop=not any(frame.index.names)).to_dict("split")
        rows = [[number(c, form) if isinstance(c, float) else c for c in row] for row in flat["data"]]
        return cls(name, title, flat["columns"], rows, **fields)

    def with_columns(self, indices: Sequence[int]) -> "Table":
        rows, footer = ([[row[i] for i in indices] for row in part] for part in (self.rows, self.footer))
        return replace(self, columns=[self.columns[i] for i in indices], rows=rows, footer=footer)

    @property
    def all_rows(self) -> list[Sequence[Cell]]:
        return [*self.rows, *self.footer]

    @property
    def scores(self) -> list[Score]:
        return [cell for row in self.all_rows for cell in row if isinstance(cell, Score)]


@dataclass(frozen=True)
class Figure:
    """A picture, written as PDF, SVG and PNG.

    Parameters
    ----------
    name
        The stem of its files.
    title
    draw
        A function that fills an empty matplotlib figure, or a finished matplotlib figure.
    size
        Width and height in inches.
    notes
        The caption's sentences after the title.
    """

    name: str
    title: str
    draw: "Callable[[Canvas], object] | Canvas"
    size: tuple[float, float] = (6.5, 3.8)
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Claim:
    """A statement, and what the runs say of it. Claims are collected in verdict.md.

    Parameters
    ----------
    source
        Where it is made, such as "Table 2".
    statement
    published, ours, uncertainty
        The paper's figures, ours, and their interval, in words.
    verdict
        "holds", "does not hold", "too close to call" or "too few runs".
    rule
        How the verdict is reached.
    paper
        Whose claim it is.
    evidence
        The name of the table or figure to link to; by default, the experiment's first.
    command
        What to run if the verdict is "too few runs".
    id
        Its key in claims.yaml, if it is one of the project's.
    facts
        The numbers behind `ours`, by name, for the sentences that sum up the verdict.
    """

    source: str
    statement: str
    published: str
    ours: str
    uncertainty: str
    verdict: Verdict
    rule: str
    paper: str = ICL_PAPER
    evidence: str = ""
    command: str = ""
    id: str = ""
    facts: Mapping[str, Any] = field(default_factory=dict, compare=False)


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

    @property
    def tables(self) -> list[Table]:
        return [output for output in self.outputs if isinstance(output, Table)]

    @property
    def claims(self) -> list[Claim]:
        return [output for output in self.outputs if isinstance(output, Claim)]
