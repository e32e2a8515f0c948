"""Fit every column's expectations, without letting errors or repeated records vouch for themselves."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from icl.core.arrays import Array, Floats, Ints, shuffled
from icl.io.dates import DAY
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model import copies
from icl.tabular.cell_model.checks import Aspect, CategoryCheck, is_gathered
from icl.tabular.cell_model.clocks import Clocks
from icl.tabular.cell_model.frequent import frequent_errors, has_lost_cells
from icl.tabular.cell_model.groups import Period, period_of, row_hashes
from icl.tabular.cell_model.keys import KeyRule, agreements, split_keys
from icl.tabular.cell_model.marks import excuse_for
from icl.tabular.cell_model.model import CellModel, ColumnModel, cleaned, for_keys, side_by_side
from icl.tabular.cell_model.numbers import NumberCheck
from icl.tabular.cell_model.orders import OrderCheck
from icl.tabular.cell_model.ranges import find_codes, identifies, unseen_surprise
from icl.tabular.cell_model.rows import RowCheck
from icl.tabular.cell_model.sample import Sample
from icl.tabular.cell_model.spells import Spells
from icl.tabular.column_types import names_people
from icl.tabular.columns import UNSEEN, Column
from icl.tabular.progress import Progress, no_progress


class DatePart(NamedTuple):
    """The weekday or month of a date, as a key."""

    date: int
    period: Period
    #: The rows that count, and each column's agreement with the part among them.
    rows: Array
    kappa: Floats


@dataclass
class Fitter:
    columns: list[Column]
    values: Floats
    seed: int = 0
    contaminated: bool = True
    #: Whether to learn nothing that belongs to one person or identifier.
    private: bool = False
    #: The columns to check, if not all.
    only: Collection[int] | None = None

    def fit(self, progress: Progress = no_progress) -> tuple[CellModel, Floats]:
        """The model, and the rows' out-of-fold scores."""
        columns, values = self.columns, self.values
        # In random order, any first rows are a random sample.
        self.order = order = shuffled(len(values), self.seed)
        amounts = [j for j, column in enumerate(columns) if column.is_amount]
        self.codes = {j: find_codes(values[:, j], columns[j].step) for j in amounts}
        # Nearly every step reads whole columns, which is quicker if each lies together in memory.
        self.X = X = np.asfortranarray(cleaned(columns, self.codes, values[order]))
        is_reloaded = copies.are_reloaded(copies.first_copies(row_hashes(X)))
        # Copies would make every column look like a key of the others.
        self.kappa = agreements(X[copies.firsts(X)] if is_reloaded else X)
        self.dates = [j for j, column in enumerate(columns) if column.kind == "date"]
        self.date_parts = [part for k in self.dates for part in self._date_parts(k)]
        self.clocks = Clocks.find(columns, X, order, self.kappa)
        self.people, hidden = self._people() if self.private else ([], [])
        self.hidden = hidden if self.private else None
        collision, joined = (
            copies.independent_chance(X, self.kappa),
            copies.joined_columns(X, self.kappa, self.people),
        )
        self.is_first = copies.firsts(X if is_reloaded or collision * len(X) < c.RARE else X[:, :0])
        records = [self.is_first, copies.firsts(X[:, joined])][: 1 + bool(joined)]

        is_sound, chosen = np.ones(len(X), dtype=bool), dict[int, Sample]()
        #: For each column, the rows that the first round marked.
        self.marked = dict[int, Ints]()
        #: The columns whose marked rows no other column predicts.
        self.scattered = set[int]()
        for _ in range(c.ROUNDS):
            kept = [np.flatnonzero(r & is_sound if (r & is_sound).any() else r) for r in records]
            samples = [Sample(columns, X, rows, self.codes, self.hidden, self.clocks.all) for rows in kept]
            chosen |= {
                j: samples[j in joined] for j in range(len(columns)) if self._keeps_levels(j, is_sound)
            }
            parts, worst, before = list[ColumnModel](), np.zeros(len(X)), is_sound.sum()
            for part, surprise, marked in side_by_side(self._fit_column, chosen.items(), len(X)):
                progress("Learning", len(parts), len(columns))
                parts.append(part)
                worst, is_sound[marked] = np.maximum(worst, surprise), False
            is_done = before - is_sound.sum() < max(1, c.RARE * len(X) * (before < len(X)))
            if is_done or is_sound.sum() < max(c.SMALL_BATCH, len(X) / 5):
                break
        row_check, fitted = RowCheck.fit(samples[-1], self.contaminated)
        left = np.ones(len(columns))
        # Each relation between numbers is counted once, on its last column.
        for j, number in reversed([(j, part.number) for j, part in enumerate(parts) if part.number]):
            if (left[number.regressions[0].linear.terms.columns] == 1).all():
                left[j] = np.clip(number.regressions[0].looseness, 1e-9, 1)
        # Stuck cells make rows equal by chance, but also distort the estimate for the other rows.
        tables = [X, X[is_sound]] if 0.5 < is_sound.mean() < 1 else [X]
        collision = max(copies.collision_chance(rows, self.kappa, left) for rows in tables)
        # An order lists an item once, so its lines are no independent draws that could be equal by chance.
        if collision * len(X) < c.POPULATION and any(map(self._names_events, range(len(columns)))):
            collision /= len(X)
        model = CellModel(columns, parts, row_check, collision)
        whole = self._completed(fitted, samples[-1], lambda rest: model.row_surprises(values[order[rest]]))
        for j in range(len(columns)):
            np.maximum(worst, model.outright(j, values[order, j]), out=worst)
        return model, model.combine(worst, whole)[np.argsort(order)]

    def _keeps_levels(self, j: int, is_sound: Array) -> bool:
        """False if a shop's rows would all be left out, so that its name would look wrong too."""
        if not self.columns[j].has_levels or is_sound.all():
            return True
        left = pd.Series(is_sound).groupby(self.X[:, j]).agg(["size", "sum"])
        return not ((left["size"] >= c.FEWEST) & (left["sum"] < c.MIN_GROUP)).any()

    def _fit_column(self, j: int, sample: Sample) -> tuple[ColumnModel, Floats, Ints]:
        """Also returns each row's surprise, and the rows that have the marks of a frequent error."""
        column, values, X = self.columns[j], self.values[self.order, j], self.X
        cells, known = for_keys(column, values, X[:, j]), X[~np.isnan(X[:, j]), j]
        blank_share, is_wanted = float(column.blanks(values).mean()), self.only is None or j in self.only
        part = ColumnModel(
            float(np.isinf(values).mean()), blank_share, not blank_share and len(X) >= 1 / c.RARE
        )
        surprises, marked, aspects = list[Floats](), sample.rows[:0], dict[Aspect, bool]()
        votes = cells.copy()
        if is_wanted and column.has_levels:
            counts = np.r_[np.bincount(known.astype(np.intp)), np.ones((values == UNSEEN).sum())]
            part = replace(part, novelty=unseen_surprise(counts, len(self.columns)))
            aspects["level"] = len(column.levels) > 1
        elif is_wanted and j in sample.ranges:
            fit = NumberCheck.fit(sample, j, len(self.columns) <= c.MOST_BOOSTED)
            number, fitted, is_marked = fit.check, fit.surprise, frequent_errors(sample, fit)
            if j in self.scattered:
                number = number.with_slips(X[self.marked[j]], known)
            # Marks that other columns predict may be a kind of row, so they need a surprise of their own.
            elif j not in self.marked and is_marked.any():
                is_kind = is_gathered(sample, fit.free, np.arange(len(is_marked)), is_marked, c.IF_ODD)
                self.scattered.update([] if is_kind else [j])
            surprises = [self._completed(fitted, sample, lambda at: number(X[at], cells[at], False).surprise)]
            peers = [k for k in sample.inputs(j) if self.columns[k].kind == column.kind][: c.MOST_PEERS]
            # An amount exceeds its price only because of the quantity, and the formula checks that.
            peers = [k for k in peers if not sample.is_factor(k, j) and not sample.is_factor(j, k)]
            # So does a sum: a balance falls only because its amount is negative.
            if (formula := number.regressions[0]).is_exact and len(formula.linear.weights) > 1:
                peers = [k for k in peers if k not in formula.linear.terms.columns]
            orders = [order for k in peers if k < j and (order := OrderCheck.fit(sample, j, k))]
            is_habit = not self.contaminated and np.isin(values, self.codes[j]).mean() >= c.POPULATION
            part = replace(part, number=number, orders=orders, codes_are_blank=is_habit)
            part = replace(part, is_counter=j in self.clocks.counters, is_running=j in self.clocks.running)
            if self.contaminated and has_lost_cells(number, sample):
                part = replace(part, is_filled=True)
            has_days = column.kind == "date" and len(known) >= c.CALENDAR[0]
            has_days = has_days and len(np.unique(known // DAY)) >= c.CALENDAR[1]
            aspects = {
                "zero": number.range.zero_is_none,
                "blank": min(len(known), len(X) - len(known)) >= 2 * c.FEWEST,
            }
            aspects |= {"weekend": has_days, "hour": has_days and column.has_time}
            # Only a formula shows further errors in later rounds. A heavy tail would be peeled off by layers.
            marked = sample.rows[is_marked & (j not in self.marked or number.is_formula)]
            # Two slips in a small group must not outvote its one sound cell. Plausible values still vote.
            slips = self.marked.setdefault(j, marked)
            votes[slips[number.range.surprise(X[slips, j]) > c.ODD]] = np.inf
        checks = [CategoryCheck.fit(sample, j, aspect) for aspect, applies in aspects.items() if applies]
        # A blank or a zero is odd only where other columns say that there should be none.
        checks = [check for check in checks if check.factors or check.aspect not in ("blank", "zero")]
        keys = self._key_rules(j, votes, sample, part) if is_wanted else []
        part = replace(part, aspects=checks, keys=keys, withheld=self._withheld(j, sample, keys))
        surprises += [check(X, cells, True).surprise for check in part.checks if check is not part.number]
        worst = np.max([np.zeros(len(X)), *surprises], axis=0)
        return part, np.where(part.excused(X, cells, True), 0, worst), marked

    def _keys(self, j: int) -> list[int]:
        """The columns whose rows agree on column j, the best first."""
        keys = [k for k in np.argsort(-self.kappa[:, j]).tolist() if self.kappa[k, j] >= c.KEY_AGREEMENT[0]]
        # Amounts and times are equal by coincidence too, so they are no keys.
        return [k for k in keys if not (self.columns[k].decimals or self.columns[k].has_time)]

    def _is_personal(self, j: int) -> bool:
        return self.hidden is not None and (j in self.hidden or self.columns[j].kind == "key")

    def _key_rules(self, j: int, cells: Floats, sample: Sample, part: ColumnModel) -> list[KeyRule]:
        keys, is_personal = self._keys(j), self._is_personal(j)
        # A whole number is no key if it acts as an amount within groups, as a salary does for its bonus.
        if part.number and (within := part.number.regressions[0].stages.baseline.within):
            keys = [k for k in keys if k not in within.terms.columns]
        if self.hidden is not None:
            keys = [k for k in keys if k in sample.exact and not is_personal]
        records = {k: copies.record_keys(self.X, self.kappa, k, j) for k in keys[: c.MOST_KEYS]}
        dates, of = [k for k in (*self.dates, *self.clocks.years) if k != j], self.columns[j]

        def fitted(k: int) -> KeyRule | None:
            is_counted, kappa = self.is_first, self.kappa[k, j]
            if records[k]:
                is_counted = is_counted & copies.firsts(self.X[:, records[k]])
                kappa = agreements(self.X[:, [k, j]][is_counted])[0, 1]
            counted = np.where(is_counted, cells, np.inf)
            by, hashes = self.columns[k], row_hashes(self.X[:, [k]])
            counted[np.isnan(self.X[:, k])] = np.inf
            for spells in Spells.candidates(self.X, dates, hashes, counted, of.kind == "number"):
                rule = KeyRule.fit(self.X, k, counted, by, of, spells, kappa)
                rule = None if rule and self._is_tendency(rule, j, cells, sample) else rule
                if rule and rule.obeying:
                    break
            return self._anonymous(rule, cells) if rule and self.private else rule

        restated = [
            KeyRule.of_period(self.X, k, period, np.where(rows, cells, np.inf), self.columns[k], of, kappa[j])
            for k, period, rows, kappa in self.date_parts
            if kappa[j] >= c.KEY_AGREEMENT[1] and of.kind != "date" and not is_personal
        ]
        # An order's lines agree because they are copies, so its customer's other orders are asked first.
        copied = set().union(*records.values())
        rules = sorted(
            filter(None, [*map(fitted, records), *restated]),
            key=lambda rule: (not rule.obeying, rule.key in copied, rule.error_rate),
        )
        rules = [r for n, r in enumerate(rules) if not any(o.refutes(r, self.X, cells) for o in rules[:n])]
        return rules if is_personal else [*rules, *self._range_rules(j, cells, sample)]

    def _withheld(self, j: int, sample: Sample, rules: list[KeyRule]) -> list[int]:
        """The keys that settle column j, and whose values a private model must not hold."""
        if self.hidden is None or self.columns[j].constant is not None:
            return []
        stored = {rule.key for rule in rules}
        keys = [k for k in sorted(self._keys(j)) if self.kappa[k, j] > c.COPIED and k not in stored]
        keys = [k for k in keys if k not in sample.exact or self._is_personal(j)]
        return [k for k in keys if split_keys(self.X[:, k], self.X[:, j]) < c.MIN_GROUP]

    def _is_tendency(self, rule: KeyRule, j: int, cells: Floats, sample: Sample) -> bool:
        """Whether further columns predict its frequent exceptions, as a quantity does a lower price."""
        is_number, is_weak = self.columns[j].kind == "number", self.kappa[rule.key, j] < c.TRUSTED
        if rule.error_rate < 2 * c.RARE or not (is_number or is_weak):
            return False
        y, inputs = sample.X[:, j], sample.inputs(j)
        odds, usual = rule(sample.X, cells[sample.rows], True)
        odd = (odds > 0) & ~np.isnan(y)
        if is_number:
            return is_gathered(sample, inputs, np.arange(len(y)), odd, excuse_for(y[odd], usual[odd]))
        # A number that the cell itself settles is wrong along with it.
        free = [k for k in sample.timeless(inputs) if k != rule.key and self.kappa[j, k] < c.DETERMINES]
        return sample.tells_apart([k for k in free if k in sample.ranges], odd, usual)

    def _range_rules(self, j: int, cells: Floats, sample: Sample) -> list[KeyRule]:
        """Only the number whose neighbouring values agree best on the category is tried."""
        if not 1 < len(self.columns[j].levels) <= c.BINS:
            return []
        # A number with decimals is no identifier, so its ranges tell nothing about one person.
        hidden = [k for k in self.hidden or () if self.columns[k].decimals]
        numbers = [k for k in sample.timeless(sample.inputs(j) + hidden) if k in sample.ranges]
        if not numbers:
            return []
        some = sample.X[: c.LINEAR_ROWS]
        bins = np.ceil(c.BINS * pd.DataFrame(some[:, numbers]).rank(pct=True).to_numpy())
        if (kappa := agreements(some[:, [j]], bins)).max() < c.KEY_AGREEMENT[0]:
            return []
        rule = KeyRule.of_ranges(sample.X, k := numbers[kappa.argmax()], cells[sample.rows])
        if rule and rule.spells and self.private:
            step = 10 ** np.floor(np.log10(c.RARE * np.ptp(sample.ranges[k].tails.usual)))
            rule = replace(rule, spells=rule.spells.rounded(step))
        return [rule] if rule and not self._is_tendency(rule, j, cells, sample) else []

    def _date_parts(self, k: int) -> list[DatePart]:
        # Rows of one date share whatever happened on it, so only one of them counts.
        rows = copies.firsts(self.X[:, [k]])
        some = self.X[np.flatnonzero(rows)[: c.LINEAR_ROWS]]
        # A month does not come back in a later batch, and may hold one person's rows.
        periods: list[Period] = ["weekday"] if self.private else ["weekday", "month"]
        return [DatePart(k, p, rows, agreements(some, period_of(some[:, [k]], p))[0]) for p in periods]

    def _anonymous(self, rule: KeyRule, cells: Floats) -> KeyRule | None:
        """None if a spell is one person's, as when a post passes from one holder to the next."""
        if not (spells := rule.spells):
            return rule
        rows = rule.explains(self.X, cells, False)
        groups = pd.DataFrame(self.X[:, self.people][rows]).groupby([self.X[rows, rule.key], cells[rows]])
        if self.people and groups.nunique().eq(1).any(axis=None):
            return None
        return replace(rule, spells=spells.rounded(c.MONTH * DAY)) if spells.date in self.dates else rule

    def _people(self) -> tuple[list[int], list[int]]:
        """The columns that may name people; and those with the categories in which one of them is alone."""
        frame, people, hidden = pd.DataFrame(self.X, copy=False), [], []
        for j, column in enumerate(self.columns):
            # A number with which other values repeat may be a person's, as a key may.
            is_key = column.kind == "key" or (column.kind == "number" and self.kappa[j].max() > c.DETERMINES)
            is_personal = identifies(frame[j].value_counts().to_numpy()) or names_people(column.name)
            people += [j] if is_key and is_personal else []
        for k in (k for k, column in enumerate(self.columns) if column.has_levels and people):
            groups = frame.groupby(k)[people]
            hidden += [k] if (groups.nunique().eq(1) & groups.count().ge(c.MIN_GROUP)).any(axis=None) else []
        return people, people + hidden

    def _names_events(self, j: int) -> bool:
        """Whether column j is a time of day, or an identifier whose rows stand together, as an order's do."""
        column, known = self.columns[j], self.values[np.isfinite(self.values[:, j]), j]
        is_label = column.kind == "number" and not column.decimals and self.kappa[j].max() > c.DETERMINES
        if not (column.has_time or column.kind == "key" or is_label):
            return False
        distinct = len(pd.unique(known))
        in_runs = int((known[1:] != known[:-1]).sum()) < 2 * distinct
        return distinct >= c.SMALL_BATCH and (in_runs or column.has_time or column.why == "--id")

    def _completed(self, fitted: Floats, sample: Sample, judge: Callable[[Array], Floats]) -> Floats:
        """Every row's surprise: `fitted` for those of the sample, and by `judge` for the rest."""
        surprise, rest = np.zeros(len(self.X)), np.isin(np.arange(len(self.X)), sample.rows, invert=True)
        surprise[sample.rows], surprise[rest] = fitted, judge(rest) if rest.any() else 0
        return surprise
