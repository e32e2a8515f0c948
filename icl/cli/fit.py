"""`icl fit`: learn what is normal from a table, and save it as a model for `icl score --model`."""

from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from icl.cli.setting_values import parse_value
from icl.cli.table_flags import add_table_flags, table_options
from icl.cli.terminal import progress_display, tolerate_any_text
from icl.errors import InputError
from icl.tabular.destinations import check_destinations
from icl.tabular.options import DEFAULT_METHOD

TABLE_HELP = "CSV or TSV (also gzipped, or - for standard input), .xlsx, Parquet, JSON Lines, .mat or .npz"


def main(argv: list[str]) -> int:
    parser = ArgumentParser(
        prog="icl fit", description="Learn what is normal from a table, and save the model."
    )
    parser.add_argument("file", metavar="FILE", help=f"normal rows: {TABLE_HELP}")
    parser.add_argument(
        "--out", required=True, metavar="MODEL", help="where to save it; it holds training rows"
    )
    add_detector_flags(parser)
    add_table_flags(parser)
    args = parser.parse_args(argv)
    options = table_options(args)
    if args.out == "-":
        raise InputError("A model cannot go to standard output. Give --out a file's name.")
    check_destinations([args.out], [args.file])
    tolerate_any_text()

    with progress_display() as progress:
        progress("Reading", 0, 0)
        from icl.tabular.model import Recipe, check_storable, train
        from icl.tabular.reading import read_table
        from icl.tabular.summary import describe_cells, describe_table, describe_use

        method = args.method or DEFAULT_METHOD
        recipe = Recipe(method, args.seed, dict(args.set), args.false_alarms, args.contaminated)
        check_storable(recipe.build(), method)
        table = read_table(args.file, options)
        progress(f"Fitting {method}", 0, 0)
        training = train(table, options, recipe)
        model, reader = training.model, training.reader
        model.save(args.out)
        summary = [*describe_table(table), *describe_use(model.columns, reader), *describe_cells(reader)]
    print(*summary, sep="\n")
    print(f"The threshold on the {method} score is {model.threshold:.4g}, {model.rule}.")
    print(f"Saved {args.out}. It contains training rows, so share it only as you would the data.")
    return 0


def add_detector_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("detector")
    group.add_argument(
        "--method", metavar="NAME", help=f"such as icl, iforest or knn (default: {DEFAULT_METHOD})"
    )
    group.add_argument(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="KEY=VALUE",
        help="a setting of the method",
    )
    group.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    group.add_argument(
        "--false-alarms",
        "--false-alarm-rate",
        type=_share,
        metavar="SHARE",
        help="the share of fresh normal rows to flag, as 0.01 or 1%% (the default); needs training rows",
    )
    group.add_argument("--contaminated", action="store_true", help="the training rows may hold anomalies")


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise ArgumentTypeError(f"{text!r} is not a share between 0 and 1. Write 0.01 or 1%")
    return share


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} has no value. Write it like n_neighbors=10")
    return key, parse_value(value)
