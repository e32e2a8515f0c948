"""What tuning gains when the setting is chosen without seeing the test rows."""

import pandas as pd

from icl.compare.scores import Scores
from icl.core.methods import method_label
from icl.core.wording import counted, listed
from icl.harness.experiment import Experiment
from icl.papers.evidence import lead_text
from icl.papers.frames import Drawn, plan_of
from icl.render.labels import METRICS, setting_text, split_range
from icl.render.outputs import Table, number

DEFAULT, TUNED, BY_EM, BY_MV = "Default", "Tuned with labels", "Tuned by EM", "Tuned by MV"
HINDSIGHT = "Best in hindsight (upper bound)"
_CHOICES = [DEFAULT, TUNED, BY_EM, BY_MV, HINDSIGHT]


def study(runs: pd.DataFrame) -> Drawn:
    """A row for each method, and a second table with a row for each method and dataset."""
    experiment = plan_of(runs)
    metric = experiment.options["metric"]
    summary, details, notes, split_counts = [], [], [], []
    for method in experiment.methods:
        grid = [name for name in experiment.variants if name.partition(" ")[0] == method]
        splits, label = _chosen_scores(runs, method, grid, metric), method_label(method)
        if len(grid) < 2 or splits.empty:
            usable = len(grid) > 1 and method in grid
            cause = (
                "lacks finished runs" if usable else "needs settings.KEY=[...], with its default among them"
            )
            notes.append(f"{label} is left out, because it {cause}.")
            continue
        means = splits[_CHOICES].groupby("dataset").mean()
        means = means.reindex([name for name in experiment.datasets if name in means.index])
        gain = Scores.from_means(means).lead(TUNED, DEFAULT, over="datasets")
        summary.append([label, *map(number, means.mean()), lead_text(gain), len(means)])
        details += [[label, name, *map(number, row)] for name, row in means.iterrows()]
        split_counts += list(splits.groupby("dataset").size())
        notes.append(f"{label}: {_grid_text(experiment, method)}.")
        if not splits.has_emmv.all():
            notes[-1] += f" No EM or MV, so the default was kept, on {(~splits.has_emmv).sum()} of "
            notes[-1] += f"{counted(len(splits), 'split')}."
    splits_each = split_range(split_counts)
    method_note = (
        f"Mean test {METRICS[metric]}, over {splits_each} a dataset. Each split's setting is chosen on a "
        "validation part that shares no row with the test part: by its labels, or without labels by the "
        "highest EM or the lowest MV. Best in hindsight chooses on the test rows, so it is an upper bound "
        "and no result. Gain is tuning with labels less the default, with a 95% bootstrap interval over "
        "datasets. A split counts only if its whole grid has finished."
    )
    columns, notes = ["Method", *_CHOICES, "Gain", "Datasets"], [method_note, *notes]
    name, title = f"{experiment.name}_by_dataset", f"{experiment.title}, by dataset"
    return [
        Table(experiment.name, experiment.title, columns, summary, notes=notes),
        Table(name, title, ["Method", "Dataset", *_CHOICES], details, notes=notes[:1], detail=True),
    ]


def _chosen_scores(runs: pd.DataFrame, default: str, grid: list[str], metric: str) -> pd.DataFrame:
    """For each split on which one method has run its whole grid, the test score of each way to choose.

    `default` and `grid` are names of variants. The default wins every tie.
    """
    criteria = [metric, f"validation_{metric}", "validation_em", "validation_mv"]
    by_setting = runs.set_index(["dataset", "seed", "name"]).reindex(columns=criteria).astype(float)
    order = list(dict.fromkeys([default, *grid]))
    test, labelled, em, mv = (by_setting[name].unstack().reindex(columns=order) for name in criteria)
    test = test[test.notna().all(axis=1) & labelled.notna().all(axis=1)]

    def choose(criterion: pd.DataFrame) -> list[float]:
        best = criterion.loc[test.index].fillna(float("-inf")).to_numpy().argmax(axis=1)
        return list(test.to_numpy()[range(len(test)), best])

    choices = {DEFAULT: test[default], TUNED: choose(labelled), BY_EM: choose(em), BY_MV: choose(-mv)}
    has_emmv = em.loc[test.index].notna().any(axis=1)
    return pd.DataFrame({**choices, HINDSIGHT: choose(test), "has_emmv": has_emmv}, test.index)


def _grid_text(experiment: Experiment, method: str) -> str:
    grids = (block.settings.items() for block in experiment.blocks if method in block.methods)
    parts = (f"{key} in {listed(map(setting_text, values), 20)}" for grid in grids for key, values in grid)
    return "; ".join(dict.fromkeys(parts))
