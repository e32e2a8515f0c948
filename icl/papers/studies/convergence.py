"""Figures 6 and 9: how fast the matching is learned on noise, where no class can be learned."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from icl.datasets.synthetic import NORMAL_ROWS
from icl.papers.evidence import Evidence, mean_of_splits
from icl.papers.frames import Drawn, details, per_protocol, plan_of
from icl.render.curves import Curve, Panel, curves_figure
from icl.render.labels import split_range
from icl.render.outputs import Cell, Figure, Score, Table

_WIDTHS = (6, 15, 30)
_NOISES = {
    "uniform": "Uniform features lie in [-1, 1].",
    "gaussian": "Gaussian ones have unit variance and a mean drawn from [0, 1].",
}
_ACTIVATIONS = {"tanh": "tanh", "leaky_relu": "no tanh"}
_SERIES = {
    f"{noise.title()}, {words}": (noise, kind) for noise in _NOISES for kind, words in _ACTIVATIONS.items()
}
_TARGET_LOSS = 0.1


@per_protocol
def figure6(runs: pd.DataFrame) -> Drawn:
    return [*_figure(runs, ["uniform"])]


@per_protocol
def figure9(runs: pd.DataFrame) -> Drawn:
    return [*_figure(runs, list(_NOISES)), _table(runs)]


def epochs_behind_with_tanh(runs: pd.DataFrame) -> Evidence | None:
    """The percentage of epochs in which the loss on uniform noise is higher with tanh than without."""
    shares = {}
    for d in _WIDTHS:
        tanh, leaky = (_losses(runs, "uniform", d, activation) for activation in _ACTIVATIONS)
        tanh, leaky = tanh.align(leaky, join="inner")
        lengths = np.diff(tanh.index, prepend=0)
        shares[str(d)] = [100 * np.average(tanh[seed] > leaky[seed], weights=lengths) for seed in tanh]
    return mean_of_splits(shares, percent=True)


def ratio_of_epochs(runs: pd.DataFrame) -> Evidence | None:
    """The epochs that Gaussian noise takes to the target loss, over those that uniform noise takes."""
    ratios = {}
    for d in _WIDTHS:
        uniform, gaussian = (_epochs(_losses(runs, noise, d, "tanh")) for noise in _NOISES)
        ratios[str(d)] = (gaussian / uniform).tolist()
    return mean_of_splits(ratios)


def _losses(runs: pd.DataFrame, noise: str, d: int, activation: str) -> pd.DataFrame:
    """A column for each seed: the median loss within stretches of epochs, each given by its last."""
    name = plan_of(runs).icl(first_activation=activation)
    kept = details(runs, name, f"synthetic_{noise}_{d}", "loss_curve")
    return pd.DataFrame({seed: pd.Series(curve["losses"], curve["epochs"]) for seed, curve in kept.items()})


def _epochs(losses: pd.DataFrame) -> "pd.Series[float]":
    """By seed, the end of the first stretch at or below the target loss, or else of the last."""
    reached = losses <= _TARGET_LOSS
    return reached.idxmax().where(reached.any(), losses.index.max())


def _figure(runs: pd.DataFrame, noises: Sequence[str]) -> list[Figure]:
    panels, splits, epochs = [], [], 0
    for d in _WIDTHS:
        curves = {}
        for label, (noise, activation) in _SERIES.items():
            if noise in noises and len(losses := _losses(runs, noise, d, activation).T.clip(1e-6)):
                curves[label] = Curve(losses.median(), (losses.min(), losses.max()))
                splits.append(len(losses))
                epochs = max(epochs, losses.columns[-1])
        axes = {"title": f"d = {d}", "xlabel": "Epoch", "ylabel": "Training loss", "yscale": "log"}
        panels.append(Panel(curves, axes, chance=np.log(d - 1)))
    note = (
        f"{' '.join(_NOISES[noise] for noise in noises)} The paper gives no sizes: we train one repeat on "
        f"{NORMAL_ROWS // 2 + 1} rows with k = 2 for {epochs} epochs. Lines are medians and bands the range "
        f"over {split_range(splits)}, after a median over neighbouring epochs. "
        '"No tanh" puts a LeakyReLU after the first layer of F. The dotted line is the loss of guessing.'
    )
    return curves_figure(plan_of(runs).name, plan_of(runs).title, panels, len(_WIDTHS), [note])


def _table(runs: pd.DataFrame) -> Table:
    rows: list[list[Cell]] = []
    for d in _WIDTHS:
        row: list[Cell] = [f"d = {d}"]
        for noise, activation in _SERIES.values():
            losses = _losses(runs, noise, d, activation)
            cut_short = bool((losses.min() > _TARGET_LOSS).any())
            row.append(Score.of(_epochs(losses), form=".0f", mark="+" * cut_short))
        rows.append(row)
    note = (
        "Curves are stored at intervals of epochs, so a count may be 14% off. + marks runs that never got "
        "there and count with all their epochs."
    )
    title = f"Figures 6 and 9: epochs to a training loss of {_TARGET_LOSS}"
    return Table(f"{plan_of(runs).name}-epochs", title, ["Features", *_SERIES], rows, notes=[note])
