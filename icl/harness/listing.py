"""Every experiment's state, and the estimated cost of completing it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Literal

from joblib import cpu_count
from rich import box
from rich.table import Column, Table
from rich.text import Text

from icl import datasets
from icl.core.errors import IclError
from icl.harness.costs import CostModel
from icl.harness.durations import format_duration
from icl.harness.experiment import Experiment, runs_of
from icl.harness.jobs import Job, Planner, dataset_source, uses_gpu
from icl.harness.record import Record, Run


def experiment_states(
    experiments: Sequence[Experiment],
    records: Sequence[Record],
    device: str | None,
    sources: Mapping[str, datasets.Source] | None = None,
) -> Table:
    """`sources` has the datasets that their names alone do not identify, such as a user's files."""
    planner, costs, stored = Planner(), CostModel(records), defaultdict(list)
    for record in records:
        stored[record.run].append(record)

    @cache
    def first_job(first: Run, measures: tuple[str, ...]) -> Job:
        """Checking a method's settings is slow, so one job stands for all seeds."""
        source = (sources or {}).get(first.dataset) or dataset_source(first.dataset)
        return planner.job(first, source, measures)

    @cache
    def state_of(run: Run, measures: tuple[str, ...]) -> Literal["done", "failed", "missing"]:
        """Only a method that has run is imported, and only a dataset that has is identified."""
        if run not in stored:
            return "missing"
        try:
            job = replace(first_job(replace(run, seed=0), measures), run=run)
        except IclError:
            return "missing"
        if any(map(job.is_done_by, stored[run])):
            return "done"
        return "failed" if {r.status for r in stored[run] if job.describes(r)} == {"failed"} else "missing"

    @cache
    def on_gpu(name: str) -> bool:
        default = planner.method(name).config.get("device")
        return default is not None and uses_gpu(device or default)

    def cells(runs: dict[Run, tuple[str, ...]]) -> list[str]:
        missing = [run for run, measures in runs.items() if state_of(run, measures) != "done"]
        failed = [run for run in missing if state_of(run, runs[run]) == "failed"]
        seconds = sum(costs.estimate(run, on_gpu(run.method)).seconds for run in missing) / cpu_count()
        state = "complete" if not missing else "partial" if len(missing) < len(runs) else "not started"
        state = f"{len(failed)} failed" if failed else state
        return [state, f"{len(runs) - len(missing)}/{len(runs)}", format_duration(seconds) if missing else ""]

    table = Table(
        Column("Name", no_wrap=True),
        Column("State", no_wrap=True),
        Column("Runs", justify="right", no_wrap=True),
        Column("To go", justify="right", no_wrap=True),
        "Title",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        caption="Times are estimates for this machine; they improve as runs finish. Run: icl reproduce NAME",
    )
    for experiment in experiments:
        table.add_row(*map(Text, [experiment.name, *cells(experiment.runs()), experiment.title]))
    everything = runs_of(block for experiment in experiments for block in experiment.blocks)
    table.add_row("all", *cells(everything), "All of these; shared runs count once")
    return table
