"""Nearest neighbours: exact among a few thousand rows, and within overlapping cells among more."""

import numpy as np

from icl.core import nvidia
from icl.core.arrays import Floats, Ints

EXACT_ROWS = 8192
_ROWS_PER_CELL = 256
#: A row is listed in this many cells, so that a search of one cell sees across its borders.
_CELLS_PER_ROW = 6
#: Far above rounding error and far below any distance that matters.
_TIE_BREAK = 1e-7
_CPU_BLOCK = 2**17
_GPU_BLOCK = 2**26


def choose_device(device: str) -> str:
    """`device` as `cpu` or `cuda:N`. PyTorch takes seconds to import, so it is asked only if it may help."""
    if device == "cpu" or (device == "auto" and not nvidia.has_driver()):
        return "cpu"
    from icl.core.devices import resolve_device

    return str(resolve_device(device))


class Search:
    """Finds the `count` nearest of `points`, of shape (m, d), with 1 <= count <= m.

    Discrete columns make many distances equal. A tiny fixed penalty for each point breaks such ties,
    because rounding would decide differently from one batch, unit or device to the next.
    """

    def __init__(self, points: Floats, count: int, rng: np.random.Generator, device: str = "cpu") -> None:
        self._points = points
        self._count = count
        self._device = device
        self.tie_breakers = _TIE_BREAK * rng.random(len(points))
        self._cells: list[Ints] = []
        if len(points) > EXACT_ROWS:
            self._divide(rng)

    def __call__(self, queries: Floats) -> Ints:
        """(n, count) indices of points, in no particular order."""
        if not self._cells:
            return self._nearest(queries, self._points, self.tie_breakers, self._count)
        found = np.empty((len(queries), self._count), dtype=np.intp)
        homes = self._nearest_centres(queries, 1)
        for cell, asking in zip(self._cells, _rows_by_label(homes, len(self._cells)), strict=True):
            if len(asking):
                nearest = self._nearest(
                    queries[asking], self._points[cell], self.tie_breakers[cell], self._count
                )
                found[asking] = cell[nearest]
        return found

    def _divide(self, rng: np.random.Generator) -> None:
        """Place the cells' centres by two rounds of k-means on a sample, then list each cell's points."""
        cells = len(self._points) // _ROWS_PER_CELL
        sample = self._points[rng.permutation(len(self._points))[: 32 * cells]]
        self._centres = sample[:cells].copy()
        for _ in range(2):
            for cell, rows in enumerate(_rows_by_label(self._nearest_centres(sample, 1), cells)):
                if len(rows):
                    self._centres[cell] = sample[rows].mean(axis=0)
        listed = _rows_by_label(self._nearest_centres(self._points, _CELLS_PER_ROW), cells)
        everything = np.arange(len(self._points))
        self._cells = [rows if len(rows) >= self._count else everything for rows in listed]

    def _nearest_centres(self, queries: Floats, count: int) -> Ints:
        return self._nearest(queries, self._centres, self.tie_breakers[: len(self._centres)], count)

    def _nearest(self, queries: Floats, points: Floats, tie_breakers: Floats, count: int) -> Ints:
        # Half the squared distance, less a term that is the same for all points.
        offsets = 0.5 * np.einsum("md,md->m", points, points) + tie_breakers
        if self._device == "cpu":
            return smallest_with_numpy(queries, points, offsets, count)
        return smallest_with_torch(queries, points, offsets, count, self._device)


def smallest_with_numpy(queries: Floats, points: Floats, offsets: Floats, count: int) -> Ints:
    """(n, count) positions of the smallest entries in each row of `offsets - queries @ points.T`."""
    found = np.empty((len(queries), count), dtype=np.intp)
    step = max(64, _CPU_BLOCK // len(points))
    for start in range(0, len(queries), step):
        block = queries[start : start + step] @ points.T
        np.subtract(offsets, block, out=block)
        found[start : start + step] = (
            block.argmin(axis=1)[:, None] if count == 1 else block.argpartition(count - 1, axis=1)[:, :count]
        )
    return found


def smallest_with_torch(queries: Floats, points: Floats, offsets: Floats, count: int, device: str) -> Ints:
    """The same on a PyTorch device, in float64 too."""
    import torch

    asked, known, added = (torch.tensor(array, device=device) for array in (queries, points, offsets))
    found = [
        torch.addmm(added, block, known.T, alpha=-1).topk(count, largest=False, sorted=False).indices
        for block in asked.split(max(1, _GPU_BLOCK // len(points)))
    ]
    return torch.cat(found).cpu().numpy()


def _rows_by_label(labels: Ints, count: int) -> list[Ints]:
    """For each label below `count`, the rows of `labels`, of shape (n, width), that hold it."""
    order = np.argsort(labels, axis=None, kind="stable") // labels.shape[1]
    return np.split(order, np.bincount(labels.ravel(), minlength=count).cumsum()[:-1])
