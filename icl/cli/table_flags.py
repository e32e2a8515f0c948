"""The flags that say how to read a table, shared by `score`, `fit` and `select`."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields

from icl.io.options import TableOptions

TABLE_HELP = (
    "CSV or TSV (also gzipped, or - for standard input), .xlsx, Parquet (or a folder of its parts), "
    "JSON Lines, .mat or .npz"
)


def add_table_flags(parser: ArgumentParser) -> None:
    reading = parser.add_argument_group("reading the file (each is worked out if not given)")
    reading.add_argument("--sheet", help="Excel sheet, by name or number; or variable of a .mat or .npz file")
    reading.add_argument("--sep", metavar="CHAR", help="field separator: one character, tab or space")
    reading.add_argument("--encoding", metavar="NAME", help="text encoding, such as cp1251")
    header = reading.add_mutually_exclusive_group()
    header.add_argument("--header-row", type=int, metavar="LINE", help="the line of the column names, from 1")
    header.add_argument(
        "--no-header", dest="header_row", action="store_const", const=0, help="the first line is data"
    )
    reading.add_argument("--decimal", metavar="point|comma", help="point reads 1,234 as 1234; comma as 1.234")
    reading.add_argument("--dates", metavar="dmy|mdy", help="dmy reads 01/02/2024 as 1 February")
    reading.add_argument(
        "--missing", action="append", metavar="TEXT", help="a further spelling of a blank, such as -999"
    )

    columns = parser.add_argument_group("columns (repeat a flag, or separate names with commas)")
    columns.add_argument("--label", metavar="COLUMN", help="known anomalies; never shown to the detector")
    columns.add_argument(
        "--anomaly", action="append", metavar="VALUE", help="the label that marks an anomaly (1, true, yes)"
    )
    columns.add_argument("--id", metavar="COLUMN", help="name each row by this column, such as a title")
    columns.add_argument("--ignore", action="append", metavar="COLUMN", help="set this column aside")
    for kind in ("number", "category", "date"):
        columns.add_argument(f"--{kind}", action="append", metavar="COLUMN", help=f"use it as a {kind}")


def table_options(args: Namespace) -> TableOptions:
    given = {field.name: getattr(args, field.name) for field in fields(TableOptions)}
    return TableOptions(**{name: value for name, value in given.items() if value is not None})


def table_words(options: TableOptions) -> list[str]:
    """The flags that give `options` again. With the equals sign, a value may start with a dash."""
    words = []
    for field in fields(options):
        value = getattr(options, field.name)
        values = value if isinstance(value, tuple) else [] if value is None else [value]
        words += [f"--{field.name.replace('_', '-')}={item}".replace("=\t", "=tab") for item in values]
    return words
