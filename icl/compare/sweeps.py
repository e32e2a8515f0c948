"""Tabulate and plot whichever settings were swept."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean, median
from typing import TYPE_CHECKING, Any

from icl.compare.results import Results
from icl.core.methods import method_label
from icl.core.wording import counted
from icl.evaluation.split import Protocol
from icl.papers.printed import in_paper_order
from icl.papers.variant import MethodVariant
from icl.render.labels import METRICS, assignments, file_stem, setting_text
from icl.render.outputs import Cell, Figure, Score, Section, Table
from icl.render.style import line_style, plain_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_MOST_LINES = 10
_MOST_PLOTTED_KEYS = 4
_PLOTTED_METRICS = ("f1", "auc")
_RESERVE = "max_contamination"
_ANOMALY_COUNTS = {"training_anomalies": "Training anomalies", "test_anomalies": "Test anomalies"}


@dataclass(frozen=True)
class Point:
    """One variant of a method, and its value of each swept setting."""

    variant: MethodVariant
    values: dict[str, Any]

    def text(self, keys: Sequence[str]) -> str:
        return assignments({key: self.values[key] for key in keys})


@dataclass(frozen=True)
class Sweep:
    """The variants of one method that differ in `keys`, on the datasets that have two or more of them."""

    method: str
    keys: list[str]
    points: list[Point]
    datasets: list[str]

    @cached_property
    def shared_datasets(self) -> list[str]:
        """Those that every variant has."""
        return [name for name in self.datasets if all(point.variant.values(name) for point in self.points)]

    def mean(self, point: Point, metric: str) -> Score:
        scores = [point.variant.score(name, metric).mean for name in self.shared_datasets]
        return Score(fmean(score for score in scores if score is not None))


def find_sweeps(results: Results) -> list[Sweep]:
    """Settings changed together form one sweep. A method's defaults belong to each of its sweeps.

    Runs with different reserves of anomalies have different test sets, so they never share a sweep.
    """
    groups: dict[tuple[str, float | None], list[MethodVariant]] = defaultdict(list)
    for variant in results.variants():
        groups[variant.method, variant.protocol.get(_RESERVE)].append(variant)
    sweeps = []
    for (method, _), variants in groups.items():
        defaults = _defaults(variants)
        for keys in _families([set(_changes(variant)) for variant in variants]):
            points = [
                Point(
                    variant, {key: _changes(variant).get(key, defaults.get(key, "default")) for key in keys}
                )
                for variant in variants
                if set(_changes(variant)) <= set(keys)
            ]
            sweeps += _trimmed(method, keys, points)
    return sweeps


def sweep_sections(sweeps: Sequence[Sweep]) -> list[Section]:
    sections: dict[str, Section] = {}
    for sweep in sweeps:
        name = f"sweep-{file_stem(sweep.method)}-{file_stem('.'.join(sweep.keys))}"
        title = f"{method_label(sweep.method)} by {', '.join(sweep.keys)}"
        if reserve := sweep.points[0].variant.protocol.get(_RESERVE):
            title += f", with protocol.{_RESERVE}={reserve}"
        if name in sections:
            name += f"-reserve-{reserve or 0}"
        sections[name] = Section(
            name, f"Sweep: {title}", [_table(name, title, sweep), _figure(name, title, sweep)]
        )
    return list(sections.values())


def _changes(variant: MethodVariant) -> dict[str, Any]:
    switches = {f"protocol.{key}": value for key, value in variant.protocol.items() if key != _RESERVE}
    return {**variant.settings, **switches}


def _defaults(variants: Sequence[MethodVariant]) -> dict[str, Any]:
    """The method's defaults, read from the records that left them alone, so its code need not be here."""
    defaults = {f"protocol.{key}": value for key, value in asdict(Protocol()).items()}
    for variant in variants:
        settings = variant.runs["record"].iloc[0].definition.get("settings", {})
        defaults.update({key: value for key, value in settings.items() if key not in variant.settings})
    return defaults


def _families(key_sets: Sequence[set[str]]) -> list[list[str]]:
    families: list[set[str]] = []
    for keys in filter(None, key_sets):
        joined = keys.union(*(family for family in families if family & keys))
        families = [*(family for family in families if not family & keys), joined]
    return sorted(sorted(family) for family in families)


def _trimmed(method: str, keys: list[str], points: list[Point]) -> list[Sweep]:
    """The sweep without the datasets and variants that compare with nothing; none if nothing is left."""
    present: dict[str, list[Point]] = defaultdict(list)
    for point in points:
        for name in point.variant.datasets:
            if point.variant.values(name):
                present[name].append(point)
    names = in_paper_order(name for name in present if len(present[name]) > 1)
    kept = {point.variant: point for name in names for point in present[name]}
    ordered = sorted(kept.values(), key=lambda point: [_order(point.values[key]) for key in keys])
    return [Sweep(method, keys, ordered, names)] if names else []


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _order(value: Any) -> tuple[bool, float, str]:
    return (False, value, "") if _is_number(value) else (True, 0.0, setting_text(value))


def _table(name: str, title: str, sweep: Sweep) -> Table:
    is_contaminated = "protocol.contamination" in sweep.keys
    counts = _ANOMALY_COUNTS if is_contaminated else {}
    rows: list[list[Cell]] = []
    for dataset in sweep.datasets:
        for point in sweep.points:
            if runs := point.variant.records(dataset):
                values = map(setting_text, point.values.values())
                scores = (point.variant.score(dataset, metric).ours for metric in METRICS)
                seconds = Score(median(run.fit_seconds + run.score_seconds for run in runs), form=".2f")
                rows.append([dataset, *values, *scores, seconds, *map(runs[0].data.get, counts)])
    footer: list[list[Cell]] = [
        [
            f"Mean of {len(sweep.shared_datasets)}",
            *map(setting_text, point.values.values()),
            *(sweep.mean(point, metric) for metric in METRICS),
            *[""] * (1 + len(counts)),
        ]
        for point in (sweep.points if len(sweep.shared_datasets) > 1 else [])
    ]
    notes = [
        "Rows are never averaged with each other. Seconds: the median to fit and score one split. A "
        "setting picked for its score here has seen the test labels, so that score is optimistic."
    ]
    if is_contaminated and _RESERVE not in sweep.points[0].variant.protocol:
        notes.append(
            "These levels were run apart, so each has other anomalies left to test on, which alone moves F1. "
            f"One sweep with -m, or protocol.{_RESERVE}, gives them one test set."
        )
    columns = ["Dataset", *sweep.keys, *METRICS.values(), "Seconds", *counts.values()]
    return Table(name, title, columns, rows, footer, notes)


def _figure(name: str, title: str, sweep: Sweep) -> Figure:
    varied = [key for key in sweep.keys if len({point.text([key]) for point in sweep.points}) > 1]
    keys = varied[:_MOST_PLOTTED_KEYS] or sweep.keys[:1]
    lines = {
        (key, metric): _lines(sweep, key, [other for other in varied if other != key], metric)
        for key in keys
        for metric in _PLOTTED_METRICS
    }

    def draw(canvas: "Canvas") -> None:
        for key, row in zip(keys, canvas.subplots(len(keys), 2, squeeze=False), strict=True):
            for ax, metric in zip(row, _PLOTTED_METRICS, strict=True):
                _plot(ax, key, lines[key, metric])
                ax.set_ylabel(METRICS[metric])
            row[-1].legend(loc="upper left", bbox_to_anchor=(1.02, 1))

    notes = [
        f"Bars are one SD over splits. Beyond {_MOST_LINES} lines, datasets are averaged where they share "
        f"every variant, and the first {_MOST_LINES} are drawn. The table has all values."
    ]
    return Figure(name, title, draw, (8.5, 2.8 * len(keys)), notes)


def _lines(sweep: Sweep, key: str, others: list[str], metric: str) -> dict[str, list[tuple[Any, Score]]]:
    """A line for each dataset and each value of the other settings, or for the mean over datasets."""
    lines: dict[str, list[tuple[Any, Score]]] = defaultdict(list)
    for dataset in sweep.datasets:
        for point in sweep.points:
            if (score := point.variant.score(dataset, metric)).splits:
                lines[f"{dataset} {point.text(others)}".strip()].append((point.values[key], score))
    if len(lines) > _MOST_LINES and len(sweep.shared_datasets) > 1:
        lines.clear()
        for point in sweep.points:
            label = point.text(others) or f"mean of {counted(len(sweep.shared_datasets), 'dataset')}"
            lines[label].append((point.values[key], sweep.mean(point, metric)))
    return dict(sorted(lines.items(), key=lambda line: -len(line[1]))[:_MOST_LINES])


def _plot(ax: "Axes", key: str, lines: dict[str, list[tuple[Any, Score]]]) -> None:
    found = {setting_text(value): value for line in lines.values() for value, _ in line}
    texts = sorted(found, key=lambda text: _order(found[text]))
    is_numeric = all(map(_is_number, found.values()))
    places = {text: found[text] if is_numeric else index for index, text in enumerate(texts)}
    for index, (label, line) in enumerate(lines.items()):
        x = [places[setting_text(value)] for value, _ in line]
        errors = [score.sd or 0.0 for _, score in line]
        means: list[Any] = [score.mean for _, score in line]
        ax.errorbar(
            x, means, errors, label=plain_label(label), capsize=2, elinewidth=0.6, **line_style(index)
        )
    if is_numeric and 0 < 20 * places[texts[0]] <= places[texts[-1]]:
        ax.set_xscale("log")
        ax.minorticks_off()
    if not is_numeric or len(texts) <= 8:
        slant = 30 if sum(map(len, texts)) > 30 else 0
        ax.set_xticks(
            list(places.values()), map(plain_label, texts), rotation=slant, ha="right" if slant else "center"
        )
    ax.set_xlabel(plain_label(key))
    ax.grid(axis="y")
