"""Plots of the Excess-Mass and Mass-Volume curves."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from icl.core.arrays import Floats
from icl.evaluation.emmv import EmMv, Ranking
from icl.evaluation.emmv.exact import HEIGHTS, MASSES
from icl.render.style import line_style, plain_label

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

Curve = tuple[Floats, Floats]


def plot_curves(results: Mapping[str, EmMv], canvas: "Canvas | None" = None) -> "Canvas":
    """Draw the curves of some `icl.em_mv` results, and their areas with error bars.

    Parameters
    ----------
    results : dict
        The results by their labels.
    canvas : matplotlib Figure, optional
        An empty figure to draw in. By default, a new one.

    Returns
    -------
    matplotlib Figure
    """
    if canvas is None:
        from matplotlib.figure import Figure

        canvas = Figure(figsize=(9, 6), layout="constrained")
    values = list(results.values())
    _draw(
        canvas,
        {name: (result.em_curve, result.mv_curve) for name, result in results.items()},
        "Volume",
        {
            "EM area ± standard error (larger is better)": [(r.em, r.em_error, r.em_error) for r in values],
            "MV area ± standard error (smaller is better)": [(r.mv, r.mv_error, r.mv_error) for r in values],
        },
    )
    return canvas


def plot_ranking(ranking: Ranking, canvas: "Canvas") -> None:
    """Draw the candidates' curves, and how far each is behind the best, with its interval."""
    order = ranking.em.order
    bars = {}
    for name, criterion in (("EM", ranking.em), ("MV", ranking.mv)):
        ratios, lows, highs = criterion.ratios[:, order]
        label = f"Times worse than the best by {name}, 95% intervals"
        bars[label] = list(zip(ratios, ratios - lows, highs - ratios, strict=True))
    curves = {
        ranking.names[i]: ((ranking.em_curves[i], HEIGHTS), (MASSES, ranking.mv_curves[i])) for i in order
    }
    _draw(canvas, curves, "Volume, as a share of the box", bars, reference=1.0)


def _draw(
    canvas: "Canvas",
    curves: Mapping[str, tuple[Curve, Curve]],
    volume_label: str,
    bars: Mapping[str, list[tuple[float, float, float]]],
    reference: float | None = None,
) -> None:
    """`bars` holds, by axis label, each detector's value and its errors below and above."""
    (em_axes, mv_axes), bar_axes = canvas.subplots(2, 2, height_ratios=[3, 1 + len(curves) / 8])
    labels = [plain_label(name) for name in curves]
    for index, (label, (em, mv)) in enumerate(zip(labels, curves.values(), strict=True)):
        em_axes.plot(*em, label=label, markevery=20, **line_style(index))
        mv_axes.plot(*mv, markevery=20, **line_style(index))
    em_axes.set(title="Excess-Mass (higher is better)", xlabel="t, the price of volume", ylabel="EM(t)")
    mv_axes.set(title="Mass-Volume (lower is better)", xlabel="Mass", ylabel=volume_label, yscale="log")
    canvas.legend(loc="outside upper center", ncols=min(len(labels), 3))
    for axes, (axis_label, entries) in zip(bar_axes, bars.items(), strict=True):
        for index, (value, below, above) in enumerate(entries):
            axes.errorbar(value, index, xerr=[[below], [above]], capsize=2, **line_style(index))
        if reference is not None:
            axes.axvline(reference, color="black", linewidth=0.6)
        if max(entry[0] for entry in entries) > 20 * min(entry[0] for entry in entries):
            axes.set_xscale("log")
        axes.set_yticks(range(len(labels)), labels if axes is bar_axes[0] else [""] * len(labels))
        axes.set(xlabel=axis_label, ylim=(len(labels) - 0.5, -0.5))
