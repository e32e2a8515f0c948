"""The DataFrame of runs that a drawing function gets, and the ways in which the shipped ones read it.

A variant is named as in the frame's column `name`: a method and its changed settings, such as "icl k=1".
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any

import pandas as pd

from icl.compare.frame import name_of, run_name
from icl.compare.results import Results
from icl.compare.scores import Scores, in_order
from icl.core.wording import listed
from icl.harness.experiment import Experiment
from icl.papers import printed
from icl.render.labels import assignments, file_stem
from icl.render.outputs import Figure, Table

#: What a shipped drawing function returns.
Drawn = list[Table | Figure]
Draw = Callable[[pd.DataFrame], Drawn]


@dataclass(frozen=True)
class Plan(Experiment):
    """The experiment behind a frame, in `runs.attrs["experiment"]`. It says which runs are still missing."""

    #: The rows that the frame would have for the runs that failed.
    failed: pd.DataFrame = field(default_factory=pd.DataFrame, compare=False, repr=False)

    def __deepcopy__(self, memo: object) -> "Plan":
        # pandas copies `attrs` in every operation, and a plan never changes.
        return self

    @property
    def protocol(self) -> dict[str, Any]:
        return self.blocks[0].protocol if self.blocks else {}

    @property
    def ordered_datasets(self) -> list[str]:
        return in_order(self.datasets, printed.DATASETS)

    @property
    def notes(self) -> list[str]:
        return self.options.get("notes", [])

    @cached_property
    def variants(self) -> dict[str, list[str]]:
        """Each variant that the blocks list, with its datasets."""
        found: dict[str, dict[str, None]] = {}
        for block in self.blocks:
            for run in block.cells():
                found.setdefault(name_of(run), {})[run.dataset] = None
        return {name: list(datasets) for name, datasets in found.items()}

    def grid(self, setting: str) -> list[Any]:
        return list(dict.fromkeys(v for block in self.blocks for v in block.settings.get(setting, [])))

    def icl(self, **settings: Any) -> str:
        """The name of ICL with these settings, and with those that all its blocks fix."""
        first, *others = [block.settings for block in self.blocks if "icl" in block.methods] or [{}]
        fixed = {k: v[0] for k, v in first.items() if len(v) == 1 and all(o.get(k) == v for o in others)}
        return run_name("icl", {**fixed, **settings})


def frame_of(experiment: Experiment, results: Results) -> pd.DataFrame:
    """The experiment's finished runs; all runs if it lists none, or if its file says `all_runs: true`."""
    runs, failed = results.full_frame, results.with_failed[results.with_failed["failed"]]
    if experiment.blocks and not experiment.options.get("all_runs"):
        planned = {run.key for run in experiment.runs()}
        runs, failed = (part.loc[[r.run.key in planned for r in part["record"]]] for part in (runs, failed))
    return planned_by(runs, Plan(**{**vars(experiment), "failed": failed}))


def planned_by(runs: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    runs = runs.copy(deep=False)
    runs.attrs = {"experiment": plan}
    return runs


def plan_of(runs: pd.DataFrame) -> Plan:
    return runs.attrs["experiment"]


def with_failed(runs: pd.DataFrame) -> pd.DataFrame:
    failed = plan_of(runs).failed
    return pd.concat([runs, failed]) if len(failed) else runs


def under_protocol(runs: pd.DataFrame, protocol: Mapping[str, Any]) -> pd.DataFrame:
    """The runs under one protocol, with the blocks that have it."""
    plan, typed = plan_of(runs), assignments(protocol)
    blocks = [block for block in plan.blocks if block.protocol == protocol]
    failed = plan.failed[plan.failed["protocol"] == typed]
    return planned_by(runs[runs["protocol"] == typed], replace(plan, blocks=blocks, failed=failed))


def by_protocol(runs: pd.DataFrame) -> list[pd.DataFrame]:
    protocols = {assignments(block.protocol): block.protocol for block in plan_of(runs).blocks}
    return [under_protocol(runs, protocol) for protocol in protocols.values() or [{}]]


def per_protocol(draw: Draw) -> Draw:
    """Draw each of an experiment's protocols apart, and say in the titles which one it is."""

    @wraps(draw)
    def draw_each(runs: pd.DataFrame) -> Drawn:
        parts, outputs = by_protocol(runs), Drawn()
        for number, part in enumerate(parts):
            plan = plan_of(part)
            suffix = f"-{file_stem(assignments(plan.protocol) or 'paper')}" if number else ""
            where = f", {under(plan.protocol)}" if plan.protocol or len(parts) > 1 else ""
            for output in draw(planned_by(part, replace(plan, name=plan.name + suffix))):
                added = contamination_notes(part) if isinstance(output, Table) else []
                outputs.append(replace(output, title=output.title + where, notes=[*output.notes, *added]))
        return outputs

    return draw_each


def scores_of(
    runs: pd.DataFrame,
    metric: str = "f1",
    names: Iterable[str] | None = None,
    datasets: Iterable[str] | None = None,
) -> Scores:
    """One metric of runs under one protocol, with the values that the ICL paper prints.

    By default it has the experiment's datasets and variants, and those of its key `also` that have runs.
    `names` may map each name to its label.
    """
    plan = plan_of(runs)
    datasets = plan.ordered_datasets if datasets is None else datasets
    names = [*plan.variants, *guests(runs)] if names is None else names
    labels = dict(names) if isinstance(names, Mapping) else dict.fromkeys(names, "")
    reported = {
        (dataset, name, kind): cell
        # The paper's numbers say nothing of another protocol.
        for name in ({} if plan.protocol else labels)
        for (dataset, kind), cell in printed.column(name, str(plan.options.get("paper_table", ""))).items()
    }
    return Scores.of(
        with_failed(runs), metric, datasets=datasets, methods=list(labels), labels=labels, reported=reported
    )


def twelve(runs: pd.DataFrame) -> Scores:
    """F1 of the methods and on the datasets of Tables 2 and 3."""
    return scores_of(runs, "f1", printed.METHODS, printed.DATASETS)


def guests(runs: pd.DataFrame) -> list[str]:
    """The variants in the experiment's key `also` that have a run on one of its datasets."""
    plan = plan_of(runs)
    present = set(runs["name"][runs["dataset"].isin(plan.datasets)])
    return [name for name in plan.options.get("also", ()) if name in present]


def rows_of(runs: pd.DataFrame, name: str, dataset: str) -> pd.DataFrame:
    return runs[(runs["name"] == name) & (runs["dataset"] == dataset)]


def details(runs: pd.DataFrame, name: str, dataset: str, measure: str) -> dict[int, Any]:
    """What a measure kept, by seed, for the runs in which it was taken."""
    records = rows_of(runs, name, dataset)["record"]
    return {record.run.seed: kept for record in records if (kept := record.details.get(measure))}


def derived(
    runs: pd.DataFrame, name: str, measure: str, metrics: Callable[[Any], Mapping[str, Any] | None]
) -> pd.DataFrame:
    """A variant's runs, with the `metrics` of what a measure kept in place of their own."""
    own = runs[runs["name"] == name]
    found = {
        index: values
        for index, record in own["record"].items()
        if record.details.get(measure) and (values := metrics(record.details[measure]))
    }
    kept = own.loc[list(found)].drop(columns=own.select_dtypes(float).columns)
    return planned_by(kept.join(pd.DataFrame.from_dict(found, orient="index")), plan_of(runs))


def joined(runs: pd.DataFrame, variants: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """`runs` with some derived variants, which replace any runs of their names."""
    parts = [rows.assign(name=name) for name, rows in variants.items() if len(rows)]
    return planned_by(
        pd.concat([runs[~runs["name"].isin(variants)], *parts], ignore_index=True), plan_of(runs)
    )


def under(protocol: Mapping[str, Any]) -> str:
    return f"under the protocol {assignments(protocol)}" if protocol else "under the paper's protocol"


def contamination_notes(runs: pd.DataFrame) -> list[str]:
    """How many anomalies a contaminated protocol put among each dataset's training rows."""
    plan = plan_of(runs)
    if not plan.protocol.get("contamination"):
        return []
    first = runs[runs["dataset"].isin(plan.datasets)].groupby("dataset")["record"].first()
    counts = [f"{name} {record.data.get('training_anomalies', 0):,}" for name, record in first.items()]
    return [f"Anomalies among the training rows: {listed(counts, len(counts))}."] if counts else []
