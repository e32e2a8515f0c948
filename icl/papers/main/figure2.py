"""Figure 2: Dolan-Moré profiles."""

import numpy as np
import pandas as pd
import scipy

from icl.compare.plots import profile
from icl.compare.scores import Scores, variant_label
from icl.core.arrays import Floats
from icl.evaluation.profiles import ratios_to_best
from icl.papers.evidence import MIN_DATASETS, Evidence, Names, Parts, flat, leads_in
from icl.papers.frames import Drawn, per_protocol, plan_of, scores_of, twelve
from icl.render.outputs import Cell, Score, Table


@per_protocol
def figure2(runs: pd.DataFrame) -> Drawn:
    """For F1 and AUC: our profile beside the paper's, and one that includes the methods it lacks."""
    plan, outputs = plan_of(runs), Drawn()
    for metric, name in (("f1", plan.name), ("auc", f"{plan.name}-auc")):
        everything = scores_of(runs, metric).started()
        # The figure is about ICL, so it stays however few datasets it has.
        keep = ["icl"] if "icl" in everything.methods else []
        title, both = f"{plan.title}, {everything.metric_label}", _as_printed(everything)
        if figures := profile(name, both, keep, title):
            outputs += [*figures, _areas(f"{name}-areas", f"{title}: the areas", both.complete(keep))]
            name, title = f"{name}-all", f"{title}, with the methods that the paper lacks"
        if not figures or len(both.methods) < len(everything.methods):
            outputs += profile(name, everything, keep, title)
    return outputs


def leads_in_area(runs: pd.DataFrame, against: Names) -> Parts:
    """The area under a profile is the mean ratio to the best F1."""
    scores = _as_printed(twelve(runs))
    return leads_in(_ratios(scores), scores, against)


def leads_in_worst_quarter(runs: pd.DataFrame, against: Names) -> Parts:
    def lead(own: Floats, other: Floats, axis: int = -1) -> Floats:
        return np.quantile(own, 0.25, axis=axis) - np.quantile(other, 0.25, axis=axis)

    ratios, found = _ratios(_as_printed(twelve(runs))), {}
    for rival in flat(against) if len(ratios) > 1 else ():
        pair, rng = [ratios["icl"], ratios[rival]], np.random.default_rng(0)
        draws = scipy.stats.bootstrap(pair, lead, paired=True, method="percentile", random_state=rng)
        own, other = (values.quantile(0.25) for values in pair)
        basis, short_of = f"{len(ratios)} datasets", "datasets" * (len(ratios) < MIN_DATASETS)
        facts = {"first": "ICL", "rival": variant_label(rival), "own": own, "other": other}
        low, high = draws.confidence_interval
        found[rival] = Evidence(own - other, low, high, basis, short_of, facts)
    return found


def _as_printed(scores: Scores) -> Scores:
    """The methods that the paper has, on the datasets where it has them all."""
    cells = scores.reported_means.dropna(axis="columns", how="all").dropna()
    return scores.select(list(cells.index), list(cells.columns))


def _ratios(scores: Scores) -> pd.DataFrame:
    """Each method's share of the best score, on the datasets that all have."""
    means = scores.means.dropna()
    return pd.DataFrame(ratios_to_best(means), means.index, means.columns)


def _areas(name: str, title: str, block: Scores) -> Table:
    ours, theirs = (ratios_to_best(means).mean(axis=0) for means in (block.means, block.reported_means))
    rows: list[list[Cell]] = [
        [block.label(block.methods[i]), Score(float(ours[i]), paper=float(theirs[i]), form=".2f")]
        for i in np.argsort(-ours, kind="stable")
    ]
    note = (
        f"The mean share of the best {block.metric_label}, over the figure's {len(block.datasets)} datasets."
    )
    return Table(name, title, ["Method", "Area"], rows, notes=[note], detail=block.metric != "f1")
