"""The numbers that Shenkar & Wolf print in Tables 4 and 7 to 11. None of them is a result of ours."""

import csv
from collections.abc import Callable, Iterable
from functools import cache
from importlib import resources
from statistics import fmean

from icl.report import published
from icl.report.render.outputs import PaperValue

#: From a dataset and a metric to the paper's value, or None where it prints none.
PaperColumn = Callable[[str, str], PaperValue | None]


def paper_column(table: int, variant: str) -> PaperColumn:
    """One variant's values in a table of the paper, as published.csv names it."""
    return lambda dataset, metric: _cells().get((table, variant, dataset, metric))


def paper_default(dataset: str, metric: str) -> PaperValue | None:
    """Default ICL in Tables 2 and 6, which Tables 7, 8 and 11 repeat."""
    return published.cell(dataset, "icl", metric)


def not_in_paper(dataset: str, metric: str) -> None:
    return None


def papers_change(variant: PaperColumn, base: PaperColumn, datasets: Iterable[str]) -> str:
    """The paper's mean difference in F1 between two columns, in words."""
    pairs = [(variant(name, "f1"), base(name, "f1")) for name in datasets]
    return f"{fmean(a[0] - b[0] for a, b in pairs if a and b):+.1f} points of F1"


@cache
def _cells() -> dict[tuple[int, str, str, str], PaperValue]:
    text = (resources.files("icl.report.studies") / "published.csv").read_text("utf-8")
    return {
        (int(row["table"]), row["variant"], row["dataset"], row["metric"]): (
            float(row["mean"]),
            float(row["sd"]) if row["sd"] else None,
        )
        for row in csv.DictReader(text.splitlines())
    }
