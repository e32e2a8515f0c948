"""Progress and results of the table commands, for a terminal or a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from icl.tabular.scoring import Scored

_FINDINGS_SHOWN = 15
_EXAMPLES_SHOWN = 2


@contextmanager
def progress_display() -> Iterator[Callable[[str, int, int], None]]:
    """A live bar on a terminal. Elsewhere, one line as each stage starts."""
    if not sys.stderr.isatty():
        started = set()

        def log(stage: str, done: int, total: int) -> None:
            if stage not in started:
                started.add(stage)
                print(f"{stage}...", file=sys.stderr, flush=True)

        yield log
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    parts = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*parts, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:

        def show(stage: str, done: int, total: int) -> None:
            if not bar.tasks or bar.tasks[0].description != stage:
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(stage, total=total or None)
            bar.update(bar.task_ids[0], completed=done)

        yield show


def print_results(scored: "Scored", count: int, stream: TextIO) -> None:
    """The findings, the `count` highest rows, and how the table was read."""
    from icl.tabular.scoring import describe_metrics

    lines = [*_findings(scored), "", *_rows(scored, count), "", scored.verdict]
    lines += [describe_metrics(scored.metrics)] if scored.metrics else []
    print(*lines, "", *scored.summary, sep="\n", file=stream)


def _findings(scored: "Scored") -> Iterator[str]:
    from icl.core.wording import counted
    from icl.io.cells import shown
    from icl.tabular.records import finding_records

    findings = finding_records(scored)
    yield (
        f"{counted(len(findings), 'finding')} in {scored.table.name}:"
        if findings
        else f"No findings in {scored.table.name}."
    )
    for number, finding in enumerate(findings, 1):
        # Changes to whole columns come late, and must not be cut off.
        if number > _FINDINGS_SHOWN and finding["rows"]:
            continue
        yield f"{number:>3}. {finding['sentence']}"
        for example in finding["examples"][:_EXAMPLES_SHOWN] if finding["rows"] and finding["column"] else []:
            name = f" ({shown(example['id'], 24)})" if example["id"] else ""
            context = f" [{example['context']}]" if example["context"] else ""
            yield f"       row {example['row'] + 1}{name}: {example['reason']}{context}"
    if more := sum(bool(finding["rows"]) for finding in findings[_FINDINGS_SHOWN:]):
        yield f"     {more:,} more are in --report FILE.html and --findings FILE.json."


def _rows(scored: "Scored", count: int) -> Iterator[str]:
    """One line for each row, so that grep finds it."""
    from icl.io.cells import shown

    rows = scored.order[:count].tolist()
    columns = [["rank", *map(str, range(1, len(rows) + 1))], ["row", *(str(row + 1) for row in rows)]]
    if (j := scored.identifier) is not None:
        columns.append(
            [shown(text, 24) for text in [scored.table.names[j], *scored.row_names(rows).values()]]
        )
    columns.append(["score", *(f"{scored.scores[row]:.4g}" for row in rows)])
    columns.append(["flagged", *("yes" if scored.flagged[row] else "no" for row in rows)])
    padded = [[text.rjust(max(map(len, column))) for text in column] for column in columns]
    for line in zip(*padded, ["reasons", *map(scored.reason_text, rows)], strict=True):
        yield "  ".join(line).rstrip()
