"""How good is the detector that EM or MV picks? What the `selection` experiment draws."""

from collections import Counter
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from icl.compare.leads import estimate
from icl.compare.tables import mean_row
from icl.core.arrays import Floats
from icl.core.methods import method_label
from icl.core.wording import counted
from icl.evaluation.significance import bootstrap_interval
from icl.papers.emmv.picks import CONSENSUS, CRITERIA, EM, HINDSIGHT, MV, RANDOM, Picks, picks_of
from icl.papers.evidence import Evidence, lead_text, over_datasets
from icl.papers.frames import Drawn, plan_of
from icl.render.labels import split_range
from icl.render.outputs import Cell, Figure, Score, Table
from icl.render.style import COLOURS, plain_label

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

#: By measure: the name in file names, and what the setting is.
SETTINGS = {
    "emmv_normal": ("clean", "clean training rows, judged on held-out normal rows"),
    "emmv": ("unlabelled", "an unlabelled table that holds anomalies"),
}
FIXED_CHOICES = ("iforest", "knn_scaled")
MIN_DATASETS = 8


def study(runs: pd.DataFrame) -> Drawn:
    plan, outputs, panels = plan_of(runs), Drawn(), {}
    for measure, (setting, description) in SETTINGS.items():
        picks = picks_of(runs, measure)
        name = f"{plan.name}_{setting}"
        outputs += [_summary(name, description, picks), _by_dataset(name, description, picks)]
        if len(picks.aucs) > 1:
            panels[description] = picks
    if panels:
        notes = ["Grey dots are datasets; bars are 95% bootstrap intervals of the mean over datasets."]
        title = "AUC gained over a random pick from the pool"
        outputs.append(Figure(plan.name, title, lambda canvas: _draw(canvas, panels), (7.5, 3.8), notes))
    return outputs


def gain(runs: pd.DataFrame, criterion: str) -> Evidence | None:
    """The AUC that a criterion's pick gains over a random one."""
    picks = picks_of(runs, "emmv" if plan_of(runs).protocol else "emmv_normal")
    gained = {name: np.subtract(aucs[criterion], aucs[RANDOM]).tolist() for name, aucs in picks.aucs.items()}
    return over_datasets(estimate(gained, over="datasets"), MIN_DATASETS)


def strategy_label(strategy: str, picks: Picks) -> str:
    return f"Always {method_label(strategy)}" if strategy in picks.pool else strategy


def main_strategies(picks: Picks) -> list[str]:
    return [EM, MV, CONSENSUS, RANDOM, *(name for name in FIXED_CHOICES if name in picks.pool), HINDSIGHT]


def gains(picks: Picks, strategy: str, over: str = RANDOM) -> Floats:
    """Shape (datasets,): AUC points."""
    return picks.means(strategy) - picks.means(over)


def coverage(picks: Picks) -> str:
    splits = [len(by_strategy[RANDOM]) for by_strategy in picks.aucs.values()] or [0]
    return f"{counted(len(picks.aucs), 'dataset')}, {split_range(splits)} each"


def _summary(name: str, description: str, picks: Picks) -> Table:
    rivals = [RANDOM, *(method for method in FIXED_CHOICES if method in picks.pool)]
    rows: list[list[Cell]] = [
        [
            strategy_label(strategy, picks),
            Score(float(picks.means(strategy).mean()) if picks.aucs else None),
            *(_gain_text(gains(picks, strategy, rival)) if rival != strategy else "" for rival in rivals),
        ]
        for strategy in [*CRITERIA, CONSENSUS, RANDOM, *picks.pool, HINDSIGHT]
    ]
    notes = [
        f"{coverage(picks)}. Differences are in AUC points, with 95% bootstrap intervals over datasets.",
        "EM and MV average the logarithms of the areas over the draws, as icl select does; Goix takes the "
        "arithmetic mean.",
        "Consensus picks the detector whose ranking of 300 test rows is closest to the others' mean ranking.",
        *(["ICL has one repeat, in the columns' own order."] if "icl" in picks.pool else []),
        *(f"No pick on {dataset}: {cause}" for dataset, cause in picks.refused.items()),
    ]
    columns = ["Choice", "Mean AUC", *(f"Against {strategy_label(r, picks)}" for r in rivals)]
    return Table(name, f"Choosing a detector: {description}", columns, rows, notes=notes)


def _by_dataset(name: str, description: str, picks: Picks) -> Table:
    strategies = main_strategies(picks)
    rows: list[list[Cell]] = [
        [
            dataset,
            *(Score(float(np.mean(aucs[strategy]))) for strategy in strategies),
            *(_most_picked(picks.picked[dataset][criterion]) for criterion in (EM, MV)),
        ]
        for dataset, aucs in picks.aucs.items()
    ]
    columns = ["Dataset", *(strategy_label(s, picks) for s in strategies), "EM picked", "MV picked"]
    footer = [mean_row(rows)] if rows else []
    title = f"AUC of the chosen detector by dataset: {description}"
    return Table(f"{name}_datasets", title, columns, rows, footer, [f"{coverage(picks)}."], detail=True)


def _most_picked(methods: list[str]) -> str:
    method, count = Counter(methods).most_common(1)[0]
    return f"{method_label(method)} ({count}/{len(methods)})"


def _gain_text(values: Floats) -> str | None:
    return lead_text(estimate(pd.DataFrame(values), over="datasets"))


def _draw(canvas: "Canvas", panels: dict[str, Picks]) -> None:
    all_axes = canvas.subplots(1, len(panels), squeeze=False, sharex=True)[0]
    for axes, (description, picks) in zip(all_axes, panels.items(), strict=True):
        strategies = [EM, MV, CONSENSUS, *picks.pool, HINDSIGHT]
        for position, strategy in enumerate(strategies):
            gained = gains(picks, strategy)
            colour = COLOURS[1] if strategy in (EM, MV) else COLOURS[0]
            axes.plot(gained, np.full(len(gained), position + 0.25), ".", color="#999999", markersize=3)
            axes.plot(bootstrap_interval(gained), [position] * 2, color=colour)
            axes.plot(gained.mean(), position, "o", color=colour)
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set_yticks(range(len(strategies)), [plain_label(strategy_label(s, picks)) for s in strategies])
        axes.invert_yaxis()
        axes.set(xlabel="AUC points over a random pick", title=fill(description.capitalize(), 30))
