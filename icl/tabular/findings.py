"""Group the blamed cells into findings: one sentence for each expectation that has exceptions."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os.path import commonprefix

from icl.core.wording import counted, listed
from icl.io.cells import NAME_WIDTH, name_key, shown
from icl.tabular.cell_model.constants import DISAGREES
from icl.tabular.columns import Column
from icl.tabular.reasons import WHOLE_ROW, Cell, values_mark

EXAMPLES = 5
#: The kinds of finding that a sound table has too.
ROUTINE = ("period", "chance")
#: The kinds that are errors whatever their score.
OUTRIGHT = ("stray", "misspelt", "code")

#: The kind, the column and the `values_mark` in the id of a finding about new values.
_NEW_VALUES = re.compile(r"^(unseen|values)(:.*:)(.*)")


@dataclass(frozen=True)
class Finding:
    #: The same in every table that has this mistake: KIND:COLUMN:MARK.
    id: str
    #: The position among `ValueReader.checked`; None if it is about whole rows.
    column: int | None
    kind: str
    sentence: str
    count: int
    #: The flagged cells, the highest row first. A change to a whole column has none.
    cells: list[Cell]

    @property
    def stem(self) -> str:
        """The id without its new values. It stands for any number of them."""
        return _NEW_VALUES.sub(r"\1\2", self.id)


def finding_id(kind: str, column: int, mark: str, columns: Sequence[Column]) -> str:
    return f"{kind}:{'' if column == WHOLE_ROW else name_key(columns[column].name)}:{mark}"


def single_ids(name: str) -> list[str]:
    """An id for each of a finding's new values, the same whether they are rare or have changed the column."""
    new = _NEW_VALUES.fullmatch(name)
    return [f"values{new[2]}{value}" for value in new[3].split("+")] if new else [name]


def is_accepted(finding: Finding, cells: Sequence[Cell], scores: Mapping[str, float]) -> bool:
    """Whether a finding is accepted, as far as `cells` go. `scores` comes from `accepted_scores`."""
    # "Too high" fits a forgotten fee and a doubled amount alike, so only their sizes tell them apart.
    if cells and re.fullmatch(r"value:.*:(low|high|early|late)", finding.id):
        return max(cell.score for cell in cells) <= scores.get(finding.id, -math.inf) + DISAGREES
    own = finding.stem + values_mark(cell.text for cell in cells) if finding.kind == "unseen" else finding.id
    return any(set(single_ids(name)) <= scores.keys() for name in (own, finding.stem))


def group(cells: Iterable[Cell], columns: Sequence[Column]) -> list[Finding]:
    """The findings of `cells`, the gravest first."""
    groups: defaultdict[str, list[Cell]] = defaultdict(list)
    for cell in sorted(cells, key=lambda cell: (-cell.score, cell.row)):
        reason = cell.reason
        # A swap is told once, from the side of its first column.
        if not (reason and reason.kind == "swap" and reason.column > (reason.partner or 0)):
            groups[
                finding_id(reason.kind, reason.column, reason.mark, columns) if reason else "row::"
            ].append(cell)
    findings = [_finding(name, members, columns) for name, members in groups.items()]
    return sorted(findings, key=lambda finding: -finding.cells[0].score - math.log(finding.count))


def _finding(name: str, cells: list[Cell], columns: Sequence[Column]) -> Finding:
    first, count = cells[0].reason, len(cells)
    if first is None or first.column == WHOLE_ROW:
        claim = first.claim if first else "unusual as a whole, with no one cell to blame"
        return Finding(
            name, None, first.kind if first else "row", f"{rows_are(count)} {claim}.", count, cells
        )
    name += values_mark(cell.text for cell in cells) if first.kind == "unseen" else ""
    sentence = f"{shown(columns[first.column].name, NAME_WIDTH)} {first.claim} in {counted(count, 'row')}"
    if first.kind in ("stray", "misspelt", "unseen", "shape", "repeated"):
        texts = (_slip(cell) if first.kind == "misspelt" else shown(cell.text) for cell in cells)
        sentence += f": {listed(dict.fromkeys(texts), 3)}"
    sentence += f"; elsewhere {first.rule}." if first.rule else "."
    return Finding(name, first.column, first.kind, sentence, count, cells)


def _slip(cell: Cell) -> str:
    """Both spellings. Long ones begin near their first difference, which would otherwise be cut off."""
    same = commonprefix([cell.text.casefold(), cell.expected.casefold()])
    start = same.rfind(" ") + 1 if len(same) > 30 else 0
    return " for ".join("..." * bool(start) + shown(text[start:]) for text in (cell.text, cell.expected))


def rows_are(count: int) -> str:
    return f"{counted(count, 'row')} {'is' if count == 1 else 'are'}"
