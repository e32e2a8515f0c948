"""Group the blamed cells into findings: one sentence for each thing that is wrong with a table."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from icl.core.wording import counted, listed
from icl.io.cells import shown
from icl.tabular.columns import Column
from icl.tabular.reasons import Reason

EXAMPLES = 5
#: The kinds of finding that a sound table has too.
ROUTINE = ("period", "chance")


class Cell(NamedTuple):
    """A flagged row, and one of its reasons; None if no cell is to blame."""

    row: int
    score: float
    reason: Reason | None
    #: As the user wrote it.
    text: str = ""


@dataclass(frozen=True)
class Finding:
    #: The position among the model's used columns; None if it is about whole rows.
    column: int | None
    kind: str
    sentence: str
    count: int
    #: The flagged cells, the highest row first. For a change to a whole column, a few that are not flagged.
    cells: list[Cell]
    flags_rows: bool = True


def group(cells: list[Cell], columns: Sequence[Column], sure: float, chance: float) -> list[Finding]:
    """The findings of `cells`, which come highest first; the gravest first.

    A threshold from training rows flags some sound rows on purpose. So a group without a score above `sure`
    needs more than `chance` rows, or it joins one last finding.
    """
    patterns = Counter(_pattern(cell) for cell in cells)
    groups: defaultdict[tuple[object, ...], list[Cell]] = defaultdict(list)
    for cell in cells:
        pattern = _pattern(cell)
        # A swap is told once, from the side of its first column.
        if not (
            cell.reason and cell.reason.kind == "swap" and cell.reason.column > (cell.reason.partner or 0)
        ):
            is_shared = patterns[pattern] > 1 or pattern[1] != "value"
            groups[pattern if is_shared else (*pattern[:2], None)].append(cell)
    findings, weak = [], []
    for members in sorted(groups.values(), key=lambda members: -members[0].score - math.log(len(members))):
        if members[0].score > sure or len(members) > chance:
            findings.append(_finding(members, columns))
        else:
            weak += members
    told = {cell.row for finding in findings for cell in finding.cells}
    weak = sorted(
        {cell.row: cell for cell in weak if cell.row not in told}.values(), key=lambda cell: -cell.score
    )
    if weak:
        sentence = f"{_rows_are(len(weak))} mildly unusual, as the rate of false alarms would have it."
        findings.append(Finding(None, "chance", sentence, len(weak), weak))
    return findings


def _pattern(cell: Cell) -> tuple[object, ...]:
    """Equal for cells that are wrong in the same way."""
    reason = cell.reason
    if reason is None:
        return None, "row", None
    if reason.kind in ("swap", "date"):
        return reason.column, reason.kind, reason.remark
    return reason.column, reason.kind, _slip(reason) if reason.kind == "value" else None


def _slip(reason: Reason) -> str | None:
    """A mistake that has a name: a zero or a code, or a shifted decimal point."""
    if reason.is_level:
        return None
    if reason.value == 0 or (reason.value < 0 and set(f"{reason.value:g}") <= set("-9.")):
        return "one value"
    ratio = reason.value / reason.expected if reason.expected else math.nan
    if (
        ratio > 0
        and math.isfinite(ratio)
        and (power := round(math.log10(ratio)))
        and 0.8 < ratio / 10**power < 1.25
    ):
        return (
            f"about {10 ** abs(power):,} times too {'large' if power > 0 else 'small'}"
            if abs(power) < 10
            else None
        )
    return None


def _finding(cells: list[Cell], columns: Sequence[Column]) -> Finding:
    first, rows = cells[0].reason, counted(len(cells), "row")
    if first is None:
        sentence = f"{_rows_are(len(cells))} unusual as a whole, with no one cell to blame."
        return Finding(None, "row", sentence, len(cells), cells)
    column = columns[first.column]
    name, texts = shown(column.name), list(dict.fromkeys(shown(cell.text) or "blank" for cell in cells))
    reasons = [cell.reason for cell in cells if cell.reason]
    elsewhere = f"; elsewhere {first.rule}" if first.rule else ""
    if first.kind == "stray":
        sentence = f"{name} is not a {column.kind} in {rows}: {listed(texts, 3)}"
    elif first.kind == "code":
        sentence = f"{name} is {' or '.join(texts)} in {rows}, which looks like a code for missing"
    elif first.kind == "misspelt":
        pairs = (
            f"{shown(c.text)} for {column.format(r.expected)}" for c, r in zip(cells, reasons, strict=True)
        )
        sentence = f"{name} is misspelt in {rows}: {listed(dict.fromkeys(pairs), 3)}"
    elif first.kind == "unseen":
        sentence = f"{name} has an unknown value in {rows}: {listed(texts, 3)}"
    elif first.kind == "swap":
        sentence = f"{name} and {shown(columns[first.partner or 0].name)} look swapped in {rows}"
    elif first.kind == "date":
        sentence = f"{name} falls {first.remark} in {rows}, which it hardly ever does"
    elif len(slips := {_slip(reason) for reason in reasons}) == 1 and slips - {None, "one value"}:
        sentence = f"{name} is {slips.pop()} in {rows}{elsewhere}"
    elif len(texts) == 1 or slips == {"one value"}:
        sentence = f"{name} is {' or '.join(texts[:3])} in {rows}{elsewhere}"
    else:
        sentence = f"{name} is {_direction(reasons, column)} in {rows}{elsewhere}"
    return Finding(first.column, first.kind, sentence + ".", len(cells), cells)


def _direction(reasons: list[Reason], column: Column) -> str:
    if column.has_levels or any(math.isnan(reason.value - reason.expected) for reason in reasons):
        return "out of place"
    words = ("early", "late") if column.kind == "date" else ("low", "high")
    return " or ".join(f"too {words[high]}" for high in sorted({r.value > r.expected for r in reasons}))


def _rows_are(count: int) -> str:
    return f"{counted(count, 'row')} {'is' if count == 1 else 'are'}"
