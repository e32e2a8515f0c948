"""How the scores of several members become one."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import logsumexp

from icl.core.arrays import Floats, Ints
from icl.plus.members import Member

CALIBRATION_ROWS = 2048
#: Added to each member's spread, in standard deviations of the data. Where rows lie densely, as in one or
#: two columns, every gap in the tails would otherwise count as extraordinary.
_LEAST_SPREAD = 0.2
#: From standardised scores (members, n) to (n,). With the smooth "max", one high score is enough. The "mean"
#: is taken on a nearly logarithmic scale, so that one member's extreme score cannot outvote the others.
BLENDS: dict[str, Callable[[Floats], Floats]] = {
    "max": lambda scores: logsumexp(scores, axis=0) - np.log(len(scores)),
    "mean": lambda scores: np.sinh(np.arcsinh(scores).mean(axis=0)),
}


class Ensemble:
    """Members on a common scale, set by the scores of training `rows` with each row left out."""

    def __init__(self, members: Sequence[Member], blend: str, rows: Floats, rng: np.random.Generator) -> None:
        self.members, self._blend = members, blend
        probes = rng.permutation(len(rows))[:CALIBRATION_ROWS]
        scores = self._raw(rows[probes], probes)
        self._usual = np.median(scores, axis=1, keepdims=True)
        # For normal scores this estimates their standard deviation, but one wild row moves it far less.
        excess = np.sqrt(2 * np.pi) * np.maximum(scores - self._usual, 0).mean(axis=1, keepdims=True)
        self._spread = excess + _LEAST_SPREAD

    def __call__(self, X: Floats, own: Ints) -> Floats:
        """(n,) the blend of the members' scores."""
        return BLENDS[self._blend](self.standardised(X, own))

    def standardised(self, X: Floats, own: Ints) -> Floats:
        """(members, n) scores in spreads above the usual training row's."""
        return (self._raw(X, own) - self._usual) / self._spread

    def _raw(self, X: Floats, own: Ints) -> Floats:
        return np.array([member(X, own) for member in self.members])
