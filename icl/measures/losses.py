"""Summaries of ICL's repeats, window losses and training, small enough for the published ledger."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

import numpy as np

from icl import datasets
from icl.core.arrays import Floats
from icl.core.errors import InputError
from icl.evaluation.metrics import evaluate
from icl.harness.measures import Trial

Measured = tuple[dict[str, float], Any]

#: The whiskers, box and median of Figures 3 and 4.
BOX_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


def window_summary(trial: Trial) -> Measured:
    """Results of the first few repeats, so that no run with fewer is needed, and of the window losses.

    Returns
    -------
    metrics
        `normal_loss` and `anomalous_loss`: the mean loss of a window in each class of test rows.
    details
        `windows`: how many a row has. `up_to`: F1 and AUC of the first 1, 2, ... repeats together.
        `original` and `permuted`: F1, AUC and each class's loss quantiles for the first repeat with that
        order of columns, if there is one.
    """
    losses, y = trial.arrays["window_losses"], trial.split.y_test
    _, repeats, windows = losses.shape
    repeat_scores = losses.sum(axis=2, dtype=np.float64)
    classes = {name: y == label for label, name in enumerate(("normal", "anomalous")) if (y == label).any()}

    def accuracy(scores: Floats) -> dict[str, float]:
        return {name: round(value, 2) for name, value in evaluate(y, scores).items() if name in ("f1", "auc")}

    together = [accuracy(repeat_scores[:, :count].mean(axis=1)) for count in range(1, repeats + 1)]
    details: dict[str, Any] = {
        "windows": windows,
        "up_to": {metric: [step[metric] for step in together] for metric in together[0]},
    }
    for repeat, order in enumerate(_orders(trial, repeats)):
        if order not in details:
            boxes = {
                name: _rounded(np.quantile(losses[rows, repeat], BOX_LEVELS))
                for name, rows in classes.items()
            }
            details[order] = accuracy(repeat_scores[:, repeat]) | boxes
    means = {f"{name}_loss": float(repeat_scores[rows].mean()) / windows for name, rows in classes.items()}
    return means, details


def loss_curve(trial: Trial, points: int) -> Measured:
    """The first repeat's training loss, as its median within `points` stretches that grow geometrically.

    `epochs` holds the last epoch of each stretch. The median ignores the brief spikes of full-batch Adam.
    """
    curve = _learned(trial, "loss_curves_")[0]
    ends = np.unique(np.geomspace(1, len(curve), points).round().astype(int))
    medians = [np.median(stretch) for stretch in np.split(curve, ends[:-1])]
    return {}, {"epochs": ends.tolist(), "losses": _rounded(medians)}


def example_row(trial: Trial) -> Measured:
    """The first normal test row with its window losses in the first repeat, for Figure 1."""
    order = _learned(trial, "permutations_")[0]
    row = int(np.argmin(trial.split.y_test))
    names = [f"x{j}" for j in range(len(order))]
    if trial.run.dataset in datasets.names():
        names = datasets.load(trial.run.dataset, trial.seed).feature_names
    return {}, {
        "names": [names[j] for j in order],
        "values": _rounded(trial.split.X_test[row, order], digits=4),
        "losses": _rounded(trial.arrays["window_losses"][row, 0]),
    }


def shared_norms(trial: Trial) -> Measured:
    """F1, AUC and mean losses after each batch norm's values are averaged over the windows."""
    _learned(trial, "weights_")
    detector: Any = deepcopy(trial.detector)
    for weights in detector.weights_:
        for name, values in weights.items():
            if ".norm" in name:
                values.fill_(values.mean())
    losses, y = detector.window_losses(trial.split.X_test).mean(axis=(1, 2)), trial.split.y_test
    # Round, so that rows whose losses differ only in their order still tie.
    scores = np.array(_rounded(losses))
    means = {"normal_loss": float(losses[y == 0].mean()), "anomalous_loss": float(losses[y == 1].mean())}
    return {}, evaluate(y, scores) | means


def _orders(trial: Trial, repeats: int) -> list[str]:
    # By the rule, not by the permutation drawn: with few columns a random one can be the original order.
    permute = getattr(trial.detector, "permute", "none")
    unpermuted = {"none": repeats, "after_first": 1}.get(permute, 0)
    return ["original"] * unpermuted + ["permuted"] * (repeats - unpermuted)


def _learned(trial: Trial, attribute: str) -> Any:
    if not hasattr(trial.detector, attribute):
        raise InputError(f"This measure reads ICL's {attribute}, which {trial.run.method} lacks. Use icl.")
    return getattr(trial.detector, attribute)


def _rounded(values: Iterable[Any], digits: int = 3) -> list[float]:
    # Adding zero turns -0.0 into 0.0.
    return [float(f"{value:.{digits}g}") + 0.0 for value in values]
