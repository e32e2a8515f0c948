"""`icl compare`: a leaderboard of any methods, with the tables and figures for a paper."""

from dataclasses import replace
from pathlib import Path

from icl.benchmarking import ALL_PUBLISHED, benchmark, published
from icl.cli.overrides import command_parser, options_of
from icl.compare.export import PREVIEW
from icl.compare.leaderboard import retime_hint
from icl.compare.results import Results
from icl.compare.selection import as_names, check_metric, select
from icl.compare.stored import check_tables
from icl.compare.tables import leaderboard_table
from icl.core.configs import quoted, using_config_dir
from icl.core.errors import IclError, unknown_name
from icl.core.methods import method_names
from icl.core.paths import results_dir
from icl.harness.progress import say
from icl.harness.store import load_records, require_writable
from icl.render.outputs import Table
from icl.render.terminal import show


def main(argv: list[str]) -> int:
    description = "Rank methods from the published runs, running only what those lack."
    parser = command_parser("compare", f"{description} Write LaTeX tables and PDF figures.")
    arguments = parser.parse_intermixed_args(argv)
    with using_config_dir(arguments.config_dir):
        options = options_of("compare", [_quote_folder(word) for word in arguments.overrides])
        metric, methods, out = (options.pop(key) for key in ("metric", "methods", "out"))
        marks = {"reference": options.pop("reference"), "highlight": as_names(options.pop("highlight"))}
        # These are checked now, because the runs may take hours.
        check_metric(metric)
        folder = _writable_folder(out)
        known = method_names() if ALL_PUBLISHED in as_names(methods) else as_names(methods)
        for name in filter(None, [marks["reference"], *marks["highlight"]]):
            if name not in known:
                raise unknown_name("method of this comparison", name, known)

        results = benchmark({}, against=methods, **options)
        names = results.full_frame.dataset.unique()
        scores = select(results.with_failed, metric, names)
        board = leaderboard_table("leaderboard", scores, **marks)
        for table in [replace(board, notes=[*board.notes, *retime_hint(scores)]), *_checks(results, metric)]:
            show(table)
        results.export(folder, metric, datasets=names, **marks)
    say(f"The tables and figures are in {folder}. To see them as a paper, run there: pdflatex {PREVIEW}")
    return int(any(record.status == "failed" for record in results))


def _checks(results: Results, metric: str) -> list[Table]:
    """A pass or a fail for the stored runs in `results` that the user has made again."""
    stored = {record.run for record in results.full_frame.record[results.full_frame.stored]}
    repeated = [record for record in load_records() if record.run in stored]
    return check_tables(repeated, published(), metric)[:1] if repeated else []


def _writable_folder(out: object) -> Path:
    folder = results_dir() / "compare" if out is None else Path(str(out)).expanduser()
    try:
        require_writable(folder)
    except IclError as error:
        raise IclError(f"Cannot write to {folder}: {error.__cause__}. Choose another with out=.") from error
    return folder


def _quote_folder(word: str) -> str:
    """A folder's name may hold characters that mean something in Hydra's grammar."""
    key, _, value = word.partition("=")
    return f"out={quoted(value)}" if key == "out" and value != "null" and value[:1] not in "'\"" else word
