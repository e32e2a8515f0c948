"""Say in words what a number depends on, such as "about 0.62 times x" or "quantity times price"."""

from collections.abc import Iterable

import numpy as np

from icl.core.arrays import Floats
from icl.core.wording import counted
from icl.io.cells import shown
from icl.io.dates import DAY
from icl.tabular.cell_model.constants import EXACT, LINEAR_ROWS, WORDED
from icl.tabular.cell_model.regression import Regression
from icl.tabular.cell_model.sample import Sample
from icl.tabular.columns import Column


def describe(sample: Sample, regression: Regression) -> str:
    """The end of a sentence that starts "elsewhere"."""
    column, X = sample.columns[regression.column], sample.X[:LINEAR_ROWS]
    linear = regression.linear
    signs = dict(zip(linear.terms.columns.tolist(), np.round(linear.weights).tolist(), strict=True))
    needs = regression.main_inputs[:3]
    formulas = [{j: sign for j, sign in signs.items() if abs(sign) == 1}]
    numbers = [j for j in needs if j in sample.ranges]
    formulas += [dict(zip(numbers, pair, strict=False)) for pair in ((1.0, 1.0), (1.0, -1.0), (-1.0, 1.0))]
    formulas += [{j: 1.0} for j in numbers]
    scales = (False, True) if column.kind == "number" else (False,)
    stated = [
        _stated(sample, X, regression.column, f, as_product) for f in formulas if f for as_product in scales
    ]
    if words := min(stated, default=(np.inf, ""))[1]:
        return words
    if needs:
        return follows(sample.columns[j] for j in needs)
    low, high = map(column.format, sample.ranges[regression.column].tails.usual)
    return f"it is nearly always {low}" if low == high else f"it mostly lies between {low} and {high}"


def follows(columns: Iterable[Column]) -> str:
    *others, last = (shown(column.name) for column in columns)
    return f"it follows {', '.join(others)} and {last}" if others else f"it follows {last}"


def _stated(
    sample: Sample, X: Floats, target: int, signs: dict[int, float], as_product: bool
) -> tuple[float, str]:
    """The sum or product of these columns in words, after its cost; "" unless it is close to the target."""
    column = sample.columns[target]
    signs = dict(sorted(signs.items(), key=lambda item: (-item[1], item[0])))
    cells = X[:, [target, *signs]]
    cells = cells[(cells > 0 if as_product else ~np.isnan(cells)).all(axis=1)]
    # Dates are held in seconds, which a number need not count.
    is_mixed = len({sample.columns[j].kind for j in (target, *signs)}) > 1
    if len(cells) < 10 or max(signs.values()) < 0 or is_mixed:
        return np.inf, ""
    cells = np.log(cells) if as_product else cells
    rest = cells[:, 0] - cells[:, 1:] @ list(signs.values())
    left, spread = np.ptp(np.quantile([rest, cells[:, 0]], [0.1, 0.9], axis=1), axis=0)
    if left >= WORDED[column.kind == "date"] * spread:
        return np.inf, ""

    plus, minus = ("times", "divided by") if as_product else ("plus", "minus")
    terms = [f"{plus if sign > 0 else minus} {shown(sample.columns[j].name)}" for j, sign in signs.items()]
    formula, constant = " ".join(terms).removeprefix(f"{plus} "), float(np.median(rest))
    rounding = sum(sample.ranges[j].step for j in (target, *signs))
    is_exact = left <= EXACT * spread and (as_product or left <= rounding)
    if as_product:
        factor = float(f"{np.exp(constant):.{4 if is_exact else 2}g}")
        formula = formula if factor == 1 else f"{factor:g} times {formula}"
    elif abs(constant) > max(left / 4, sample.ranges[target].step / 2):
        if column.kind == "date":
            days = abs(constant) / DAY
            gap = counted(round(days), "day") if days >= 1 else f"{24 * days:.2g} hours"
            formula = f"{gap} {'after' if constant > 0 else 'before'} {formula}"
        else:
            formula += f" {plus if constant > 0 else minus} {column.format(abs(constant))}"
    # A further column must make the formula ten times as close, unless it makes it exact.
    cost = left / spread * (1 if is_exact else 10 ** len(signs))
    return cost, f"it is {formula}" if is_exact else f"it is about {formula}"
