"""The stack as about thirty Triton kernels a step, replayed as one CUDA graph."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor
from triton import JITFunction, cdiv

from icl.core.cuda_graphs import GraphedStep
from icl.model.architecture import SIDES, Architecture, Layer, Side, Weights
from icl.model.gpu import layer_kernels, loss_kernels, tiles, update_kernels
from icl.model.gpu.batches import distinct_rows, plan_batches
from icl.model.gpu.layout import FlatLayout, FlatMatrix, named_layers, pitch
from icl.model.repeats import Repeat

# A weight gradient is cut into parts until about this many programs share it.
_PROGRAMS = 396
_MOST_PARTS = 128


@contextmanager
def without_wgmma() -> Iterator[None]:
    """Compile the kernels without Hopper's WGMMA instructions meanwhile."""

    def forget_compiled_kernels() -> None:
        # Triton's cache on disk tells the two variants apart, but its cache in memory does not.
        for module in (layer_kernels, loss_kernels, update_kernels):
            for kernel in vars(module).values():
                if isinstance(kernel, JITFunction):
                    kernel.device_caches.clear()

    already_disabled = "DISABLE_MMA_V3" in os.environ
    os.environ.setdefault("DISABLE_MMA_V3", "1")
    forget_compiled_kernels()
    try:
        yield
    finally:
        if not already_disabled:
            del os.environ["DISABLE_MMA_V3"]
        forget_compiled_kernels()


@dataclass(frozen=True)
class _Stage:
    """One layer's place among the parameters, and its buffers."""

    layer: Layer
    linear: FlatMatrix
    affine: FlatMatrix | None
    output: Tensor
    gradient: Tensor
    norm: Tensor
    running: Tensor


class FusedStack:
    """The paper's architecture only. `precision` is that of the activations and hidden layers' products."""

    def __init__(
        self, architecture: Architecture, rows: Tensor, repeats: list[Repeat], batch_size: int, precision: str
    ) -> None:
        self._architecture, self._members, self._m = architecture, len(repeats), architecture.m
        self._device, self._low = rows.device, getattr(torch, precision)
        self._rows, self._inverse = distinct_rows(rows)
        self._capacity = min(batch_size, len(rows))
        layers = named_layers(architecture)
        self._layout = FlatLayout(
            architecture, {f"{s}.linear{i}": self._parts(layers[s, i]) for s, i in layers}
        )
        self._allocate_parameters(repeats)
        self._stages = {
            side: [self._stage(s, i, layers[s, i]) for s, i in layers if s == side] for side in SIDES
        }
        self._allocate_inputs(repeats)
        self._allocate_loss()
        self._in_order = plan_batches(self._inverse.expand(self._members, -1), self._capacity)
        # With no gradient yet, this only derives the rounded weights, biases and row sums.
        self._update(self._in_order[0])
        self._graphed_step = GraphedStep(self._step)

    def run_epoch(self, order: Tensor | None, active: Tensor) -> Tensor:
        plan = self._in_order if order is None else plan_batches(self._inverse[order], self._capacity)
        # A stopped member gets no rows. Multiplying also copies each batch to aligned memory; Triton
        # would compile every kernel again for an unaligned view.
        batches = (batch * active[:, None] for batch in plan)
        if len(plan) == 1:
            return self._graphed_step(next(batches))
        return torch.stack([self._graphed_step(batch).clone() for batch in batches]).mean(0)

    def weights(self) -> list[Weights]:
        members = self._named(self._parameters)
        for side, stages in self._stages.items():
            for i, stage in enumerate(stages, start=1):
                for weights, running in zip(members, stage.running.cpu(), strict=True):
                    if stage.affine:
                        weights[f"{side}.norm{i}.running_mean"] = running[:, 0].clone()
                        weights[f"{side}.norm{i}.running_var"] = running[:, 1].clone()
        return members

    def last_gradients(self) -> list[Weights]:
        return self._named(self._layout.summed(self._gradient_parts))

    def state(self) -> list[Tensor]:
        running = [stage.running for stages in self._stages.values() for stage in stages]
        return [
            self._steps,
            self._parameters,
            *self._moments,
            self._rounded,
            self._biases,
            self._row_sums,
            *running,
        ]

    def close(self) -> None:
        del self._graphed_step

    def _step(self, batch: Tensor) -> Tensor:
        for side in SIDES:
            self._forward(batch, side)
        self._contrast(batch)
        for side in SIDES:
            self._backward(batch, side)
        self._steps += 1
        self._update(batch)
        return self._losses.sum(1)

    def _forward(self, batch: Tensor, side: Side) -> None:
        layout, below = self._layout, None
        for stage in self._stages[side]:
            block = stage.linear
            if below is None:
                tile = tiles.first_layer(block.width, block.rows)
                layer_kernels.first_layer[self._grid(tile, block)](
                    batch, self._rows, self._columns[side], self._parameters[0, block.offset :],
                    self._vectors(block)[0], self._inputs[side], stage.output, stage.gradient, self._sums,
                    *self._sizes, self._architecture.d, block.width, block.row_pitch, layout.size,
                    layout.rows, block.rows, stage.layer.tanh, **tile,
                )  # fmt: skip
            else:
                tile = tiles.hidden_layer(block.row_pitch, block.rows)
                layer_kernels.hidden_layer[self._grid(tile, block)](
                    batch, below.output, below.norm, self._rounded[0, block.offset :], *self._vectors(block),
                    stage.output, self._sums, *self._sizes, layout.size, layout.rows,
                    block.row_pitch, block.rows, below.layer.normed, stage.layer.normed, **tile,
                )  # fmt: skip
            if stage.affine:
                update_kernels.norm_forward[self._m, self._members](
                    batch, self._sums, self._parameters[0, stage.affine.offset :], stage.norm, stage.running,
                    *self._sizes, *_slots(tile, block), stage.layer.outputs, pitch(self._m), layout.size,
                )  # fmt: skip
            below = stage

    def _contrast(self, batch: Tensor) -> None:
        f, g = (self._stages[side][-1] for side in SIDES)
        loss_kernels.contrast_forward[self._capacity * self._query_blocks, self._members](
            batch, f.output, g.output, *self._loss_buffers, self._losses, self._m, self._capacity,
            pitch(self._m), 1 / self._architecture.tau, f.linear.rows, **tiles.contrast_forward(self._m),
        )  # fmt: skip
        for mine, other in ((g, f), (f, g)):
            loss_kernels.contrast_backward[self._capacity, self._members](
                batch, mine.output, other.output, *self._loss_buffers, *self._vectors(mine.linear),
                mine.gradient, self._sums, *self._sizes, self._query_blocks, pitch(self._m),
                self._layout.rows, mine is f, f.linear.rows, **tiles.contrast_backward(self._m),
            )  # fmt: skip

    def _backward(self, batch: Tensor, side: Side) -> None:
        layout, stages = self._layout, self._stages[side]
        # F goes first, because the shared buffer still holds its sums from the loss kernel.
        slots = (1, 1)
        for i in reversed(range(len(stages) - 1)):
            stage, above = stages[i], stages[i + 1]
            if stage.affine:
                update_kernels.norm_backward[self._m, self._members](
                    batch, self._sums, self._parameters[0, stage.affine.offset :], stage.norm,
                    self._gradient_parts[0, stage.affine.parts_offset :], *self._sizes, *slots,
                    stage.layer.outputs, pitch(self._m), layout.size, layout.parts_size,
                )  # fmt: skip
            tile = tiles.layer_backward(above.linear.rows, stage.linear.rows)
            layer_kernels.layer_backward[self._grid(tile, stage.linear)](
                batch, above.gradient, self._rounded[0, above.linear.offset :], stage.norm,
                *self._vectors(stage.linear), stage.output, stage.gradient, self._sums, *self._sizes,
                layout.size, layout.rows, above.linear.rows, stage.layer.outputs, stage.linear.rows,
                stage.layer.tanh, stage.layer.normed, i > 0 and stages[i - 1].layer.normed, **tile,
            )  # fmt: skip
            slots = _slots(tile, stage.linear)
            self._weight_gradient(batch, above, stage.output)
        self._weight_gradient(batch, stages[0], self._inputs[side])

    def _weight_gradient(self, batch: Tensor, stage: _Stage, seen: Tensor) -> None:
        block = stage.linear
        tile = tiles.weight_gradient(block.rows, block.row_pitch)
        layer_kernels.weight_gradient[_gradient_tiles(stage.layer), block.parts, self._members](
            batch, stage.gradient, seen, self._gradient_parts[0, block.parts_offset :], self._m,
            self._capacity, block.rows, block.row_pitch, self._layout.parts_size, **tile,
        )  # fmt: skip

    def _update(self, batch: Tensor) -> None:
        update_kernels.adam[self._layout.rows, self._members](
            batch, self._row_table, self._gradient_parts, self._steps, self._parameters, *self._moments,
            self._rounded, self._biases, self._row_sums, self._capacity, self._layout.size,
            self._layout.parts_size,
        )  # fmt: skip

    def _grid(self, tile: tiles.Tile, block: FlatMatrix) -> tuple[int, int, int]:
        rows_per_tile, tiles_across = _slots(tile, block)
        return cdiv(self._capacity, rows_per_tile) * tiles_across, self._m, self._members

    def _vectors(self, block: FlatMatrix) -> tuple[Tensor, Tensor]:
        return self._biases[0, block.first_row :], self._row_sums[0, block.first_row :]

    def _parts(self, layer: Layer) -> int:
        wanted = _PROGRAMS // (_gradient_tiles(layer) * self._members)
        return max(1, min(wanted, _MOST_PARTS, self._m * self._capacity // 256))

    def _zeros(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(self._members, *shape, dtype=dtype, device=self._device)

    def _activations(self, width: int) -> Tensor:
        return self._zeros(self._m, self._capacity, pitch(width), dtype=self._low)

    def _allocate_parameters(self, repeats: list[Repeat]) -> None:
        layout = self._layout
        flat = torch.zeros(self._members, layout.size)
        for vector, repeat in zip(flat, repeats, strict=True):
            for name, view in layout.named_views(vector).items():
                view.copy_(repeat.weights[name])
        self._parameters = flat.to(self._device)
        self._moments = self._zeros(layout.size), self._zeros(layout.size)
        self._rounded = self._zeros(layout.size, dtype=self._low)
        self._biases, self._row_sums = self._zeros(layout.rows), self._zeros(layout.rows)
        self._gradient_parts = self._zeros(layout.parts_size)
        self._row_table = layout.row_table().to(self._device)
        self._steps = torch.zeros(1, dtype=torch.int32, device=self._device)

    def _stage(self, side: Side, i: int, layer: Layer) -> _Stage:
        running = self._zeros(self._m, 2)
        running[..., 1] = 1
        return _Stage(
            layer,
            self._layout.blocks[f"{side}.linear{i}"],
            self._layout.blocks.get(f"{side}.norm{i}"),
            self._activations(layer.outputs),
            self._activations(layer.outputs),
            self._zeros(self._m, layer_kernels.NORM_FIELDS.value),
            running,
        )

    def _allocate_inputs(self, repeats: list[Repeat]) -> None:
        permutations = torch.stack([torch.from_numpy(repeat.permutation) for repeat in repeats])
        self._columns, self._inputs = {}, {}
        for side, columns in zip(("G", "F"), self._architecture.window_columns(), strict=True):
            width = columns.shape[1]
            padded = torch.nn.functional.pad(permutations[:, columns], (0, pitch(width) - width))
            self._columns[side] = padded.int().to(self._device)
            self._inputs[side] = self._activations(width)

    def _allocate_loss(self) -> None:
        m, capacity, u = self._m, self._capacity, self._architecture.u
        self._query_blocks = cdiv(m, tiles.contrast_forward(m)["QUERIES"])
        self._loss_buffers = (
            self._zeros(capacity, 2, pitch(u)),
            self._zeros(capacity, m, pitch(m), dtype=self._low),
            self._zeros(capacity, 1 + self._query_blocks, m),
        )
        self._losses = self._zeros(capacity * self._query_blocks)
        # No tile is smaller than 32 by 32, and the loss takes a slot a row.
        slots = max(capacity, cdiv(capacity, 32) * cdiv(pitch(2 * u), 32))
        self._sums = self._zeros(m, slots, 2)
        self._sizes = m, capacity, slots

    def _named(self, flat: Tensor) -> list[Weights]:
        views = map(self._layout.named_views, flat.cpu())
        return [{name: view.contiguous().clone() for name, view in member.items()} for member in views]


def _slots(tile: tiles.Tile, block: FlatMatrix) -> tuple[int, int]:
    """A layer kernel leaves one slot of sums a tile: its rows, and the tiles across the layer."""
    return tile["ROWS"], cdiv(block.rows, tile["COLUMNS"])


def _gradient_tiles(layer: Layer) -> int:
    out_pitch, in_pitch = pitch(layer.outputs), pitch(layer.inputs)
    tile = tiles.weight_gradient(out_pitch, in_pitch)
    return cdiv(out_pitch, tile["OUTS"]) * cdiv(in_pitch, tile["INS"])
