"""The one-class SVM on long, narrow tables: kernel sums and the dual problem as loops that vectorise.

Kernel values are float32, as in libsvm's cache, and sums are float64. The loops take rows in
`kernel_units`, in which the kernel is 2^-|x - v|².
"""

from typing import Any

import numpy as np
from numba import extending, float32, int32, void

from icl.baselines.compiled import vectorised
from icl.core.arrays import Floats, Ints

#: libsvm's stopping tolerance, and its curvature for a pair of equal rows.
_TOLERANCE, _FLAT = 1e-3, 1e-12
#: Kernel values are floored at 2^-86, about exp(-60), where they vanish beside the offset.
_FARTHEST = np.float32(86.0)
#: Added to a whole number, this leaves it in the low bits, with the exponent's bias.
_SHIFTER = np.float32(1.5 * 2.0**23 + 127)
#: 2^x on [-0.5, 0.5], to float32's precision.
_SERIES = np.polynomial.Chebyshev.interpolate(np.exp2, 5, [-0.5, 0.5]).convert(kind=np.polynomial.Polynomial)
_C = tuple(_SERIES.coef.astype(np.float32))
_CHUNK = 1024
#: Untyped, as numba's annotations keep the first argument, which callers do not pass.
_intrinsic: Any = extending.intrinsic


def suits(X: Floats, gamma: float) -> bool:
    """Whether X is long enough to repay these loops, too narrow for BLAS, and small enough for float32."""
    if len(X) < 1000 or X.shape[1] > 16:
        return False
    return bool(np.abs(kernel_units(X, np.median(X, axis=0), gamma)).max() <= 256)


def kernel_units(X: Floats, centre: Floats, gamma: float) -> Floats:
    """Rows beyond float32's range are moved in; the kernel has vanished long before."""
    with np.errstate(over="ignore"):
        return ((X - centre) * np.sqrt(gamma / np.log(2))).clip(-1e6, 1e6).astype(np.float32)


def kernel_sums(X: Floats, vectors: Floats, weights: Floats, gamma: float) -> Floats:
    """Sum over the vectors v of weight * exp(-gamma |x - v|²), for each row x; shape (n,)."""
    centre = np.median(vectors, axis=0)
    rows, vectors = kernel_units(X, centre, gamma), kernel_units(vectors, centre, gamma)
    # Rows too far from the vectors' box for any kernel value to count keep a sum of zero.
    outside = rows - np.clip(rows, vectors.min(axis=0), vectors.max(axis=0))
    within_reach = np.einsum("ij,ij->i", outside, outside) < _FARTHEST
    sums = np.zeros(len(rows))
    sums[within_reach] = _sums_in_units(rows[within_reach], vectors, weights)
    return sums


def solve(rows: Floats, counts: Ints, nu: float) -> tuple[Floats, float]:
    """The weights, (n,), and the offset of the one-class SVM of distinct rows with `counts` copies each.

    It minimises w'Kw / 2 for 0 <= w <= counts with sum(w) = nu * sum(counts), by sequential minimal
    optimisation with the second-order choice of pairs of Fan, Chen and Lin (JMLR 2005).
    """
    upper = counts.astype(np.float64)
    weights = np.clip(nu * upper.sum() - (np.cumsum(upper) - upper), 0, upper)
    gradient = _sums_in_units(rows, rows[weights > 0], weights[weights > 0])
    _optimise(np.ascontiguousarray(rows), np.ascontiguousarray(rows.T), upper, weights, gradient)
    free = (weights > 0) & (weights < upper)
    if free.any():
        return weights, float(gradient[free].mean())
    return weights, float(gradient[weights > 0].max() + gradient[weights == 0].min()) / 2


def _sums_in_units(rows: Floats, vectors: Floats, weights: Floats) -> Floats:
    return _sums(np.ascontiguousarray(rows), np.ascontiguousarray(vectors.T), weights.astype(np.float32))


@_intrinsic
def _use_widest_vectors(typing_context: Any) -> Any:
    """LLVM keeps to 256 bits on AVX-512 machines unless the function asks. Other machines ignore it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # llvmlite's own `add` knows only attributes without a value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')
        return context.get_dummy_value()

    return void(), generate


@_intrinsic
def _power_of_two(typing_context: Any, shifted: Any) -> Any:
    """2^n from n + _SHIFTER, by moving its low bits into the exponent."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = context.get_value_type(int32)
        bits = builder.shl(builder.bitcast(arguments[0], whole), whole(23))
        return builder.bitcast(bits, arguments[0].type)

    return float32(float32), generate


@extending.register_jitable(fastmath={"contract"})
def _kernel(squared: Any) -> Any:
    """2^-squared. NumPy's exp would be a call per value."""
    power = -(squared if squared < _FARTHEST else _FARTHEST)
    whole = np.rint(power)
    x = power - whole
    fraction = ((((_C[5] * x + _C[4]) * x + _C[3]) * x + _C[2]) * x + _C[1]) * x + _C[0]
    return fraction * _power_of_two(whole + _SHIFTER)


@vectorised
def _squared_distances(x: Floats, columns: Floats, start: int, out: Floats) -> None:
    _use_widest_vectors()
    first = np.uint64(start)  # Unsigned indices need no wrap-around check.
    for r in range(len(out)):
        out[r] = 0
    for j in range(len(x)):
        value = x[j]
        for r in range(len(out)):
            gap = value - columns[j, first + np.uint64(r)]
            out[r] += gap * gap


@vectorised
def _sums(rows: Floats, columns: Floats, weights: Floats) -> Floats:
    _use_widest_vectors()
    totals = np.zeros(len(rows))
    for start in range(0, len(weights), _CHUNK):
        chunk = weights[start : start + _CHUNK]
        squared = np.empty(len(chunk), np.float32)
        for i in range(len(rows)):
            _squared_distances(rows[i], columns, start, squared)
            total = np.float32(0)
            for r in range(len(chunk)):
                total += chunk[r] * _kernel(squared[r])
            totals[i] += total
    return totals


@vectorised
def _optimise(rows: Floats, columns: Floats, upper: Floats, weights: Floats, gradient: Floats) -> None:
    _use_widest_vectors()
    n = len(rows)
    gaining, losing = np.empty(n, np.float32), np.empty(n, np.float32)
    merit = np.empty(n)
    for _ in range(max(10_000_000, 100 * n)):
        for r in range(n):
            merit[r] = -gradient[r] if weights[r] < upper[r] else -np.inf
        i = _largest(merit)
        _squared_distances(rows[i], columns, 0, gaining)
        lowest, violations = gradient[i], 0
        for r in range(n):
            gaining[r] = _kernel(gaining[r])
            gap = gradient[r] - lowest if weights[r] > 0 else 0.0
            violations += gap >= _TOLERANCE
            curvature = 2.0 - 2.0 * gaining[r]
            merit[r] = gap * abs(gap) / (curvature if curvature > _FLAT else _FLAT)
        if not violations:
            return
        j = _largest(merit)
        wanted = (gradient[j] - lowest) / max(2.0 - 2.0 * gaining[j], _FLAT)
        room = upper[i] - weights[i]
        step = min(wanted, room, weights[j])
        weights[i] = upper[i] if step == room else weights[i] + step
        weights[j] -= step
        _squared_distances(rows[j], columns, 0, losing)
        for r in range(n):
            gradient[r] += step * (np.float64(gaining[r]) - _kernel(losing[r]))


@vectorised
def _largest(values: Floats) -> int:
    best, top = 0, values[0]
    for r in range(len(values)):
        if values[r] > top:
            best, top = r, values[r]
    return best
