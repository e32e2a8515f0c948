"""Tabulate and plot whichever settings were swept."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean, median
from typing import TYPE_CHECKING, Any

from icl.core.methods import method_label
from icl.core.wording import counted
from icl.evaluation.split import Protocol
from icl.harness.record import Record, Run
from icl.report.comparison import Contender
from icl.report.render.labels import METRICS, file_stem, setting_text
from icl.report.render.outputs import Cell, Figure, Score, Section, Table
from icl.report.render.style import line_style, plain_label
from icl.report.results import Results, in_paper_order

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_MOST_LINES = 10
_MOST_PLOTTED_KEYS = 4
_PLOTTED_METRICS = ("f1", "auc")


@dataclass(frozen=True)
class Point:
    """One variant of a method, and its value of each swept setting."""

    contender: Contender
    variant: str
    values: dict[str, Any]

    def text(self, keys: Sequence[str]) -> str:
        return " ".join(f"{key}={setting_text(self.values[key])}" for key in keys)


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
        return [
            name for name in self.datasets if all(p.contender.score(name, "f1").splits for p in self.points)
        ]

    def mean(self, point: Point, metric: str) -> Score:
        scores = [point.contender.score(name, metric).mean for name in self.shared_datasets]
        return Score(fmean(score for score in scores if score is not None))


def find_sweeps(records: list[Record]) -> list[Sweep]:
    """Settings changed together form one sweep. A method's defaults belong to each of its sweeps."""
    results = Results(records)
    by_method: dict[str, list[Record]] = defaultdict(list)
    for record in results.variants():
        by_method[record.run.method].append(record)
    sweeps = []
    for method, variants in by_method.items():
        defaults = _defaults(variants)
        for keys in _families([set(_changes(record.run)) for record in variants]):
            points = [
                Point(
                    Contender(results, method, run.settings, run.protocol),
                    run.variant,
                    {key: _changes(run).get(key, defaults.get(key, "default")) for key in keys},
                )
                for run in (record.run for record in variants)
                if set(_changes(run)) <= set(keys)
            ]
            sweeps += _trimmed(method, keys, points)
    return sweeps


def sweep_section(sweep: Sweep) -> Section:
    name = f"sweep-{file_stem(sweep.method)}-{file_stem('.'.join(sweep.keys))}"
    title = f"{method_label(sweep.method)} by {', '.join(sweep.keys)}"
    return Section(name, f"Sweep: {title}", [_table(name, title, sweep), _figure(name, title, sweep)])


def _changes(run: Run) -> dict[str, Any]:
    return {**run.settings, **{f"protocol.{key}": value for key, value in run.protocol.items()}}


def _defaults(variants: Sequence[Record]) -> dict[str, Any]:
    """The method's defaults, read off the records that left them alone, so its code need not be here."""
    defaults = {f"protocol.{key}": value for key, value in asdict(Protocol()).items()}
    for record in variants:
        settings = record.definition.get("settings", {})
        defaults.update({key: value for key, value in settings.items() if key not in record.run.settings})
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
        for name in point.contender.datasets():
            if point.contender.score(name, "f1").splits:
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
    rows: list[list[Cell]] = []
    for dataset in sweep.datasets:
        for point in sweep.points:
            if runs := point.contender.runs(dataset):
                seconds = Score(median(run.fit_seconds + run.score_seconds for run in runs), form=".2f")
                scores = [point.contender.score(dataset, metric).without_paper() for metric in METRICS]
                rows.append([dataset, *map(setting_text, point.values.values()), *scores, seconds])
    label = f"Mean of {len(sweep.shared_datasets)}"
    footer: list[list[Cell]] = [
        [
            label,
            *map(setting_text, point.values.values()),
            *(sweep.mean(point, metric) for metric in METRICS),
            "",
        ]
        for point in (sweep.points if len(sweep.shared_datasets) > 1 else [])
    ]
    notes = [
        "Rows are never averaged with each other. Seconds: the median to fit and score one split. A "
        "setting picked for its score here has seen the test labels, so that score is optimistic."
    ]
    return Table(name, title, ["Dataset", *sweep.keys, *METRICS.values(), "Seconds"], rows, footer, notes)


def _figure(name: str, title: str, sweep: Sweep) -> Figure:
    varied = [key for key in sweep.keys if len({point.text([key]) for point in sweep.points}) > 1]
    keys = varied[:_MOST_PLOTTED_KEYS]

    def draw(canvas: "Canvas") -> None:
        for key, row in zip(
            keys, canvas.subplots(len(keys), len(_PLOTTED_METRICS), squeeze=False), strict=True
        ):
            for ax, metric in zip(row, _PLOTTED_METRICS, strict=True):
                _plot(ax, key, _lines(sweep, key, [other for other in varied if other != key], metric))
                ax.set_ylabel(METRICS[metric])
            row[-1].legend(loc="upper left", bbox_to_anchor=(1.02, 1))

    notes = [
        f"Bars are one SD over splits. Beyond {_MOST_LINES} lines, datasets are averaged where they share "
        f"every variant, and the first {_MOST_LINES} are drawn. The table has all values."
    ]
    return Figure(name, title, draw, (8.5, 2.8 * max(1, len(keys))), notes)


def _lines(sweep: Sweep, key: str, others: list[str], metric: str) -> dict[str, list[tuple[Any, Score]]]:
    """A line for each dataset and each value of the other settings, or for the mean over datasets."""
    lines: dict[str, list[tuple[Any, Score]]] = defaultdict(list)
    for dataset in sweep.datasets:
        for point in sweep.points:
            if (score := point.contender.score(dataset, metric)).splits:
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
