"""What is kept of a detector's draws, and the areas and curves that follow from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp

from icl.core.arrays import Floats
from icl.core.errors import InputError
from icl.evaluation.emmv.exact import HEIGHTS, MASSES, LevelSets, level_sets, monte_carlo_errors
from icl.evaluation.emmv.official import official_areas
from icl.evaluation.emmv.sampling import Design, Draw

#: With fewer, a volume is uncertain by more than 10 %.
FEW_HITS = 100
FEW_ROWS = 100
#: If this share of the held-out rows are also training rows, they can bias the 90 % level set.
MUCH_OVERLAP = 0.1
LARGEST_LOG = 700.0
_BOUNDED = "count as one hit each, so EM may be larger and MV smaller than given. Use more points"


class EmMvWarning(UserWarning):
    """The areas were computed, but something limits what they mean."""


@dataclass(frozen=True)
class DrawResult:
    """One detector in one draw."""

    sets: LevelSets
    log_volume: float
    #: Logarithms of the EM and MV areas, in the data's units.
    log_areas: Floats
    #: Their Monte-Carlo standard errors, for a single draw. Several draws use their spread instead.
    errors: tuple[float, float] | None = None

    @classmethod
    def of(cls, design: Design, draw: Draw, rows: Floats, points: Floats, official: bool = False) -> Self:
        """From the scores of the draw's rows and points."""
        sets = level_sets(rows, points, draw.weights)
        areas = official_areas(rows, points, design.subsampled) if official else sets.areas()
        errors = None
        if len(design) == 1 and sets.hits:
            errors = monte_carlo_errors(rows, points, draw.weights, np.random.default_rng(design.seed))
        with np.errstate(divide="ignore"):
            return cls(sets, draw.log_volume, np.log(areas) + [-draw.log_volume, draw.log_volume], errors)

    def bounded(self) -> "DrawResult":
        """For a draw without hits, the areas that one hit would give: bounds on the true EM and MV."""
        if self.sets.hits:
            return self
        sets = self.sets.with_a_hit()
        return DrawResult(sets, self.log_volume, np.log(sets.areas()) + [-self.log_volume, self.log_volume])


@dataclass(frozen=True)
class EmMv:
    """A detector's two areas, in the data's units. Compare them only on the same rows, options and seed."""

    #: The area under the Excess-Mass curve; larger is better.
    em: float
    #: The area under the Mass-Volume curve; smaller is better.
    mv: float
    #: Monte-Carlo standard errors: how much the areas vary with `random_state`.
    em_error: float
    mv_error: float
    #: (t, EM(t)) and (mass, MV(mass)), ready for `ax.plot(*curve)`.
    em_curve: tuple[Floats, Floats]
    mv_curve: tuple[Floats, Floats]
    #: Shape (draws,): the points that fell in the level set of mass 0.9.
    hits: Floats
    #: Shape (draws,): the areas of each draw, NaN where there was no hit.
    em_draws: Floats
    mv_draws: Floats
    #: The constant and discrete columns, by name or else by index.
    columns_left_out: list[str | int]
    #: What limits the result; each was also raised as an `EmMvWarning`.
    notes: list[str]

    def __repr__(self) -> str:
        return (
            f"EmMv(em={self.em:.4g} ± {self.em_error:.2g}, mv={self.mv:.4g} ± {self.mv_error:.2g}, "
            f"draws={len(self.hits)}, fewest hits={self.hits.min():.0f})"
        )


def summarise(per_draw: list[DrawResult], columns_left_out: list[str | int], notes: list[str]) -> EmMv:
    """Average over all draws. Dropping those without hits would drop the detector's smallest volumes."""
    hits = np.array([drawn.sets.hits for drawn in per_draw])
    if not hits.any():
        raise no_hits_error()
    used = [drawn.bounded() for drawn in per_draw]
    logs = np.array([drawn.log_areas for drawn in used])
    if np.abs(logs).max() > LARGEST_LOG:
        raise InputError(
            f"In these units the box has a volume of 1e{used[0].log_volume / np.log(10):.0f}, so the areas "
            "would overflow. Standardise the columns."
        )
    log_means = logsumexp(logs, axis=0) - np.log(len(used))
    em, mv = np.exp(log_means)
    if len(used) > 1:
        errors = np.exp(logs - log_means).std(axis=0, ddof=1) / np.sqrt(len(used))
    else:
        errors = used[0].errors or (np.inf, np.inf)
    # Averaging t at each height, not the height at each t, keeps the area under the curve equal to `em`.
    t = np.mean([drawn.sets.em_curve() * np.exp(-drawn.log_volume) for drawn in used], axis=0)
    volumes = np.mean([drawn.sets.mv_curve() * np.exp(drawn.log_volume) for drawn in used], axis=0)
    return EmMv(
        em=float(em),
        mv=float(mv),
        em_error=float(em * errors[0]),
        mv_error=float(mv * errors[1]),
        em_curve=(t, HEIGHTS.copy()),
        mv_curve=(MASSES.copy(), volumes),
        hits=hits,
        em_draws=np.where(hits > 0, np.exp(logs[:, 0]), np.nan),
        mv_draws=np.where(hits > 0, np.exp(logs[:, 1]), np.nan),
        columns_left_out=columns_left_out,
        notes=[*notes, *notes_on_hits(hits, _BOUNDED)],
    )


def no_hits_error() -> InputError:
    return InputError(
        "No random point fell in the level set that holds 90 % of the rows (zero hits), so its volume is "
        "unknown. Extreme values or many columns make the box too large. Use more points; in Python, also "
        "sampler='focused', or X_train with smaller feature subsets."
    )


def notes_on_hits(hits: Floats, fate: str = "were left out") -> list[str]:
    """Warnings for the hits of each draw, (draws,). `fate` says what was done with draws that had none."""
    notes = []
    if empty := int(np.sum(hits == 0)):
        notes.append(f"{empty} of {len(hits)} draws had zero hits in the 90 % level set and {fate}.")
    if (typical := float(np.median(hits[hits > 0]))) < FEW_HITS:
        notes.append(
            f"Few hits: about {typical:.0f} points fell in the 90 % level set, so a draw's volume is "
            f"uncertain by about {typical**-0.5:.0%}. Use more points."
        )
    return notes


def notes_on_rows(count: int) -> list[str]:
    """A warning if a handful of rows decide both areas."""
    if count >= FEW_ROWS:
        return []
    return [
        f"Only {count} rows are held out, so the worst {-(-count // 10)} decide. Use more rows or splits."
    ]


def notes_on_overlap(rows: Floats, training: Floats | None) -> list[str]:
    """A warning if the detector was fitted on many of the rows that judge it."""
    seen = set() if training is None else {row.tobytes() for row in training}
    share = sum(row.tobytes() in seen for row in rows) / len(rows)
    if share < MUCH_OVERLAP:
        return []
    found = (
        "X holds only training rows" if share == 1 else f"{share:.0%} of the rows of X are training rows too"
    )
    return [
        f"{found}, which flatters neighbour methods. Use held-out rows, without repeats of training rows."
    ]
