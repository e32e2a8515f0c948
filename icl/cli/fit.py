"""`icl fit`: learn what is normal from a table, and save it as a model for `icl score --model`."""

from argparse import ArgumentParser

from icl.cli.detector_flags import add_detector_flags
from icl.cli.table_flags import TABLE_HELP, add_table_flags, table_options
from icl.cli.terminal import progress_display
from icl.core.errors import InputError
from icl.io.destinations import check_destinations
from icl.tabular import DEFAULT_METHOD


def main(argv: list[str]) -> int:
    parser = ArgumentParser(
        prog="icl fit", description="Learn what is normal from a table, and save the model."
    )
    parser.add_argument("file", metavar="FILE", help=f"normal rows: {TABLE_HELP}")
    parser.add_argument("--out", required=True, metavar="MODEL", help="where to save it")
    parser.add_argument(
        "--keep-personal",
        action="store_true",
        help="let the model hold values of one person or identifier, such as each employee's usual salary",
    )
    add_detector_flags(parser)
    add_table_flags(parser)
    args = parser.parse_args(argv)
    options = table_options(args)
    if args.out == "-":
        raise InputError("A model cannot go to standard output. Give --out a file's name.")
    check_destinations([args.out], [args.file])

    with progress_display() as progress:
        progress("Reading", 0, 0)
        from icl.core.configs import using_config_dir
        from icl.io.reading import read_table
        from icl.tabular.detector_model import check_storable
        from icl.tabular.model import Recipe, train
        from icl.tabular.summary import describe_cells, describe_table, describe_use

        method = args.method or DEFAULT_METHOD
        recipe = Recipe(
            method, args.seed, dict(args.set), args.false_alarms, args.contaminated, args.keep_personal
        )
        with using_config_dir(args.config_dir):
            if (detector := recipe.build()) is not None:
                check_storable(detector, method)
            table = read_table(args.file, options)
            training = train(table, options, recipe, progress=progress)
        model, reader = training.model, training.reader
        model.save(args.out)
        summary = [*describe_table(table), *describe_use(model.columns, reader), *describe_cells(reader)]
    print(*summary, sep="\n")
    print(f"The threshold is {model.threshold:.4g}, {model.rule}.")
    if detector is None and args.keep_personal:
        print(
            f"Saved {args.out}. It may hold values of single people, so share it only as you would the data."
        )
    elif detector is None:
        print(f"Saved {args.out}. It holds summaries of the columns, and no training row.")
        if any(column.kind == "key" for column in model.columns):
            print("To check each key against its own past values, add --keep-personal.")
    else:
        print(f"Saved {args.out}. It contains training rows, so share it only as you would the data.")
    return 0
