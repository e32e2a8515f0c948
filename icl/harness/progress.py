"""Tell the user what is running, what failed and what remains."""

import math
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from icl.core.wording import counted
from icl.harness.durations import format_duration
from icl.harness.record import Record
from icl.harness.runner import RunProgress

_SECONDS_BETWEEN_LINES = 20


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_display(budget: float = math.inf) -> Iterator[Callable[[RunProgress], None]]:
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

    def show(progress: RunProgress) -> None:
        nonlocal failures_shown, next_line
        for record in progress.failed[failures_shown:]:
            say(f"Failed: {record.run.label}")
        failures_shown = len(progress.failed)
        done, now = len(progress.finished) + len(progress.failed), time.monotonic()
        total, text = progress.total - progress.dropped, describe_progress(progress, budget - (now - start))
        if console.is_terminal:
            bar.update(
                task, description=text, completed=max(done / total, (now - start) / max(budget, 1)), total=1
            )
        elif now >= next_line:
            say(text)
            next_line = now + _SECONDS_BETWEEN_LINES

    if console.is_terminal:
        with bar:
            yield show
    else:
        yield show


def describe_progress(progress: RunProgress, budget_left: float) -> str:
    """The runs done, the time to go, and what is running."""
    if budget_left <= 0:
        outlook = "the budget is spent, saving a checkpoint"
    elif budget_left < progress.seconds_to_go:
        outlook = f"{format_duration(budget_left)} of the budget left"
    elif progress.overdue:
        outlook = (
            f"over {format_duration(progress.seconds_to_go)} left" if progress.seconds_to_go else "overdue"
        )
    else:
        outlook = f"about {format_duration(max(progress.seconds_to_go, 1))} left"
    running = [
        f"{run.label} ({format_duration(progress.overdue[run])} so far)"
        if run in progress.overdue
        else run.label
        for run in (job.run for job in progress.running[:2])
    ]
    done = len(progress.finished) + len(progress.failed)
    return f"{done}/{progress.total - progress.dropped} runs, {outlook}: {'; '.join(running)}"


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


def describe_finished(progress: RunProgress) -> str:
    runs = [record.run for record in progress.finished]
    methods, datasets = len({run.method for run in runs}), len({run.dataset for run in runs})
    spread = f", of {counted(methods, 'method')} on {counted(datasets, 'dataset')}" if runs else ""
    lines = [f"Finished runs: {len(runs)}{spread}."]
    if capped := sum(bool(record.diagnostics.get("reached_epoch_cap")) for record in progress.finished):
        lines.append(f"Runs that reached the epoch cap, as their records note: {capped}.")
    if progress.dropped:
        lines.append(f"Further splits of slow runs that were dropped: {progress.dropped}.")
    return "\n".join(lines)


def describe_remaining(progress: RunProgress) -> str:
    lines = [
        f"Runs that remain: {len(progress.remaining)}, about {format_duration(progress.seconds_to_go)} here."
    ]
    for job in [] if progress.interrupted else progress.stopped[:3]:
        fate = (
            "it resumes from its checkpoint" if job.resumable else "it has no checkpoints, and starts again"
        )
        lines.append(f"Stopped: {job.run.label}; {fate}.")
    return "\n".join(lines)
