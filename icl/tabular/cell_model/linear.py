"""A sparse linear fit that ignores outlying rows. It finds exact sums, products, and sums of products."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from icl.core.arrays import Array, Floats, Ints
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.ranges import to_scale

#: A term with less of its variance left is a copy of others. Trips of minutes within a year leave about 1e-8.
_COLLINEAR = 1e-11


@dataclass(frozen=True)
class Terms:
    """Columns on their plain or logarithmic scales, or products of those. A blank counts as the median."""

    columns: Ints
    floors: Floats
    medians: Floats
    #: A row for each term, which marks its factors among the columns.
    factors: Array

    @classmethod
    def fit(cls, X: Floats, floors: dict[int, float]) -> Self:
        """A term for each column of `floors` that is mostly filled, and a second for a positive one."""
        filled = [j for j in floors if np.isnan(X[:, j]).mean() < c.MOST_BLANKS]
        terms = [(j, 0.0) for j in filled] + [(j, floors[j]) for j in filled if floors[j]]
        medians = [np.nanmedian(to_scale(X[:, j], floor)) for j, floor in terms]
        columns, alone = np.array([j for j, _ in terms], int), np.eye(len(terms), dtype=bool)
        return cls(columns, np.array([f for _, f in terms]), np.array(medians), alone)

    def __call__(self, X: Floats) -> Floats:
        Z = X[:, self.columns]
        for k in np.flatnonzero(self.floors):
            # A wrong sign is its own cell's fault, and leaves the sizes in a product right.
            Z[:, k] = to_scale(np.abs(Z[:, k]), self.floors[k])
        if not self.has_products:
            return np.where(np.isfinite(Z), Z - self.medians, 0)
        Z = np.where(np.isnan(Z), self.medians, Z)
        products = [Z[:, used].prod(axis=1) - self.medians[used].prod() for used in self.factors]
        return np.column_stack(products).clip(-c.LARGEST, c.LARGEST)

    @property
    def has_products(self) -> bool:
        return bool(self.factors.sum() > len(self.factors))

    def take(self, chosen: Ints) -> "Terms":
        used = list(dict.fromkeys(np.nonzero(self.factors[chosen])[1]))
        return Terms(self.columns[used], self.floors[used], self.medians[used], self.factors[chosen][:, used])


@dataclass(frozen=True)
class Linear:
    terms: Terms
    weights: Floats
    intercept: float

    @classmethod
    def fit(cls, terms: Terms, Z: Floats, y: Floats) -> Self:
        """Trimmed least squares of y on a few of `terms`, whose values are the columns of Z."""
        both = np.column_stack([Z, y])
        low, high = np.quantile(both, [0.02, 0.98], axis=0)
        width = high - low
        # A row with a wild cell would pull the first fit through itself, and then never be trimmed.
        tame = ((np.abs(both - (low + high) / 2) <= 2 * width) | (width == 0)).all(axis=1)
        kept = tame.copy() if tame.mean() > 0.5 else np.ones(len(y), dtype=bool)
        both[:, :-1] *= width[:-1] > 0
        kept[kept] = _on_formula(both[kept])
        for _ in range(5):
            chosen, weights = _stepwise(both[kept])
            residuals = y - Z[:, chosen] @ weights
            intercept = float(np.median(residuals))
            errors = np.abs(residuals - intercept)
            close = errors <= (limit := quantile_limit(errors, c.TRIMMING))
            kept = close & tame if (close & tame).mean() > 0.5 else close
        if limit < c.FORMULA * usual_size(y - np.median(y)):
            rare = _rare_parts(Z, residuals - intercept, limit + 1e-9 * width[-1], chosen)
            chosen, weights = np.r_[chosen, list(rare)].astype(int), np.r_[weights, list(rare.values())]
        return cls(terms.take(chosen), weights, intercept)

    def __call__(self, X: Floats) -> Floats:
        return self.terms(X) @ self.weights + self.intercept

    @property
    def exponents(self) -> Floats:
        """The weight of each column that is on its logarithmic scale, and 0 for the others."""
        return self.weights @ self.terms.factors * (self.terms.floors != 0)

    @property
    def has_whole_exponents(self) -> bool:
        """As a product has. With others a fit may be exact only because it joins two of several rates."""
        return np.allclose(self.exponents, self.exponents.round().clip(-2, 2), atol=c.FORMULA)


@dataclass(frozen=True)
class Equation:
    """A column that most rows compute as a sum of products, such as quantity times price plus a fee."""

    column: int
    step: float
    linear: Linear

    @classmethod
    def find(cls, X: Floats, column: int, inputs: list[int], step: float) -> Self | None:
        X = X[np.flatnonzero(~np.isnan(X[:, column]))[: c.LINEAR_ROWS]]
        alone = Terms.fit(X, dict.fromkeys(inputs, 0.0))
        found = cls._search(X[: c.PRODUCT_ROWS], column, alone, step)
        # A discount that few rows get passes for errors, so search again with as many rows that get it.
        for is_special in (alone(X) != 0).T:
            if found and is_special.sum() >= c.FEWEST and found._misses(X[is_special]).mean() > c.MOSTLY:
                special = X[is_special][: c.PRODUCT_ROWS // 2]
                found = cls._search(np.vstack([special, X[~is_special][: len(special)]]), column, alone, step)
        return found

    @classmethod
    def _search(cls, X: Floats, column: int, alone: Terms, step: float) -> Self | None:
        """Of the many products, it tries those of the first inputs, and then extends the ones that help."""
        leading, spread = alone.factors[: c.LEADING_TERMS], usual_size(X[:, column] - np.median(X[:, column]))
        # Flags and small counts meet some formula in most rows by chance.
        if len(leading) < 2 or step > c.FORMULA * spread:
            return None
        # Frequent errors in a factor would draw the fit to themselves, and the other rows are enough.
        sizes = np.abs(alone(X)[:, : c.LEADING_TERMS])
        limits = c.RELATION_GAP[1] * np.quantile(sizes, 1 - c.MOST_ERRORS, axis=0)
        X = X[((sizes <= limits) | (limits == 0)).all(axis=1)]
        y = X[:, column]
        # Each round adds a factor, up to the four of a quantity, a price, a discount and a tax.
        for most_left in (c.WORDED[0], c.FORMULA, c.EXACT):
            products = (leading[:, None] | alone.factors).reshape(-1, len(alone.columns))
            terms = replace(alone, factors=np.unique([*alone.factors, *products], axis=0))
            fit = Linear.fit(terms, terms(X), y)
            if usual_size(y - fit(X)) > most_left * spread + step / 2 or not fit.terms.has_products:
                return None
            leading = fit.terms.factors @ (fit.terms.columns[:, None] == alone.columns)
        terms = fit.terms.take(np.flatnonzero(np.abs(fit.weights) * fit.terms(X).std(axis=0) > step))
        # With more terms or looser, it would be a polynomial that approximates some other curve.
        if not terms.has_products or len(terms.factors) > c.MOST_SUMMANDS:
            return None
        fit = Linear.fit(terms, terms(X), y)
        return cls(column, step, fit) if usual_size(y - fit(X)) < c.ROUNDED_PARTS * step else None

    def _misses(self, X: Floats) -> Array:
        return np.abs(X[:, self.column] - self.linear(X)) > c.ROUNDED_PARTS * self.step

    def solve(self, X: Floats, j: int) -> Floats:
        """The value of input j that meets it; not finite where there is none, or the result is blank."""
        at_zero, at_one = (self.linear(np.where(np.arange(X.shape[1]) == j, value, X)) for value in (0, 1))
        result = X[:, self.column]
        # Where it is met, the input stays: at a price of zero, any quantity is right.
        is_met = (np.abs(result - self.linear(X)) <= self.step) & ~np.isnan(X[:, j])
        with np.errstate(all="ignore"):
            return np.where(is_met, X[:, j], (result - at_zero) / (at_one - at_zero))


def usual_size(deviations: Floats) -> float:
    """The size that the sound rows stay within, even if errors are frequent."""
    return float(np.quantile(np.abs(deviations), 1 - c.MOST_ERRORS))


def quantile_limit(errors: Floats, multiples: dict[float, int]) -> float:
    """The least of some quantiles of `errors`, each times its multiple."""
    return float((np.quantile(errors, list(multiples)) * list(multiples.values())).min())


def _on_formula(both: Floats) -> Array:
    """The rows in which the last column follows a formula of the others; all rows if there is none.

    Among few rows, frequent errors hide every term from `_stepwise`. Cauchy's loss finds all terms at once.
    """
    fewest, some = c.ROBUST_ROWS[0] * both.shape[1], slice(c.ROBUST_ROWS[1])
    if len(both) < fewest:
        return np.ones(len(both), dtype=bool)
    design = (both - both[some].mean(axis=0)) / np.maximum(both[some].std(axis=0), 1e-100)
    y, design[:, -1] = design[:, -1].copy(), 1
    weighted = design[some].T
    for _ in range(12):
        weights = np.linalg.solve(weighted @ design[some] + 1e-9 * np.eye(len(weighted)), weighted @ y[some])
        errors = np.abs(y[some] - design[some] @ weights)
        weighted = design[some].T / (1 + (errors / max(np.median(errors), 1e-9)) ** 2)
    errors = np.abs(y - design @ weights)
    return (usual_size(errors) >= c.FORMULA * usual_size(y - np.median(y))) | (
        errors <= quantile_limit(errors, c.TRIMMING)
    )


def _rare_parts(Z: Floats, misses: Floats, limit: float, chosen: Ints) -> dict[int, float]:
    """The weights of terms that few rows have, such as a bonus. Trimming takes those rows for errors."""
    weights, misses = {}, misses.copy()
    for k in np.setdiff1d(np.flatnonzero((Z == 0).mean(axis=0) > 0.5), chosen).tolist():
        z, own = Z[at := Z[:, k] != 0, k], misses[at]
        if (is_off := np.abs(own) > limit).sum() < c.MIN_GROUP:
            continue
        weight = float(np.median(own[is_off] / z[is_off]))
        is_met = np.abs(own - weight * z) <= 2 * limit
        # Different amounts count first, since a frequent error may repeat one amount in many rows.
        gained, lost = (
            (len(np.unique(z[rows])), rows.sum()) for rows in (is_met & is_off, ~is_met & ~is_off)
        )
        if is_met[is_off].mean() > 1 - c.MOST_ERRORS and gained > lost:
            weights[k], misses[at] = weight, own - weight * z
    return weights


def _stepwise(both: Floats) -> tuple[Ints, Floats]:
    """The columns that explain the last one, and their weights: forward selection, then pruning."""
    centred = both - both.mean(axis=0)
    norms = np.linalg.norm(centred, axis=0)
    norms[norms == 0] = 1
    gram = (centred / norms).T @ (centred / norms)
    least_gain = max(c.TERM_COST[0], (c.TERM_COST[1] + 2 * np.log(len(gram))) / len(both))
    left, chosen = gram.copy(), list[int]()
    while len(chosen) < min(c.MOST_TERMS, len(gram) - 1, len(both) // c.TERM_ROWS) and left[-1, -1] > 1e-13:
        variances, cost = np.diag(left)[:-1], least_gain * left[-1, -1]
        gains = _gains(left[-1, :-1], variances)
        if gains.max() < cost:
            # Two meter readings explain their difference only together, so each term tries its best partner.
            slopes = left[:-1, :-1] / np.maximum(variances, _COLLINEAR)[:, None]
            then = _gains(left[-1, :-1] - slopes * left[:-1, -1:], variances - slopes * left[:-1, :-1])
            gains = np.where(variances > _COLLINEAR, (gains + then.max(axis=1)) / 2, 0)
        if gains[best := int(gains.argmax())] < cost:
            break
        chosen.append(best)
        left = left - np.outer(left[best], left[best]) / left[best, best]
    while chosen:
        inverse = np.linalg.inv(gram[np.ix_(chosen, chosen)])
        weights = inverse @ gram[chosen, -1]
        losses = weights**2 / np.diag(inverse)
        if losses.min() >= least_gain * max(left[-1, -1], 1e-11):
            return np.array(chosen), weights * norms[-1] / norms[chosen]
        del chosen[int(losses.argmin())]
    return np.empty(0, int), np.empty(0)


def _gains(covariances: Floats, variances: Floats) -> Floats:
    """The variance that each term would explain; none for one that earlier terms already determine."""
    return np.where(variances > _COLLINEAR, covariances**2 / np.maximum(variances, _COLLINEAR), 0)
