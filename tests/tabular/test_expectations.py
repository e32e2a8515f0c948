"""Each expectation finds its errors however frequent they are, and stays quiet about sound tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.stats import norm

import icl
from icl.io.dates import month_for_day
from icl.tabular.cell_model.gaps import exchanged
from icl.tabular.cell_model.marks import day_month_off, miswritten, slipped
from icl.tabular.sample import sample_orders
from scripts.benchmark_cells import PARTS, without

ROWS, DAY = 400, pd.Timedelta(days=1)
TOWNS = np.array(["Lisbon", "Madrid", "Vienna", "Warsaw", "Dublin"])


def sales(seed=0, rows=ROWS):
    rng = np.random.default_rng(seed)
    store, units, price = (
        rng.integers(0, 10, rows),
        rng.integers(1, 30, rows),
        rng.uniform(2, 80, rows).round(2),
    )
    opened = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 600, rows), "D")
    return pd.DataFrame(
        {
            "ticket": [f"T-{seed:02}{i:04}" for i in range(rows)],
            "store": [f"store {i}" for i in store],
            "town": TOWNS[store % 5],
            "channel": rng.choice(["counter", "website", "telephone"], rows),
            "units": units,
            "price": price,
            "sum": (units * price).round(2),
            "weight": rng.normal(70, 6, rows).round(1),
            "opened": opened,
            "closed": opened + pd.to_timedelta(rng.integers(0, 300, rows), "D"),
        }
    )


def found(table, train=None, **options):
    """The rows of each finding that fails a gate, by its id."""
    findings = icl.score_table(table, train, explain=0, **options).attrs["findings"]
    return {f["id"]: sorted(f["rows"]) for f in findings if f["kind"] not in ("period", "chance")}


def rows_of(findings):
    return set().union(*findings.values())


#: Each mistake's column, and its wrong values for some rows.
MISTAKES = {
    "another town": ("town", lambda t: t.town.map(dict(zip(TOWNS, np.roll(TOWNS, 1), strict=True)))),
    "no town": ("town", lambda t: None),
    "a lost letter": ("channel", lambda t: t.channel.str[:2] + t.channel.str[3:]),
    "an initial": ("channel", lambda t: t.channel.str[0].str.upper()),
    "junk": ("channel", lambda t: [f"qq{i}z" for i in t.index]),
    "a spreadsheet's error": ("channel", lambda t: "#REF!"),
    "another encoding": ("channel", lambda t: t.channel.str.replace("e", "é".encode().decode("latin-1"))),
    "grams": ("weight", lambda t: 1000 * t.weight),
    "a sign": ("weight", lambda t: -t.weight),
    "one far value": ("weight", lambda t: 555.0),
    "a code": ("weight", lambda t: -999.0),
    "a broken product": ("sum", lambda t: (1.5 * t["sum"]).round(2)),
    "a lost product": ("sum", lambda t: 0.0),
    "the sign of a factor": ("units", lambda t: -t.units),
    "another century": ("closed", lambda t: t.closed + pd.DateOffset(years=100)),
    "another form": ("ticket", lambda t: t.ticket.str.replace("-", "/")),
    "one ticket": ("ticket", lambda t: "T-000000"),
    "an end before its start": ("closed", lambda t: t.opened - pd.to_timedelta(1 + t.index % 40, "D")),
}


def spoilt(mistake, count, seed=0, rows=ROWS):
    (column, wrong), table = MISTAKES[mistake], sales(seed, rows)
    table.loc[rows - count :, column] = wrong(table[rows - count :])
    return table


@pytest.mark.parametrize("mistake", MISTAKES)
@settings(max_examples=1)
@given(count=st.integers(2, ROWS // 5), seed=st.integers(0, 99))
@example(count=ROWS // 5, seed=0)
def test_up_to_a_fifth_of_a_column_the_errors_are_found_however_many(mistake, count, seed):
    rows, wrong = rows_of(found(spoilt(mistake, count, seed))), set(range(ROWS - count, ROWS))
    assert len(rows & wrong) >= 0.85 * count - 1 and len(rows - wrong) <= 2


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize(("column", "zero"), [("weight", 0), ("opened", pd.Timestamp(0))])
def test_a_few_zeros_are_no_habit_however_short_the_table(column, zero, count):
    table = sales(rows=100)
    table.loc[: count - 1, column] = zero
    assert rows_of(found(table)) == set(range(count))


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("wrong", [-1, -70])
def test_a_few_negative_weights_are_found_however_short_the_table(wrong, count):
    table = sales(rows=60)
    table.loc[: count - 1, "weight"] = wrong
    assert rows_of(found(table)) == set(range(count))


def test_a_tail_that_passes_zero_in_a_short_table_is_no_error():
    profit = stats.norm(2, 1).ppf(np.random.default_rng(0).permutation(np.arange(0.5, 60) / 60))
    assert profit.min() < 0 and found(sales(rows=60).assign(weight=profit.round(2))) == {}


def patients(rng):
    height = rng.normal(171, 9, 600).round()
    weight = (rng.normal(26, 4, 600) * (height / 100) ** 2).round(1)
    return {"height": height, "weight": weight, "bmi": (weight / (height / 100) ** 2).round(1)}


def percentages(rng):
    return dict(zip("abcd", (100 * rng.dirichlet([5, 3, 2, 2], 600)).round(1).T, strict=True))


def taxed(rng):
    town, net = rng.integers(0, 5, 600), rng.lognormal(4, 1, 600).round(2)
    return {"town": TOWNS[town], "net": net, "tax": (net * np.where(town < 2, 0.07, 0.19)).round(2)}


def receipts(rng):
    item, units = rng.integers(0, 12, 600), rng.integers(1, 9, 600)
    due = (units * rng.uniform(3, 90, 12).round(2)[item]).round(2)
    return {"item": [f"item {i}" for i in item], "units": units, "due": due}


def places(rng):
    return {"north": rng.normal(52, 1, 600).round(4), "east": rng.normal(-1, 1, 600).round(4)}


def careers(rng):
    born = pd.Timestamp("1960") + pd.to_timedelta(rng.integers(0, 14_000, 600), "D")
    return {"born": born, "hired": born + pd.to_timedelta(rng.integers(6600, 9500, 600), "D")}


def ages(rng):
    born = careers(rng)["born"]
    return {"born": born, "age": (pd.Timestamp("2025-06-30") - born).days // 365.25}


#: Tables with a relation between their columns, and wrong values that break it.
RELATIONS = {
    "pounds in a rounded quotient": (patients, lambda t: {"weight": (2.2046 * t.weight).round(1)}),
    "inches in a square": (patients, lambda t: {"height": (t.height / 2.54).round()}),
    "rounded shares of 100": (percentages, lambda t: {"b": t.b + 3 + t.index % 12}),
    "a rate for each group": (taxed, lambda t: {"tax": (1.4 * t.tax).round(2)}),
    "a price for each item": (receipts, lambda t: {"due": (t.due * (1.1 + t.index % 30 / 100)).round(2)}),
    "an age ten years off": (ages, lambda t: {"age": t.age + 10}),
    "exchanged coordinates": (places, lambda t: {"north": t.east, "east": t.north}),
    "exchanged dates, years apart": (careers, lambda t: {"born": t.hired, "hired": t.born}),
}


@pytest.mark.parametrize("count", [36, 120])
@pytest.mark.parametrize("relation", RELATIONS)
def test_a_relation_is_found_broken_however_often(relation, count):
    columns, wrong = RELATIONS[relation]
    table = pd.DataFrame(columns(np.random.default_rng(0)))
    table.update(pd.DataFrame(wrong(table[:count])))
    assert rows_of(found(table.assign(ticket=sales(rows=600).ticket))) == set(range(count))


#: What one bad load does to several cells of a row.
BAD_LOADS = {
    "two amounts in cents": lambda t: 100 * t[["rent", "fee"]],
    "a cost and its price in cents": lambda t: 100 * t[["cost", "price"]],
    "every amount in thousands": lambda t: t[["rent", "fee", "cost", "price"]] / 1000,
    "tenfold amounts that differ by product": lambda t: 10 * t[["list", "paid"]],
    "two different units": lambda t: t[["rent", "fee"]] * [1000, 0.01],
    "no position": lambda t: 0 * t[["north", "east"]],
    "a sensor that reads zero": lambda t: 0 * t[["north", "east", "degrees"]],
}


def premises():
    rng = np.random.default_rng(0)
    usual = {"rent": (520, 40), "fee": (130, 10), "north": (52, 1), "east": (13, 1)}
    table = pd.DataFrame({name: rng.normal(*shape, 600) for name, shape in usual.items()})
    table["cost"] = rng.lognormal(3, 0.4, 600)
    table["price"] = table.cost * rng.lognormal(0.7, 0.15, 600)
    product = rng.integers(0, 12, 600)
    table["list"] = rng.lognormal(3, 0.9, 12)[product] * rng.normal(1, 0.05, 600)
    table["paid"], table["product"] = table.list * rng.normal(0.6, 0.02, 600), [f"item {i}" for i in product]
    return table.round(2).assign(degrees=rng.normal(37, 0.5, 600).round(1))


@pytest.mark.parametrize("count", [1, 45, 110])
@pytest.mark.parametrize("load", BAD_LOADS)
def test_the_wrong_cells_of_a_row_do_not_vouch_for_each_other(load, count):
    table = premises()
    table.update(BAD_LOADS[load](table[:count]))
    assert rows_of(found(table)) == set(range(count))


def test_a_sentence_about_a_row_with_several_wrong_cells_is_true_as_it_was_written():
    table = premises()
    table["tax"] = (table.paid * np.random.default_rng(1).uniform(0.05, 0.9, 600)).round(2)
    table.loc[:44, ["list", "paid", "tax"]] *= 100
    table["indoors"] = np.random.default_rng(2).normal(20, 3, 600).round(1)
    table.loc[100:129, "indoors"] = 85
    findings = found(table)
    assert findings["value:indoors:high"] == list(range(100, 130))
    assert rows_of(findings) >= set(range(45)) and not any(name.startswith("order") for name in findings)


@pytest.mark.parametrize("count", [15, 60])
def test_a_kind_of_thing_may_be_a_hundredfold_in_several_columns(count):
    table = premises().assign(kind=np.where(np.arange(600) < count, "tower", "flat"))
    table.loc[: count - 1, ["cost", "price"]] *= 100
    assert found(table) == {}


@pytest.mark.parametrize("first_changed", [0, 9])
def test_new_prices_break_no_relation(first_changed):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(receipts(rng))
    day, item = rng.integers(0, 365, 600), pd.factorize(table.item)[0]
    is_raised = (item >= first_changed) & (day > rng.integers(200, 340, 12)[item])
    due, day = (table.due * (1 + 0.1 * is_raised)).round(2), pd.Timestamp("2024") + pd.to_timedelta(day, "D")
    assert len(rows_of(found(table.assign(due=due, day=day)))) <= 6


@pytest.mark.parametrize(("count", "blamed"), [(3, {"units", "sum"}), (24, set()), (60, set())])
def test_returns_are_a_practice_unless_rare_and_their_prices_are_sound(count, blamed):
    table = sales().assign(price=lambda t: (t.price / 20 + 9 * pd.factorize(t.store)[0] + 9).round(2))
    table["sum"] = (table.units * table.price).round(2)
    table.loc[: count - 1, ["units", "sum"]] *= -1
    assert {name.split(":")[1] for name in found(table)} == blamed


@pytest.mark.parametrize("customers", [1000, 4000])
def test_a_customer_may_return_but_an_invoice_number_may_not(customers):
    rng, invoices = np.random.default_rng(0), np.arange(ROWS)
    invoices[300:360] = range(60)
    codes = {"customer": rng.integers(0, customers, ROWS), "invoice": invoices}
    table = pd.DataFrame({name: [f"{name[0]}{n:06}" for n in each] for name, each in codes.items()})
    assert found(table.join(sales())) == {"repeated:invoice:": list(range(300, 360))}


@pytest.mark.parametrize(
    "shares", [[0.97, 0.01, 0.01, 0.01], [0.8, 0.1, 0.06, 0.04], [0.5, 0.25, 0.18, 0.07], [0.25] * 4]
)
@pytest.mark.parametrize("kind", ["discount", "tax", "fee", "rebate"])
def test_a_total_with_a_discount_or_a_fee_of_its_own_column_is_sound(kind, shares):
    rng = np.random.default_rng(1)
    units, price = rng.integers(1, 20, 1000), rng.uniform(2, 200, 1000).round(2)
    rate, net = rng.choice([0, 0.05, 0.1, 0.2], 1000, p=shares), units * price
    extra, total = {
        "discount": (rate, net * (1 - rate)),
        "tax": (rate, net * (1 + rate)),
        "fee": (100 * rate, net + 100 * rate),
        "rebate": (net * rate, net - net * rate),
    }[kind]
    table = pd.DataFrame({"units": units, "price": price, kind: extra, "total": total}).round(2)
    assert len(rows_of(found(table))) <= 5


def test_a_cent_lost_to_rounding_is_no_error_but_a_count_that_is_one_off_is():
    rng = np.random.default_rng(1)
    net, rate = rng.uniform(2, 900, 1000).round(2), rng.choice([0, 0.05, 0.1, 0.2], 1000)
    table = pd.DataFrame({"net": net, "rebate": net * rate, "total": net - net * rate}).round(2)
    assert 10 < ((table.net - table.rebate - table.total).abs() > 0.005).sum() < 50
    assert found(table.assign(weight=rng.normal(70, 6, 1000))) == {}
    men, women = rng.integers(0, 900, (2, 1000))
    counts = pd.DataFrame({"men": men, "women": women, "all": men + women + (np.arange(1000) < 20)})
    assert rows_of(found(counts)) == set(range(20))


@pytest.mark.parametrize("seed", range(5))
def test_overtime_is_no_error_in_a_short_payroll(seed):
    rng = np.random.default_rng(seed)
    hours = np.where(rng.random(150) < 0.2, rng.integers(41, 55, 150), rng.integers(20, 41, 150))
    rate = rng.uniform(12, 40, 150).round(2)
    pay = (rate * (hours + np.maximum(hours - 40, 0) / 2)).round(2)
    assert found(pd.DataFrame({"hours": hours, "rate": rate, "pay": pay})) == {}


@pytest.mark.parametrize("count", [12, 30])
def test_the_price_of_a_cancelled_line_is_sound_but_an_unexplained_zero_total_is_not(count):
    table = sales()
    table["status"] = np.where(table.index < count, "cancelled", "paid")
    table.loc[: count - 1, "sum"] = 0
    assert found(table) == {}
    assert rows_of(found(table.drop(columns="status"))) == set(range(count))
    table.loc[100, "sum"] = 0
    assert [(name.split(":")[1], rows) for name, rows in found(table).items()] == [("sum", [100])]


def test_a_ledger_whose_rows_all_lack_a_debit_or_a_credit_is_sound():
    rng = np.random.default_rng(0)
    amount, is_debit = rng.uniform(50, 500, ROWS), rng.random(ROWS) < 0.5
    sides = {"side": np.where(is_debit, "D", "C"), "debit": amount * is_debit, "credit": amount * ~is_debit}
    assert found(pd.DataFrame(sides).assign(fee=amount * rng.lognormal(-3, 0.05, ROWS)).round(2)) == {}


#: Totals that are sums of products, by their words.
TOTALS = {
    "units times price plus fee": lambda t: t.units * t.price + t.fee,
    "units times price minus fee": lambda t: t.units * t.price - t.fee,
    "units times price minus units times cost": lambda t: t.units * (t.price - t.cost),
    "units times price plus fee minus 0.01 times units times price times percent": lambda t: (
        t.units * t.price * (1 - t.percent / 100) + t.fee
    ),
}


def invoices(words="units times price plus fee", seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"units": rng.integers(1, 12, ROWS), "price": rng.uniform(20, 200, ROWS).round(2)})
    table["cost"] = (table.price * rng.uniform(0.3, 0.8, ROWS)).round(2)
    table["fee"], table["percent"] = rng.choice([0, 4.9, 9.9, 14.5], ROWS), rng.choice([0, 5, 10, 20], ROWS)
    return table.assign(total=TOTALS[words](table).round(2))


def overcharged(table, count):
    factors = np.where(table.index < count, np.random.default_rng(0).uniform(1.03, 1.15, ROWS), 1)
    return table.assign(total=(table.total * factors).round(2))


@pytest.mark.parametrize("words", TOTALS)
@pytest.mark.parametrize("count", [0, 4, 60])
def test_a_sum_of_products_shows_totals_that_are_a_few_percent_off(words, count):
    rows = rows_of(found(overcharged(invoices(words), count)))
    assert rows <= set(range(count)) and len(rows) >= 0.95 * count


@pytest.mark.parametrize("words", TOTALS)
def test_a_sum_of_products_is_put_in_words_and_gives_the_right_total(words):
    table = invoices(words)
    right, table.loc[0, "total"] = table.total[0], 100 * table.total[0]
    result = icl.score_table(table)
    [finding] = result.attrs["findings"]
    assert finding["sentence"].endswith(f"elsewhere it is {words}.")
    assert f"expected about {right:.2f}" in result.reasons[0]


@pytest.mark.parametrize("count", [0, 4, 30, 80])
def test_a_total_may_have_both_a_discount_and_a_tax(count):
    rng = np.random.default_rng(1)
    table = invoices()[["units", "percent"]].assign(tax=rng.choice([0.07, 0.19, 0.2], ROWS))
    table["price"] = rng.choice(np.geomspace(3, 150, 25).round(2), ROWS)
    table["total"] = table.units * table.price * (1 - table.percent / 100) * (1 + table.tax)
    assert rows_of(found(overcharged(table, count))) == set(range(count))


def test_a_wrong_factor_is_solved_for_also_by_a_saved_model(tmp_path):
    icl.fit_table(invoices().drop(columns="cost")).save(tmp_path / "m")
    table = invoices(seed=1)
    table.loc[0, ["units", "price", "fee", "total"]] = 1, 2350.0, 14.5, 38.0
    result = icl.score_table(table, model=tmp_path / "m")
    assert result.reasons[0].startswith("price = 2350 (expected about 23.50")
    assert result.attrs["findings"][0]["sentence"].endswith("elsewhere total is units times price plus fee.")


def test_a_row_that_meets_a_sum_of_products_is_sound_however_large_its_fee():
    table = invoices().drop(columns="cost")
    table.loc[:2, ["units", "price", "fee", "total"]] = 1, 20.0, 14.5, 34.5
    assert found(table) == {}


def test_swapped_ends_of_first_spells_are_found_although_those_start_at_zero():
    rng = np.random.default_rng(0)
    spell, length = rng.geometric(0.6, 600), rng.exponential(100, 600).round() + 1
    start = (spell > 1) * rng.integers(1, 300, 600)
    table = pd.DataFrame({"spell": spell, "start": start, "stop": start + length, "x": rng.normal(size=600)})
    table = table.astype(float)
    table.loc[:29, ["start", "stop"]] = table.loc[:29, ["stop", "start"]].to_numpy()
    assert rows_of(found(table)) >= set(range(30))


def parcels(days, seed=0):
    rng = np.random.default_rng(seed)
    sent = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 700, 600), "D")
    return pd.DataFrame(
        {"sent": sent, "arrived": sent + pd.to_timedelta(days(rng), "D"), "kg": rng.random(600)}
    )


TRANSITS = {
    "even": lambda rng: rng.integers(1, 12, 600),
    "mostly four days": lambda rng: 1 + rng.binomial(6, 0.5, 600),
    "mostly one day": lambda rng: rng.geometric(0.35, 600),
}


@pytest.mark.parametrize("count", [4, 20, 120])
@pytest.mark.parametrize("transit", TRANSITS)
def test_swapped_dates_are_found_although_they_are_only_days_apart(transit, count):
    table = parcels(TRANSITS[transit])
    table.iloc[:count, [0, 1]] = table.iloc[:count, [1, 0]].to_numpy(copy=True)
    assert rows_of(found(table)) == set(range(count))


def test_sound_rows_teach_the_order_of_dates_that_are_days_apart():
    train, table = (parcels(TRANSITS["mostly four days"], seed) for seed in (0, 1))
    table.loc[0, "arrived"] = table.sent[0] - pd.Timedelta(days=1)
    assert list(found(table, train).values()) == [[0]]


@pytest.mark.parametrize("delays", [stats.norm(2, 2), stats.laplace(3, 2), stats.t(3, 12, 7)], ids=range(3))
def test_parcels_that_come_before_their_planned_day_break_no_order(delays):
    findings = found(
        parcels(lambda rng: delays.rvs(600, random_state=rng).round()).rename(columns={"sent": "planned"})
    )
    assert not [id for id in findings if id.startswith("order")] and len(rows_of(findings)) <= 3


@pytest.mark.parametrize("count", [4, 48, 120])
def test_pay_that_was_computed_from_wrong_hours_does_not_vouch_for_them(count):
    rng = np.random.default_rng(0)
    start = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 500_000, 600), "min")
    minutes, wage = rng.normal(480, 40, 600).round(), rng.uniform(14, 40, 600).round(2)
    hours = (minutes / 60 * np.where(np.arange(600) < count, 1.5, 1)).round(2)
    table = pd.DataFrame({"start": start, "end": start + pd.to_timedelta(minutes, "min"), "hours": hours})
    assert rows_of(found(table.assign(wage=wage, pay=(hours * wage).round(2)))) == set(range(count))


@pytest.mark.parametrize("count", [2, 12, 80])
def test_a_nine_is_a_code_on_a_five_point_scale_but_not_among_counts(count):
    rng = np.random.default_rng(0)
    table = sales().assign(stars=1 + rng.binomial(4, 0.6, ROWS), visits=rng.poisson(5, ROWS))
    table["hours"] = np.where(rng.random(ROWS) < 0.1, 9, rng.integers(18, 22, ROWS))
    table.loc[: count - 1, "stars"] = 9
    assert rows_of(found(table)) == set(range(count))


def test_totals_cut_at_their_thousands_separator_are_no_rule_for_large_orders():
    table = sales()
    is_large = table["sum"] >= 1400
    table.loc[is_large, "sum"] //= 1000
    assert rows_of(found(table)) == set(np.flatnonzero(is_large))


@pytest.mark.parametrize(
    ("columns", "blamed", "rule"),
    [(["start", "end", "minutes"], "minutes", "it follows"), (["start", "end"], "end", "it is about")],
)
def test_a_trip_of_minutes_is_checked_among_dates_of_years(columns, blamed, rule):
    rng = np.random.default_rng(0)
    start = pd.Timestamp("2023") + pd.to_timedelta(rng.integers(0, 10**6, 400), "min")
    minutes = rng.integers(3, 120, 400)
    table = pd.DataFrame({"start": start, "end": start + pd.to_timedelta(minutes, "min"), "minutes": minutes})
    table.loc[:3, blamed] += 25 if blamed == "minutes" else pd.Timedelta(days=3)
    [finding] = icl.score_table(table[columns]).attrs["findings"]
    assert (finding["column"], sorted(finding["rows"])) == (blamed, [0, 1, 2, 3])
    assert f"elsewhere {rule} " in finding["sentence"]


@pytest.mark.parametrize(
    ("shape", "factor", "count"),
    [("skewed", 0.001, 200), ("wide", 0.01, 8), ("wide", 0.01, 200), ("even", 10, 60), ("even", 10, 200)],
)
def test_slips_are_found_whatever_the_distribution_of_the_sound_values(shape, factor, count):
    rng = np.random.default_rng(0)
    values = {
        "skewed": 175 - rng.gamma(2, 9, 1000),
        "wide": rng.gamma(4, 9, 1000),
        "even": np.exp(rng.uniform(np.log(9), np.log(72), 1000)),
    }[shape].round(1)
    values[:count] *= factor
    rows = rows_of(found(pd.DataFrame({"measured": values, "x": rng.normal(size=1000)})))
    # A slip that lands just beside the sound values could be one of them.
    far = np.flatnonzero((values > 3 * values[count:].max()) | (values < values[count:].min() / 3))
    assert len(far) >= count / 2 and rows >= set(far) and len(rows - set(range(count))) <= 5


@pytest.mark.parametrize(("width", "factor", "count"), [(0.4, 10, 15), (0.7, 100, 15), (1, 0.01, 100)])
def test_slips_at_the_edge_of_a_wide_column_are_mostly_marked_and_a_heavy_tail_is_not(width, factor, count):
    marked = natural = 0
    for rng in map(np.random.default_rng, range(40)):
        amount, heavy = rng.lognormal(6, width, 1000), np.exp(width * rng.standard_t(3, 1000))
        amount[:count] *= factor
        marked += slipped(amount, np.full(1000, np.median(amount)))[:count].mean() > 0.7
        natural += slipped(heavy, np.ones(1000)).any()
    assert marked >= 30 and natural <= 2


def test_a_slip_is_marked_even_if_its_sound_value_was_far_out():
    amount = np.random.default_rng(0).lognormal(6, 0.05, 1000)
    amount[:10] *= 3
    amount[5:200] /= 1000
    assert np.flatnonzero(slipped(amount, np.full(1000, 400.0))).tolist() == list(range(5, 200))


@pytest.mark.parametrize("count", [50, 180])
def test_columns_of_different_size_are_found_exchanged(count):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"mark": rng.integers(9, 59, 900), "fee": rng.integers(180, 26_000, 900)})
    table.iloc[:count] = table.iloc[:count, ::-1].to_numpy()
    assert rows_of(found(table.assign(x=rng.normal(size=900)))) == set(range(count))


#: The lower of two readings, and its distance from the higher one.
READINGS = {
    "blood pressure": (stats.norm(80, 10), stats.norm(45, 10)),
    "a meter": (stats.uniform(1000, 89_000), stats.uniform(50, 850)),
    "prices": (stats.lognorm(0.8, 0, 200), stats.lognorm(0.8, 0, 60)),
}


@pytest.mark.parametrize("count", [0, 4, 45, 180])
@pytest.mark.parametrize("reading", READINGS)
def test_exchanged_readings_are_found_however_many(reading, count):
    rng = np.random.default_rng(0)
    low, gap = (each.rvs(900, random_state=rng).round() for each in READINGS[reading])
    table = pd.DataFrame({"low": low, "high": low + gap})
    table.iloc[:count] = table.iloc[:count, ::-1].to_numpy()
    rows = rows_of(found(table.assign(x=rng.normal(size=900))))
    assert rows >= set(range(count)) and len(rows) <= count + 2


def test_a_free_item_with_a_coupon_is_no_swap():
    rng = np.random.default_rng(0)
    paid = rng.lognormal(1, 0.7, 3000).round(2)
    coupon = (rng.random(3000) < 0.05) * (paid * rng.uniform(0.05, 0.5, 3000)).round(2)
    paid[:2], coupon[:2] = 0, (2.5, 3)
    assert not exchanged(paid, coupon).any()


@pytest.mark.parametrize("count", [4, 30, 80])
def test_western_longitudes_that_lost_their_sign_are_one_finding(count):
    table = sales().assign(longitude=np.random.default_rng(0).normal(-90, 8, ROWS).round(4))
    table.loc[: count - 1, "longitude"] *= -1
    assert found(table) == {"value:longitude:sign": list(range(count))}


@pytest.mark.parametrize("count", [30, 80])
def test_a_few_rates_written_in_percent_are_found_but_pack_sizes_are_not(count):
    rng = np.random.default_rng(0)
    table = sales().assign(rate=rng.choice([1, 0.8, 0.5], ROWS, p=[0.6, 0.2, 0.2]))
    table["pack"] = rng.choice([1, 2, 6, 100], ROWS, p=[0.6, 0.15, 0.15, 0.1])
    table.loc[: count - 1, "rate"] *= 100
    rows = rows_of(found(table))
    assert rows >= set(range(count)) and len(rows) <= count + 1


def test_dates_score_alike_around_1970_and_later():
    born = pd.Timestamp("1960") + pd.to_timedelta(np.random.default_rng(0).integers(0, 14_000, 1000), "D")
    age = ((pd.Timestamp("2025-06-30") - born).days // 365.25).astype(int)
    shifts = pd.to_timedelta([0, 500, 3000], "W")
    *early, late = (icl.score_table(pd.DataFrame({"born": born + shift, "age": age})) for shift in shifts)
    for result in early:
        np.testing.assert_allclose(result.anomaly_score, late.anomaly_score, atol=0.05)


def staff(count):
    """Only those who left have a leaving date, but the first rows have the other status."""
    table = sales(rows=800)[["channel", "weight", "closed"]]
    has_left = np.random.default_rng(1).random(800) < 0.3
    status = np.where(has_left != (table.index < count), "left", "active")
    return table.assign(status=status, closed=table.closed.where(has_left))


@pytest.mark.parametrize("count", [0, 1, 4, 15, 50])
def test_a_status_decides_which_rows_have_a_date(count):
    assert rows_of(found(staff(count))) == set(range(count))


@pytest.mark.parametrize("every", [50, 12, 5])
@pytest.mark.parametrize(
    ("status", "wrong", "usual"), [("left", "blank", "filled"), ("active", "filled", "blank")]
)
def test_dates_that_contradict_one_status_are_found_however_many(status, wrong, usual, every):
    table = staff(0)
    rows = table.index[table.status == status][::every]
    table.loc[rows, "closed"] = None if wrong == "blank" else sales(rows=800).closed
    (finding,) = icl.score_table(table).attrs["findings"]
    assert sorted(finding["rows"]) == list(rows)
    assert (
        finding["sentence"]
        == f"closed is {wrong} in {len(rows)} rows; elsewhere it is {usual} for that status."
    )


@pytest.mark.parametrize("shares", [(0.35, 0.35, 0.35), (0.02, 0.1, 0.3)])
def test_an_optional_date_is_blank_too_often_or_too_unevenly_for_an_error(shares):
    table = staff(0)
    share = table.channel.map(dict(zip(table.channel.unique(), shares, strict=True)))
    assert found(table.assign(closed=table.closed.where(np.random.default_rng(0).random(800) > share))) == {}


@pytest.mark.parametrize("share", [0, 0.03, 0.3, 1])
def test_a_months_dates_with_day_and_month_exchanged_are_one_finding(share):
    rng = np.random.default_rng(0)
    days = pd.Series(pd.Timestamp("2025-03-01") + pd.to_timedelta(rng.integers(0, 31, 800), "D"))
    is_wrong = (rng.random(800) < share) & (days.dt.day <= 12) & (days.dt.day != 3)
    table = pd.DataFrame({"day": days.dt.strftime("%Y-%m-%d").mask(is_wrong, days.dt.strftime("%Y-%d-%m"))})
    result = icl.score_table(table.assign(x=rng.normal(size=800)))
    assert [f["id"] for f in result.attrs["findings"]] == ["value:day:daymonth"] * bool(share)
    assert result.is_anomaly.equals(is_wrong)
    assert all(f"expected about {days[row]:%Y-%m-%d}" in result.reasons[row] for row in days.index[is_wrong])


def test_the_first_days_of_a_second_quarter_have_no_day_and_month_exchanged():
    days = pd.date_range("2025-01-01", "2025-04-03").as_unit("s").astype(int).to_numpy(float)
    assert not day_month_off(np.repeat(days, 10)).any()


def test_day_and_month_are_exchanged_as_the_calendar_has_it():
    moments = pd.date_range("1968-01-01 07:30", "1972-12-31 07:30")
    wanted = [m.replace(month=m.day, day=m.month).timestamp() if m.day <= 12 else np.nan for m in moments]
    np.testing.assert_array_equal(month_for_day(np.array([m.timestamp() for m in moments])), wanted)


def coded(numbers):
    return pd.DataFrame(
        {"code": [f"K-{n}" for n in numbers], "x": np.random.default_rng(0).normal(size=1000)}
    )


@pytest.mark.parametrize("count", [1, 30, 200])
@pytest.mark.parametrize(("low", "high"), [(100_000, 103_000), (200_000, 480_000), (100_000, 999_999)])
def test_a_code_that_lost_a_digit_is_found_without_leading_zeros(low, high, count):
    numbers = low + np.random.default_rng(0).choice(high - low, 1000, replace=False)
    numbers[:count] //= 10
    assert rows_of(found(coded(numbers))) == set(range(count))


@pytest.mark.parametrize(
    ("low", "high"), [(1, 1500), (9980, 11_000), (1000, 45_000), (1000, 99_999), (1, 110_000)]
)
def test_codes_may_count_on_to_another_width(low, high):
    assert found(coded(low + np.random.default_rng(0).choice(high - low, 1000, replace=False))) == {}


@pytest.mark.parametrize(("prefix", "first"), [("", 9500), ("2025-", 1)])
def test_next_months_codes_may_gain_a_digit_or_start_again_with_the_year(prefix, first):
    before, now = (coded(f"{prefix}{n + i}" for i in range(1000)) for n in (8500, first))
    assert found(now, before) == {}


def test_errors_are_no_trend_where_most_rows_lie_beside_a_limit():
    rng = np.random.default_rng(0)
    years = np.where(rng.random(2400) < 0.5, 12, rng.integers(2, 19, 2400))
    degree = np.where((years >= 12) != (np.arange(2400) < 140), "degree", "no degree")
    table = pd.DataFrame({"years": years, "degree": degree, "x": rng.normal(size=2400)})
    assert len(rows_of(found(table)) ^ set(range(140))) <= 10


@pytest.mark.parametrize("count", [50, 160])
def test_negative_ages_are_mostly_marked_although_some_are_infants(count):
    is_wrong, marked, natural = np.arange(800) < count, 0, 0
    for rng in map(np.random.default_rng, range(40)):
        age = np.where(rng.random(800) < 0.05, rng.integers(1, 3, 800), rng.integers(15, 70, 800))
        age, profit = np.where(is_wrong, -age, age), rng.normal(1, 1, 800)
        marked += (slipped(age, np.full(800, np.median(age))) == is_wrong).all()
        natural += slipped(profit, np.full(800, np.median(profit))).any()
    assert marked >= 32 and not natural


def test_two_slips_do_not_outvote_a_patients_third_visit():
    rng = np.random.default_rng(0)
    patient = rng.permutation(900) // 3
    age = rng.integers(20, 70, 300)[patient] * np.where(np.arange(900) < 180, 100, 1)
    table = pd.DataFrame({"patient": [f"P{i}" for i in patient], "age": age, "x": rng.normal(size=900)})
    assert rows_of(found(table)) == set(range(180))


def test_ten_slips_in_a_short_table_need_not_form_a_bell():
    assert found(spoilt("grams", 10, rows=200)) == {"value:weight:x1000": list(range(190, 200))}


@pytest.mark.parametrize(("seed", "rows"), [(9, 30), (4, 50), (9, 70), (9, 100), (14, 150)])
def test_the_second_store_of_a_town_is_no_error_where_the_first_leads_by_chance(seed, rows):
    assert found(sales(seed, rows)[["store", "town", "opened", "closed"]]) == {}


@pytest.mark.parametrize(("reduced", "rows_each", "count"), [(0.1, 40, 400), (0.1, 10, 400), (0.5, 5, 200)])
def test_frequent_errors_are_found_in_a_column_of_two_values(reduced, rows_each, count):
    rng = np.random.default_rng(0)
    product = rng.permutation(2000) // rows_each
    is_reduced = (product < reduced * product.max()) != (np.arange(2000) < count)
    columns = {"product": [f"product {i}" for i in product], "tax": np.where(is_reduced, "reduced", "full")}
    rows = rows_of(found(pd.DataFrame(columns).assign(x=rng.normal(size=2000))))
    assert len(rows & set(range(count))) >= 0.8 * count and len(rows - set(range(count))) <= 0.1 * count


@pytest.mark.parametrize("share", [0.05, 0.2])
@pytest.mark.parametrize(
    ("countries", "rows", "seed"), [(3, 1000, 0), (4, 1000, 1), (5, 1000, 2), (100, 1000, 3)]
)
def test_a_wrong_currency_is_found_however_few_or_small_the_countries(countries, rows, seed, share):
    rng, count = np.random.default_rng(seed), int(share * rows)
    country = rng.integers(0, countries, rows)
    currency = np.where((country % 2 == 0) != (np.arange(rows) < count), "euro", "dollar")
    table = pd.DataFrame({"country": [f"country {i}" for i in country], "currency": currency})
    flagged = rows_of(found(table.assign(x=rng.normal(size=rows))))
    assert len(flagged & set(range(count))) >= 0.8 * count and len(flagged - set(range(count))) <= 0.1 * count


def test_people_who_moved_between_two_regions_are_no_errors():
    rng = np.random.default_rng(0)
    was_south = rng.random(1200) < 0.5
    regions = {"then": was_south, "now": was_south != (rng.random(1200) < 0.07)}
    table = pd.DataFrame({when: np.where(is_south, "south", "north") for when, is_south in regions.items()})
    assert found(table.assign(x=rng.normal(size=1200))) == {}


def quiet_tables():
    rng, n = np.random.default_rng(0), 800
    base, kind = rng.normal(50, 5, n).round(1), rng.choice(["cable", "laptop"], n, p=[0.85, 0.15])
    planned, job = (
        pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n), "D"),
        np.arange(n) % 20,
    )
    yield {
        "two modes": base + 120 * (rng.random(n) < 0.15),
        "zeros": (rng.random(n) > 0.2) * rng.exponential(9, n),
    }
    yield {"kind": kind, "price": base * np.where(kind == "laptop", 100, 1), "fee": base * (kind == "cable")}
    yield {"profit": rng.normal(1, 1, n), "pack": rng.choice([1, 10, 100], n, p=[0.75, 0.17, 0.08])}
    yield dict(sample_orders(n, faults=False).loc[:, "quantity":"weight_kg"])
    yield {
        "partner": (pair := rng.random(n) < 0.5) * 1,
        "children": 1 * (rng.random(n) < 0.1 + 0.4 * pair),
        "x": base,
    }
    age = rng.integers(18, 90, n)
    yield {"age": age, "status": np.where(age + rng.logistic(0, 2, n) > 64, "retired", "working"), "x": base}
    yield {"planned": planned, "actual": planned + pd.to_timedelta(rng.normal(6, 5, n).round(), "D")}
    yield {
        "job": [f"job {i}" for i in job],
        "sex": np.where(rng.random(n) < (job / 19) ** 2, "female", "male"),
    }
    yield {
        "late": rng.random(n) < np.where(job == 0, 0.7, job / 60),
        "route": [f"route {i}" for i in job],
        "x": base,
    }
    yield {
        "street": [
            f"{i % 97} {TOWNS[i % 5]}{chr(97 + i % 23)} Road" + " West" * (i % 9 == 0) for i in range(n)
        ],
        "x": base,
    }
    state, year = np.divmod(np.arange(n), 16)
    law = np.where(year > rng.integers(1, 6, 50)[state], TOWNS[state % 3], "no law")
    yield {"state": [f"state {i}" for i in state], "year": 1990 + year, "law": law, "x": base}
    unit = rng.choice(["kg", "l", "g"], n, p=[0.4, 0.4, 0.2])
    yield {"unit": unit, "amount": base * np.where(unit == "g", 1000, 1)}
    day = planned.sort_values()
    yield {"visits": (rng.lognormal(7, 0.2, n) * np.where(day.day_of_week > 4, 0.12, 1)).round(), "day": day}
    offer = np.select([day.month == 3, day.month == 6, day.month == 9], [0.4, 1.2, 0.8], 1)
    yield {
        "built": pd.Timestamp("2020") - pd.to_timedelta(rng.exponential(11_000, n).round(), "D"),
        "x": base,
    }
    units, price, is_void = rng.integers(0, 12, n), rng.lognormal(4, 1, n).round(2), rng.random(n) < 0.1
    yield {
        "due": (units * price * ~is_void).round(2),
        "units": units,
        "price": price,
        "void": is_void,
        "x": base,
    }
    yield {"duty": (0.2 * price * ~is_void).round(2), "net": price, "x": base}
    yield {"offer": ((20 + 3 * job) * offer).round(2), "item": [f"item {i}" for i in job], "day": day}


@pytest.mark.parametrize("columns", list(quiet_tables()), ids=lambda columns: next(iter(columns)))
def test_a_second_population_without_the_marks_of_an_error_is_quiet(columns):
    assert len(rows_of(found(pd.DataFrame(columns)))) <= 2


#: A column, and how a second one follows from it: by default, and in some other rows.
DEFAULTS = {
    "partial payments": ("sum", lambda x, rng: (x, (x * rng.random(len(x))).round(2))),
    "a reduced tax": ("sum", lambda x, rng: ((0.19 * x).round(2), (0.07 * x).round(2))),
    "short deliveries": ("units", lambda x, rng: (x, (x * rng.random(len(x))).astype(int))),
    "terms of payment": ("day", lambda x, rng: (x + 30 * DAY, x + rng.choice([14, 60], len(x)) * DAY)),
    "value dates": ("day", lambda x, rng: (x, x + rng.integers(1, 3, len(x)) * DAY)),
    "longer studies": ("year", lambda x, rng: (x + 4, x + rng.choice([3, 5, 6], len(x)))),
}


def with_default(kind, count, wrong=None):
    (source, follow), rng, table = DEFAULTS[kind], np.random.default_rng(0), sales(rows=800)
    first = table.assign(day=pd.Timestamp("2025") + table.units * DAY, year=2000 + table.units)[source]
    usual, other = follow(first, rng)
    second = usual.mask(table.index < count, wrong(usual) if wrong else other)
    return table[["ticket", "channel", "weight"]].assign(first=first, second=second)


@pytest.mark.parametrize("count", [120, 200])
@pytest.mark.parametrize("kind", DEFAULTS)
def test_one_column_gives_only_a_default_for_another(kind, count):
    assert len(rows_of(found(with_default(kind, count)))) <= 3


@pytest.mark.parametrize("count", [8, 160])
@pytest.mark.parametrize(
    ("kind", "wrong"),
    [
        ("a reduced tax", lambda x: 100 * x),
        ("a reduced tax", lambda x: np.roll(x, 1)),
        ("longer studies", lambda x: np.roll(x, 1)),
        ("terms of payment", lambda x: x + pd.DateOffset(years=1)),
    ],
)
def test_exceptions_to_a_default_are_errors_if_they_have_the_marks(kind, wrong, count):
    rows = rows_of(found(with_default(kind, count, wrong)))
    assert rows <= set(range(count)) and len(rows) >= 0.85 * count


def test_a_few_payments_of_zero_are_blamed_and_not_their_bills():
    table = with_default("partial payments", 10, lambda x: 0 * x)
    assert found(table) == {"value:second:zero": list(range(10))}


def test_deposits_among_withdrawals_break_no_order_of_balances():
    rng = np.random.default_rng(0)
    before = rng.uniform(1000, 90_000, 800).round(2)
    amount = (rng.lognormal(5, 0.8, 800) * np.where(np.arange(800) < 80, 1, -1)).round(2)
    table = pd.DataFrame({"before": before, "amount": amount, "after": (before + amount).round(2)})
    assert not [id for id in found(table) if id.startswith(("order", "swap"))]


def test_goods_may_go_to_another_town_than_the_bill():
    table = sales()[["town", "weight", "price"]]
    assert found(table.assign(delivery=table.town.mask(table.index < 60, np.roll(table.town, 1)))) == {}


def test_a_country_has_its_own_postcodes_but_a_month_has_not():
    table = sales().assign(postcode=[f"N{i} {i % 9}AB" if i < 60 else f"D-{7 * i:05}" for i in range(ROWS)])
    table.loc[60, "postcode"] = "??"
    assert rows_of(found(table.assign(country=np.where(table.index < 60, "Britain", "Germany")))) == {60}
    assert rows_of(found(table.assign(month=np.where(table.index < 60, "May", "June")))) == set(range(61))


@pytest.mark.parametrize("form", ["192.168.{}.{}", "192.168.100.{1}", " 10.{}.{}.7"])
def test_ip_addresses_are_no_numbers(form):
    parts = np.random.default_rng(0).integers(0, 256, (ROWS, 2))
    table = sales().assign(host=[form.format(*each) for each in parts])
    table.loc[0, "host"] = "192.168.1"
    assert rows_of(found(table)) == {0}


def test_codes_may_repeat_as_often_as_chance_has_it():
    rng, table = np.random.default_rng(0), sales()[["weight", "price"]]
    drawn = [f"C{i:04}" for i in rng.integers(0, 2000, ROWS)]
    assert len(set(drawn)) < ROWS - 20 and found(table.assign(customer=drawn)) == {}
    rare = [f"C{i:09}" for i in rng.integers(0, 10**9, ROWS - 30)]
    assert len(rows_of(found(table.assign(voucher=rare + rare[:30])))) == 30


def test_two_marks_of_which_one_tends_to_be_higher_have_no_order():
    first, gaps = np.random.default_rng(0).normal(50, 15, 80), norm.ppf((np.arange(80) + 0.5) / 80, 9, 6)
    assert found(pd.DataFrame({"first": first, "second": first + gaps}).round(1)) == {}


def test_a_short_tail_of_gaps_seldom_passes_for_a_broken_order():
    draws = (np.random.default_rng(seed).normal([50, 8], [15, 6], (72, 2)) for seed in range(40))
    findings = [found(pd.DataFrame(each.cumsum(axis=1).round(1), columns=["a", "b"])) for each in draws]
    assert sum("order:b:a" in each for each in findings) <= 6


def test_a_cent_too_much_hides_no_larger_break_of_an_order():
    rng = np.random.default_rng(0)
    owed = rng.uniform(50, 500, ROWS).round(2)
    paid = (owed * np.minimum(rng.uniform(0.1, 1.3, ROWS), 1)).round(2)
    paid[:6] = owed[:6] + np.repeat([0.01, 40], 3)
    assert {3, 4, 5} <= rows_of(found(pd.DataFrame({"owed": owed, "paid": paid.round(2)})))


def test_one_number_column_in_two_formats():
    table = sales().assign(share=[f"0.{i % 89 + 10}" + "%" * (i % 5 == 0) for i in range(ROWS)])
    assert found(table) == {"shape:share:suffix": list(range(0, ROWS, 5))}


def test_a_column_of_numbers_and_codes_is_quiet():
    rng = np.random.default_rng(0)
    course = [f"{i % 90 + 1}" + "ABC"[i % 3] * (i > 0.57 * ROWS) for i in rng.permutation(ROWS).tolist()]
    table = sales()[["units", "weight"]].assign(course=course)
    assert not rows_of(found(table))


def test_measurements_stay_numbers_beside_much_junk():
    table = sales()[["units", "weight"]].astype(str)
    table.loc[240:, "weight"] = [f"note{i}" for i in range(160)]
    assert rows_of(found(table)) == set(range(240, ROWS))


def test_small_negative_values_are_errors_unless_a_tail_passes_through_zero():
    rng = np.random.default_rng(0)
    amounts = np.r_[-1, -2, rng.lognormal(6, 1, 998)].round(2)
    assert rows_of(found(pd.DataFrame({"amount": amounts, "x": rng.normal(size=1000)}))) == {0, 1}
    margins = pd.DataFrame(rng.normal(2.7, 1, (1500, 6)).round(3))
    assert len(rows_of(found(margins))) <= (margins < 0).sum(axis=None) / 4


def test_a_column_whose_sample_was_just_mostly_numbers_is_not_refused():
    tables = [sales(seed)[["units", "weight"]].astype(str) for seed in range(15)]
    findings = [found(t.assign(weight=t.weight.mask(t.units.astype(int) > 14, "pending"))) for t in tables]
    assert any(len(rows_of(each)) > ROWS / 2 for each in findings)


def test_a_cell_that_is_no_address():
    table = sales().assign(mail=[f"{'first.' * (i % 3 == 0)}name{i}@example.org" for i in range(ROWS)])
    table.loc[7, "mail"] = "ask the office"
    assert found(table) == {"shape:mail:words": [7]}


def test_rows_loaded_twice_are_a_finding_and_chance_copies_are_none():
    twice = pd.concat([sales(), sales().iloc[[5, 77]]], ignore_index=True)
    assert found(twice) == found(twice.drop(columns="ticket")) == {"duplicate::": [ROWS, ROWS + 1]}
    assert found(sales()[["store", "town", "channel", "units"]]) == {}


def joined():
    table = sales(rows=250).drop(columns="ticket")
    table.loc[4, "weight"] = 170
    return table.loc[table.index.repeat(3)].reset_index(drop=True).assign(box=np.resize(["a", "b", "c"], 750))


@pytest.mark.parametrize("count", [4, 60, 160])
def test_copies_are_found_where_two_columns_together_are_a_key(count):
    rng = np.random.default_rng(0)
    country, year = np.divmod(np.arange(800), 20)
    panel = pd.DataFrame({"country": [f"country {i}" for i in country], "year": 2000 + year})
    panel["plants"] = rng.poisson(6, 800)
    findings = found(pd.concat([panel, panel.sample(count, random_state=0)], ignore_index=True))
    assert findings["duplicate::"] == list(range(800, 800 + count))


def test_the_copies_of_a_row_do_not_vouch_for_it():
    assert found(joined()) == {"value:weight:high": [12, 13, 14]}


@pytest.mark.parametrize("dropped", [[], ["ticket"]], ids=["with its number", "without"])
def test_the_lines_of_an_order_do_not_vouch_for_its_town(dropped):
    orders, rng = spoilt("another town", 12), np.random.default_rng(0)
    lines = orders.loc[orders.index.repeat(rng.integers(1, 6, ROWS))].drop(columns=dropped)
    lines = lines.assign(grams=rng.integers(50, 900, len(lines)))
    assert set(lines.index[found(lines)["value:town:"]]) == set(range(ROWS - 12, ROWS))


@pytest.mark.parametrize("share", [0.01, 0.1])
@pytest.mark.parametrize("towns", [np.arange(100) // 20, np.arange(100) ** 2 % 7 // 4], ids=["blocks", "two"])
def test_a_number_can_be_a_key_though_its_neighbours_agree(towns, share):
    rng = np.random.default_rng(0)
    store, is_wrong = rng.integers(100, size=1500), rng.random(1500) < share
    town = TOWNS[(towns[store] + is_wrong) % (towns.max() + 1)]
    rows = rows_of(found(pd.DataFrame({"store": store, "town": town, "x": rng.normal(size=1500)})))
    assert is_wrong[list(rows)].all() and len(rows) >= 0.85 * is_wrong.sum()


def history(changing, seed=0, at=None, factor=1.1):
    """A year of 60 items. The first few change their price and town, each on its own day or all `at` one."""
    rng = np.random.default_rng(seed)
    item, day = rng.integers(60, size=1800), rng.integers(365, size=1800)
    is_late = (item < changing) & (day > (at or rng.integers(80, 285, 60)[item]))
    price = rng.uniform(20, 80, 60)[item] * np.where(is_late, factor, 1)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    columns = {"day": day, "item": [f"item {i}" for i in item], "price": price.round(2)}
    return pd.DataFrame(columns).assign(x=rng.normal(size=1800)), item, is_late


def errors_beside_moves(changing=30, at=None):
    table, item, is_late = history(changing, at=at)
    towns = TOWNS[(item + is_late + 2 * (table.index < 30)) % 5]
    rows = rows_of(found(table.drop(columns="price").assign(town=towns)))
    return len(rows & set(range(30))) >= 25 and len(rows - set(range(30))) <= 2


@pytest.mark.parametrize(
    ("changing", "at"), [(1, None), (3, 180), (6, None), (20, None), (60, None), (60, 180)]
)
def test_a_value_that_changes_for_good_is_no_error_and_hides_none(changing, at):
    assert found(history(changing, at=at)[0]) == {} and errors_beside_moves(changing, at)


@pytest.mark.parametrize("mistake", ["grams", "a sign", "one far value"])
@pytest.mark.parametrize("told_by", ["day", "invoice", "month"])
def test_the_time_of_a_bad_load_does_not_excuse_it(mistake, told_by):
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(ROWS) * 0.75, "D").floor("D")
    times = {"day": day, "invoice": 7000 + np.arange(ROWS), "month": day.strftime("%b")}
    count = (day.month == 10).sum()
    table = spoilt(mistake, count)[["store", "units", "weight"]].assign(when=times[told_by])
    assert list(found(table).values()) == [list(range(ROWS - count, ROWS))]


@pytest.mark.parametrize(("changing", "factor"), [(60, 100), (30, 0.01), (6, -1)])
def test_a_lasting_change_with_the_marks_of_an_error_is_found(changing, factor):
    table, _, is_late = history(changing, at=320, factor=factor)
    assert list(found(table).values()) == [np.flatnonzero(is_late).tolist()]


def dated_sales():
    table = sales(rows=800).sort_values("opened", ignore_index=True)[["opened", "store", "channel", "units"]]
    table["price"] = 20.25 + 7 * table.store.str[-1].astype(int)
    return table.assign(sum=table.units * table.price), table.index.isin(range(400, 480))


@pytest.mark.parametrize("column", ["price", "sum"])
def test_a_stretch_of_scrambled_amounts_is_found_and_a_promotion_is_not(column):
    table, during = dated_sales()
    table = table.drop(columns="sum") if column == "price" else table
    cheaper, mixed = (0.8 * table[column]).round(2), np.random.default_rng(0).permutation(table[column])
    assert len(rows_of(found(table.assign(**{column: np.where(during, cheaper, table[column])})))) <= 2
    rows = list(rows_of(found(table.assign(**{column: np.where(during, mixed, table[column])}))))
    assert during[rows].all() and len(rows) > 0.8 * during.sum()


@pytest.mark.parametrize(("factor", "is_slip"), [(1000, True), (0.01, True), (10, False), (160, False)])
def test_one_store_in_another_unit_is_found_and_a_store_of_another_size_is_not(factor, is_slip):
    table = sales()[["store", "channel", "units", "weight"]]
    is_odd = table.store == "store 3"
    rows = rows_of(found(table.assign(weight=table.weight * np.where(is_odd, factor, 1))))
    assert rows == set(table.index[is_odd & is_slip])


@pytest.mark.parametrize(
    ("mistake", "share"),
    [(name, 0.2) for name in ("grams", "a sign", "one far value", "an end before its start")]
    + [("grams", 0.6), ("one far value", 0.6)],
)
def test_the_channel_that_errors_come_through_does_not_excuse_them(mistake, share):
    (column, wrong), table = MISTAKES[mistake], sales(rows=800)
    bad = table.query("channel == 'telephone'").sample(frac=share, random_state=0)
    table.loc[bad.index, column] = wrong(bad)
    assert list(found(table).values()) == [sorted(bad.index)]


def test_a_numbered_sensor_that_is_often_stuck_is_found():
    table = sales(rows=800)[["units", "weight"]].assign(sensor=np.resize([1, 2, 3, 4], 800))
    table.loc[::8, "weight"] = 555.0
    assert list(found(table).values()) == [list(range(0, 800, 8))]


def test_scrambled_sums_in_one_channel_are_found_and_its_fees_and_corrections_are_not():
    table, rng = sales(rows=800), np.random.default_rng(1)
    is_web, sums = table.channel == "website", table["sum"]
    is_odd = is_web & (rng.random(800) < 0.5)
    assert found(table.assign(sum=(sums + 4.95 * (is_web & (sums < 150))).round(2))) == {}
    assert found(table.assign(weight=table.weight.mask(is_odd, -table.weight))) == {}
    rows = list(rows_of(found(table.assign(sum=sums.mask(is_odd, rng.permutation(sums))))))
    assert is_odd[rows].all() and len(rows) > 0.95 * is_odd.sum()


@pytest.mark.parametrize("share", [0.6, 1])
def test_a_store_is_not_blamed_for_its_wrong_unit(share):
    table = sales(rows=800)
    bad = table.query("store == 'store 3'").sample(frac=share, random_state=0).index
    table.loc[bad, "weight"] *= 1000
    assert found(table) == {"value:weight:x1000": sorted(bad)}


def test_a_sum_that_meets_the_formula_is_not_said_to_break_it():
    table = sales(rows=1000)
    taxed = table.index[table.store == "store 3"][5:]
    table.loc[taxed, "sum"] = (1.19 * table["sum"]).round(2)
    (finding,) = icl.score_table(table).attrs["findings"]
    sentence = finding["sentence"].replace("price, units", "units, price")
    assert sentence == "sum is too low in 5 rows; elsewhere it follows units, price and store."


@pytest.mark.parametrize(("rows", "width"), [(100, 4), (600, 30)])
def test_junk_in_a_category_is_found_in_a_short_table_and_a_wide_one(rows, width):
    table = pd.DataFrame(np.random.default_rng(0).uniform(size=(rows, width)))
    table["town"] = [f"qq{i}z" if i % 10 == 0 else TOWNS[i % 3] for i in range(rows)]
    assert found(table) == {"unseen:town:": list(range(0, rows, 10))}


def test_keys_that_all_change_at_once_are_reported():
    table, item, is_late = history(60, at=320)
    table = table.drop(columns="price").assign(town=TOWNS[(item + is_late) % 5])
    rows = list(rows_of(found(table)))
    assert is_late[rows].all() and len(rows) > 0.7 * is_late.sum()


@pytest.mark.parametrize("changing", [1, 20])
def test_real_changes_do_not_vouch_for_a_bad_last_week(changing):
    table = history(changing)[0]
    is_last = table.day > "2024-12-23"
    table.loc[is_last, "price"] = table.price[is_last].to_numpy()[::-1]
    assert is_last[list(rows_of(found(table)))].sum() > 0.8 * is_last.sum()


def test_a_default_model_holds_no_birth_date():
    rng = np.random.default_rng(0)
    team, born = rng.integers(8, size=600), rng.integers(-20_000, -8000, 600)
    plan = TOWNS[(team + (born > rng.integers(-17_000, -11_000, 8)[team])) % 5]
    table = pd.DataFrame(
        {"born": pd.to_datetime(born, unit="D"), "team": TOWNS[0] + team.astype(str), "plan": plan}
    )
    spells = icl.fit_table(table).fitted.parts[2].keys[0].spells
    days = np.r_[spells.ends, spells.starts] / 86_400
    # One day in twenty is somebody's birth date, so a few rounded ones are too.
    assert not (days % 30).any() and np.isin(days, born).mean() < 0.25


def test_a_default_model_does_not_list_the_pay_of_each_holder_of_a_post():
    post, week = np.divmod(np.arange(1200), 240)
    holder = 3 * post + np.digitize(week - 20 * post, [20, 150])
    pay = np.random.default_rng(0).uniform(2000, 9000, 15).round(2)[holder]
    table = pd.DataFrame({"week": pd.to_datetime(7 * week, unit="D"), "post": TOWNS[post], "pay": pay})
    for rows, is_listed in ((table, True), (table.assign(employee=[f"E{i}" for i in holder]), False)):
        assert any(rule.spells for rule in icl.fit_table(rows).fitted.parts[2].keys) == is_listed


def test_a_saved_model_expects_the_latest_value(tmp_path):
    table, item, is_late = history(30)
    table.loc[:17, "price"] += 9
    icl.fit_table(table, keep_personal=True).save(tmp_path / "m")
    batch = pd.concat([table[(item == 3) & when][-1:] for when in (is_late, ~is_late)])
    assert rows_of(found(batch.assign(day=table.day.max()), model=tmp_path / "m")) == {1}


def test_copies_by_chance_among_related_columns_are_no_finding():
    rng = np.random.default_rng(0)
    # The questions about work are blank for children, whose rows therefore often coincide.
    age = rng.integers(0, 80, 1500)
    work = pd.DataFrame(rng.integers(1, 40, (1500, 4))).add_prefix("work ")[age > 15]
    survey = pd.DataFrame({"age": age, "town": rng.choice(TOWNS, 1500)}).join(work)
    assert survey.duplicated().sum() > 100 and "duplicate::" not in found(survey)


def test_rows_loaded_twice_are_found_among_lines_that_differ_in_one_column():
    twice = pd.concat([joined(), joined()[30:70]], ignore_index=True)
    assert found(twice)["duplicate::"] == list(range(750, 790))


@pytest.mark.parametrize("filler", ["NULL", "no remarks"])
def test_notes_that_most_rows_lack_are_free_text(filler):
    notes = [filler if i % 6 else f"The buyer rang {i} times about the late van" for i in range(ROWS)]
    assert found(sales().assign(note=notes)) == {}


@pytest.mark.parametrize("count", [5, 40])
def test_misspellings_of_one_long_label_do_not_make_it_free_text(count):
    label = "Infections of the blood that were acquired in hospital care"
    slips = [label[:i] + label[i] + label[i:] for i in range(len(label)) if label[i] != " "][:count]
    assert rows_of(found(sales().assign(measure=slips + [label] * (ROWS - count)))) == set(range(count))


def test_real_words_are_no_misspellings():
    table = sales().assign(city=np.resize(["Asheville", "Portland"], ROWS))
    table.loc[:2, "city"], table.loc[3:5, "city"] = "Nashville", "Cortland"
    # Two stores have a spelling of their own, in all their rows.
    table["aisle"] = np.where(table.store.isin(["store 1", "store 2"]), "cheeses", "cheese")
    assert not [key for key in found(table) if key.startswith("misspelt")]


def test_a_discount_that_the_quantity_explains_is_no_error():
    table = sales()[["store", "units", "channel"]]
    usual = 3 + 7 * table.store.str[-1].astype(int)
    assert found(table.assign(price=np.where(table.units > 25, usual - 2.5, usual))) == {}


def test_a_category_that_fits_its_row_as_written_is_not_blamed():
    table = spoilt("another town", 20)
    table["zone"] = table.town.map(dict(zip(TOWNS, ["west", "west", "east", "east", "north"], strict=True)))
    assert found(table).keys() & {"value:town:", "value:zone:"} == {"value:town:"}


def test_a_shifted_row_is_one_finding():
    table = sales().astype(str)
    table.iloc[9, 3:] = table.iloc[9, 2:-1].to_numpy()
    assert found(table) == {"shifted::": [9]}


def test_a_barcode_in_the_price_leaves_the_sum_alone():
    table = sales()
    table.loc[9, "price"] = 4006381333931
    assert list(found(table)) == ["value:price:high"]


def test_a_sentence_about_weekends_states_its_condition():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(2000) % 140, "D")
    table = pd.DataFrame({"day": days, "shift": np.where(days.day_of_week >= 5, "relief", "regular")})
    table = table.assign(rota=table["shift"].str[:3].str.upper())
    table.loc[0, "day"] = pd.Timestamp("2024-01-06")
    (finding,) = icl.score_table(table).attrs["findings"]
    assert finding["sentence"].startswith("day falls on a weekend, which is rare given ")


def month(number, rows=ROWS):
    """With cancellations, a counter, and a period in a column of its own."""
    invoices = ["C" * (i % 20 == 0) + str(70_000 + 100 * number + i // 4) for i in range(rows)]
    return sales(number, rows).assign(invoice=invoices, period=f"2024-{number:02}")


@pytest.fixture(scope="module")
def march():
    return icl.fit_table(month(3))


def test_the_practice_of_training_and_a_counter_that_goes_on_are_no_findings(march):
    assert "stray:invoice:prefix" in found(month(4))
    assert found(month(4), model=march) == found(month(5, rows=2), model=march) == {}


def test_a_practice_that_has_grown_is_a_finding(march):
    april = month(4)
    april.loc[:139, "invoice"] = "C" + april.invoice[:140].str.lstrip("C")
    assert list(found(april, model=march)) == ["stray:invoice:prefix"]


def test_a_vanished_category_needs_a_batch_large_enough_to_hold_it(march):
    april = month(4).query("channel != 'website'")
    assert list(found(april, model=march)) == ["vanished:channel:website"]
    assert found(april[:35], model=march) == {}


@pytest.mark.parametrize("name", ["weight", "monthly_weight", "updated_weight"])
def test_no_name_silences_a_change_of_unit(name):
    old, new = (sales(seed)[["weight", "channel"]].rename(columns={"weight": name}) for seed in (0, 1))
    new[name] *= 100
    assert [key.split(":")[0] for key in found(new, old)] == ["unit"]


def test_a_few_rows_are_judged_one_by_one():
    old = sample_orders(ROWS, faults=False)
    new = old[-3:].reset_index(drop=True)
    new[["ordered", "shipped"]] += pd.Timedelta(days=40)
    new.loc[1, "shipped"] += pd.Timedelta(days=365)
    new.loc[2, "region"] = "APAC"
    assert rows_of(found(new, old)) == {1, 2}


@pytest.mark.parametrize("name", [lambda i: f"E{i:03}", lambda i: 5000 + 3 * i])
@pytest.mark.parametrize(("people", "slips"), [(200, 3), (25, 12), (12, 52)])
def test_a_saved_model_tells_a_persons_salary_only_on_request(tmp_path, name, people, slips):
    salaries = np.random.default_rng(0).uniform(2000, 9000, people).round(2)
    table = pd.DataFrame({"employee": [name(i) for i in range(people)], "salary": salaries, "job": "clerk"})
    table.loc[0, "job"] = "director"
    table = table.loc[table.index.repeat(slips)].assign(month=np.resize(TOWNS[:3], people * slips))
    for keep in (False, True):
        icl.fit_table(table, keep_personal=keep).save(tmp_path / "m")
        reason = icl.score_table(table[:1].assign(salary=1), model=tmp_path / "m", explain=1).reasons.iloc[0]
        assert (f"{salaries[0]:.2f}" in reason) == keep
        assert keep or b"E001" not in (tmp_path / "m").read_bytes()


def curved():
    x = np.random.default_rng(0).uniform(-3, 3, (1500, 2))
    table = pd.DataFrame(x).assign(y=10 + np.abs(x).sum(axis=1) + np.sin(7e3 * x[:, 0]) / 20)
    table.iloc[0] = 0.5, -0.5, 14.5
    return 0 in rows_of(found(table))


def computed_from_a_wrong_price():
    table = sample_orders(ROWS, faults=False)[["product", "quantity", "unit_price", "total"]]
    table.loc[0] = "Cable", 2, 130.0, 260.0
    return 0 in rows_of(found(table))


def by_customer():
    rng = np.random.default_rng(0)
    usual = np.repeat(rng.uniform(10, 100, 80), 5)
    table = pd.DataFrame(
        {"customer": np.repeat(np.arange(80), 5).astype(str), "spent": rng.normal(usual, 0.5)}
    )
    table.loc[0, "spent"] = 110 - usual[0]
    return 0 in rows_of(found(table.assign(customer="c" + table.customer)))


def odd_as_a_whole():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 30)))
    table.iloc[0] = np.resize([-1.9, 1.9], 30)
    return icl.score_table(table, explain=0).anomaly_rank[0] <= 10


def diary(seed=0, rows=ROWS):
    """Dates that hardly repeat, so that only their parts can be keys."""
    rng = np.random.default_rng(seed)
    when = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 1000 * 1440, rows), "min")
    return pd.DataFrame({"when": when, "amount": rng.lognormal(3, 0.5, rows).round(2)})


def wrong_weekday():
    table = diary()
    table["day"] = (table.when + pd.to_timedelta(3 * (table.index < 20), "D")).dt.day_name()
    return rows_of(found(table)) == set(range(20))


def graded(count=0, seed=0, blur=0, rows=ROWS):
    """Body mass indices and their classes, of which the first are another."""
    rng = np.random.default_rng(seed)
    index = 14 + rng.gamma(6, 2, rows)
    classes = np.searchsorted([18.5, 25, 30], index + rng.normal(0, blur, rows))
    classes[:count] += rng.integers(1, 4, count)
    names = np.array(["under", "normal", "over", "obese"])[classes % 4]
    return pd.DataFrame({"bmi": index.round(1), "class": names, "pulse": rng.normal(70, 8, rows).round()})


@pytest.mark.parametrize("count", [0, 3, 30, 160])
def test_a_class_must_suit_the_range_of_its_number(count):
    rows = rows_of(found(graded(count, rows=800)))
    assert rows <= set(range(count)) and len(rows) >= 0.9 * count


@pytest.mark.parametrize("blur", [0.5, 2, 5])
def test_a_class_that_only_tends_to_follow_a_number_has_no_ranges(blur):
    assert all(len(rows_of(found(graded(0, seed, blur)))) <= 2 for seed in range(3))


def test_a_price_in_another_products_range_is_blamed_and_not_the_product():
    table = sample_orders(ROWS, faults=False)[["product", "quantity", "unit_price", "total"]]
    table.loc[0] = "Cable", 2, 130.0, 260.0
    assert icl.score_table(table).reasons[0].startswith("unit_price = 130")


def test_a_saved_model_knows_the_ranges_of_a_class(tmp_path):
    icl.fit_table(graded()).save(tmp_path / "m")
    table = graded(seed=1)
    table.loc[0, ["bmi", "class"]] = 27.5, "normal"
    result = icl.score_table(table, model=tmp_path / "m")
    assert result.reasons[0] == "class = normal (expected over, given range of bmi)"
    assert list(found(table, model=tmp_path / "m").values()) == [[0]]


def finds(mistake, count):
    return lambda: len(rows_of(found(spoilt(mistake, count)))) >= 0.85 * count


#: For each part that the benchmark can switch off, something that takes it.
NEEDS = {
    "Values given a key": finds("another town", 60),
    "Lasting changes": errors_beside_moves,
    "Parts of dates": wrong_weekday,
    "Ranges of a number": lambda: len(rows_of(found(graded(30)))) >= 27,
    "Marks of frequent errors": finds("grams", 60),
    "Shapes and unique identifiers": finds("another form", 5),
    "Orders between columns": finds("an end before its start", 5),
    "Misspellings": finds("a lost letter", 60),
    "Counting copies once": lambda: rows_of(found(joined())) == {12, 13, 14},
    "Groups": by_customer,
    "Trees": curved,
    "The second regression": computed_from_a_wrong_price,
    "Sums of products": lambda: len(rows_of(found(overcharged(invoices(), 60)))) >= 57,
    "Whole rows": odd_as_a_whole,
}


@pytest.mark.parametrize("part", PARTS)
def test_each_part_is_needed(part):
    assert NEEDS[part]()
    with without(part):
        assert not NEEDS[part]()


@pytest.mark.parametrize("seed", range(3))
def test_unrelated_skewed_amounts_of_different_size_have_no_order(seed):
    rng = np.random.default_rng(seed)
    size = rng.normal(0, 2, 600)
    table = pd.DataFrame({"area": size + rng.normal(9, 1.5, 600), "users": size + rng.normal(12, 1.5, 600)})
    assert 20 < (table.users < table.area).sum() < 100
    assert not [id for id in found(np.exp(table).round(1)) if id.startswith("order")]


def test_blanks_are_no_errors_where_a_key_only_tends_to_repeat_its_value():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(100), 12)
    first, second = rng.choice([166.0, 201.0, 249.0, 332.0, 402.0], (2, 100))[:, patient]
    dose = np.where((patient % 2 == 0) & (rng.random(1200) < 0.45), second, first)
    table = pd.DataFrame({"patient": [f"P{i}" for i in patient], "hour": rng.uniform(0, 500, 1200).round(2)})
    assert not found(table.assign(dose=np.where(rng.random(1200) < 0.3, np.nan, dose)))


@pytest.mark.parametrize("seed", range(3))
def test_answers_that_people_only_tend_to_repeat_are_no_errors(seed):
    rng, person = np.random.default_rng(seed), np.repeat(np.arange(240), 5)
    choices = rng.multinomial(1, rng.dirichlet([0.5] * 3, 240)[person]).argmax(axis=1)
    table = pd.DataFrame({"person": [f"P{i}" for i in person], "seconds": rng.uniform(1, 60, 1200)})
    assert found(table.assign(answer=np.array(["no", "perhaps", "yes"])[choices])) == {}


def test_an_optional_field_may_be_blank_although_its_key_suggests_a_value():
    rng = np.random.default_rng(0)
    clinic = rng.integers(0, 20, 1000)
    payer = np.where(rng.random(1000) < 0.85, clinic % 3, rng.integers(0, 3, 1000))
    table = pd.DataFrame({"clinic": [f"clinic {k}" for k in clinic], "x": rng.normal(size=1000)})
    findings = found(table.assign(payer=np.where(rng.random(1000) < 0.4, None, TOWNS[payer])))
    assert not [id for id in findings if id.startswith("blank")]


def test_one_amount_that_differs_from_all_others_makes_no_rule():
    rng = np.random.default_rng(0)
    budget = np.where(rng.random(ROWS) < 0.35, 0, rng.integers(1, 22, ROWS))
    is_abroad = rng.random(ROWS) < np.where(budget == 0, 0.87, 0.06)
    table = pd.DataFrame({"budget": budget, "where": np.where(is_abroad, "abroad", "home")})
    assert len(rows_of(found(table.assign(sales=rng.normal(70, 9, ROWS).round(2))))) <= 2


def test_many_keys_may_take_at_once_a_step_that_others_took_in_their_own_time():
    rng = np.random.default_rng(0)
    state, year = np.divmod(np.arange(50 * 15), 15)
    since = np.where(state < 20, 3, 4 + state % 8)
    law = np.where(year < since, "none", np.where(state % 3, "secondary", "primary"))
    law[state >= 46] = "none"
    table = pd.DataFrame({"state": [f"S{i}" for i in state], "year": 1983 + year, "law": law})
    assert not found(table.assign(rate=rng.normal(70, 9, len(table)).round(2)))


@pytest.mark.parametrize("count", [2, 60])
@pytest.mark.parametrize(("code", "period"), [("%A", "weekday"), ("%B", "month"), ("%Y", "month")])
def test_a_column_that_restates_part_of_a_date_must_agree_with_it(code, period, count):
    table = diary()
    right = table.when.dt.strftime(code)
    rng = np.random.default_rng(0)
    wrong = [rng.choice(right[right != value]) for value in right[:count]]
    result = icl.score_table(table.assign(part=[*wrong, *right[count:]]))
    assert result.is_anomaly[:count].mean() > 0.8 and not result.is_anomaly[count:].any()
    assert result.reasons.str.contains(f"given {period} of when")[:count].mean() > 0.8


def test_a_saved_model_checks_the_weekdays_of_later_dates(tmp_path):
    train, batch = diary(), diary(1, 40)
    batch["when"] += pd.Timedelta(days=1000)
    train, batch = (table.assign(day=table.when.dt.day_name()) for table in (train, batch))
    batch.loc[7, "when"] += pd.Timedelta(days=3)
    icl.fit_table(train).save(tmp_path / "m")
    assert rows_of(found(batch, model=tmp_path / "m")) == {7}


@pytest.mark.parametrize(
    ("code", "shift"), [("%A", "3h"), ("%B", "3D"), ("%Y", "20D"), ("%Y", "95D"), ("%G", "0D")]
)
def test_a_calendar_of_its_own_is_no_error(code, shift):
    table = diary(rows=800)
    assert not found(table.assign(part=(table.when - pd.Timedelta(shift)).dt.strftime(code)))


def test_holidays_are_no_errors_among_working_days():
    table = diary(rows=800)
    is_holiday = table.when.dt.day_of_year.isin([1, 50, 95, 121, 150, 185, 276, 315, 359, 360])
    assert not found(table.assign(works=(table.when.dt.day_of_week < 5) & ~is_holiday))


@pytest.mark.parametrize("count", [3, 30])
def test_an_item_that_is_out_of_stock_has_no_value_whatever_its_cost(count):
    rng = np.random.default_rng(0)
    stock, cost = rng.integers(1, 400, 1000) * (np.arange(1000) >= count), rng.lognormal(3, 1, 1000).round(2)
    assert found(pd.DataFrame({"stock": stock, "cost": cost, "value": (stock * cost).round(2)})) == {}


def test_a_price_of_zero_is_found_although_its_sum_agrees():
    table = sales()
    table.loc[:2, ["price", "sum"]] = 0
    assert rows_of(found(table)) == {0, 1, 2}


@pytest.mark.parametrize("count", [8, 30, 80])
def test_days_that_miss_their_dates_by_a_little_are_found_however_many(count):
    table = sales()[["opened", "weight"]].assign(days=np.random.default_rng(0).geometric(0.25, ROWS))
    table["closed"] = table.opened + table.days * DAY
    table.loc[: count - 1, "days"] += 1 + np.arange(count) % 3
    assert rows_of(found(table)) == set(range(count))


@pytest.mark.parametrize("count", [12, 100])
def test_weights_of_zero_are_found_beside_a_rounded_index(count):
    table = pd.DataFrame(patients(np.random.default_rng(0)))
    table.loc[: count - 1, "weight"] = 0
    assert found(table) == {"value:weight:zero": list(range(count))}


@pytest.mark.parametrize("count", [50, 200])
def test_a_pass_must_suit_its_mark_although_few_fail(count):
    mark = np.random.default_rng(0).normal(68, 13, 1000).round(1)
    rows = rows_of(found(pd.DataFrame({"mark": mark, "passed": (mark >= 55) != (np.arange(1000) < count)})))
    assert rows <= set(range(count)) and len(rows) >= 0.95 * count


def test_rows_are_equal_by_chance_where_one_amount_decides_the_others():
    net = np.random.default_rng(0).lognormal(3.5, 0.8, 1000).round(2)
    table = pd.DataFrame({"net": net, "postage": (fee := 4.99 * (net < 150)), "total": (net + fee).round(2)})
    assert table.duplicated().sum() > 50 and found(table) == {}


def test_a_rounded_salary_is_no_key_for_its_bonus():
    rng = np.random.default_rng(2)
    level = rng.choice(5, 1000, p=[0.35, 0.3, 0.2, 0.1, 0.05])
    salary = (42_000 * 1.3**level * rng.lognormal(0, 0.08, 1000)).round(-2)
    bonus = (salary * np.array([0, 0.05, 0.1, 0.15, 0.25])[level]).round()
    assert found(pd.DataFrame({"level": [f"L{k}" for k in level], "salary": salary, "bonus": bonus})) == {}


@pytest.mark.parametrize("count", [3, 60])
def test_a_word_that_spells_out_one_of_two_letters_is_found(count):
    table = sales().assign(sex=np.random.default_rng(1).choice(["F", "M"], ROWS))
    table.loc[: count - 1, "sex"] = table.sex.map({"F": "Female", "M": "Male"})
    table.loc[ROWS - 20 :, "sex"] = "Missing"
    assert found(table) == {"misspelt:sex:": list(range(count))}


@pytest.mark.parametrize("count", [12, 80])
def test_values_of_another_column_are_found_although_they_repeat(count):
    table = sales()
    table.loc[: count - 1, "channel"] = table.town
    assert found(table) == {"unseen:channel:dublin+lisbon+madrid+vienna+warsaw": list(range(count))}


def test_two_columns_may_share_their_values():
    rng = np.random.default_rng(0)
    towns, is_return = rng.choice(TOWNS, ROWS), rng.random(ROWS) < 0.2
    trips = {"origin": np.where(is_return, towns, "Paris"), "goal": np.where(is_return, "Paris", towns)}
    assert found(sales()[["weight", "price"]].assign(**trips)) == {}


def test_the_rare_countries_of_one_column_may_be_the_usual_ones_of_another():
    rng = np.random.default_rng(1)
    made = rng.choice(["Hanoi", "Delhi", *TOWNS[:3]], ROWS, p=[0.5, 0.35, 0.05, 0.05, 0.05])
    assert found(sales().assign(made=made)) == {}


def test_misspellings_give_a_few_labels_no_shape():
    labels = np.array(["1. No Degree", "2. High School", "3. Some College", "4. Full College", "5. Doctor"])
    table = sales().assign(school=np.resize(labels, ROWS))
    table.loc[:29, "school"] = [
        f"{text[:-1]}{chr(97 + i // 5)}{text[-1]}" for i, text in enumerate(table.school[:30])
    ]
    assert rows_of(found(table)) <= set(range(30))


@pytest.mark.parametrize("name", ["patient_id", "mrn"])
def test_long_numbers_that_repeat_beyond_chance_are_found_under_any_name(name):
    numbers = np.random.default_rng(0).choice(9_000_000, ROWS, replace=False) + 1_000_000
    numbers[-20:] = numbers[:20]
    assert rows_of(found(sales()[["weight", "price"]].assign(**{name: numbers}))) == set(
        range(ROWS - 20, ROWS)
    )


@pytest.mark.parametrize("step", [1, 100, 1000])
def test_large_amounts_may_repeat_by_chance(step):
    amounts = step * np.random.default_rng(0).integers(100_000 // step, 200_000 // step, 1000)
    assert len(set(amounts)) < 1000 and found(sales(rows=1000)[["weight", "price"]].assign(pay=amounts)) == {}


def test_a_default_model_holds_no_full_names_whatever_their_column_is_called(tmp_path):
    names = [f"{first} {last}" for first in ("Anna", "Omar", "Ngozi") for last in ("Novak", "Patel", "Baker")]
    goods = [
        f"{first} {last}" for first in ("Green", "Black", "White") for last in ("Tea", "Olives", "Pepper")
    ]
    table = sales(rows=900).assign(who=np.resize(names, 900))
    icl.fit_table(table.assign(store=np.resize(goods, 900)[::-1].repeat(2)[:900])).save(tmp_path / "m")
    content = (tmp_path / "m").read_bytes()
    assert b"Green Tea" in content and not any(name.encode() in content for name in names)


@pytest.mark.parametrize("count", [0, 8, 60])
def test_a_blank_counts_as_none_where_a_sum_shows_it(tmp_path, count):
    rng, table = np.random.default_rng(1), sales(rows=600)[["price", "weight"]]
    for name, share in (("postage", 0.4), ("discount", 0.3)):
        table[name] = np.where(rng.random(600) < share, rng.uniform(1, 9, 600).round(2), np.nan)
    table["total"] = (table.price + table.postage.fillna(0) - table.discount.fillna(0)).round(2)
    icl.fit_table(table).save(tmp_path / "m")
    table.loc[: count - 1, "total"] += 2
    assert rows_of(found(table)) == rows_of(found(table, model=tmp_path / "m")) == set(range(count))


def test_a_formula_is_checked_in_the_complete_rows_of_a_table_with_many_blanks():
    table = sales(rows=1000)[["units", "price", "sum"]]
    table = table.mask(np.random.default_rng(1).random(table.shape) < 0.25)
    wrong = table.dropna().index[:10]
    table.loc[wrong, "sum"] = (1.3 * table["sum"]).round(2)
    assert rows_of(found(table)) == set(wrong)


def test_a_flight_may_land_after_midnight_but_not_hours_late():
    rng = np.random.default_rng(1)
    start, minutes = rng.integers(360, 1340, 600), rng.integers(45, 200, 600)
    start[0], minutes[0] = 1380, 90
    end = start + minutes + 240 * (np.arange(600) == 0)
    clocks = {
        name: [f"{m // 60 % 24:02}:{m % 60:02}" for m in x] for name, x in (("dep", start), ("arr", end))
    }
    result = icl.score_table(pd.DataFrame({"minutes": minutes, **clocks}))
    assert (end >= 1440).sum() > 10 and list(result.index[result.is_anomaly]) == [0]
    assert result.reasons[0].startswith("arr = 04:30 (expected about 00:30")


@pytest.mark.parametrize("count", [8, 80])
def test_years_with_two_digits_and_last_years_number_in_january_are_found(count):
    rng, table = np.random.default_rng(1), sales()[["price", "weight"]]
    is_wrong, born, day = table.index < count, rng.integers(1951, 2000, ROWS), rng.integers(1, 32, ROWS)
    assert rows_of(found(table.assign(born=born - 1900 * is_wrong))) == set(range(count))
    dates = [f"{2024 - wrong}-01-{d:02}" for wrong, d in zip(is_wrong, day, strict=True)]
    assert rows_of(found(table.assign(day=dates))) == set(range(count))


def price_list():
    rng = np.random.default_rng(1)
    item, units = rng.integers(0, 12, 1000), rng.integers(1, 9, 1000)
    price = rng.uniform(1, 12, 12).round(2)[item]
    table = pd.DataFrame({"item": [f"item {i}" for i in item], "town": TOWNS[item % 5], "price": price})
    return table.assign(units=units, total=(price * units).round(2), x=rng.normal(size=1000))


@pytest.mark.parametrize(
    ("column", "factor", "count"), [("total", 100, 50), ("price", 0, 20), ("price", 0, 50)]
)
def test_negated_totals_hide_no_other_errors(column, factor, count):
    table = price_list()
    table.loc[: count - 1, "total"] *= -1
    table.loc[count : 2 * count - 1, column] *= factor
    assert rows_of(found(table)) == set(range(2 * count))


def test_errors_are_found_in_the_rows_that_the_default_seed_chooses():
    table, wrong = price_list(), np.random.default_rng(0).permutation(1000)[:50]
    table.loc[wrong, "units"] += 1
    assert rows_of(found(table)) == set(wrong)


@pytest.mark.parametrize("is_date", [True, False])
def test_the_few_filled_cells_of_a_column_are_not_taken_for_wrong_years(is_date):
    rng = np.random.default_rng(0)
    cells = rng.uniform(0, 1e9, 1000) if is_date else rng.uniform(1, 9, 1000)
    assert not miswritten(np.where(rng.random(1000) < 0.25, cells, np.nan), is_date).any()


@pytest.mark.parametrize("count", [2, 20, 70])
@pytest.mark.parametrize("name", ["x", "order_id"])
def test_serial_numbers_with_gaps_are_unique_under_any_name(name, count):
    rng = np.random.default_rng(count)
    numbers, rows = 5000 + rng.geometric(0.3, ROWS).cumsum(), 60 + 4 * np.arange(count)
    table = sales()[["channel", "weight"]]
    assert found(table.assign(**{name: numbers})) == {}
    numbers[rows] = numbers[rows - 41]
    assert found(table.assign(**{name: numbers})) == {f"repeated:{name.replace('_', '')}:": list(rows)}
    with_blanks = table.assign(**{name: np.where(np.isin(table.index, [5, 9]), "", numbers.astype(str))})
    assert rows_of(found(with_blanks)) == {5, 9, *rows}


@pytest.mark.parametrize("mean", [1.5, 3, 30])
def test_a_count_that_adds_up_may_stand_still(mean):
    counts = np.random.default_rng(0).poisson(mean, ROWS) * (np.arange(ROWS) % 25 > 0)
    assert found(sales()[["channel", "weight"]].assign(x=5000 + counts.cumsum())) == {}


@pytest.mark.parametrize("copies", [320, ROWS, 2 * ROWS])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_table_that_was_loaded_again_has_its_copies_found(copies, is_sorted):
    table = spoilt("grams", 10)
    loaded = pd.concat([table] * 3)[: ROWS + copies]
    loaded = (loaded.sort_index() if is_sorted else loaded).reset_index(drop=True)
    findings = found(loaded)
    assert findings["duplicate::"] == np.flatnonzero(loaded.duplicated()).tolist()
    assert findings["value:weight:x1000"] == np.flatnonzero(loaded.weight > 1000).tolist()


def test_a_design_with_four_of_each_combination_has_no_copies():
    design = pd.MultiIndex.from_product([range(1990, 2020), range(1, 17)], names=["year", "seed"])
    assert found(design.repeat(4).to_frame(index=False)) == {}


@pytest.mark.parametrize("errors", [10, 100])
def test_a_part_that_few_rows_have_belongs_to_their_sum(errors):
    rng = np.random.default_rng(1)
    gross, bonus = rng.lognormal(8.2, 0.35, 1000).round(2), np.r_[np.zeros(985), [100, 200, 500] * 5]
    table = pd.DataFrame({"gross": gross, "tax": (gross * rng.uniform(0.17, 0.27, 1000)).round(2)})
    table = table.assign(bonus=bonus, net=gross - table.tax + bonus + 25 * (table.index < errors)).round(2)
    flagged = rows_of(found(table))
    assert set(range(errors)) <= flagged <= set(range(985)) and len(flagged) <= errors + 1


@pytest.mark.parametrize("count", [1, 3, 20, 80])
def test_a_blank_that_a_formula_gives_is_found_unless_a_status_explains_it(count):
    table = sales()
    table.loc[: count - 1, "sum"] = np.nan
    assert found(table) == {"blank:sum:": list(range(count))}
    assert found(table.assign(price=table.price.where(table.index >= count))) == {}
    if count >= 20:
        assert found(table.assign(status=np.where(table.index < count, "open", "billed"))) == {}


@pytest.mark.parametrize("name", ["minutes_on_phone", "LinesOfCode", "cost per SKU"])
def test_an_amount_whose_name_ends_like_a_code_is_checked(name):
    table = sales().assign(**{name: np.random.default_rng(0).normal(300, 40, ROWS).round()})
    table.loc[:4, name] *= 10
    assert list(found(table).values()) == [[0, 1, 2, 3, 4]]


@pytest.mark.parametrize("rows", [200, 1000])
def test_receipts_without_a_number_or_time_are_equal_by_chance(rows):
    rng = np.random.default_rng(0)
    item, units = rng.integers(0, 12, rows), rng.integers(1, 9, rows)
    price = np.geomspace(4, 120, 12).round(2)[item]
    table = pd.DataFrame({"item": item, "units": units, "price": price, "total": (units * price).round(2)})
    assert found(table) == {}
