"""Random scores: the control that every detector should beat."""

from hashlib import blake2b

import numpy as np

from icl.core.arrays import Array, Floats
from icl.core.detector import Detector
from icl.core.distinct import distinct_rows
from icl.core.param_checks import resolve_seed


class RandomScorer(Detector):
    """Uniform scores in [0, 1], from a seeded hash of each row, so that a row always gets the same one.

    Parameters
    ----------
    random_state : int or None
    contamination : float
    """

    def __init__(self, random_state: int | None = 0, contamination: float = 0.1) -> None:
        self.random_state = random_state
        self.contamination = contamination

    def _fit(self, X: Floats) -> None:
        self.seed_ = resolve_seed(self.random_state)

    def _score(self, X: Floats) -> Floats:
        rows, inverse, _ = distinct_rows(X + 0.0)  # Adding zero turns -0.0 into 0.0.
        salt = self.seed_.to_bytes(8, "little")
        digests = b"".join(blake2b(row.tobytes(), digest_size=8, salt=salt).digest() for row in rows)
        return (np.frombuffer(digests, dtype="<u8") / 2.0**64)[inverse]

    def _get_state(self) -> dict[str, Array]:
        return {"seed": np.array([self.seed_])}

    def _set_state(self, state: dict[str, Array]) -> None:
        self.seed_ = int(state["seed"][0])
