"""Curves of a metric against anomalies in training, irrelevant columns and training size."""

import pandas as pd

from icl.compare.scores import Scores
from icl.compare.tables import ranked_cells
from icl.core.methods import method_label
from icl.core.wording import counted, listed
from icl.evaluation.split import Protocol
from icl.harness.experiment import Experiment
from icl.papers.frames import Drawn, plan_of
from icl.render.curves import Curve, Panel, curves_figure
from icl.render.labels import METRICS, assignments
from icl.render.outputs import Table

#: The protocol's switches that leave the test rows as they are, and their axes' labels.
AXES = {
    "contamination": "Anomalies in training (%)",
    "irrelevant_ratio": "Noise columns added (%)",
    "train_subsample": "Training rows kept (%)",
}


def study(runs: pd.DataFrame) -> Drawn:
    """A panel and a table for each switch that the blocks vary from the first block's protocol."""
    plan = plan_of(runs)
    metric = plan.options["metric"]
    by_protocol = runs.set_index(["method", "dataset", "seed", "protocol"])[metric].unstack()
    panels, tables, scopes = [], [], {}
    for switch, axis in AXES.items():
        levels = _levels(plan, switch)
        # A split counts only with all its levels, so that every point is a mean over the same test sets.
        splits = by_protocol.reindex(columns=list(levels)).dropna()
        if len(levels) < 2 or splits.empty:
            continue
        block = Scores.of(splits.reset_index(), splits.columns[0], methods=plan.methods).complete()
        by_level = {level: block.in_metric(column).means.mean() for column, level in levels.items()}
        means = pd.DataFrame(by_level).rename(index=block.label)
        curves = {label: Curve(values) for label, values in means.iterrows()}
        panels.append(Panel(curves, {"xlabel": axis, "ylabel": METRICS[metric]}))
        scopes[axis] = _scope(plan, block)
        title = f"{METRICS[metric]} against {axis[0].lower()}{axis[1:]}"
        cells = means.rename(columns="{:g}".format).rename_axis("Method").apply(ranked_cells)
        tables.append(Table.of(f"{plan.name}_{switch}", title, cells, notes=[scopes[axis]]))
    notes = [*{*scopes.values()}]
    if len(notes) > 1:
        notes = [f"{axis}: {scope}" for axis, scope in scopes.items()]
    return [*curves_figure(plan.name, plan.title, panels, 3, [*notes, *plan.notes]), *tables]


def _levels(experiment: Experiment, switch: str) -> dict[str, float]:
    """The protocols along one curve, as the frame names them, and their levels in percent, lowest first."""
    protocols = [block.protocol for block in experiment.blocks]
    levels = {
        assignments(protocol): 100 * protocol.get(switch, getattr(Protocol, switch))
        for protocol in protocols
        if {**protocol, switch: None} == {**protocols[0], switch: None}
    }
    return dict(sorted(levels.items(), key=lambda item: item[1]))


def _scope(experiment: Experiment, block: Scores) -> str:
    lacking = [method_label(name) for name in experiment.methods if name not in block.methods]
    lacking += [name for name in experiment.datasets if name not in block.datasets]
    gaps = f" Left out, for missing or failed runs: {listed(lacking, 20)}." if lacking else ""
    return (
        f"Means over {counted(len(block.datasets), 'dataset')} with {block.split_counts} each. All points "
        f"of a curve have the same test rows.{gaps}"
    )
