"""Figures 6 and 9: how fast the matching is learned on noise, where no class can be learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.datasets.synthetic import NORMAL_ROWS
from icl.papers.evidence import (
    OVER_SPLITS,
    Statement,
    mean_over_splits,
)
from icl.papers.study import Study, per_protocol
from icl.render.labels import split_range
from icl.render.outputs import Cell, Figure, Output, Score, Table
from icl.render.style import COLOURS

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_WIDTHS = (6, 15, 30)
_NOISES = {"uniform": "Uniform", "gaussian": "Gaussian"}
_ACTIVATIONS = {"tanh": "tanh", "leaky_relu": "no tanh"}
_TARGET_LOSS = 0.1
_FEW_EPOCHS = 0.2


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
def figure6(study: Study) -> list[Output]:
    shares = {}
    for d in _WIDTHS:
        tanh, leaky = (_curves(study, "uniform", d, activation) for activation in _ACTIVATIONS)
        shares[str(d)] = [100 * tanh[seed].share_above(leaky[seed]) for seed in tanh if seed in leaky]
    slower = Statement(
        "Figure 6",
        "The tanh in F slows down learning on noise.",
        "a higher loss with tanh on most epochs",
        f"Holds if the loss with tanh is higher in over half of the epochs, averaged over d. {OVER_SPLITS}",
        topic="slower learning with tanh",
    )
    share = mean_over_splits(shares, percent=True)
    return [
        *_figure(study, ["uniform"]),
        slower.judge(share, above=50, ours="higher in {mean}% of the epochs", form=".0f"),
    ]


@per_protocol
def figure9(study: Study) -> list[Output]:
    ratios = {}
    for d in _WIDTHS:
        uniform, gaussian = (_curves(study, noise, d, "tanh") for noise in _NOISES)
        pairs = [(_epochs(gaussian[seed]), _epochs(uniform[seed])) for seed in uniform if seed in gaussian]
        ratios[str(d)] = [fast / slow for fast, slow in pairs]
    sooner = Statement(
        "Figure 9",
        "On Gaussian noise with a mean for each feature, the same loss takes a tenth of the epochs.",
        "0.1 of the epochs on uniform noise",
        f"Holds if the ratio of the epochs to a loss of {_TARGET_LOSS}, averaged over d, is below "
        f"{_FEW_EPOCHS}. A run that never gets there counts with all its epochs. {OVER_SPLITS}",
        topic="the tenfold speed-up of Figure 9",
    )
    return [
        *_figure(study, list(_NOISES)),
        _table(study),
        sooner.judge(mean_over_splits(ratios), below=_FEW_EPOCHS, ours="{mean} of the epochs", form=".2f"),
    ]


def _curves(study: Study, noise: str, d: int, activation: str) -> dict[int, LossCurve]:
    kept = study.icl(first_activation=activation).details(f"synthetic_{noise}_{d}", "loss_curve")
    return {seed: LossCurve(np.array(c["epochs"]), np.array(c["losses"])) for seed, c in kept.items()}


def _epochs(curve: LossCurve) -> int:
    return curve.epochs_to(_TARGET_LOSS) or int(curve.epochs[-1])


def _figure(study: Study, noises: Sequence[str]) -> list[Output]:
    curves = {
        (d, noise, activation): list(found.values())
        for d in _WIDTHS
        for noise in noises
        for activation in _ACTIVATIONS
        if (found := _curves(study, noise, d, activation))
    }
    epochs = max((run.epochs[-1] for runs in curves.values() for run in runs), default=0)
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
    return [Figure(study.name, study.title, partial(_draw, curves), (7.0, 2.8), [note])] if curves else []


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


def _table(study: Study) -> Table:
    series = [(noise, activation) for noise in _NOISES for activation in _ACTIVATIONS]
    rows: list[list[Cell]] = []
    for d in _WIDTHS:
        row: list[Cell] = [f"d = {d}"]
        for noise, activation in series:
            runs = _curves(study, noise, d, activation).values()
            cut_short = any(run.epochs_to(_TARGET_LOSS) is None for run in runs)
            row.append(Score.of(map(_epochs, runs), form=".0f", mark="+" * cut_short))
        rows.append(row)
    columns = ["Features", *(f"{_NOISES[noise]}, {_ACTIVATIONS[activation]}" for noise, activation in series)]
    note = (
        "Read from the stored curves, to about 14%. + marks runs that never got there and count with all "
        "their epochs."
    )
    title = f"Figures 6 and 9: epochs to a training loss of {_TARGET_LOSS}"
    return Table(f"{study.name}-epochs", title, columns, rows, notes=[note])
