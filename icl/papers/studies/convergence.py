"""Figures 6 and 9: how fast the matching is learned on noise, where no class can be learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from icl.core.arrays import Floats, Ints
from icl.datasets.synthetic import NORMAL_ROWS
from icl.papers.evidence import Evidence, mean_of_splits
from icl.papers.frames import Drawn, details, per_protocol, plan_of
from icl.render.labels import split_range
from icl.render.outputs import Cell, Figure, Score, Table
from icl.render.style import COLOURS

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_WIDTHS = (6, 15, 30)
_NOISES = {"uniform": "Uniform", "gaussian": "Gaussian"}
_ACTIVATIONS = {"tanh": "tanh", "leaky_relu": "no tanh"}
_TARGET_LOSS = 0.1


@dataclass(frozen=True)
class LossCurve:
    """The median training loss within stretches of epochs, each given by its last."""

    epochs: Ints
    losses: Floats

    def epochs_to(self, loss: float) -> int | None:
        """The end of the first stretch that is at or below `loss`; None if there is none."""
        reached = self.epochs[self.losses <= loss]
        return int(reached[0]) if len(reached) else None

    def share_above(self, other: "LossCurve") -> float:
        """The share of epochs in which this curve lies above one with the same stretches."""
        return float(np.average(self.losses > other.losses, weights=np.diff(self.epochs, prepend=0)))


@per_protocol
def figure6(runs: pd.DataFrame) -> Drawn:
    return _figure(runs, ["uniform"])


@per_protocol
def figure9(runs: pd.DataFrame) -> Drawn:
    return [*_figure(runs, list(_NOISES)), _table(runs)]


def epochs_behind_with_tanh(runs: pd.DataFrame) -> Evidence | None:
    """The percentage of epochs in which the loss on uniform noise is higher with tanh than without."""
    shares = {}
    for d in _WIDTHS:
        tanh, leaky = (_curves(runs, "uniform", d, activation) for activation in _ACTIVATIONS)
        shares[str(d)] = [100 * tanh[seed].share_above(leaky[seed]) for seed in tanh if seed in leaky]
    return mean_of_splits(shares, percent=True)


def ratio_of_epochs(runs: pd.DataFrame) -> Evidence | None:
    """The epochs that Gaussian noise takes to the target loss, over those that uniform noise takes."""
    ratios = {}
    for d in _WIDTHS:
        uniform, gaussian = (_curves(runs, noise, d, "tanh") for noise in _NOISES)
        ratios[str(d)] = [
            _epochs(gaussian[seed]) / _epochs(uniform[seed]) for seed in uniform if seed in gaussian
        ]
    return mean_of_splits(ratios)


def _curves(runs: pd.DataFrame, noise: str, d: int, activation: str) -> dict[int, LossCurve]:
    name = plan_of(runs).icl(first_activation=activation)
    kept = details(runs, name, f"synthetic_{noise}_{d}", "loss_curve")
    return {seed: LossCurve(np.array(c["epochs"]), np.array(c["losses"])) for seed, c in kept.items()}


def _epochs(curve: LossCurve) -> int:
    return curve.epochs_to(_TARGET_LOSS) or int(curve.epochs[-1])


def _figure(runs: pd.DataFrame, noises: Sequence[str]) -> Drawn:
    curves = {
        (d, noise, activation): list(found.values())
        for d in _WIDTHS
        for noise in noises
        for activation in _ACTIVATIONS
        if (found := _curves(runs, noise, d, activation))
    }
    epochs = max((run.epochs[-1] for found in curves.values() for run in found), default=0)
    recipes = {
        "uniform": "Uniform features lie in [-1, 1].",
        "gaussian": "Gaussian ones have unit variance and a mean drawn from [0, 1].",
    }
    note = (
        f"{' '.join(recipes[noise] for noise in noises)} The paper gives no sizes: we train one repeat on "
        f"{NORMAL_ROWS // 2 + 1} rows with k = 2 for {epochs} epochs. Lines are medians and bands the range "
        f"over {split_range(map(len, curves.values()))}, after a median over neighbouring epochs. "
        '"No tanh" puts a LeakyReLU after the first layer of F. The dotted line is the loss of guessing.'
    )
    plan = plan_of(runs)
    return [Figure(plan.name, plan.title, partial(_draw, curves), (7.0, 2.8), [note])] if curves else []


def _draw(curves: dict[tuple[int, str, str], list[LossCurve]], canvas: "Canvas") -> None:
    axes = dict(zip(_WIDTHS, canvas.subplots(1, len(_WIDTHS), sharex=True, sharey=True), strict=True))
    legend = {}
    for (d, noise, activation), runs in curves.items():
        epochs, losses = runs[0].epochs, np.maximum([run.losses for run in runs], 1e-6)
        colour = COLOURS[2 * (noise == "gaussian") + (activation != "tanh")]
        axes[d].fill_between(epochs, losses.min(axis=0), losses.max(axis=0), color=colour, alpha=0.2, lw=0)
        dashes = "-" if activation == "tanh" else "--"
        (line,) = axes[d].plot(epochs, np.median(losses, axis=0), dashes, color=colour)
        legend[f"{_NOISES[noise]}, {_ACTIVATIONS[activation]}"] = line
    for d, ax in axes.items():
        ax.axhline(np.log(d - 1), color="#555555", linewidth=0.9, linestyle=":")
        ax.set(title=f"d = {d}", xlabel="Epoch", yscale="log")
        ax.minorticks_off()
        ax.grid()
    axes[_WIDTHS[0]].set_ylabel("Training loss")
    canvas.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=4)


def _table(runs: pd.DataFrame) -> Table:
    series = [(noise, activation) for noise in _NOISES for activation in _ACTIVATIONS]
    rows: list[list[Cell]] = []
    for d in _WIDTHS:
        row: list[Cell] = [f"d = {d}"]
        for noise, activation in series:
            curves = _curves(runs, noise, d, activation).values()
            cut_short = any(run.epochs_to(_TARGET_LOSS) is None for run in curves)
            row.append(Score.of(map(_epochs, curves), form=".0f", mark="+" * cut_short))
        rows.append(row)
    columns = ["Features", *(f"{_NOISES[noise]}, {_ACTIVATIONS[activation]}" for noise, activation in series)]
    note = (
        "Read from the stored curves, to about 14%. + marks runs that never got there and count with all "
        "their epochs."
    )
    title = f"Figures 6 and 9: epochs to a training loss of {_TARGET_LOSS}"
    return Table(f"{plan_of(runs).name}-epochs", title, columns, rows, notes=[note])
