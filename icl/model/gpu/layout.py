"""Where the fused kernels find each parameter: one flat vector per member, in padded rows."""

from dataclasses import dataclass

import torch
from torch import Tensor

from icl.model.architecture import SIDES, Architecture, Layer, Side, Weights


def pitch(width: int) -> int:
    """A row's length in memory: aligned, with room for the constant 1 that yields the bias's gradient."""
    return (width + 16) // 16 * 16


@dataclass(frozen=True)
class FlatMatrix:
    """A matrix in the flat vector. A linear layer's bias is the column after its weights."""

    offset: int
    first_row: int
    rows: int
    row_pitch: int
    width: int
    #: Its gradient is summed from this many parts, stored one after another from `parts_offset`.
    parts: int
    parts_offset: int

    @property
    def size(self) -> int:
        return self.rows * self.row_pitch

    def of(self, flat: Tensor) -> Tensor:
        return flat[..., self.offset : self.offset + self.size].unflatten(-1, (self.rows, self.row_pitch))


class FlatLayout:
    """The blocks by name: "F.linear1", or "F.norm1" with a row of gains and one of shifts."""

    def __init__(self, architecture: Architecture, parts: dict[str, int]) -> None:
        self.blocks: dict[str, FlatMatrix] = {}
        self.size = self.rows = self.parts_size = 0
        self._layers = named_layers(architecture)
        for (side, i), layer in self._layers.items():
            name = f"{side}.linear{i}"
            self._add(name, pitch(layer.outputs), layer.inputs, parts[name])
            if layer.normed:
                self._add(f"{side}.norm{i}", 2, architecture.m, 1)

    def named_views(self, flat: Tensor) -> Weights:
        """The parameters within one member's vector, as views."""
        views = {}
        for (side, i), layer in self._layers.items():
            matrix = self.blocks[f"{side}.linear{i}"].of(flat)[: layer.outputs]
            views[f"{side}.linear{i}.weight"] = matrix[:, : layer.inputs]
            views[f"{side}.linear{i}.bias"] = matrix[:, layer.inputs]
            if layer.normed:
                block = self.blocks[f"{side}.norm{i}"]
                gains, shifts = block.of(flat)[:, : block.width]
                views |= {f"{side}.norm{i}.weight": gains, f"{side}.norm{i}.bias": shifts}
        return views

    def summed(self, parts: Tensor) -> Tensor:
        """Gradient parts, (members, parts_size), as flat gradients, (members, size)."""
        sums = [
            parts[:, b.parts_offset : b.parts_offset + b.parts * b.size]
            .unflatten(1, (b.parts, b.size))
            .sum(1)
            for b in self.blocks.values()
        ]
        return torch.cat(sums, dim=1)

    def row_table(self) -> Tensor:
        """For each row: offset, pitch, width, its first gradient part, step between parts, parts."""
        tables = []
        for b in self.blocks.values():
            first = torch.tensor([b.offset, b.row_pitch, b.width, b.parts_offset, b.size, b.parts])
            tables.append(
                first + torch.arange(b.rows)[:, None] * torch.tensor([1, 0, 0, 1, 0, 0]) * b.row_pitch
            )
        return torch.cat(tables).int()

    def _add(self, name: str, rows: int, width: int, parts: int) -> None:
        block = FlatMatrix(self.size, self.rows, rows, pitch(width), width, parts, self.parts_size)
        self.blocks[name] = block
        self.size += block.size
        self.rows += rows
        self.parts_size += parts * block.size


def named_layers(architecture: Architecture) -> dict[tuple[Side, int], Layer]:
    return {(side, i): layer for side in SIDES for i, layer in enumerate(architecture.layers(side), start=1)}
