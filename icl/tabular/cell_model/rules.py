"""Say in words what a number depends on, such as "about 0.62 times x" or "quantity times price"."""

from collections.abc import Iterable

import numpy as np

from icl.core.arrays import Floats
from icl.core.wording import counted
from icl.io.cells import shown
from icl.io.dates import DAY
from icl.tabular.cell_model.constants import EXACT, LINEAR_ROWS, WORDED
from icl.tabular.cell_model.linear import Equation, Linear
from icl.tabular.cell_model.regression import Regression
from icl.tabular.cell_model.sample import Sample
from icl.tabular.columns import Column

#: The weight of each term, which is a column or a product of columns.
Formula = dict[tuple[int, ...], float]


def describe(sample: Sample, regression: Regression) -> str:
    """The end of a sentence that starts "elsewhere"."""
    column, X = sample.columns[regression.column], sample.X[:LINEAR_ROWS]
    linear, needs = regression.linear, regression.main_inputs[:3]
    own = Equation(regression.column, regression.step, linear)
    if linear.terms.has_products and (words := spell_out(sample, own, own.column)):
        return words
    signs = dict(zip(_terms(linear), np.round(linear.weights).tolist(), strict=True))
    formulas = [{term: sign for term, sign in signs.items() if abs(sign) == 1}]
    numbers: list[tuple[int, ...]] = [(j,) for j in needs if j in sample.ranges]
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
    low, high = map(column.format, (own_range := sample.ranges[regression.column]).tails.usual)
    usual = f"is nearly always {low}" if low == high else f"mostly lies between {low} and {high}"
    return f"it {usual}{', unless it is 0' * own_range.zero_is_none}"


def spell_out(sample: Sample, equation: Equation, about: int) -> str:
    """The equation in words, for a finding `about` one of its columns; "" if round weights do not meet it."""
    linear, X = equation.linear, sample.X[:LINEAR_ROWS]
    # Digits that move the sum by less than its step come from rounding, as those of 0.99998 do.
    decimals = np.log10(np.maximum(linear.terms(X).std(axis=0) / equation.step, 1)).astype(int)
    rounded = map(round, linear.weights.tolist(), decimals.tolist())
    weights = {term: weight for term, weight in zip(_terms(linear), rounded, strict=True) if weight}
    words = _stated(sample, X, equation.column, weights, as_product=False)[1] if weights else ""
    name = "it" if about == equation.column else shown(sample.columns[equation.column].name)
    return words and name + words.removeprefix("it")


def follows(columns: Iterable[Column]) -> str:
    *others, last = (shown(column.name) for column in columns)
    return f"it follows {', '.join(others)} and {last}" if others else f"it follows {last}"


def _terms(linear: Linear) -> list[tuple[int, ...]]:
    return [tuple(sorted(linear.terms.columns[used].tolist())) for used in linear.terms.factors]


def _stated(sample: Sample, X: Floats, target: int, weights: Formula, as_product: bool) -> tuple[float, str]:
    """The sum or product of these terms in words, after its cost; "" unless it is close to the target."""
    column = sample.columns[target]
    weights = dict(sorted(weights.items(), key=lambda item: (item[1] < 0, -len(item[0]), item[0])))
    used = {target}.union(*weights)
    cells = np.column_stack([X[:, term].prod(axis=1) for term in [(target,), *weights]])
    cells = cells[(cells > 0 if as_product else ~np.isnan(cells)).all(axis=1)]
    # Dates are held in seconds, which a number need not count.
    is_mixed = len({sample.columns[j].kind for j in used}) > 1
    if len(cells) < 10 or max(weights.values()) < 0 or is_mixed:
        return np.inf, ""
    cells = np.log(cells) if as_product else cells
    rest = cells[:, 0] - cells[:, 1:] @ list(weights.values())
    left, spread = np.ptp(np.quantile([rest, cells[:, 0]], [0.1, 0.9], axis=1), axis=0)
    if left >= WORDED[column.kind == "date"] * spread:
        return np.inf, ""

    plus, minus = ("times", "divided by") if as_product else ("plus", "minus")
    terms = []
    for term, weight in weights.items():
        factors = [f"{abs(weight):g}"] * (abs(weight) != 1) + [shown(sample.columns[j].name) for j in term]
        terms.append(f"{plus if weight > 0 else minus} {' times '.join(factors)}")
    formula, constant = " ".join(terms).removeprefix(f"{plus} "), float(np.median(rest))
    rounding = sum(sample.ranges[j].step for j in used)
    is_exact = left <= EXACT * spread and (as_product or left <= rounding)
    if as_product:
        # Further digits are given only if they stand out from the rounding of the cells.
        rough, fine = (float(f"{np.exp(constant):.{digits}g}") for digits in (2, 4))
        factor = fine if is_exact and abs(np.log(rough) - constant) > left / 2 else rough
        formula = formula if factor == 1 else f"{factor:g} times {formula}"
    elif abs(constant) > max(left / 4, sample.ranges[target].step / 2):
        if column.kind == "date":
            days = abs(constant) / DAY
            gap = counted(round(days), "day") if days >= 1 else f"{24 * days:.2g} hours"
            formula = f"{gap} {'after' if constant > 0 else 'before'} {formula}"
        else:
            formula += f" {plus if constant > 0 else minus} {column.format(abs(constant))}"
    # A further column must make the formula ten times as close, unless it makes it exact.
    cost = left / spread * (1 if is_exact else 10 ** len(weights))
    return cost, f"it is {formula}" if is_exact else f"it is about {formula}"
