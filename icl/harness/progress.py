"""Tell the user what is running, what failed and what remains."""

import math
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from icl.harness.durations import format_duration
from icl.harness.record import Record
from icl.harness.runner import Tally

_SECONDS_BETWEEN_LINES = 20


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_display(budget: float = math.inf) -> Iterator[Callable[[Tally], None]]:
    """A function for `run_jobs` to call: a live bar in a terminal, an occasional line in a log."""
    console, start = Console(stderr=True), time.monotonic()
    running = Column(ratio=1, no_wrap=True, overflow="ellipsis")
    columns = [
        BarColumn(16),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False, table_column=running),
    ]
    bar = Progress(*columns, console=console, transient=True, expand=True)
    task = bar.add_task("")
    failures_shown, next_line = 0, start

    def show(tally: Tally) -> None:
        nonlocal failures_shown, next_line
        for record in tally.failed[failures_shown:]:
            say(f"Failed: {record.run.label}")
        failures_shown = len(tally.failed)
        done, now = len(tally.finished) + len(tally.failed), time.monotonic()
        total, text = tally.total - tally.dropped, describe_progress(tally, budget - (now - start))
        if console.is_terminal:
            bar.update(task, description=text, completed=max(done / total, (now - start) / budget), total=1)
        elif now >= next_line:
            say(text)
            next_line = now + _SECONDS_BETWEEN_LINES

    if console.is_terminal:
        with bar:
            yield show
    else:
        yield show


def describe_progress(tally: Tally, budget_left: float) -> str:
    """The runs done, the time to go, and what is running."""
    if budget_left < tally.seconds_to_go:
        outlook = f"{format_duration(max(budget_left, 0))} of the budget left"
    elif tally.overdue:
        outlook = f"over {format_duration(tally.seconds_to_go)} left" if tally.seconds_to_go else "overdue"
    else:
        outlook = f"about {format_duration(max(tally.seconds_to_go, 1))} left"
    running = [
        f"{run.label} ({format_duration(tally.overdue[run])} so far)" if run in tally.overdue else run.label
        for run in (job.run for job in tally.running[:2])
    ]
    done = len(tally.finished) + len(tally.failed)
    return f"{done}/{tally.total - tally.dropped} runs, {outlook}: {'; '.join(running)}"


def describe_failures(records: Iterable[Record]) -> str:
    """Every failed run, with the seeds that failed alike on one line."""
    groups: dict[object, list[Record]] = defaultdict(list)
    for record in sorted(records, key=lambda record: record.run.key):
        groups[record.run.key[:3], record.error].append(record)
    lines = [f"Failed runs ({sum(map(len, groups.values()))}); repeating the command tries them again:"]
    for first, *others in groups.values():
        seeds = "".join(f", {record.run.seed}" for record in others)
        lines.append(f"  {first.run.label}{seeds}: {first.error}")
    return "\n".join(lines)


def describe_remaining(tally: Tally) -> str:
    counts = Counter(job.run.dataset for job in tally.remaining)
    listing = ", ".join(f"{dataset} ({count})" for dataset, count in counts.items())
    return (
        f"Runs that remain: {len(tally.remaining)}, about {format_duration(tally.seconds_to_go)} here, "
        f"on {listing}."
    )
