"""Figure 2: Dolan-Moré profiles."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from icl.core.arrays import Floats
from icl.evaluation.profiles import ratios_to_best
from icl.papers import printed as papers
from icl.papers.comparison import Comparison
from icl.papers.evidence import Statement
from icl.papers.margins import LEAD_NEEDS, lead_claim, leads
from icl.papers.significance_tables import left_out, profile, profile_notes
from icl.papers.study import Study, per_protocol
from icl.render.labels import METRICS
from icl.render.outputs import Cell, Claim, Figure, Output, Score, Table
from icl.render.plots import plot_profile, profile_leaders

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


@per_protocol
def figure2(study: Study) -> list[Output]:
    """For F1 and AUC: our profile beside the paper's, and one that includes the methods it lacks."""
    outputs: list[Output] = []
    for metric, name in (("f1", study.name), ("auc", f"{study.name}-auc")):
        title, everything = f"{study.title}, {METRICS[metric]}", study.comparison(metric).started()
        # The figure is about ICL, so it stays however few datasets it has.
        icl = [variant for variant in everything.variants if variant.method == "icl"][:1]
        printed = everything.printed()
        block = printed.largest_block([v for v in icl if v in printed.variants]).complete(paper_too=True)
        if not block.datasets or len(block.variants) < 2:
            outputs += profile(name, title, everything, icl)
            continue
        outputs += _beside_paper(name, title, printed, block)
        if len(printed.variants) < len(everything.variants):
            outputs += profile(
                f"{name}-all", f"{title}, with the methods that the paper lacks", everything, icl
            )
    return outputs if study.protocol else [*outputs, *_claims(study)]


def _beside_paper(name: str, title: str, printed: Comparison, block: Comparison) -> list[Output]:
    """Two panels with the same methods on the same datasets, and the areas under their curves."""
    panels = {"Our runs": block.frame(), "The paper's values": block.frame(paper=True)}
    icl = [variant.label for variant in block.variants if variant.method == "icl"]
    leaders = profile_leaders(pd.concat(panels.values()), icl)
    notes = [*profile_notes(block, leaders), *left_out(printed, block)]
    ours, theirs = _area(block.means), _area(block.paper_means)
    rows: list[list[Cell]] = [
        [block.labels[i], Score(float(ours[i]), paper=float(theirs[i]), form=".2f")]
        for i in np.argsort(-ours, kind="stable")
    ]
    draw = partial(_draw, panels, leaders, METRICS[block.metric])
    areas = Table(f"{name}-areas", f"{title}: the areas", ["Method", "Area"], rows, notes=notes[:1])
    return [Figure(name, title, draw, (7.5, 3.2), notes), replace(areas, detail=block.metric != "f1")]


def _draw(panels: dict[str, pd.DataFrame], leaders: list[str], metric: str, canvas: "Canvas") -> None:
    axes = canvas.subplots(1, 2, sharey=True)
    for ax, (title, means) in zip(axes, panels.items(), strict=True):
        plot_profile(ax, means, leaders, metric)
        ax.set_title(f"{title}, {len(means)} datasets")
    start = min(ax.get_xlim()[0] for ax in axes)
    axes[0].set_xlim(left=start)
    axes[1].set(xlim=(start, 1), ylabel="")


def _area(scores: Floats) -> Floats:
    return ratios_to_best(scores).mean(axis=-2)


def _worst_quarter(scores: Floats) -> Floats:
    return np.quantile(ratios_to_best(scores), 0.25, axis=-2)


def _claims(study: Study) -> list[Claim]:
    twelve = study.as_in_paper(["icl", *papers.BASELINES])
    theirs = twelve.paper_means[~np.isnan(twelve.paper_means).any(axis=1)]
    area, quarter, deep = _area(theirs), _worst_quarter(theirs), len(papers.DEEP_BASELINES)
    needs = replace(LEAD_NEEDS, methods=papers.METHODS)
    leading = Statement(
        "Figure 2",
        "ICL's performance profile leads those of the eleven baselines.",
        f"area {area[0]:.2f} against at most {area[1:].max():.2f}, from its cells",
        "Compares the areas under the profiles of the twelve methods.",
        needs,
        topic="ICL's leading profile",
    )
    stable = Statement(
        "Section 5",
        "ICL is more stable across datasets than the recent deep methods.",
        f"{quarter[0]:.2f} against at most {quarter[1 : 1 + deep].max():.2f}, from its cells",
        "The paper names no measure. Ours is the share of the best F1 that a method reaches on three "
        "datasets in four.",
        needs,
        topic="ICL's stability",
    )
    over_deep = dict(list(leads(twelve, _worst_quarter).items())[:deep])
    return [lead_claim(leading, leads(twelve, _area), digits=2), lead_claim(stable, over_deep, digits=2)]
