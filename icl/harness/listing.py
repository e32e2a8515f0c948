"""Every experiment's state, and the estimated cost of completing it."""

from collections.abc import Sequence
from functools import cache

from joblib import cpu_count
from rich import box
from rich.table import Column, Table
from rich.text import Text

from icl.harness.costs import CostModel, format_duration
from icl.harness.experiment import Experiment, runs_of
from icl.harness.jobs import uses_gpu
from icl.harness.methods import Method
from icl.harness.record import Record, Run


def experiment_states(
    experiments: Sequence[Experiment], records: Sequence[Record], device: str | None
) -> Table:
    costs, stored = CostModel(records), {record.run: record for record in records}

    @cache
    def on_gpu(method: str) -> bool:
        default = Method.named(method).config.get("device")
        return default is not None and uses_gpu(device or default)

    def cells(runs: dict[Run, tuple[str, ...]]) -> list[str]:
        failed = {run for run in runs if run in stored and stored[run].status == "failed"}
        missing = [
            run
            for run, measures in runs.items()
            if run not in stored or run in failed or not stored[run].measures.keys() >= set(measures)
        ]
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
