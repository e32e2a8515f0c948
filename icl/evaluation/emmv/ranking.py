"""Rank several detectors on shared draws, and say which differences the data supports."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import stats

from icl.core.adapter import as_detector
from icl.core.arrays import Floats, Ints
from icl.core.errors import IclError, InputError
from icl.core.param_checks import resolve_seed
from icl.core.validation import as_matrix
from icl.evaluation.emmv.criteria import like_held_out
from icl.evaluation.emmv.result import (
    DrawResult,
    no_hits_error,
    notes_on_hits,
    notes_on_overlap,
    notes_on_rows,
)
from icl.evaluation.emmv.sampling import Design, Sampling
from icl.evaluation.emmv.scoring import Scorer

#: The procedure whose track record the `selection` experiment measures.
SELECTION = Sampling(points=20_000, draws=10, sampler="focused")
REPLICATES = 200
CONFIDENCE = 0.95
_UNMEASURED = (
    "Its level set of 90 % of the rows is too small for any random point to fall in (zero hits). "
    "Use more points."
)


@dataclass(frozen=True)
class Criterion:
    """One criterion for every candidate. Arrays have shape (candidates,)."""

    #: The logarithm of the geometric mean of the area over the draws.
    log_areas: Floats
    #: The candidates' indices, best first.
    order: Ints
    #: The logarithm of how many times worse than the best each one is, and the half-width of its
    #: interval. The intervals hold together with 95 % confidence.
    gaps: Floats
    margins: Floats
    #: The share of draws in which each one was best.
    shares_won: Floats

    @property
    def ratios(self) -> Floats:
        """Shape (3, candidates): how many times worse than the best, and the two ends of its interval."""
        return np.exp([self.gaps, self.gaps - self.margins, self.gaps + self.margins])

    @property
    def contenders(self) -> set[int]:
        """The best candidate, and those not significantly behind it."""
        return set(np.flatnonzero(self.gaps <= self.margins).tolist())


@dataclass(frozen=True)
class Ranking:
    """The result of `rank_detectors`."""

    names: list[str]
    em: Criterion
    mv: Criterion
    #: Geometric means over the draws, with volume as a share of the box: for each candidate, t at
    #: each of `exact.HEIGHTS` and the volume at each of `exact.MASSES`.
    em_curves: Floats
    mv_curves: Floats
    #: Shape (candidates, draws), including the draws that were left out for lack of hits.
    hits: Floats
    #: The indices of the constant and discrete columns.
    columns_left_out: list[int]
    #: Candidates that could not be judged, with the cause.
    refused: dict[str, str]
    notes: list[str]
    #: Those of `refused` that had no hit at all. A level set too small to measure may well be the best.
    unmeasured: list[str] = field(default_factory=list)

    @property
    def contenders(self) -> list[str]:
        """The candidates not significantly behind the best by EM or by MV, in EM's order."""
        either = self.em.contenders | self.mv.contenders
        # Zero hits mean a volume too small to measure, so such a candidate may be ahead of the leader.
        either |= set(
            np.flatnonzero(((self.hits == 0) & (self.hits[self.em.order[0]] > 0)).any(axis=1)).tolist()
        )
        return [self.names[i] for i in self.em.order if i in either]


def rank_detectors(
    detectors: Mapping[str, Any],
    X: Any,
    X_train: Any,
    *,
    random_state: int | None = 0,
    sampling: Sampling = SELECTION,
    on_progress: Callable[[int, int], None] | None = None,
) -> Ranking:
    """Rank detectors by EM and MV, on the same random draws.

    Areas are averaged geometrically, so that neither the columns' units nor a few subsets with
    extreme volumes decide.

    Parameters
    ----------
    detectors : dict
        By name, anything that `em_mv` takes. Copies are fitted, and the objects are left unchanged.
    X : (n, d) array or DataFrame
        The held-out rows.
    X_train : (m, d) array or DataFrame
    random_state : int or None
    sampling : Sampling
        The numbers of points and draws; by default, those of `icl select`.
    on_progress : callable, optional
        Called with the number of draws done and their total.

    Returns
    -------
    Ranking
        `.contenders` names the best and all that the data cannot tell from it.
    """
    rows, training, seed = as_matrix(X), like_held_out(X_train, X), resolve_seed(random_state)
    design = Design(rows, sampling, seed, can_refit=True)
    per_draw, refused = _score_draws(detectors, design, training, on_progress)
    unmeasured = [name for name, own in per_draw.items() if not any(drawn.sets.hits for drawn in own)]
    for name in unmeasured:
        refused[name] = _UNMEASURED
        del per_draw[name]
    if len(per_draw) < 2:
        causes = "".join(f" {name}: {cause}" for name, cause in refused.items())
        raise InputError(f"A ranking needs two detectors that can be judged, not {len(per_draw)}.{causes}")
    hits = np.array([[drawn.sets.hits for drawn in own] for own in per_draw.values()])
    # A draw is used only if every detector had hits in it, so that all are compared on the same draws.
    usable = np.flatnonzero(hits.all(axis=0))
    if len(usable) < min(2, len(design)):
        raise no_hits_error()
    table = [[own[draw] for draw in usable] for own in per_draw.values()]
    logs = np.array([[drawn.log_areas for drawn in own] for own in table])
    replicates = _resample_rows(table, np.random.default_rng([seed, *b"rank"]))
    with np.errstate(divide="ignore"):
        em_curves = np.exp(np.log([[o.sets.em_curve() for o in own] for own in table]).mean(axis=1))
    return Ranking(
        names=list(per_draw),
        em=_criterion(logs[..., 0], replicates[..., 0], larger_is_better=True),
        mv=_criterion(logs[..., 1], replicates[..., 1], larger_is_better=False),
        em_curves=em_curves,
        mv_curves=np.exp(np.log([[o.sets.mv_curve() for o in own] for own in table]).mean(axis=1)),
        hits=hits,
        columns_left_out=design.left_out.tolist(),
        refused=refused,
        notes=[
            *notes_on_rows(len(rows)),
            *notes_on_overlap(rows, training),
            *notes_on_hits(hits.min(axis=0)),
            *(
                f"{name} was judged with frozen=true, since EM and MV need a fixed scoring function."
                for name in per_draw
                if as_detector(detectors[name]).batch_dependent
            ),
        ],
        unmeasured=unmeasured,
    )


def _score_draws(
    detectors: Mapping[str, Any],
    design: Design,
    X_train: Floats | None,
    on_progress: Callable[[int, int], None] | None,
) -> tuple[dict[str, list[DrawResult]], dict[str, str]]:
    per_draw: dict[str, list[DrawResult]] = {name: [] for name in detectors}
    refused: dict[str, str] = {}
    for done, draw in enumerate(design, start=1):
        for name in list(per_draw):
            try:
                scores = Scorer(detectors[name], X_train, design.seed, refit=True)(draw)
                per_draw[name].append(DrawResult.of(design, draw, *scores))
            except IclError as error:
                refused[name] = str(error)
                del per_draw[name]
        if on_progress:
            on_progress(done, len(design))
    return per_draw, refused


def _resample_rows(table: list[list[DrawResult]], generator: np.random.Generator) -> Floats:
    """Mean log areas, (replicates, candidates, 2), with the same random row weights for all candidates."""
    count = len(table[0][0].sets.volumes)
    replicates = np.empty((REPLICATES, len(table), 2))
    for replicate in replicates:
        weights = generator.standard_exponential(count)
        for candidate, own in enumerate(table):
            # After resampling the 90 % level set may have no hits, which would make EM infinite.
            areas = [drawn.sets.areas(weights) for drawn in own]
            areas = [
                new if np.isfinite(new[0]) else o.sets.areas() for new, o in zip(areas, own, strict=True)
            ]
            replicate[candidate] = np.log(areas).mean(axis=0) + generator.normal(0, own[0].errors or (0, 0))
    return replicates


def _criterion(logs: Floats, replicates: Floats, larger_is_better: bool) -> Criterion:
    """From log areas, (candidates, draws), and their resampled means, (replicates, candidates)."""
    badness = -logs if larger_is_better else logs
    candidates, draws = logs.shape
    order = np.argsort(badness.mean(axis=1), kind="stable")
    gaps = badness - badness[order[0]]
    # Two sources of noise: which rows were held out, and which features and points were drawn.
    from_rows = (replicates - replicates[:, order[:1]]).var(axis=0, ddof=1)
    from_draws = gaps.var(axis=1, ddof=1) / draws if draws > 1 else np.zeros(candidates)
    # The leader was chosen after seeing the data, so Bonferroni's correction covers all pairs.
    level = 1 - (1 - CONFIDENCE) / (candidates * (candidates - 1))
    margins = np.sqrt(
        stats.norm.ppf(level) ** 2 * from_rows + stats.t.ppf(level, max(draws - 1, 1)) ** 2 * from_draws
    )
    won = badness == badness.min(axis=0)
    return Criterion(
        logs.mean(axis=1), order, gaps.mean(axis=1), margins, (won / won.sum(axis=0)).mean(axis=1)
    )
