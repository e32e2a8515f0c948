"""A few hundred bytes that stand for a detector's ranking of the test rows, for the consensus of a pool."""

import base64

import numpy as np
from scipy.stats import rankdata

from icl.core.arrays import Floats

SKETCH_ROWS = 300


def encode_ranks(scores: Floats) -> str:
    """The ranks among themselves of the first rows, which must be in random order, at one byte each."""
    sample = scores[:SKETCH_ROWS]
    return base64.b64encode((rankdata(sample) * 255 / len(sample)).astype(np.uint8).tobytes()).decode()


def decode_ranks(text: str) -> Floats:
    """What `encode_ranks` stored, from 0 to 255."""
    return np.frombuffer(base64.b64decode(text), dtype=np.uint8).astype(np.float64)
