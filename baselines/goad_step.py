"""GOAD's encoder and training step. Shapes: M projections, B rows, d columns, r projected, h embedded."""

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu_

from icl.baselines.weights import Weights, linear

SLOPE = 0.2
#: On a CPU, projections are taken in groups whose activations stay in the cache.
CACHED_VALUES = 1 << 18


def nearness(z: Tensor, centres: Tensor) -> Tensor:
    """-|z - c|² for each centre c, but for the term |z|², on which neither loss nor score depends."""
    return torch.addmm(centres.square().sum(dim=1), z, centres.T, beta=-1, alpha=2)


class GoadStep:
    """Call it with row numbers for one update. `centre_sum` adds up the batches' centres.

    The loss is the head's cross-entropy plus `triplet_weight` times
    max(0, |z - own centre|² + margin - |z - nearest other centre|²), averaged over rows and projections.
    """

    def __init__(
        self,
        X: Tensor,
        projections: Tensor,
        weights: Weights,
        margin: float,
        triplet_weight: float,
        dtype: torch.dtype,
    ) -> None:
        self.X, self.projections = X.to(dtype), projections.to(dtype)
        self.weights, self.margin, self.triplet_weight = weights, margin, triplet_weight
        # In bfloat16, the products read a rounded copy of the weights, and Adam keeps the exact ones.
        self.rounded = dtype != weights.flat.dtype
        self.flat, self.flat_gradient = weights.flat.to(dtype), weights.flat_gradient.to(dtype)
        self.values, self.gradients = weights.views(self.flat), weights.views(self.flat_gradient)
        self.layers = [name for name in self.values if name.startswith("encoder")]
        self.centre_sum = weights.flat.new_zeros(weights.values["head0.weight"].T.shape)
        self.on_gpu = X.is_cuda
        self._buffers: dict[int, Tensor] = {}

    def __call__(self, rows: Tensor) -> None:
        self.backward(self.X.index_select(0, rows))
        self.weights.update()

    def backward(self, x: Tensor) -> None:
        """Leave the loss's gradient for the batch x in `weights.gradients`."""
        (M, d, r), B, h = self.projections.shape, len(x), self.centre_sum.shape[1]
        size = M if self.on_gpu or self.rounded else max(1, CACHED_VALUES // (B * max(h, r)))
        groups = [slice(start, start + size) for start in range(0, M, size)]
        if self.rounded:
            self.flat.copy_(self.weights.flat)
        self.flat_gradient.zero_()
        if B not in self._buffers:  # Kept, as fresh pages cost a CPU more than the work done in them.
            self._buffers[B] = x.new_empty(len(self.layers) + 1, M, B, h)
        *hidden, upstream = self._buffers[B].unbind()
        # Narrow data is cheaper to meet with the product of the projection and the first layer.
        folded = 2 * d * h * (r + B) < B * r * (d + 2 * h)
        projected = [self._encode(x, group, folded, hidden) for group in groups]
        centre_gradient = self._losses(hidden[-1], upstream)
        for group, inputs in zip(groups, projected, strict=True):
            gradient = upstream[group].add_(centre_gradient[group, None], alpha=1 / B).view(-1, h)
            for i in reversed(range(len(hidden))):
                torch.ops.aten.leaky_relu_backward.grad_input(
                    gradient, hidden[i][group].view(-1, h), SLOPE, True, grad_input=gradient
                )
                if i > 0:
                    self.gradients[self.layers[i]].addmm_(hidden[i - 1][group].view(-1, h).T, gradient)
                    gradient = gradient @ self.values[self.layers[i]].T
            if folded:
                by_projection = gradient.view(-1, B, h)
                gradient = torch.bmm(x.T.expand(len(by_projection), d, B), by_projection).view(-1, h)
            self.gradients[self.layers[0]].addmm_(inputs.T, gradient)
        if self.rounded:
            self.weights.flat_gradient.copy_(self.flat_gradient)
        self.weights.flat_gradient /= M * B

    def _encode(self, x: Tensor, group: slice, folded: bool, hidden: list[Tensor]) -> Tensor:
        """Fill the group's part of `hidden`, and return what the first layer multiplied."""
        projections, first = self.projections[group], self.values[self.layers[0]]
        (count, d, r), h = projections.shape, first.shape[1]
        outputs = [layer[group].view(-1, h) for layer in hidden]
        if folded:
            inputs = projections.view(-1, r)
            torch.bmm(x.expand(count, -1, -1), (inputs @ first).view(count, d, h), out=hidden[0][group])
        else:
            inputs = torch.bmm(x.expand(count, -1, -1), projections).view(-1, r)
            torch.mm(inputs, first, out=outputs[0])
        leaky_relu_(outputs[0], SLOPE)
        for name, below, above in zip(self.layers[1:], outputs, outputs[1:], strict=False):
            leaky_relu_(torch.mm(below, self.values[name], out=above), SLOPE)
        return inputs

    def _losses(self, embeddings: Tensor, upstream: Tensor) -> Tensor:
        """Write the summed loss's gradient with the centres held fixed, and return that of the centres."""
        M, B, h = embeddings.shape
        exact = embeddings.to(self.centre_sum.dtype)  # Distances cancel digits that bfloat16 lacks.
        centres = exact.mean(dim=1)
        self.centre_sum += centres
        centre_gradient = torch.zeros_like(centres)
        size = M if self.on_gpu or self.rounded else max(1, CACHED_VALUES // (B * M))
        for start in range(0, M, size):
            group = slice(start, start + size)
            z, gradient = embeddings[group].view(-1, h), upstream[group].view(-1, h)
            errors = linear(self.values, "head0", z)
            torch.softmax(errors, dim=1, out=errors)
            _own(errors, B, start).sub_(1)
            self.gradients["head0.weight"].addmm_(z.T, errors)
            self.gradients["head0.bias"].add_(errors.sum(dim=0))
            torch.mm(errors, self.values["head0.weight"].T, out=gradient)
            self._add_triplet(exact[group], start, centres, upstream[group], centre_gradient)
        return centre_gradient

    def _add_triplet(
        self, z: Tensor, start: int, centres: Tensor, gradient: Tensor, centre_gradient: Tensor
    ) -> None:
        count, B, h = z.shape
        near = nearness(z.view(-1, h), centres)
        # Less the margin, a row's own centre is still the nearest exactly when its triplet loss is zero.
        # Its rival is then that centre itself, and its own gradient below is zero.
        _own(near, B, start).sub_(self.margin)
        # NumPy's argmax is vectorised; PyTorch's is not on a CPU.
        rival = near.argmax(dim=1) if near.is_cuda else torch.from_numpy(near.numpy().argmax(axis=1))
        rivals = centres.index_select(0, rival).view_as(z)
        strength = 2 * self.triplet_weight
        gradient.add_(rivals - centres[start : start + count, None], alpha=strength)
        # Offsets from a mean sum to zero, so the rows with no loss supply the others' own-centre term.
        away = (z - rivals).view(-1, h)
        if self.on_gpu:  # index_add_ would sum in a different order on every run.
            centre_gradient.addmm_(near.zero_().scatter_(1, rival[:, None], 1.0).T, away, alpha=strength)
        else:
            centre_gradient.index_add_(0, rival, away.mul_(strength))


def _own(table: Tensor, B: int, start: int) -> Tensor:
    """From (projections * B, M), a view of each row's entry for its own projection."""
    return table.view(-1, B, table.shape[1]).diagonal(start, dim1=0, dim2=2)
