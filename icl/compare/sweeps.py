"""Tabulate and plot whichever settings were swept."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from icl.compare.results import Results
from icl.compare.scores import Scores
from icl.core.methods import method_label
from icl.core.wording import counted
from icl.evaluation.split import Protocol
from icl.harness.record import Record
from icl.render.curves import Curve, Panel, curves_figure
from icl.render.labels import METRICS, assignments, file_stem, setting_text
from icl.render.outputs import Cell, Figure, Output, Score, Section, Table
from icl.render.style import plain_label

_MOST_LINES = 10
_MOST_PLOTTED_KEYS = 4
_MOST_TICKS = 8
_RESERVE = "max_contamination"
_ANOMALY_COUNTS = {"training_anomalies": "Training anomalies", "test_anomalies": "Test anomalies"}
#: By the frame's `variant`, in order: the value of each swept setting.
Points = dict[str, dict[str, Any]]


def sweep_sections(results: Results) -> list[Section]:
    """Settings changed together form one sweep. A method's defaults belong to each of its sweeps.

    Runs with different reserves of anomalies have different test sets, so they never share a sweep.
    """
    labelled = results.full_frame.dropna(subset="f1")
    reserves = [record.run.protocol.get(_RESERVE, 0) for record in labelled.record]
    sections: dict[str, Section] = {}
    for (method, reserve), group in labelled.assign(reserve=reserves).groupby(["method", "reserve"]):
        for keys, runs in _sweeps(group):
            name = f"sweep-{file_stem(method)}-{file_stem('.'.join(keys))}"
            name += f"-reserve-{reserve:g}" * (name in sections)
            title = f"{method_label(method)} by {', '.join(keys)}"
            title += f", with protocol.{_RESERVE}={reserve}" * bool(reserve)
            points = swept_values(runs, keys)
            scores = Scores.of(runs, methods=points, by="variant")
            outputs: list[Output] = [
                _table(name, title, points, scores),
                *_figure(name, title, points, scores),
            ]
            sections[name] = Section(name, f"Sweep: {title}", outputs)
    return list(sections.values())


def swept_values(runs: pd.DataFrame, keys: list[str] | None = None) -> Points:
    """One method's variants in the order of their values, defaults included, of `keys` or of any change."""
    records = runs.groupby("variant").record.first()
    keys = keys or sorted({key for record in records for key in _changes(record)})
    # The defaults are read from the records that left them alone, so the method's code need not be here.
    defaults = {f"protocol.{key}": value for key, value in asdict(Protocol()).items()}
    for record in records:
        settings = record.definition.get("settings", {})
        defaults |= {key: value for key, value in settings.items() if key not in record.run.settings}
    points = {
        variant: {key: (defaults | _changes(record)).get(key, "default") for key in keys}
        for variant, record in records.items()
    }
    return dict(sorted(points.items(), key=lambda point: list(map(_order, point[1].values()))))


def _sweeps(runs: pd.DataFrame) -> Iterator[tuple[list[str], pd.DataFrame]]:
    """Each family of keys with its runs, on the datasets that have two or more of its variants."""
    changed = {
        variant: set(_changes(record)) for variant, record in runs.groupby("variant").record.first().items()
    }
    families: list[set[str]] = []
    for keys in filter(None, changed.values()):
        joined = keys.union(*(family for family in families if family & keys))
        families = [*(family for family in families if not family & keys), joined]
    for family in sorted(families, key=sorted):
        swept = runs[runs.variant.isin([variant for variant, keys in changed.items() if keys <= family])]
        if len(swept := swept[swept.groupby("dataset").variant.transform("nunique") > 1]):
            yield sorted(family), swept


def _changes(record: Record) -> dict[str, Any]:
    switches = {f"protocol.{key}": value for key, value in record.run.protocol.items() if key != _RESERVE}
    return {**record.run.settings, **switches}


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _order(value: Any) -> tuple[bool, float, str]:
    return (False, value, "") if _is_number(value) else (True, 0.0, setting_text(value))


def summary_table(runs: pd.DataFrame) -> Table:
    """What `icl run` prints: a row for each variant on each dataset, with every swept value in order."""
    rows: list[list[Cell]] = []
    for method, own in runs.groupby("method"):
        points = swept_values(own)
        for dataset, variant, cells in _cells(Scores.of(own, methods=points, by="variant")):
            name = f"{method} {assignments(points[variant])}".strip()
            rows.append([dataset, name, *(replace(cell, splits=0) for cell in cells), cells[0].splits])
    rows.sort(key=lambda row: str(row[0]))
    return Table("", "Mean±SD over splits", ["Dataset", "Method", "F1", "AUC", "AP", "Splits"], rows)


def _cells(scores: Scores) -> Iterator[tuple[str, str, list[Score]]]:
    """Each dataset and variant that has runs, with a cell for each metric."""
    metrics = [scores.in_metric(metric) for metric in METRICS]
    for (dataset, variant), splits in scores.splits.stack().items():
        if splits:
            yield dataset, variant, [each.cell(dataset, variant) for each in metrics]


def _table(name: str, title: str, points: Points, scores: Scores) -> Table:
    keys = list(next(iter(points.values())))
    counts = _ANOMALY_COUNTS if "protocol.contamination" in keys else {}
    texts = {variant: list(map(setting_text, values.values())) for variant, values in points.items()}
    runs = scores.runs.groupby(["dataset", "variant"])
    seconds, records = runs.seconds.median(), runs.record.first()
    rows: list[list[Cell]] = []
    for dataset, variant, cells in _cells(scores):
        time, data = Score(seconds[dataset, variant], form=".2f"), records[dataset, variant].data
        rows.append([dataset, *texts[variant], *cells, time, *map(data.get, counts)])
    shared = scores.select(scores.means.dropna().index)
    means, blanks = [shared.in_metric(metric) for metric in METRICS], [""] * (1 + len(counts))
    footer: list[list[Cell]] = [
        [f"Mean of {len(shared.datasets)}", *texts[variant], *(each.mean(variant) for each in means), *blanks]
        for variant in points
        if len(shared.datasets) > 1
    ]
    notes = [
        "Rows are never averaged with each other. Seconds: the median to fit and score one split. A "
        "setting picked for its score here has seen the test labels, so that score is optimistic."
    ]
    if counts and not scores.runs.reserve.any():
        notes.append(
            "These levels were run apart, so each has other anomalies left to test on, which alone moves F1. "
            f"One sweep with -m, or protocol.{_RESERVE}, gives them one test set."
        )
    return Table(
        name, title, ["Dataset", *keys, *METRICS.values(), "Seconds", *counts.values()], rows, footer, notes
    )


def _figure(name: str, title: str, points: Points, scores: Scores) -> list[Figure]:
    keys = list(next(iter(points.values())))
    varied = [key for key in keys if len({setting_text(values[key]) for values in points.values()}) > 1]
    panels = [
        _panel(scores.in_metric(metric), points, key, varied)
        for key in varied[:_MOST_PLOTTED_KEYS] or keys[:1]
        for metric in ("f1", "auc")
    ]
    notes = [
        f"Bands are one SD over splits. Beyond {_MOST_LINES} lines, datasets are averaged where they share "
        f"every variant, and the first {_MOST_LINES} are drawn. The table has all values."
    ]
    return curves_figure(name, title, panels, 2, notes, sharey=False)


def _panel(scores: Scores, points: Points, key: str, varied: list[str]) -> Panel:
    """A line for each dataset and each value of the other settings, or for the mean over datasets."""
    others = {variant: assignments({k: v[k] for k in varied if k != key}) for variant, v in points.items()}
    cells = scores.runs.groupby(["dataset", "variant"], as_index=False)[scores.metric].agg(["mean", "std"])
    cells["line"] = (cells.dataset + " " + cells.variant.map(others)).str.strip()
    if cells.line.nunique() > _MOST_LINES and len(shared := scores.means.dropna()) > 1:
        lines = [others[variant] or f"mean of {counted(len(shared), 'dataset')}" for variant in shared]
        cells = pd.DataFrame({"variant": shared.columns, "mean": shared.mean(), "std": 0.0, "line": lines})

    values = {variant: point[key] for variant, point in points.items()}
    is_numeric = all(map(_is_number, values.values()))
    x: dict[str, Any] = (
        values if is_numeric else {variant: setting_text(value) for variant, value in values.items()}
    )
    ticks = list(dict.fromkeys(x[variant] for variant in sorted(values, key=lambda v: _order(values[v]))))
    curves = {}
    for label in cells.groupby("line").size().nlargest(_MOST_LINES).index:
        line = cells[cells.line == label].set_index("variant").rename(index=x)
        line = line.loc[[tick for tick in ticks if tick in line.index]].fillna({"std": 0.0})
        curves[label] = Curve(line["mean"], (line["mean"] - line["std"], line["mean"] + line["std"]))

    axes = {"xlabel": plain_label(key), "ylabel": scores.metric_label}
    if not is_numeric:
        return Panel(curves, axes, steps={tick: tick for tick in ticks})
    scale = {"xscale": "log" if 0 < 20 * ticks[0] <= ticks[-1] else "linear"}
    marks = {"xticks": ticks, "xticklabels": list(map(str, ticks))} if len(ticks) <= _MOST_TICKS else {}
    return Panel(curves, axes | scale | marks)
