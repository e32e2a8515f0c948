"""`icl score`: find the wrong cells of a table, and rank its rows by how odd they are."""

import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from icl.cli.detector_flags import add_detector_flags
from icl.cli.table_flags import TABLE_HELP, add_table_flags, table_options
from icl.cli.terminal import print_results, progress_display
from icl.core.errors import InputError
from icl.core.files import write_atomically
from icl.io.destinations import OUTPUT_FORMATS, check_destinations, output_format

_ROWS_SHOWN = 10
_MOST_ROWS_SHOWN = 50
#: Errors exit with 1, and wrong usage with 2.
_FINDINGS_STATUS = 3


def main(argv: list[str]) -> int:
    args = _parser().parse_args(argv)
    status = 0
    try:
        if args.make_sample:
            _make_sample(args.file)
        else:
            status = _score(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # A reader such as `head` has seen enough. Python would complain again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return status


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="icl score",
        usage="%(prog)s FILE [--train FILE | --model FILE] [--out FILE] [--report FILE.html] [options]",
        description="Find the wrong cells of a table, and rank its rows by how odd they are.",
        epilog="To try it: icl score --make-sample orders.csv && icl score orders.csv --report orders.html",
    )
    parser.add_argument("file", metavar="FILE", help=TABLE_HELP)
    against = parser.add_mutually_exclusive_group()
    against.add_argument("--train", metavar="FILE", help="normal rows to compare with (default: FILE itself)")
    against.add_argument("--model", metavar="FILE", help="a model from icl fit to compare with")
    parser.add_argument(
        "--make-sample", action="store_true", help="write 1,000 invented orders to FILE and stop"
    )
    results = parser.add_argument_group("results")
    results.add_argument("--out", metavar="FILE", help=f"the scored table: {' '.join(OUTPUT_FORMATS)}, or -")
    results.add_argument("--report", metavar="FILE.html", help="a self-contained page with charts")
    results.add_argument("--findings", metavar="FILE.json", help="every finding, with its id and its cells")
    results.add_argument(
        "--accept",
        action="append",
        default=[],
        metavar="FILE.json",
        help="set aside the findings of an earlier --findings file; may be repeated",
    )
    results.add_argument(
        "--top", type=int, metavar="N", help="flag the N highest rows, whatever the threshold"
    )
    results.add_argument("--explain", type=int, metavar="N", help="give reasons for the N highest rows")
    results.add_argument(
        "--fail-on-findings",
        action="store_true",
        help=f"exit with {_FINDINGS_STATUS} if there is a finding other than a new period or false alarms",
    )
    results.add_argument(
        "--raw-cells",
        action="store_true",
        help="in CSV, put no apostrophe before text that looks like a formula",
    )
    add_detector_flags(parser)
    add_table_flags(parser)
    return parser


def _score(args: Namespace) -> int:
    options = table_options(args)
    outputs = [args.out, args.report, args.findings]
    check_destinations(outputs, [args.file, args.train, args.model, *args.accept])
    if args.out is not None:
        output_format(args.out)
    if args.report is not None and not args.report.lower().endswith((".html", ".htm")):
        raise InputError(f"The report is a web page, but {args.report} is not named as one. End it in .html.")
    if args.findings is not None and not args.findings.lower().endswith(".json"):
        raise InputError(f"The findings are JSON, but {args.findings} is not named so. End it in .json.")

    notes = []
    with progress_display() as progress, ExitStack() as stack:
        progress("Reading", 0, 0)
        from icl.core.configs import using_config_dir
        from icl.io.reading import read_table
        from icl.tabular.api import choose_recipe, score_against
        from icl.tabular.findings import ROUTINE
        from icl.tabular.page import write_page
        from icl.tabular.records import accepted_scores, write_findings
        from icl.tabular.scoring import check_counts
        from icl.tabular.workbook import check_fits
        from icl.tabular.writing import write_scored

        stack.enter_context(using_config_dir(args.config_dir))
        check_counts(args.top, args.explain)
        recipe = choose_recipe(
            args.train,
            args.model,
            args.method,
            args.seed,
            dict(args.set),
            args.false_alarms,
            args.contaminated,
        )
        accept = accepted_scores(args.accept)
        table = read_table(args.file, options)
        if args.out:
            check_fits(table, args.out)
        scored = score_against(
            table, args.train, args.model, recipe, options, args.top, args.explain, progress, accept
        )
        if args.out:
            notes += write_scored(scored, args.out, args.raw_cells, progress)
        if args.report:
            write_page(scored, Path(args.report))
        if args.findings:
            write_findings(scored, args.findings)

    stream = sys.stderr if args.out == "-" else sys.stdout
    print_results(scored, min(args.top or _ROWS_SHOWN, _MOST_ROWS_SHOWN), stream)
    if written := [path for path in outputs if path not in (None, "-")]:
        notes.append(f"Wrote {' and '.join(written)}.")
    elif not args.out:
        notes.append("Add --out FILE.csv for every row's score, or --report FILE.html for charts.")
    for note in notes:
        print(note, file=stream)
    fails = args.fail_on_findings and any(finding.kind not in ROUTINE for finding in scored.findings)
    return _FINDINGS_STATUS if fails else 0


def _make_sample(path: str) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and the sample would replace it. Choose another name.")
    if not path.lower().endswith(".csv"):
        raise InputError(f"The sample is a CSV file, but {path} is not named as one. End it in .csv.")
    from icl.tabular.sample import PLANTED, STRAY, sample_orders

    orders = sample_orders()
    write_atomically(Path(path), orders.to_csv(index=False, lineterminator="\n"))
    rows = ", ".join(str(row + 1) for row in (STRAY, *PLANTED))
    print(f"Wrote {path}: {len(orders):,} invented orders, with faults planted in rows {rows}.")
