"""Every experiment's state, and the estimated cost of completing it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial

from joblib import cpu_count
from rich import box
from rich.table import Column, Table
from rich.text import Text

from icl.errors import InputError
from icl.harness.configs import read_config
from icl.harness.costs import CostModel, format_duration
from icl.harness.experiment import Experiment, runs_of
from icl.harness.jobs import uses_gpu
from icl.harness.methods import Method, same_definition
from icl.harness.record import Record, Run


def experiment_states(
    experiments: Sequence[Experiment], records: Sequence[Record], device: str | None
) -> Table:
    method, measure = cache(Method.named), cache(partial(read_config, "measure"))
    costs, stored = CostModel(records), defaultdict(list)
    for record in records:
        stored[record.run].append(record)

    @cache
    def current(run: Run) -> list[Record]:
        """Its records that today's method would repeat. Only a method that has run is imported."""
        try:
            return [
                r
                for r in stored[run]
                if same_definition(r.definition, method(run.method).definition(run.settings))
            ]
        except InputError:
            return []

    def is_done(run: Run, measures: tuple[str, ...]) -> bool:
        return any(
            record.status == "finished"
            and all(record.measures.get(name) == measure(name) for name in measures)
            for record in current(run)
        )

    @cache
    def on_gpu(name: str) -> bool:
        default = method(name).config.get("device")
        return default is not None and uses_gpu(device or default)

    def cells(runs: dict[Run, tuple[str, ...]]) -> list[str]:
        missing = [run for run, measures in runs.items() if not is_done(run, measures)]
        failed = [run for run in missing if {record.status for record in current(run)} == {"failed"}]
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
