"""The `icl_plus` detector."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from icl.core.arrays import Array, Floats, Ints
from icl.core.detector import Detector
from icl.core.distinct import distinct_rows
from icl.core.errors import InputError, unknown_name
from icl.core.explain import Explanation, Scorer, counterfactuals
from icl.core.param_checks import check_flag, resolve_seed
from icl.plus.copies import Copies, first_equal
from icl.plus.ensemble import BLENDS, Ensemble
from icl.plus.recipe import DEFAULTS, MEMBERS, Recipe
from icl.plus.search import choose_device

#: Learning from no more rows than this keeps time linear and a saved model's size bounded.
MAX_ROWS = 100_000
_VALUES_AT_ONCE = 2**22


class ICLPlus(Detector):
    """The general-purpose detector: how badly a row fits among its neighbours, in several views.

    A usual training row scores near 0, and the strangest of a thousand Gaussian rows 2 to 3.

    Parameters
    ----------
    contaminated : bool
        Whether the training rows may hold anomalies. If so, a row that equals a training row, or nearly
        does, is scored without it, so `decision_function` of the training rows equals `decision_scores_`.
    device : {"auto", "cpu", "cuda", "cuda:N"}
        Where neighbours are searched.
    random_state : int or None
    contamination : float
        Sets `threshold_` alone; see `Detector`.
    members : list of str, or None
        The scores to blend, from `icl.plus.recipe.MEMBERS`. None takes those that suit `contaminated`.
    blend : {"mean", "max"} or None
        Likewise.
    """

    revision = 3
    scoring_revision = 1

    def __init__(
        self,
        contaminated: bool = False,
        device: str = "auto",
        random_state: int | None = 0,
        contamination: float = 0.1,
        members: Sequence[str] | None = None,
        blend: str | None = None,
    ) -> None:
        self.contaminated = contaminated
        self.device = device
        self.random_state = random_state
        self.contamination = contamination
        self.members = members
        self.blend = blend

    @classmethod
    def _saved_settings(cls, settings: dict[str, Any], revision: int) -> dict[str, Any]:
        if revision >= 3:
            return settings
        members = DEFAULTS[True][0] if settings.get("contaminated") else ("plane", "ranks3")
        return settings | {"members": list(members), "blend": "max"}

    def counterfactuals(self, X: Any, groups: Sequence[Sequence[int]] | None = None) -> Explanation:
        """What `explain` is computed from, with the expected values; `groups` of columns change together."""
        if not self.contaminated:
            return super().counterfactuals(X, groups)
        rows = self._rows_to_score(X)
        super().counterfactuals(rows[:0], groups)  # Checks the groups against the true number of columns.
        # A changed training row would find its original as a neighbour. Two extra columns, which are in no
        # group and so never change, carry the index and the weight of the row to leave out.
        found = counterfactuals(
            lambda x: self._checked(self._leaving_out(x[:, :-2], x[:, -2].astype(np.intp), x[:, -1])),
            np.column_stack([rows, *self.copies_.nearly_equal(rows)]),
            np.pad(self.reference_rows_, [(0, 0), (0, 2)], constant_values=-2),
            [[j] for j in range(rows.shape[1])] if groups is None else groups,
        )
        return Explanation(found.scores, found.drops, found.expected[:, :-2])

    def diagnostics(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"device": self.device_.partition(":")[0]}
        if self.rows_given_ > len(self.rows_):
            facts["subsampled_rows"] = len(self.rows_)
        return facts

    def _fit(self, X: Floats) -> None:
        seed = resolve_seed(self.random_state)
        kept = np.sort(np.random.default_rng(seed).permutation(len(X))[:MAX_ROWS])
        self._learn(X[kept] if len(X) > MAX_ROWS else X, len(X), seed)

    def _learn(self, rows: Floats, rows_given: int, seed: int) -> None:
        check_flag(self, "contaminated")
        self.rows_, self.rows_given_, self.seed_ = rows, rows_given, seed
        self.device_ = choose_device(self.device)
        members, blend = self._members_and_blend()
        recipe = Recipe(rows, self.contaminated, seed, self.device_)
        self.ensemble_ = Ensemble([MEMBERS[name](recipe) for name in members], blend, rows, recipe.rng)
        if self.contaminated:
            self.copies_ = Copies(recipe.soft, rows)

    def _members_and_blend(self) -> tuple[Sequence[str], str]:
        members, blend = DEFAULTS[self.contaminated]
        members, blend = members if self.members is None else self.members, self.blend or blend
        if isinstance(members, str) or not isinstance(members, Sequence) or not members:
            raise InputError(f"members must be a list of some of {', '.join(MEMBERS)}, not {members!r}.")
        if blend not in list(BLENDS):
            raise unknown_name("blend", blend, BLENDS)
        if unknown := [name for name in members if name not in list(MEMBERS)]:
            raise unknown_name("member", unknown[0], MEMBERS)
        return members, blend

    def _score(self, X: Floats) -> Floats:
        def score(rows: Floats) -> Floats:
            if self.contaminated:
                return self._leaving_out(rows, *self.copies_.nearly_equal(rows))
            return self.ensemble_(rows, np.full(len(rows), -1))

        return _once_per_distinct_row(score, X)

    def _score_training_rows(self, X: Floats) -> Floats:
        return _once_per_distinct_row(lambda rows: self.ensemble_(rows, first_equal(self.rows_, rows)), X)

    def _leaving_out(self, X: Floats, own: Ints, weights: Floats) -> Floats:
        """The scores with the training rows `own` left out and with none left out, mixed by `weights`."""
        scores = self.ensemble_(X, own)
        mixed = np.flatnonzero((own >= 0) & (weights < 1))
        if len(mixed):
            plain = self.ensemble_(X[mixed], np.full(len(mixed), -1))
            scores[mixed] += (1 - weights[mixed]) * (plain - scores[mixed])
        return scores

    def _get_state(self) -> dict[str, Array]:
        # The members are rebuilt on loading: that takes seconds, and they would store the rows several times.
        return {"rows": self.rows_, "rows_given": np.array(self.rows_given_), "seed": np.array(self.seed_)}

    def _set_state(self, state: dict[str, Array]) -> None:
        rows = np.array(state["rows"], dtype=np.float64)
        if (
            rows.shape[1:] != (self.n_features_in_,)
            or len(rows) < self.min_rows
            or not np.isfinite(rows).all()
        ):
            raise InputError("The saved model's training rows are damaged. Fit and save the model again.")
        self._learn(rows, int(state["rows_given"].item()), resolve_seed(state["seed"].item()))


def _once_per_distinct_row(score: Scorer, X: Floats) -> Floats:
    """`score(X)`, in blocks that bound the memory."""
    scores = np.empty(len(X))
    step = max(1, _VALUES_AT_ONCE // max(X.shape[1], 32))
    for start in range(0, len(X), step):
        rows, inverse, _ = distinct_rows(X[start : start + step])
        scores[start : start + step] = score(rows)[inverse]
    return scores
