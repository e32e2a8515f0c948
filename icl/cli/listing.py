"""Every experiment's state, and the estimated cost of completing it. No shipped detector is imported."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache

from joblib import cpu_count
from rich import box
from rich.table import Column, Table
from rich.text import Text

from icl import datasets
from icl.core.errors import IclError
from icl.harness.costs import CostModel
from icl.harness.durations import format_duration
from icl.harness.experiment import Block, Experiment
from icl.harness.jobs import Job, dataset_source, uses_gpu
from icl.harness.measures import measure_config
from icl.harness.methods import Method
from icl.harness.record import Record, Run
from icl.harness.twins import twin_records, twins


def experiment_states(
    experiments: Sequence[Experiment],
    records: Sequence[Record],
    device: str | None,
    sources: Mapping[str, datasets.Source],
) -> Table:
    """`sources` has the datasets that their names alone do not identify, such as a user's files."""
    table = Table(
        Column("Name", no_wrap=True),
        Column("State", no_wrap=True),
        Column("Runs", justify="right", no_wrap=True),
        Column("To go", justify="right", no_wrap=True),
        "Title",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        caption="Your own runs. Times are estimates for this machine. Run: icl reproduce NAME",
    )
    states = _States(records, device, sources)
    for experiment in experiments:
        table.add_row(*map(Text, [experiment.name, *states.summary(experiment.blocks), experiment.title]))
    everything = [block for experiment in experiments for block in experiment.blocks]
    table.add_row("all", *states.summary(everything), "All of these; shared runs count once")
    return table


class _States:
    def __init__(self, records: Sequence[Record], device: str | None, sources: Mapping[str, datasets.Source]):
        self._costs, self._device = CostModel(records), device
        self._method, self._measure = cache(Method.named), cache(measure_config)
        self._checksum = cache(lambda name: datasets.checksum(sources.get(name) or dataset_source(name)))
        self._cells: dict[int, list[Run]] = {}
        self._records: dict[object, list[Record]] = defaultdict(list)
        copies = twin_records(records, (twin for record in records for twin in twins(record.run)))
        for record in [*records, *(copy for copy, _ in copies)]:
            self._records[record.run.key[:3]].append(record)

    def summary(self, blocks: Iterable[Block]) -> list[str]:
        """The state, the runs done out of all, and the time to go."""
        wanted: dict[Run, dict[int, tuple[str, ...]]] = defaultdict(dict)
        for block in blocks:
            if id(block) not in self._cells:
                self._cells[id(block)] = block.cells()
            for seeds in (wanted[cell] for cell in self._cells[id(block)]):
                seeds |= {seed: seeds.get(seed, ()) + block.measures for seed in range(block.seeds)}
        total, done, failed, seconds = 0, 0, 0, 0.0
        for cell, seeds in wanted.items():
            finished, failures = self._seeds(cell, seeds)
            total, done, failed = total + len(seeds), done + len(finished), failed + len(failures - finished)
            seconds += (len(seeds) - len(finished)) * self._costs.estimate(cell, self._on_gpu(cell)).seconds
        state = "complete" if done == total else "partial" if done else "not started"
        to_go = format_duration(seconds / cpu_count()) if done < total else ""
        return [f"{failed} failed" if failed else state, f"{done}/{total}", to_go]

    def _seeds(self, cell: Run, measures: Mapping[int, tuple[str, ...]]) -> tuple[set[int], set[int]]:
        """The wanted seeds that have a current finished record, and those that have a failed one."""
        finished, failed = set(), set()
        records = [record for record in self._records.get(cell.key[:3], ()) if record.run.seed in measures]
        # A method that no longer imports, or a file that is gone, counts as not done.
        with suppress(IclError):
            definition = self._method(cell.method).definition_without_import(cell.settings) if records else {}
            for record in records:
                configs = {name: self._measure(name) for name in measures[record.run.seed]}
                job = Job(record.run, "", self._checksum(cell.dataset), {}, definition, configs, {})
                if job.is_done_by(record):
                    finished.add(record.run.seed)
                elif record.status == "failed" and job.describes(record):
                    failed.add(record.run.seed)
        return finished, failed

    def _on_gpu(self, run: Run) -> bool:
        default = self._method(run.method).config.get("device")
        return default is not None and uses_gpu(self._device or default)
