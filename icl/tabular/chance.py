"""A threshold from training rows flags some sound rows on purpose. Those must not fail a gate."""

import numpy as np
from scipy.stats import poisson

from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.model import CellModel
from icl.tabular.findings import OUTRIGHT, Finding, rows_are

#: The marks of a value that is merely far out. Others, such as a power of ten, are those of an error.
_DEGREES = ("", "low", "high", "early", "late", "rare", "weekend", "hour")


def with_chance(findings: list[Finding], model: CellModel, rows: int, false_alarms: float) -> list[Finding]:
    """`findings`, with those that as many sound `rows` could have given merged into a last one."""
    # False alarms come in clusters, such as the lines of one invoice, so their number varies widely.
    most = c.GROWTH * (1 + false_alarms * rows)
    kept = [f for f in findings if f.count > most or not _is_chance(f, model, rows, false_alarms > 0)]
    told = {cell.row for finding in kept for cell in finding.cells}
    rest = {cell.row: cell for finding in findings for cell in finding.cells if cell.row not in told}
    weak = sorted(rest.values(), key=lambda cell: -cell.score)
    sentence = f"{rows_are(len(weak))} unusual, but no more than chance allows among so many."
    return kept + [Finding("chance::", None, "chance", sentence, len(weak), weak)] * bool(weak)


def _is_chance(finding: Finding, model: CellModel, rows: int, is_trained: bool) -> bool:
    reason = finding.cells[0].reason
    # A value that only looks like a code, as a refund of 100 does, is judged by its score.
    is_lookalike = reason and reason.kind == "code" and reason.value not in model.codes.get(reason.column, ())
    if finding.kind in OUTRIGHT and not is_lookalike:
        return False
    grave = np.array([cell.score for cell in finding.cells if cell.score > c.THRESHOLD])
    if reason and reason.kind == "unseen" and is_trained:
        part, new = model.parts[reason.column], len({cell.text for cell in finding.cells})
        # A long tail of rare values, as of countries, goes on beyond those of training.
        is_tail = (part.shares < c.RARE).sum() >= max(c.FEWEST, new)
        return is_tail or (not len(grave) and new <= c.GROWTH * (1 + rows * np.exp(-part.novelty)))
    if not len(grave) or not is_trained:
        return not len(grave)
    if reason:
        if reason.kind not in ("value", "date") or reason.mark not in _DEGREES:
            return False
        if model.parts[reason.column].is_ruled or model.columns[reason.column].constant is not None:
            return False
    # A sound row exceeds the score s with a chance of exp(-s). The cells come highest first.
    return bool((poisson.sf(np.arange(len(grave)), rows * np.exp(-grave)) > c.UNLIKELY).all())
