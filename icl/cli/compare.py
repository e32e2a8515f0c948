"""`icl compare`: a leaderboard of any methods, with the tables and figures for a paper."""

import argparse
from importlib import resources
from pathlib import Path

from icl.benchmarking import INTERRUPTED, run_benchmark
from icl.cli.overrides import options_of
from icl.compare.export import PREVIEW
from icl.compare.selection import check_metric, select
from icl.compare.tables import leaderboard_table
from icl.core.configs import quoted, using_config_dir
from icl.core.errors import IclError
from icl.core.paths import results_dir
from icl.harness.progress import say
from icl.harness.store import require_writable
from icl.render.terminal import show


def main(argv: list[str]) -> int:
    defaults = (resources.files("icl.configs") / "command/compare.yaml").read_text("utf-8")
    parser = argparse.ArgumentParser(
        prog="icl compare",
        description="Rank methods from the published runs, running only what those lack. "
        "Write LaTeX tables and PDF figures.",
        epilog=f"keys and their defaults:\n{defaults}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--config-dir", "-cd", metavar="DIR", help="your own method/ and dataset/")
    arguments = parser.parse_intermixed_args(argv)
    with using_config_dir(arguments.config_dir):
        options = options_of("compare", [_quote_folder(word) for word in arguments.overrides])
        metric, methods, out = (options.pop(key) for key in ("metric", "methods", "out"))
        # Both are checked now, because the runs may take hours.
        check_metric(metric)
        folder = _writable_folder(out)

        results, status = run_benchmark({}, against=methods, **options)
        if status == INTERRUPTED:
            return status
        names = results.full_frame.dataset.unique()
        show(leaderboard_table("leaderboard", select(results.with_failed, metric, names)))
        results.export(folder, metric, datasets=names)
    say(f"The tables and figures are in {folder}. To see them as a paper, run there: pdflatex {PREVIEW}")
    return status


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
