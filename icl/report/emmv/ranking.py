"""A ranking of detectors as tables and a verdict, for `icl select`."""

import numpy as np

from icl.evaluation.emmv import Ranking
from icl.evaluation.emmv.exact import HEIGHTS, MASSES
from icl.evaluation.emmv.ranking import Criterion
from icl.render.outputs import Cell, Score, Table

#: Positions in HEIGHTS and in MASSES.
_HEIGHTS_SHOWN, _MASSES_SHOWN = (10, 50, 100), (0, 50, 90)


def ranking_table(ranking: Ranking, aucs: dict[str, float] | None = None) -> Table:
    """`aucs` are the candidates' AUCs, in percent, where labels can check the ranking."""
    criteria = {"EM": ranking.em, "MV": ranking.mv}
    drawn = criteria if ranking.hits.shape[1] > 1 else {}
    rows: list[list[Cell]] = [
        [
            ranking.names[i],
            *(_behind(criterion, i) for criterion in criteria.values()),
            *(f"{criterion.shares_won[i]:.0%}" for criterion in drawn.values()),
            round(float(np.median(ranking.hits[i]))),
            *([Score(aucs.get(ranking.names[i]))] if aucs else []),
        ]
        for i in ranking.em.order
    ]
    columns = [
        "Detector",
        "EM, times worse",
        "MV, times worse",
        *(f"{name} draws won" for name in drawn),
        "Hits",
    ]
    notes = [
        "Times worse than the best, with 95% intervals that hold together. They cover the choice of held-out "
        "rows, features and points, not that of training rows. Hits are points in the 90% level set.",
        *(["AUC uses your labels on the held-out rows; the ranking does not."] if aucs else []),
    ]
    return Table("ranking", "Ranking", columns + ["AUC"] * bool(aucs), rows, notes=notes)


def curves_table(ranking: Ranking) -> Table:
    """Three points of each curve, for a terminal."""
    rows: list[list[Cell]] = [
        [
            ranking.names[i],
            *(f"{ranking.em_curves[i, j]:#.3g}" for j in _HEIGHTS_SHOWN),
            *(f"{ranking.mv_curves[i, j]:#.3g}" for j in _MASSES_SHOWN),
        ]
        for i in ranking.em.order
    ]
    columns = [
        "Detector",
        *(f"t at EM={HEIGHTS[j]:.2f}" for j in _HEIGHTS_SHOWN),
        *(f"Volume at mass={MASSES[j]:.2f}" for j in _MASSES_SHOWN),
    ]
    notes = ["Larger t and smaller volume are better. Volume is a share of the box around the held-out rows."]
    return Table("curves", "The EM and MV curves", columns, rows, notes=notes)


def verdict(ranking: Ranking) -> str:
    """One sentence on what the data does and does not separate."""
    first, *others = ranking.contenders
    if ranking.unmeasured:
        return (
            f"There is no verdict: the level sets of {', '.join(ranking.unmeasured)} were too small to "
            f"measure, and smaller is better. Of the others, {first} leads. Raise --points."
        )
    if not others:
        return f"{first} is ahead of every other candidate by both EM and MV, beyond the uncertainty."
    by_em, by_mv = (ranking.names[criterion.order[0]] for criterion in (ranking.em, ranking.mv))
    lean = f"both lean to {by_em}" if by_em == by_mv else f"EM leans to {by_em}, MV to {by_mv}"
    return f"This data cannot separate {', '.join([first, *others[:-1]])} and {others[-1]}: {lean}."


def _behind(criterion: Criterion, i: int) -> str:
    if i == criterion.order[0]:
        return "best"
    ratio, low, high = (f"{value:,.{2 * (value < 100)}f}" for value in criterion.ratios[:, i].tolist())
    return f"{ratio} ({low}, {high})"
