"""Ways of writing that show only beside other columns: a blank for none, and a time past midnight."""

from dataclasses import replace

import numpy as np

from icl.core.arrays import Floats, shuffled
from icl.io.dates import DAY
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.linear import Linear, Terms
from icl.tabular.columns import Column


def with_conventions(columns: list[Column], values: dict[int, Floats]) -> list[Column]:
    """`values` are those of the used columns, by their positions."""
    order = shuffled(len(next(iter(values.values()))))[: c.TREE_ROWS[1]]
    values = {j: np.where(abs(cells[order]) < c.LARGEST, cells[order], np.nan) for j, cells in values.items()}
    columns, numbers = list(columns), [j for j in values if columns[j].kind == "number"]
    for j in numbers if 2 < len(numbers) <= c.MOST_INPUTS else ():
        if _adds_as_zero(values[j], [values[k] for k in numbers if k != j], columns[j].step):
            columns[j] = replace(columns[j], blank_is_zero=True)
    clocks = [j for j in values if columns[j].kind == "date" and not (abs(values[j]) >= DAY).any()]
    for j in clocks[1:]:
        gaps = values[j] - values[clocks[0]]
        if (gaps % DAY > DAY / 2).sum() < c.MOST_SWAPS * np.isfinite(gaps).sum():
            columns[j] = replace(columns[j], ends=columns[clocks[0]].name)
    return columns


def _adds_as_zero(cells: Floats, others: list[Floats], step: float) -> bool:
    """Whether one sum of the other numbers gives both the filled cells, and zero for the blank ones."""
    sides = [np.flatnonzero(rows)[: c.TREE_ROWS[0]] for rows in (np.isnan(cells), ~np.isnan(cells))]
    if (cells == 0).any() or min(map(len, sides)) < 2 * c.FEWEST:
        return False
    X = np.nan_to_num(np.column_stack([*others, cells])[np.concatenate(sides)])
    terms = Terms.fit(X, dict.fromkeys(range(len(others)), 0.0))
    fit = Linear.fit(terms, terms(X), X[:, -1])
    is_met = np.split(np.abs(X[:, -1] - fit(X)) < step / 2, [len(sides[0])])
    # Columns that are missing together also meet their sum, but with nothing in it.
    has_parts = (X[: len(sides[0]), fit.terms.columns] != 0).any(axis=1)
    return min((is_met[0] & has_parts).mean(), is_met[1].mean()) > 1 - c.MOST_ERRORS
