"""DROCC's ascent, row by row. The gradient changes only in the few steps that switch a hidden unit."""

import numpy as np

from icl.baselines.compiled import vectorised
from icl.core.arrays import Floats


@vectorised
def walk(
    offset: Floats,
    at_rows: Floats,
    inputs: Floats,
    gradient: Floats,
    drift: Floats,
    slopes: Floats,
    drifts: Floats,
    inner: float,
    outer: float,
    rounds: int,
    steps_per_round: int,
    step_length: float,
) -> None:
    """Move each row's `offset` (n, d) in place. All arrays are float32.

    `at_rows` and `inputs` (n, h) are the hidden units' inputs at the row and at the moving point.
    `gradient` (n, d) is the network's there, and `drift` (n, h) what moving by it adds to `inputs`.
    Unit j, while active, contributes `slopes[j]` to the one and `drifts[j]` to the other.
    """
    n, d = offset.shape
    h = inputs.shape[1]
    before = np.empty(h, np.float32)
    for i in range(n):
        for j in range(h):
            before[j] = inputs[i, j]
        for _ in range(rounds):
            left = steps_per_round
            while left:
                switched = active = np.int32(0)
                for j in range(h):
                    switched += np.int32((inputs[i, j] > 0) != (before[j] > 0))
                    active += np.int32(inputs[i, j] > 0)
                j = 0
                while switched:
                    if (inputs[i, j] > 0) != (before[j] > 0):
                        sign = np.float32(1 if inputs[i, j] > 0 else -1)
                        for k in range(d):
                            gradient[i, k] += sign * slopes[j, k]
                        for k in range(h):
                            drift[i, k] += sign * drifts[j, k]
                        switched -= 1
                    j += 1
                squared = np.float32(0)
                for k in range(d):
                    squared += gradient[i, k] * gradient[i, k]
                # With no active unit, what is left of the gradient is rounding.
                stride = np.float32(step_length / np.sqrt(squared) if active and squared > 0 else 0)
                # The path is straight up to the next switch: take all remaining steps if none comes.
                leap = np.float32(left * stride)
                for j in range(h):
                    switched += np.int32((inputs[i, j] + leap * drift[i, j] > 0) != (inputs[i, j] > 0))
                move = stride if switched else leap
                left = left - 1 if switched else 0
                for j in range(h):
                    before[j] = inputs[i, j]
                    inputs[i, j] += move * drift[i, j]
                for k in range(d):
                    offset[i, k] += move * gradient[i, k]
            squared = np.float32(0)
            for k in range(d):
                squared += offset[i, k] * offset[i, k]
            length = np.sqrt(squared)
            if length > outer or 0 < length < inner:
                factor = np.float32(min(max(length, inner), outer) / length)
                for k in range(d):
                    offset[i, k] *= factor
                for j in range(h):
                    inputs[i, j] = at_rows[i, j] + factor * (inputs[i, j] - at_rows[i, j])
