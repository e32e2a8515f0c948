"""How good is the detector that EM or MV picks? What the `selection` experiment draws."""

from collections import Counter
from textwrap import fill

import pandas as pd

from icl.core.methods import method_label
from icl.papers.emmv.picks import CONSENSUS, EM, HINDSIGHT, MV, RANDOM, Picks, picks_of
from icl.papers.evidence import Evidence, lead_text, over_datasets
from icl.papers.frames import Drawn, plan_of
from icl.render.outputs import Canvas, Cell, Figure, Table, number
from icl.render.style import COLOURS, plain_label

#: By measure: the name in file names, and what the setting is.
SETTINGS = {
    "emmv_normal": ("clean", "clean training rows, judged on held-out normal rows"),
    "emmv": ("unlabelled", "an unlabelled table that holds anomalies"),
}
MIN_DATASETS = 8


def study(runs: pd.DataFrame) -> Drawn:
    plan, outputs, panels = plan_of(runs), Drawn(), {}
    for measure, (setting, description) in SETTINGS.items():
        picks = picks_of(runs, measure)
        name = f"{plan.name}_{setting}"
        outputs += [_summary(name, description, picks), _by_dataset(name, description, picks)]
        if len(picks.scores.datasets) > 1:
            panels[description] = picks
    if panels:
        notes = ["Grey dots are datasets; bars are 95% bootstrap intervals of the mean over datasets."]
        title = "AUC gained over a random pick from the pool"
        outputs.append(Figure(plan.name, title, lambda canvas: _draw(canvas, panels), (7.5, 3.8), notes))
    return outputs


def gain(runs: pd.DataFrame, criterion: str) -> Evidence | None:
    """The AUC that a criterion's pick gains over a random one."""
    picks = picks_of(runs, "emmv" if plan_of(runs).protocol else "emmv_normal")
    return over_datasets(picks.gain(criterion), MIN_DATASETS)


def _summary(name: str, description: str, picks: Picks) -> Table:
    scores, rivals = picks.scores, [RANDOM, *picks.fixed_choices]
    rows: list[list[Cell]] = [
        [
            *(scores.label(strategy), number(mean)),
            *("" if rival == strategy else lead_text(picks.gain(strategy, rival)) for rival in rivals),
        ]
        for strategy, mean in scores.means.mean().items()
    ]
    notes = [
        f"{picks.coverage}. Differences are in AUC points, with 95% bootstrap intervals over datasets.",
        "EM and MV average the logarithms of the areas over the draws, as icl select does; Goix takes the "
        "arithmetic mean.",
        "Consensus picks the detector whose ranking of 300 test rows is closest to the others' mean ranking.",
        *(["ICL has one repeat, in the columns' own order."] if "icl" in picks.pool else []),
        *(f"No pick on {dataset}: {cause}" for dataset, cause in picks.refused.items()),
    ]
    columns = ["Choice", "Mean AUC", *(f"Against {scores.label(rival)}" for rival in rivals)]
    return Table(name, f"Choosing a detector: {description}", columns, rows, notes=notes)


def _by_dataset(name: str, description: str, picks: Picks) -> Table:
    means = picks.scores.means[picks.main_strategies]
    picked = picks.scores.runs.groupby(["dataset", "name"])["pick"].agg(_most_picked)
    rows: list[list[Cell]] = [
        [dataset, *map(number, aucs), picked[dataset, EM], picked[dataset, MV]]
        for dataset, aucs in means.iterrows()
    ]
    columns = ["Dataset", *map(picks.scores.label, means), "EM picked", "MV picked"]
    footer: list[list[Cell]] = [[f"Mean of {len(rows)}", *map(number, means.mean()), "", ""]] if rows else []
    title = f"AUC of the chosen detector by dataset: {description}"
    return Table(f"{name}_datasets", title, columns, rows, footer, [f"{picks.coverage}."], detail=True)


def _most_picked(methods: "pd.Series[str]") -> str:
    method, count = Counter(methods).most_common(1)[0]
    return f"{method and method_label(method)} ({count}/{len(methods)})"


def _draw(canvas: Canvas, panels: dict[str, Picks]) -> None:
    axes = canvas.subplots(1, len(panels), squeeze=False, sharex=True)[0]
    for ax, (description, picks) in zip(axes, panels.items(), strict=True):
        strategies, means = [EM, MV, CONSENSUS, *picks.pool, HINDSIGHT], picks.scores.means
        for position, strategy in enumerate(strategies):
            gains, colour = means[strategy] - means[RANDOM], COLOURS[strategy in (EM, MV)]
            ax.plot(gains, [position + 0.25] * len(gains), ".", color="#999999", markersize=3)
            ax.plot(gains.mean(), position, "o", color=colour)
            if (lead := picks.gain(strategy)) and lead.has_interval:
                ax.plot([lead.low, lead.high], [position] * 2, color=colour)
        ax.axvline(0, color="black", linewidth=0.6)
        ax.set_yticks(range(len(strategies)), [plain_label(picks.scores.label(s)) for s in strategies])
        ax.invert_yaxis()
        ax.set(xlabel="AUC points over a random pick", title=fill(description.capitalize(), 30))
