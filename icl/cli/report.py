"""icl report: tables, figures and the verdict from stored runs. It never trains, and needs no dataset."""

import argparse
import gc
from pathlib import Path

from icl.core.configs import using_config_dir
from icl.core.errors import IclError, InputError, unknown_name
from icl.core.paths import results_dir
from icl.core.wording import counted
from icl.harness.experiment import experiment_names
from icl.harness.ledger import published_ledger
from icl.harness.record import Record
from icl.harness.store import load_records, require_writable
from icl.report.everything import PAGE, Report
from icl.report.general import against_published
from icl.report.render.files import FORMATS, write_files
from icl.report.render.outputs import Section, Table
from icl.report.render.terminal import default_console, show
from icl.report.run_summary import run_summary
from icl.report.verdict import tally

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
    folder = arguments.out or (source if source.is_dir() else results_dir() / "from-ledger")
    report = Report(_stored(source))
    require_writable(folder)
    if arguments.published:
        report.sections.append(against_published(report.records, _stored(arguments.published)))
    if not arguments.names:
        report.add_comparisons()
    shown = report.sections[:1] if arguments.published else list(report.sections)
    report.add_experiments(arguments.names)
    if not arguments.names:
        report.sections.append(run_summary(report.records))

    title = f"icl-anomaly: report on {counted(len(report.records), 'run')}" if arguments.html else ""
    files = report.files(formats, with_verdict=not arguments.names, page_title=title)
    write_files(files, folder)
    _print(report, shown, arguments.names)
    print(f"Wrote {counted(len(files), 'file')} to {folder}" + (f"; open {PAGE}." if arguments.html else "."))
    if report.problems:
        raise IclError(
            "Everything else was written, but these could not be drawn:\n  " + "\n  ".join(report.problems)
        )
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="icl report",
        description="Write runs.csv, every table and figure that has runs, a comparison of all methods, each "
        "sweep, and the verdict on the papers' claims. Only stored results are used.",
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
    add("--config-dir", type=Path, metavar="DIR", help="a folder with your own experiment/*.yaml")
    return parser


def _stored(source: Path) -> list[Record]:
    # The records last as long as the command: searching them for garbage again and again is time lost.
    gc.disable()
    try:
        records = load_records(source) if source.exists() else []
    finally:
        gc.freeze()
        gc.enable()
    if not records:
        raise InputError(
            f"There are no stored runs in {source}. Check the path, or make some with `icl reproduce "
            f"table2` or `icl run`. For the published ones, use `icl report --results {published_ledger()}`."
        )
    return records


def _print(report: Report, shown: list[Section], names: list[str]) -> None:
    """Named experiments in full; otherwise the leading tables of the comparisons and sweeps."""
    console = default_console()
    for section in shown:
        tables = [output for output in section.outputs if isinstance(output, Table)]
        for table in tables:
            is_leading = (
                table is tables[0] or table.name == f"{section.name}-ranks" or _tests_f1(table, section)
            )
            if is_leading and len(table.all_rows) <= _MOST_ROWS_SHOWN:
                show(table, console)
    for section in report.sections:
        for output in section.outputs if section.name in names else []:
            if isinstance(output, Table):
                show(output, console)
    print()
    if not names:
        print(f"verdict.md has {tally(report.verdicts().entries)}.")
        if failed := sum(record.status == "failed" for record in report.records):
            print(f"{counted(failed, 'run')} failed; the table failures lists why.")


def _tests_f1(table: Table, section: Section) -> bool:
    return table.name.endswith("-datasets") and not table.name.startswith(f"{section.name}-auc-")
