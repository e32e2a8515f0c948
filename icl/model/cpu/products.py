"""The matrix product, where nearly all the time goes, and the rearrangements that feed it.

A bfloat16 operand is *paired*: each 32-bit element holds two neighbours along the summed axis. That is the
form which AVX-512's dot product and AMX's matrix product both take.
"""

from itertools import product

from llvmlite import ir

from icl.model.architecture import LEAKY_SLOPE
from icl.model.cpu.jit.functions import kernel
from icl.model.cpu.jit.language import (
    FLOAT32,
    INT32,
    Lanes,
    Matrix,
    Value,
    Variable,
    at_least,
    at_most,
    builder,
    intrinsic,
    loop,
    scalar,
    shuffle,
    target,
    vector,
    vectors,
    when,
    where,
)
from icl.model.cpu.jit.processor import TILE, amx, amx_registers, stack_matrix

#: The panel of the right operand that every row reuses. It must fit in the first-level cache.
_PANEL_BYTES = 22 * 1024
_HIGH_HALF = -(1 << 16)


def tile_shape() -> tuple[int, int]:
    """The rows and vectors of the result that fit in registers, beside one row of operands."""
    if target().registers == 16:
        return 4, 3
    return (5, 5) if target().is_x86 else (5, 4)


def multiply(
    shape: tuple[Value, Value, Value],
    a: Matrix,
    b: Matrix,
    out: Matrix,
    *,
    plus: Matrix | None = None,
    transposed: bool = False,
    leaky: bool = False,
    paired: bool = False,
) -> None:
    """out = a b + plus, then LeakyReLU if `leaky`.

    `shape` is (rows, depth, columns), and `transposed` applies to `a`. Each element is summed in the same
    order wherever it lies, so that a row's result does not depend on the other rows.
    """
    if paired and target().has("amx-bf16"):
        assert not transposed
        _multiply_with_amx(*shape, a, b, out, plus or out, plus is not None, leaky)
        return
    one = scalar(1)
    a, step = (Matrix(a.data, one), a.stride) if transposed else (a, one)
    _multiply(*shape, a, step, b, out, plus or out, scalar(plus is not None), scalar(leaky), paired)


@kernel
def _multiply(
    rows: Value,
    depth: Value,
    columns: Value,
    a: Matrix,
    step: Value,
    b: Matrix,
    out: Matrix,
    plus: Matrix,
    has_plus: Value,
    leaky: Value,
    paired: bool,
) -> None:
    lanes, widest = target().lanes, tile_shape()[1]
    deepest = _PANEL_BYTES // (4 * lanes * widest)
    count = (columns + lanes - 1) // lanes
    panels, slices = (count + widest - 1) // widest, (depth + deepest - 1) // deepest
    for i in loop(slices):
        near, far = depth * i // slices, depth * (i + 1) // slices
        # Later slices add to what the earlier ones have stored, and only the last applies the activation.
        for j in loop(panels):
            left, right = count * j // panels, count * (j + 1) // panels
            for width in range(1, widest + 1):
                with when((right - left).equals(width)):
                    _panel(
                        rows,
                        far - near,
                        a.from_column(near * step),
                        step,
                        (b + near).from_column(left * lanes),
                        out.from_column(left * lanes),
                        out.if_else(i > 0, plus).from_column(left * lanes),
                        has_plus | i,
                        where(far < depth, 0, leaky),
                        width,
                        paired,
                    )


@kernel
def _panel(
    rows: Value,
    depth: Value,
    a: Matrix,
    step: Value,
    b: Matrix,
    out: Matrix,
    plus: Matrix,
    has_plus: Value,
    leaky: Value,
    width: int,
    paired: bool,
) -> None:
    """`width` vectors of every row of the result, one tile of registers at a time."""
    height = tile_shape()[0]
    columns = [Lanes(j * target().lanes) for j in range(width)]
    for top in loop(rows, step=height):
        # A tile that runs past the end repeats the last row, so no remainder loop is needed.
        tile_rows = [at_most(top + i, rows - 1) for i in range(height)]
        sums = [[Variable(vector(0.0)) for _ in columns] for _ in tile_rows]
        cells = [(row, c, sums[i][j]) for i, row in enumerate(tile_rows) for j, c in enumerate(columns)]
        with when(has_plus > 0):
            for row, c, cell in cells:
                cell.set(plus[row][c])
        for k in loop(depth):
            right = [b[k][c] for c in columns]
            for row, row_sums in zip(tile_rows, sums, strict=True):
                left = vector(a[row][k * step])
                for cell, factor in zip(row_sums, right, strict=True):
                    cell.set(_add_pairs(cell, left, factor) if paired else cell + left * factor)
        with when(leaky > 0):
            for _, _, cell in cells:
                cell.set(leaky_relu(cell))
        for row, c, cell in cells:
            out[row][c] = cell


@kernel
def _multiply_with_amx(
    rows: Value,
    depth: Value,
    columns: Value,
    a: Matrix,
    b: Matrix,
    out: Matrix,
    plus: Matrix,
    has_plus: bool,
    leaky: bool,
) -> None:
    """It reads whole tiles, so up to the next multiple of `TILE`, `a` must be zero and `b` finite."""
    sums = stack_matrix(2 * TILE, 2 * TILE)
    with amx_registers():
        for top in loop(rows, step=2 * TILE):
            height = at_most(rows - top, 2 * TILE)
            for left in loop(columns, step=2 * TILE):
                width = at_most(columns - left, 2 * TILE)
                for down, across in product((1, 2), repeat=2):
                    with when(_tile_count(height).equals(down)), when(_tile_count(width).equals(across)):
                        _tiles(depth, a + top, b.from_column(left), sums, down, across)
                for i in loop(height):
                    for c in vectors(width):
                        cell = sums[i][c] + (plus[top + i] + left)[c] if has_plus else sums[i][c]
                        (out[top + i] + left)[c] = leaky_relu(cell) if leaky else cell


def _tile_count(size: Value) -> Value:
    return (size + TILE - 1) // TILE


def _tiles(depth: Value, a: Matrix, b: Matrix, sums: Matrix, down: int, across: int) -> None:
    """Up to two by two tiles of the result. Registers 0 to 3 hold them, 4 and 5 `a`, and 6 and 7 `b`."""
    tiles = list(product(range(down), range(across)))
    for i, j in tiles:
        amx("tilezero", 2 * i + j)
    for k in loop(depth, step=TILE):
        for i, j in tiles:
            if j == 0:
                amx("tileloadd64", 4 + i, memory=(a + i * TILE).from_column(k))
            if i == 0:
                amx("tileloaddt164", 6 + j, memory=(b + k).from_column(j * TILE))
            amx("tdpbf16ps", 2 * i + j, 4 + i, 6 + j)
    for i, j in tiles:
        amx("tilestored64", 2 * i + j, memory=(sums + i * TILE).from_column(j * TILE))


def leaky_relu(x: Value) -> Value:
    return at_least(x, x * LEAKY_SLOPE)


def _add_pairs(sums: Value, left: Value, right: Value) -> Value:
    """Add both bfloat16 products of each lane to its float32 sum."""
    if target().has("avx512bf16"):
        halves = [builder().bitcast(x.code, ir.VectorType(_BFloat(), 32)) for x in (left, right)]
        return intrinsic("llvm.x86.avx512bf16.dpbf16ps.512", sums.code.type, sums.code, *halves)
    # The same arithmetic in the same order, for processors without the instruction.
    a, b = left.bits_as(INT32), right.bits_as(INT32)
    sums = sums + (a & _HIGH_HALF).bits_as(FLOAT32) * (b & _HIGH_HALF).bits_as(FLOAT32)
    return sums + (a << 16).bits_as(FLOAT32) * (b << 16).bits_as(FLOAT32)


class _BFloat(ir.Type):
    """LLVM's bfloat16, for which llvmlite has no class."""

    def _to_string(self) -> str:
        return "bfloat"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _BFloat)

    def __hash__(self) -> int:
        return hash(_BFloat)


def _pair(low: Value, high: Value) -> Value:
    """Round two vectors to the nearest bfloat16, and put each lane's two into one element."""
    low, high = (x.bits_as(INT32) + (1 << 15) for x in (low, high))
    return (low >> 16 | high & _HIGH_HALF).bits_as(FLOAT32)


@kernel
def pair_rows(rows: Value, columns: Value, source: Matrix, out: Matrix) -> None:
    """(rows, columns) to (rows / 2, columns), rounding up with zeros."""
    for i in loop(rows, step=2):
        for c in vectors(columns):
            following = source[at_most(i + 1, rows - 1)][c]
            out[i // 2][c] = _pair(source[i][c], where(i + 1 < rows, following, 0.0))


@kernel
def pair_columns(rows: Value, columns: Value, source: Matrix, out: Matrix) -> None:
    """(rows, columns) to (rows, columns / 2), rounding up with zeros."""
    lanes = target().lanes
    for i in loop(rows):
        for start in loop(columns, step=2 * lanes):
            first, second = (c.below(columns, source[i][c]) for c in (Lanes(start), Lanes(start + lanes)))
            even, odd = (shuffle(first, second, list(range(parity, 2 * lanes, 2))) for parity in (0, 1))
            out[i][Lanes(start // 2)] = _pair(even, odd)


@kernel
def transpose(rows: Value, columns: Value, source: Matrix, out: Matrix) -> None:
    """(rows, columns) to (columns, rows). The padding of each new row becomes zero."""
    lanes = target().lanes
    half = lanes // 2
    interleavings = [
        [lane for i in range(half) for lane in (side + i, lanes + side + i)] for side in (0, half)
    ]
    for r in vectors(rows):
        top = scalar(r.start)
        for c in vectors(columns):
            square = [source[at_most(top + i, rows - 1)][c] for i in range(lanes)]
            for _ in range(lanes.bit_length() - 1):
                square = [
                    shuffle(square[i], square[half + i], lanes_in_order)
                    for i in range(half)
                    for lanes_in_order in interleavings
                ]
            for i, column in enumerate(square):
                out[c.start + i][r] = r.below(rows, column)
