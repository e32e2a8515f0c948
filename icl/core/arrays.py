"""Names for the array types used throughout, and a random order of rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Array = NDArray[Any]


def shuffled(rows: int, seed: int = 0) -> Ints:
    """From a child of the seed, since a user who plants errors with that seed would choose the first rows."""
    return np.random.default_rng(np.random.SeedSequence(seed).spawn(1)[0]).permutation(rows)
