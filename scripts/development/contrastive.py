"""A neighbour metric learned with a contrastive loss: measured for `icl_plus`, and left out of it."""

import numpy as np
from scipy.special import softmax

from icl.core.arrays import Floats, Ints
from icl.plus.search import Search

_STEPS, _BATCH, _NEGATIVES = 40, 128, 7
_SWAPPED_SHARE = 0.3
_LEARNING_RATE = 0.02


def loss_and_gradient(offsets: Floats, weights: Floats) -> tuple[float, Floats]:
    """InfoNCE with logits of -2 |offset @ weights|, and its gradient in `weights`, of shape (d, d).

    `offsets` (batch, candidates, d) lead from a neighbour to each candidate; the first is the true row.
    """
    mapped = offsets @ weights
    distances = np.sqrt((mapped**2).sum(axis=2) + 1e-2)
    chances = softmax(-2 * distances, axis=1)
    loss = -np.log(chances[:, 0] + 1e-300).mean()
    chances[:, 0] -= 1
    pulls = mapped * (-2 * chances / distances)[..., None]
    return float(loss), np.tensordot(offsets, pulls, axes=([0, 1], [0, 1])) / len(offsets)


def learn_map(Z: Floats, whitener: Floats, near_donors: bool, rng: np.random.Generator) -> Floats:
    """A (d, d) map under which a row of Z is nearer to its neighbour than its copies with swapped cells are.

    Training starts from `whitener`. Swapped cells come from the nearest tenth of the rows if `near_donors`,
    which makes harder negatives, and else from any row.
    """
    n, d = Z.shape
    white = Z @ whitener
    partners = _others(white, 3, rng)
    donors = _others(white, max(10, n // 10), rng) if near_donors else np.broadcast_to(np.arange(n), (n, n))
    unit = np.sqrt(((white - white[partners[:, 0]]) ** 2).sum(axis=1).mean() + 1e-3) / 2

    weights, momentum, square = np.eye(d), np.zeros((d, d)), 0.0
    for _ in range(_STEPS):
        rows = rng.integers(n, size=_BATCH)
        partner = partners[rows, rng.integers(partners.shape[1], size=_BATCH)]
        donor = donors[rows[:, None], rng.integers(donors.shape[1], size=(_BATCH, _NEGATIVES))]
        negatives = np.where(rng.random((_BATCH, _NEGATIVES, d)) < _SWAPPED_SHARE, Z[donor], Z[rows, None])
        candidates = np.concatenate([Z[rows, None], negatives], axis=1)
        _, gradient = loss_and_gradient((candidates - Z[partner, None]) @ whitener / unit, weights)
        momentum = 0.9 * momentum + 0.1 * gradient
        square = 0.9 * square + 0.1 * (gradient**2).sum()
        weights -= _LEARNING_RATE * np.sqrt(d) * momentum / np.sqrt(square + 1e-12)
    # Back to the whitener's size, on which the ensemble's least spread is set.
    return whitener @ weights * np.sqrt(d) / np.linalg.norm(weights)


def _others(points: Floats, count: int, rng: np.random.Generator) -> Ints:
    found = Search(points, min(count + 1, len(points)), rng)(points)
    itself_last = np.argsort(found == np.arange(len(points))[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, itself_last, axis=1)[:, :-1]
