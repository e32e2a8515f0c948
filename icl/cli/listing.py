"""Every experiment's state, and the estimated cost of completing it. No shipped detector is imported."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain

from joblib import cpu_count
from rich import box
from rich.table import Column, Table
from rich.text import Text

from icl import datasets
from icl.core.errors import IclError
from icl.harness.costs import CostModel
from icl.harness.durations import format_duration
from icl.harness.experiment import Block, Experiment
from icl.harness.jobs import Planner, dataset_source, uses_gpu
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
    planner, costs, by_cell = Planner(), CostModel(records), defaultdict(list)
    source = cache(lambda name: sources.get(name) or dataset_source(name))
    copies = twin_records(records, (twin for record in records for twin in twins(record.run)))
    for record in [*records, *(copy for copy, _ in copies)]:
        by_cell[record.run.key[:3]].append(record)

    def stored(cell: Run, blocks: list[Block]) -> Iterator[Record]:
        """The records that do or have failed a run of these blocks."""
        # A method that no longer imports, or a file that is gone, counts as not done.
        with suppress(IclError):
            for record in by_cell[cell.key[:3]]:
                if asked := [block.measures for block in blocks if record.run.seed in block.seeds]:
                    job = planner.outline(record.run, source(cell.dataset), chain(*asked))
                    if job.is_done_by(record) or (record.status == "failed" and job.describes(record)):
                        yield record

    def summary(cells: Iterable[tuple[Run, Block]]) -> list[str]:
        """The state, the runs done out of all, and the time to go."""
        wanted = defaultdict(list)
        for cell, block in cells:
            wanted[cell].append(block)
        total, done, failed, seconds = 0, 0, 0, 0.0
        for cell, blocks in wanted.items():
            seeds = len({seed for block in blocks for seed in block.seeds})
            found = list(stored(cell, blocks))
            finished = {record.run for record in found if record.status == "finished"}
            total, done = total + seeds, done + len(finished)
            failed += len({record.run for record in found} - finished)
            default = planner.method(cell.method).config.get("device")
            on_gpu = default is not None and uses_gpu(device or default)
            seconds += (seeds - len(finished)) * costs.estimate(cell, on_gpu).seconds
        state = "complete" if done == total else "partial" if done else "not started"
        to_go = format_duration(seconds / cpu_count()) if done < total else ""
        return [f"{failed} failed" if failed else state, f"{done}/{total}", to_go]

    everything = []
    for experiment in experiments:
        everything += (cells := [(cell, block) for block in experiment.blocks for cell in block.cells()])
        table.add_row(*map(Text, [experiment.name, *summary(cells), experiment.title]))
    table.add_row("all", *summary(everything), "All of these; shared runs count once")
    return table
