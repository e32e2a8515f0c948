"""`icl select`: rank detectors, or settings of one, on a table without labels."""

import re
import shlex
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from icl.cli.detector_flags import add_config_flag
from icl.cli.table_flags import TABLE_HELP, add_table_flags, table_options, table_words
from icl.cli.terminal import progress_display
from icl.core.errors import IclError, InputError
from icl.core.files import write_atomically
from icl.core.wording import counted
from icl.io.destinations import check_destinations

if TYPE_CHECKING:
    from icl.core.arrays import Floats, Ints
    from icl.core.detector import Detector
    from icl.evaluation.emmv import Ranking
    from icl.tabular.matrix import Encoded

MIN_ROWS = 20
PLOT_FORMATS = ("png", "svg", "pdf")


def main(argv: list[str]) -> int:
    args = _parser().parse_args(argv)
    _check(args)
    from icl.core.configs import using_config_dir

    with using_config_dir(args.config_dir):
        _select(args)
    return 0


def _select(args: Namespace) -> None:
    with progress_display() as progress:
        progress("Reading", 0, 0)
        from icl.cli.candidates import candidates
        from icl.evaluation.emmv.ranking import SELECTION, rank_detectors
        from icl.tabular.matrix import read_matrix

        sizes = {name: getattr(args, name) for name in ("draws", "points") if getattr(args, name) is not None}
        sampling = replace(SELECTION, **sizes)
        pool = {candidate.label: candidate for candidate in candidates(args.method, args.set)}
        detectors = {label: candidate.build(args.seed) for label, candidate in pool.items()}
        options = table_options(args)
        table = read_matrix(args.file, options)
        print(*table.summary, sep="\n", flush=True)
        training, held_out = _halves(table.X, args.max_rows, args.seed)
        progress("Ranking", 0, sampling.draws)
        ranking = rank_detectors(
            detectors,
            table.X[held_out],
            table.X[training],
            random_state=args.seed,
            sampling=sampling,
            on_progress=lambda done, total: progress("Ranking", done, total),
        )
        aucs = _aucs({name: detectors[name] for name in ranking.names}, table, training, held_out)

    if ranking.columns_left_out:
        print(
            f"  Left out as constant or discrete: {_columns(table.feature_names, ranking.columns_left_out)}."
        )
    usable, draws = len(table.feature_names) - len(ranking.columns_left_out), ranking.hits.shape[1]
    features = f"{draws} draws of {sampling.subset_size} of" if draws > 1 else "all"
    rows = f"Fitted on {len(training):,} rows and judged on {len(held_out):,} others"
    print(f"{rows}, with {features} {usable} features.")
    _print_ranking(ranking, aucs)
    command = ["icl", "score", args.file, *pool[ranking.contenders[0]].flags, *table_words(options)]
    command += [f"--config-dir={args.config_dir}"] if args.config_dir else []
    print(f"To use {ranking.contenders[0]}: {shlex.join(command)}")
    print(_write_plot(ranking, Path(args.plot)) if args.plot else "Add --plot FILE.png to draw the curves.")


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="icl select",
        usage="%(prog)s FILE [--method NAMES] [--set KEY=VALUES] [--plot FILE] [options]",
        description="Rank detectors, or settings of one, on a table without labels, by Goix's Excess-Mass "
        "and Mass-Volume criteria: a good detector packs most held-out rows into a small volume.",
    )
    parser.add_argument("file", metavar="FILE", help=TABLE_HELP)
    parser.add_argument(
        "--method",
        "--methods",
        action="append",
        default=[],
        metavar="NAMES",
        help="such as knn,lof; default,icl adds ICL to the default pool of six fast detectors",
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUES", help="such as n_neighbors=5,20,50"
    )
    add_config_flag(parser)
    parser.add_argument("--plot", metavar="FILE", help="draw the curves and intervals: .png, .svg or .pdf")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument(
        "--draws", type=int, metavar="N", help="feature subsets of a wide table (default: 10)"
    )
    parser.add_argument("--points", type=int, metavar="N", help="random points per draw (default: 20000)")
    parser.add_argument(
        "--max-rows", type=int, default=20_000, metavar="N", help="sample a longer table (default: 20000)"
    )
    add_table_flags(parser)
    return parser


def _check(args: Namespace) -> None:
    from icl.core.param_checks import is_seed

    check_destinations([args.plot], [args.file])
    if args.plot is not None and Path(args.plot).suffix.lower()[1:] not in PLOT_FORMATS:
        raise InputError(f"Cannot tell which format {args.plot} should have. End it in .png, .svg or .pdf.")
    if not is_seed(args.seed):
        raise InputError(f"--seed {args.seed} is out of range. Give a whole number from 0 to 4294967295.")
    if args.max_rows < MIN_ROWS:
        raise InputError(f"--max-rows {args.max_rows} is too few. Give {MIN_ROWS} or more.")


def _halves(X: "Floats", most: int, seed: int) -> tuple["Ints", "Ints"]:
    """The indices of the training rows and of the held-out rows. A repeated row is taken once."""
    import numpy as np

    if len(X) < MIN_ROWS:
        raise InputError(f"The table has only {len(X)} rows. Give at least {MIN_ROWS}, as half are held out.")
    distinct = np.sort(np.unique(X, axis=0, return_index=True)[1])
    if len(distinct) < MIN_ROWS:
        raise InputError(
            f"Every column is constant or discrete: only {len(distinct)} rows differ. "
            f"EM and MV measure volume, so they need a continuous column and {MIN_ROWS} different rows."
        )
    if repeats := len(X) - len(distinct):
        print(f"  Left out, as copies favour memorising: {counted(repeats, 'repeated row')}.")
    rows = np.random.default_rng(seed).permutation(distinct)[:most]
    return rows[: len(rows) // 2], rows[len(rows) // 2 :]


def _aucs(
    detectors: dict[str, "Detector"], table: "Encoded", training: "Ints", held_out: "Ints"
) -> dict[str, float]:
    """With --label, what the labels say of each candidate, fitted on all features."""
    from icl.evaluation.metrics import evaluate

    aucs: dict[str, float] = {}
    if table.y is None or len(set(table.y[held_out].tolist())) < 2:
        return aucs
    for name, detector in detectors.items():
        try:
            scores = detector.fit(table.X[training]).decision_function(table.X[held_out])
        except IclError:
            continue  # Shown as a gap; the ranking stands without it.
        aucs[name] = evaluate(table.y[held_out], scores)["auc"]
    return aucs


def _columns(feature_names: list[str], left_out: list[int]) -> str:
    """The user's columns behind some features. A category or date gives several, named like city[0]."""
    from icl.io.cells import shown

    columns = [re.sub(r"\[\d+\]$", "", name) for name in feature_names]
    kept = {columns[j] for j in set(range(len(columns))).difference(left_out)}
    names = dict.fromkeys(columns[j] for j in left_out)
    return ", ".join(("part of " if name in kept else "") + shown(name) for name in names)


def _print_ranking(ranking: "Ranking", aucs: dict[str, float]) -> None:
    from icl.papers.emmv.track_record import shipped_track_record, track_record_table
    from icl.render.terminal import show
    from icl.report.emmv.ranking import curves_table, ranking_table, verdict

    for table in (
        ranking_table(ranking, aucs),
        curves_table(ranking),
        track_record_table(shipped_track_record()),
    ):
        show(table)
    refusals = [f"{name} was not ranked: {cause}" for name, cause in ranking.refused.items()]
    print("", *refusals, *ranking.notes, verdict(ranking), sep="\n")


def _write_plot(ranking: "Ranking", path: Path) -> str:
    from icl.render.outputs import Figure
    from icl.render.style import render
    from icl.report.emmv.curves import plot_ranking

    suffix = path.suffix.lower()[1:]
    size = (9.0, 5.0 + len(ranking.names) / 5)
    figure = Figure(path.stem, "EM and MV", lambda canvas: plot_ranking(ranking, canvas), size)
    write_atomically(path, render(figure, [suffix])[suffix])
    return f"Wrote {path}."
