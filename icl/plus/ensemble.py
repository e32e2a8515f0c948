"""How the scores of several members become one."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from icl.arrays import Floats, Ints
from icl.plus.members import Member
from icl.plus.views import soften

CALIBRATION_ROWS = 2048


class Ensemble:
    """Members on a common scale, set by the scores of training `rows` with each row left out.

    The scores of the `muted` members are softened. A small, consistent group is far from the crowd
    too, and should not outrank a row that is like no other.
    """

    def __init__(
        self, members: Sequence[Member], rows: Floats, rng: np.random.Generator, muted: Sequence[Member] = ()
    ) -> None:
        self._members = [*members, *muted]
        self._muted = slice(len(members), None)
        probes = rng.permutation(len(rows))[:CALIBRATION_ROWS]
        scores = self._raw(rows[probes], probes)
        self._usual = np.median(scores, axis=1, keepdims=True)
        # For normal scores this is their standard deviation, but one wild row moves it far less.
        excess = np.maximum(scores - self._usual, 0).mean(axis=1, keepdims=True)
        self._spread = np.sqrt(2 * np.pi) * excess + 1e-3

    def __call__(self, X: Floats, own: Ints) -> Floats:
        """(n,) a smooth maximum over the members: one alarm is enough."""
        return logsumexp(self.standardised(X, own), axis=0) - np.log(len(self._members))

    def standardised(self, X: Floats, own: Ints) -> Floats:
        """(members, n) scores in standard deviations above the usual training row's."""
        scores = (self._raw(X, own) - self._usual) / self._spread
        scores[self._muted] = soften(scores[self._muted])
        return scores

    def _raw(self, X: Floats, own: Ints) -> Floats:
        return np.array([member(X, own) for member in self._members])
