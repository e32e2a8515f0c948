"""icl report: tables, figures and the verdict from stored runs. It never trains, and needs no dataset."""

import argparse
import gc
from pathlib import Path

from icl.compare.overview import run_summary
from icl.compare.results import Results
from icl.compare.stored import against_published
from icl.core.configs import using_config_dir
from icl.core.errors import InputError, unknown_name
from icl.core.paths import results_dir
from icl.core.wording import counted
from icl.harness.experiment import experiment_names
from icl.harness.ledger import published_ledger
from icl.harness.store import load_records, require_writable
from icl.render.files import FORMATS, write_files
from icl.render.outputs import Table
from icl.render.terminal import default_console, show
from icl.report.build import PAGE, Report
from icl.report.publish import published_report

# A longer table is only written, unless it was asked for by name.
_MOST_ROWS_SHOWN = 40


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    with using_config_dir(arguments.config_dir):
        return _report(arguments)


def _report(arguments: argparse.Namespace) -> int:
    formats = arguments.formats.split(",")
    for kind, given, known in (
        ("experiment", arguments.names, experiment_names()),
        ("format", formats, FORMATS),
    ):
        for name in given:
            if name not in known:
                raise unknown_name(kind, name, known)

    source = arguments.results or results_dir()
    results = _load(source)
    is_fallback = not (results or arguments.results or arguments.published)
    if is_fallback:
        print(f"You have no runs in {source}, so this report is drawn from the project's published ledger.")
        source = published_ledger()
        results = _load(source)
    _require_runs(results, source)
    # The results folder's own tables hold only the user's runs.
    folder = arguments.out or (source if source.is_dir() else results_dir() / "from-ledger")
    require_writable(folder)

    names, console = arguments.names, default_console()
    report = published_report(results) if is_fallback and not names else Report(results)
    shown = [] if report.sections else _fill(report, arguments)
    verdicts = None if names else report.verdicts()
    whose = "published run" if is_fallback else "run"
    title = f"icl-anomaly: report on {counted(len(results), whose)}" if arguments.html else ""
    files = report.files(formats, verdicts, title)
    write_files(files, folder)

    for table in [] if arguments.quiet else shown:
        show(table, console)
    lines = [""] * bool(shown and not arguments.quiet)
    if verdicts:
        lines += [" ".join(verdicts.answer), ""] * verdicts.is_informed + [f"verdict.md: {verdicts.tally}"]
    if failed := sum(record.status == "failed" for record in results if not names):
        lines.append(f"{counted(failed, 'run')} failed; the table failures lists why.")
    console.print("\n".join(lines), markup=False)
    pages = [PAGE, *(f"{name}.md" for name in [*names, *["against-published"] * bool(arguments.published)])]
    page = next((name for name in [*pages, "verdict.md"] if name in files), None)
    print(f"Wrote {counted(len(files), 'file')} to {folder}" + (f"; open {page}." if page else "."))
    report.raise_problems()
    return 0


def _fill(report: Report, arguments: argparse.Namespace) -> list[Table]:
    """Add the sections. Returns the tables to print: the comparisons' main ones, and all that are named."""
    if arguments.published:
        ledger = _require_runs(_load(arguments.published), arguments.published)
        report.add(against_published(report.results, ledger))
    if not arguments.names:
        report.add_comparisons()
    leading = [
        table
        for section in report.sections[: 1 if arguments.published else None]
        for table in section.tables
        if not table.detail and len(table.all_rows) <= _MOST_ROWS_SHOWN
    ]
    report.add_experiments(arguments.names)
    if not arguments.names:
        report.add(run_summary(report.results))
    named = [
        table for section in report.sections if section.name in arguments.names for table in section.tables
    ]
    return [*leading, *named]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="icl report",
        description="Write runs.csv, every table and figure that has runs, a comparison of all methods, each "
        "sweep, and the verdict on the papers' claims. It never trains. If you have no "
        "runs, it draws the published ones.",
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="EXPERIMENT", help="draw and print only these, such as table2")
    add("--html", action="store_true", help=f"also write all of it as one page, {PAGE}")
    add(
        "--published",
        nargs="?",
        const=published_ledger(),
        type=Path,
        metavar="LEDGER",
        help="also compare your runs with the published ledger, or with this ledger or results folder",
    )
    add(
        "--results",
        type=Path,
        metavar="PATH",
        help=f"a results folder or ledger to read (default: {results_dir()})",
    )
    add("--out", type=Path, metavar="DIR", help="where to write (default: the results folder)")
    add("--formats", default=",".join(FORMATS), help="which to write (default: %(default)s)")
    add("--quiet", "-q", action="store_true", help="print a summary, and no tables")
    add("--config-dir", type=Path, metavar="DIR", help="a folder with your own experiment/*.yaml")
    return parser


def _load(source: Path) -> Results:
    # The records last as long as the command, so the garbage collector need not scan them again and again.
    gc.disable()
    try:
        return Results(load_records(source) if source.exists() else [])
    finally:
        gc.freeze()
        gc.enable()


def _require_runs(results: Results, source: Path) -> Results:
    if not results:
        raise InputError(
            f"There are no stored runs in {source}. Check the path, or make some with `icl reproduce "
            f"table2` or `icl run`. For the published ones, use `icl report --results {published_ledger()}`."
        )
    return results
