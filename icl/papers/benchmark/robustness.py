"""Curves of a metric against anomalies in training, irrelevant columns and training size."""

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from icl.compare.plots import PAGE_WIDTH
from icl.compare.scores import Scores
from icl.compare.tables import number_cells
from icl.core.methods import method_label
from icl.core.wording import counted, listed
from icl.evaluation.split import Protocol
from icl.harness.experiment import Experiment
from icl.papers.frames import Drawn, plan_of
from icl.render.labels import METRICS, assignments, split_range
from icl.render.outputs import Figure, Table
from icl.render.style import line_style, plain_label

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

#: The protocol's switches that leave the test rows as they are, and their axes' labels.
AXES = {
    "contamination": "Anomalies in training (%)",
    "irrelevant_ratio": "Noise columns added (%)",
    "train_subsample": "Training rows kept (%)",
}


def study(runs: pd.DataFrame) -> Drawn:
    """A panel and a table for each switch that the blocks vary from the first block's protocol."""
    experiment = plan_of(runs)
    metric = experiment.options["metric"]
    curves, tables, scopes = {}, [], []
    for switch, axis in AXES.items():
        levels = _levels(experiment, switch)
        splits = runs.set_index(["method", "dataset", "seed", "protocol"])[metric].unstack()
        # A split counts only with all its levels, so that every point is a mean over the same test sets.
        splits = splits.reindex(columns=list(levels)).dropna().rename(columns=levels)
        if len(levels) < 2 or splits.empty:
            continue
        counts = splits.groupby(["dataset", "method"]).size().unstack()
        counts = Scores.from_means(counts.reindex(columns=experiment.methods)).complete().means
        means = splits.groupby(["method", "dataset"]).mean().query("dataset in @counts.index")
        curves[axis] = curve = means.groupby("method").mean().loc[counts.columns].rename(index=method_label)
        notes = [_scope(experiment, counts)]
        cells = [number_cells(curve[level], ".1f", best=curve[level].max()) for level in curve]
        columns, rows = ["Method", *(f"{level:g}" for level in curve)], zip(curve.index, *cells, strict=True)
        title = f"{METRICS[metric]} against {axis[0].lower()}{axis[1:]}"
        tables.append(Table(f"{experiment.name}_{switch}", title, columns, list(rows), notes=notes))
        scopes.append(notes[0])
    if not curves:
        return []
    notes = (
        scopes[:1] if len(set(scopes)) == 1 else [f"{a}: {s}" for a, s in zip(curves, scopes, strict=True)]
    )
    notes = [*notes, *experiment.options.get("notes", [])]
    draw = partial(_draw, curves, METRICS[metric])
    return [Figure(experiment.name, experiment.title, draw, (PAGE_WIDTH, 3.0), notes), *tables]


def _levels(experiment: Experiment, switch: str) -> dict[str, float]:
    """The protocols along one curve, as the frame names them, and their levels in percent, lowest first."""
    protocols = [block.protocol for block in experiment.blocks]
    levels = {
        assignments(protocol): 100 * protocol.get(switch, getattr(Protocol, switch))
        for protocol in protocols
        if {**protocol, switch: None} == {**protocols[0], switch: None}
    }
    return dict(sorted(levels.items(), key=lambda item: item[1]))


def _scope(experiment: Experiment, counts: pd.DataFrame) -> str:
    splits = split_range(counts.to_numpy(int).ravel().tolist())
    lacking = [method_label(name) for name in experiment.methods if name not in counts]
    lacking += [name for name in experiment.datasets if name not in counts.index]
    return (
        f"Means over {counted(len(counts), 'dataset')} with {splits} each. All points of a curve have the "
        "same test rows." + f" Left out, for missing or failed runs: {listed(lacking, 20)}." * bool(lacking)
    )


def _draw(curves: dict[str, pd.DataFrame], metric: str, canvas: "Canvas") -> None:
    panels = canvas.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    methods = list(dict.fromkeys(method for curve in curves.values() for method in curve.index))
    lines = {}
    for ax, (axis, curve) in zip(panels, curves.items(), strict=True):
        for method, values in curve.iterrows():
            (lines[method],) = ax.plot(
                curve.columns, values, markersize=3, **line_style(methods.index(method))
            )
        ax.set_xlabel(axis)
        ax.grid(axis="y")
    panels[0].set_ylabel(metric)
    labels = [plain_label(str(method)) for method in lines]
    canvas.legend(
        lines.values(), labels, loc="outside lower center", ncols=min(len(lines), 4), handlelength=3
    )
