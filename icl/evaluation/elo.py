"""Elo ratings from a Bradley-Terry model, in which every dataset has the same weight."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icl.core.arrays import Floats
from icl.evaluation.significance import FEWEST_DATASETS

#: The anchor's rating. A lead of 400 points means odds of 10 to 1.
BASE = 1000.0
_POINTS_PER_LOGIT = 400 / np.log(10)
# A wide Gaussian prior on the strengths. Without it, an unbeaten method's rating would be infinite.
_PRIOR_PRECISION = 0.01
# Newton's method cannot overshoot while no strength moves further than this in one step.
_LONGEST_STEP = 0.5
# Scores that differ by rounding error alone are ties.
_DECIMALS = 9


@dataclass(frozen=True)
class Elo:
    """Ratings and their 95 % intervals, each of shape (methods,). NaN where the games cannot tell."""

    rating: Floats
    low: Floats
    high: Floats


def win_shares(scores: ArrayLike) -> Floats:
    """How often each method beats each other one, on the splits that both have run.

    Parameters
    ----------
    scores : array of shape (datasets, splits, methods)
        Higher is better. NaN marks a missing run.

    Returns
    -------
    array of shape (datasets, methods, methods)
        Entry [d, i, j] is the share of dataset d's splits that i wins against j, with a tie as half a win.
        Entries [d, i, j] and [d, j, i] add up to 1, or are both 0 if the two share no split of d.
    """
    values = np.asarray(scores, dtype=float)
    outcomes = (np.sign(np.round(values[..., :, None] - values[..., None, :], _DECIMALS)) + 1) / 2
    splits = np.isfinite(outcomes).sum(axis=1)
    return np.nansum(outcomes, axis=1) / np.maximum(splits, 1) * (1 - np.eye(values.shape[-1]))


def elo(shares: Floats, anchor: int | None = None, resamples: int = 1000, seed: int = 0) -> Elo:
    """Fit the ratings, and bootstrap their intervals over datasets.

    Parameters
    ----------
    shares : array of shape (datasets, methods, methods)
        As `win_shares` returns them.
    anchor : int or None
        The index of the method that is held at 1000. With None, the mean rating is 1000.
    resamples, seed : int
        The size and the seed of the bootstrap.

    Returns
    -------
    Elo
        A method has no rating unless a chain of games links it to the anchor (with None, to the method
        that played most). It has no interval unless it and the anchor each played on six datasets.
    """
    datasets, methods, _ = shares.shape
    played = (shares + shares.swapaxes(1, 2)).any(axis=2).sum(axis=0)
    draws = np.random.default_rng(seed).multinomial(datasets, np.full(datasets, 1 / datasets), resamples)
    # The first row takes every dataset once. The others are the bootstrap's samples.
    wins = np.tensordot(np.vstack([np.ones(datasets), draws]), shares, axes=1)
    strengths = _fit(wins, start=_fit(wins[:1], start=np.zeros(methods))[0])

    root = int(played.argmax()) if anchor is None else anchor
    linked = _linked(wins, root)
    if anchor is None:
        # A sample that lacks a method would be centred on a different field, so it is dropped.
        linked &= (linked == linked[0]).all(axis=1, keepdims=True)
        origin = (strengths * linked[0]).sum(axis=1) / max(linked[0].sum(), 1)
    else:
        origin = strengths[:, anchor]
    ratings = np.where(linked, BASE + _POINTS_PER_LOGIT * (strengths - origin[:, None]), np.nan)

    bounds = np.full((2, methods), np.nan)
    has_interval = (np.minimum(played, played[root]) >= FEWEST_DATASETS) & linked[1:].any(axis=0)
    if has_interval.any():
        bounds[:, has_interval] = np.nanquantile(ratings[1:, has_interval], [0.025, 0.975], axis=0)
    return Elo(ratings[0], *bounds)


def _fit(wins: Floats, start: Floats) -> Floats:
    """The most probable strengths, in logits, for each matrix of `wins`: (samples, methods, methods)."""
    games, won = wins + wins.swapaxes(1, 2), wins.sum(axis=2)
    strengths = np.tile(start, (len(wins), 1))
    diagonal = np.arange(len(start))
    active = np.arange(len(wins))
    while len(active):
        odds = np.exp(strengths[active])
        chances = odds[:, :, None] / (odds[:, :, None] + odds[:, None, :])
        expected = games[active] * chances
        gradient = won[active] - expected.sum(axis=2) - _PRIOR_PRECISION * strengths[active]
        hessian = expected * (1 - chances)
        hessian[:, diagonal, diagonal] = -hessian.sum(axis=2) - _PRIOR_PRECISION
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        length = np.abs(step).max(axis=1)
        strengths[active] -= step / np.maximum(length / _LONGEST_STEP, 1)[:, None]
        # Convergence is quadratic, so the error after a step of 1e-3 is about 1e-6.
        active = active[length > 1e-3]
    return strengths


def _linked(wins: Floats, root: int) -> NDArray[np.bool_]:
    """Shape (samples, methods): whether a chain of games leads from the method `root` to each method."""
    met = (wins + wins.swapaxes(1, 2)) > 0
    linked = met[:, root]
    while ((grown := linked | (met & linked[:, None, :]).any(axis=2)) != linked).any():
        linked = grown
    return linked
