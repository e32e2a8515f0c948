"""Real tables with the errors that one part of the cell model exists for, and the rows that hold them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from scripts.planted_errors import DEVELOPMENT, SHARE, plant, real_table

Cases = Iterator[tuple[pd.DataFrame, pd.Index]]
ROWS = 1500
#: Tables in which the first column never exceeds the second.
ORDERED = {
    "survival/heart": ["start", "stop"],
    "survival/cgd": ["tstart", "tstop"],
    "survival/bladder2": ["start", "stop"],
    "survival/rotterdam": ["rtime", "dtime"],
    "nycflights13/weather": ["dewp", "temp"],
}


def _development(seed: int, rows: int = ROWS) -> Iterator[tuple[pd.DataFrame, list[str]]]:
    for name, determined in DEVELOPMENT.items():
        yield real_table(name, seed)[:rows], determined.split()


def frequent(seed: int) -> Cases:
    """A tenth of one column is a hundred times too large."""
    for table, (column, *_) in _development(seed):
        wrong = table[table[column].abs() > 0].sample(frac=0.1, random_state=seed).index
        yield table.assign(**{column: table[column] * np.where(table.index.isin(wrong), 100, 1)}), wrong


def moved(seed: int) -> Cases:
    """Each destination gets a fare or a gate, which half of them change once. Some flights have another's."""
    table, random = real_table("nycflights13/flights", seed), np.random.default_rng(seed)
    day, dest = pd.to_datetime(table[["month", "day"]].assign(year=2013)), table.dest.factorize()[0]
    fare, raised = random.uniform([[50], [0]], [[500], [730]], (2, dest.max() + 1))[:, dest]
    fare = (fare * np.where(day.dt.day_of_year > raised, 1.1, 1)).round()
    wrong = table.sample(frac=SHARE, random_state=seed).index
    fare[wrong] = random.choice(fare, len(wrong))
    for column in ({"fare": fare}, {"gate": [chr(ord("A") + int(f) % 13) for f in fare]}):
        yield table[["carrier", "origin", "dest"]].assign(day=day, **column), wrong


def misdated(seed: int) -> Cases:
    """A twentieth of the dates are another row's, and contradict the weekday or the month beside them."""
    table = real_table("modeldata/Chicago", seed)[["date", "ridership", "temp"]][:ROWS]
    dates = pd.to_datetime(table.date)
    others = dates.mask(table.index % 20 == 0, dates.shift(-1))
    for code in ("%A", "%B"):
        part = dates.dt.strftime(code)
        yield table.assign(date=others, part=part), table.index[others.dt.strftime(code) != part]


def misgraded(seed: int) -> Cases:
    """A grade names a number's third, and a twentieth of the grades are the next one."""
    for table, (column, *_) in _development(seed):
        table = table.dropna(subset=column, ignore_index=True)
        thirds = np.ceil(3 * table[column].rank(pct=True)).astype(int) + (table.index % 20 == 0)
        yield table.assign(grade=np.array(["high", "low", "medium"])[thirds % 3]), table.index[::20]


def reversed_pairs(seed: int) -> Cases:
    """A start and its end have changed places in a twentieth of the rows."""
    for name, (first, second) in ORDERED.items():
        table = real_table(name, seed)[:ROWS].astype({first: float, second: float})
        wrong = table[table[first] < table[second]].sample(len(table) // 20, random_state=seed).index
        table.loc[wrong, [first, second]] = table.loc[wrong, [second, first]].to_numpy()
        yield table, wrong


def joined(seed: int) -> Cases:
    """A join has repeated each row three times, the usual planted errors included."""
    for clean, determined in _development(seed, ROWS // 3):
        table, errors = plant(clean, determined, seed)
        table = table.loc[table.index.repeat(3)].assign(parcel=np.tile(["a", "b", "c"], len(table)))
        yield table.reset_index(drop=True), pd.Index(np.flatnonzero(table.index.isin(list(errors))))


def computed(seed: int) -> Cases:
    """A value is another row's, and a total was computed from it afterwards."""
    random = np.random.default_rng(seed)
    for table, (column, *_) in _development(seed):
        others = random.permutation(table[column].to_numpy())
        is_far = (table[column] - others).abs() >= table[column].std()
        wrong = table[is_far].sample(round(SHARE * len(table)), random_state=seed).index
        values = table[column].mask(table.index.isin(wrong), others)
        units = random.integers(1, 20, len(table))
        yield table.assign(**{column: values}, units=units, total=units * values), wrong


def overcharged(seed: int) -> Cases:
    """A total is units times a value plus a fee, and a tenth of the totals are 3 to 15 % too high."""
    random = np.random.default_rng(seed)
    for table, (column, *_) in _development(seed):
        units, fee = random.integers(1, 20, (2, len(table)))
        total = units * table[column] + (fee := fee * table[column].abs().median().round(2))
        wrong = total[total > 0].sample(frac=0.1, random_state=seed).index
        total[wrong] *= random.uniform(1.03, 1.15, len(wrong))
        yield table.assign(units=units, fee=fee, total=total.round(2)), wrong
