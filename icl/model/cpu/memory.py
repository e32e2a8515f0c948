"""Allocate the structs that the kernels work on."""

import math
from collections.abc import Mapping

import numpy as np

from icl.core.arrays import Array
from icl.model.architecture import SIDES, Architecture, is_parameter
from icl.model.cpu import structs
from icl.model.cpu.jit.functions import FilledStruct
from icl.model.plain import NORMALISATIONS

#: float32 values in a cache line, and in the widest vector.
LINE = 16
#: A block's activations, with the weights of one layer, should fit in the second-level cache.
BLOCK_WINDOWS = 140
#: More parts allow more threads, but each part's gradient has to be stored and added.
MOST_PARTS = 32
PART_WINDOWS = 1000


def aligned(size: int) -> Array:
    """Zeros that start on a cache line. A vector may be read from any of them, even the last."""
    buffer = np.zeros(size + 3 * LINE, np.float32)
    start = -buffer.ctypes.data // 4 % LINE
    return buffer[start : start + size]


def padded(width: int) -> int:
    """An odd number of cache lines, so that the rows of a matrix spread over all sets of the cache."""
    return (math.ceil(width / LINE) | 1) * LINE


def matrix(rows: int, width: int) -> Array:
    """(rows, padded width), with room for the whole squares that a transposition writes."""
    return aligned((rows + LINE) * padded(width)).reshape(-1, padded(width))[:rows]


def part_count(rows: int, m: int) -> int:
    """Into how many parts a batch is split: a power of two, so that cores share them evenly."""
    windows = rows * m
    wanted = max(windows // PART_WINDOWS, 2 if windows >= PART_WINDOWS // 2 else 1)
    return 1 << min(wanted, rows, MOST_PARTS).bit_length() - 1


class ParameterLayout:
    """Where each trained parameter lies in one flat array, and its gradient and Adam's averages in theirs."""

    def __init__(self, architecture: Architecture, names: list[str]) -> None:
        shapes = {}
        for side in SIDES:
            for i, layer in enumerate(architecture.layers(side), start=1):
                shapes[f"{side}.linear{i}.weight"] = layer.inputs, layer.outputs
                shapes[f"{side}.linear{i}.bias"] = 1, layer.outputs
                if layer.normed:
                    shapes[f"{side}.norm{i}.weight"] = shapes[f"{side}.norm{i}.bias"] = 1, architecture.m
        self.size = 0
        self._places = {}
        for name in filter(is_parameter, names):
            rows, width = shapes[name]
            self._places[name] = slice(self.size, self.size + rows * padded(width)), width
            self.size += rows * padded(width)

    def rows(self, flat: Array, name: str) -> Array:
        """As the kernels see it: padded, and a weight as (inputs, outputs)."""
        place, width = self._places[name]
        return flat[place].reshape(-1, padded(width))

    def views(self, flat: Array) -> dict[str, Array]:
        """As PyTorch sees them."""
        views = {}
        for name, (_, width) in self._places.items():
            values = self.rows(flat, name)[:, :width]
            views[name] = values.T if ".linear" in name and name.endswith("weight") else values[0]
        return views


def network(
    architecture: Architecture, layout: ParameterLayout, parameters: Array, statistics: Mapping[str, Array]
) -> FilledStruct:
    m, members = architecture.m, {}
    for side in SIDES:
        for i, layer in enumerate(architecture.layers(side), start=1):
            # First layers take the weight as it is, and pass no gradient on.
            inputs, outputs = (layer.inputs, layer.outputs) if i > 1 else (0, 0)
            members[f"{side.lower()}{i}"] = FilledStruct(
                structs.Layer,
                inputs=layer.inputs,
                outputs=layer.outputs,
                weight=layout.rows(parameters, f"{side}.linear{i}.weight"),
                bias=layout.rows(parameters, f"{side}.linear{i}.bias"),
                transposed=matrix(outputs, inputs),
                paired_rows=matrix(math.ceil(inputs / 2), outputs),
                paired_columns=matrix(inputs, math.ceil(outputs / 2)),
            )
            if layer.normed:
                members[f"{side.lower()}{i}_norm"] = FilledStruct(
                    structs.Norm,
                    m=m,
                    width=layer.outputs,
                    gain=layout.rows(parameters, f"{side}.norm{i}.weight"),
                    shift=layout.rows(parameters, f"{side}.norm{i}.bias"),
                    running_mean=statistics[f"{side}.norm{i}.running_mean"],
                    running_var=statistics[f"{side}.norm{i}.running_var"],
                    batch_mean=aligned(m),
                    batch_var=aligned(m),
                    mean_gradient=aligned(m),
                    mean_product=aligned(m),
                    sums=np.zeros((MOST_PARTS, m, 2)),
                )
    axes = NORMALISATIONS[architecture.normalisation]
    # Layers that this depth lacks are never read, but their fields need an address.
    unused = dict.fromkeys(["f3", "f4", "g3", "g4"], members["f1"])
    unused |= dict.fromkeys(["f2_norm", "f3_norm"], members["f1_norm"])
    return FilledStruct(
        structs.Network,
        m=m,
        u=architecture.u,
        tanh=architecture.layers("F")[0].tanh,
        within_windows_first=axes == (-1, -2),
        across_windows=-2 in axes,
        within_windows_last=axes[-1:] == (-1,),
        tau=architecture.tau,
        size=layout.size,
        parameters=parameters,
        **unused | members,
    )


def _hidden_widths(architecture: Architecture) -> dict[str, int]:
    """By name, from "f1" to "g3". A layer that this depth lacks has no width."""
    widths = dict.fromkeys(["f1", "f2", "f3", "g1", "g2", "g3"], 0)
    for side in SIDES:
        for i, layer in enumerate(architecture.layers(side)[:-1], start=1):
            widths[f"{side.lower()}{i}"] = layer.outputs
    return widths


def _saved_widths(architecture: Architecture) -> dict[str, int]:
    widths = _hidden_widths(architecture)
    gradients = {"f_gradient": widths[f"f{architecture.hidden_layers}"], "g1_gradient": widths["g1"]}
    m, u = (architecture.m, architecture.u) if architecture.negatives == "rows" else (0, 0)
    shared = {"f_embedding": u, "g_embedding": u, "logit_gradient": m}
    return {name: widths[name] for name in ("f1", "f2", "f3", "g1")} | gradients | shared


def saved(architecture: Architecture, rows: int) -> FilledStruct:
    windows = rows * architecture.m
    return FilledStruct(
        structs.SavedActivations,
        **{name: matrix(windows, width) for name, width in _saved_widths(architecture).items()},
    )


def scratch(architecture: Architecture) -> FilledStruct:
    m, u = architecture.m, architecture.u
    rows = max(1, BLOCK_WINDOWS // m)
    windows, widths = rows * m, _hidden_widths(architecture)

    def embedding() -> FilledStruct:
        return FilledStruct(
            structs.Embedding,
            values=matrix(windows, u),
            gradient=matrix(m, u),
            column_scale=aligned(padded(u)),
            window_length=aligned(m),
            projection=aligned(padded(u)),
        )

    return FilledStruct(
        structs.Scratch,
        block_rows=rows,
        saved=saved(architecture, rows),
        windows=matrix(windows, architecture.k),
        **{name: matrix(windows, width) for name, width in widths.items()},
        g2_gradient=matrix(windows, widths["g2"]),
        g3_gradient=matrix(windows, widths["g3"]),
        f=embedding(),
        g=embedding(),
        g_transposed=matrix(u, m),
        logits=matrix(m, m),
        running=aligned(padded(u)),
        paired_left=matrix(windows, 2 * u),
        paired_right=matrix(windows, 2 * u),
        paired_transposed=matrix(2 * u, math.ceil(windows / 2)),
    )
