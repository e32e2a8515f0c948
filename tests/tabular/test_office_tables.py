"""Invoices, payslips and measurements as offices keep them: their errors are found, and their habits pass."""

import warnings
from ipaddress import IPv6Address

import numpy as np
import pandas as pd
import pytest

import icl
from icl.tabular.cell_model.marks import broken_sum

ROWS = 600
COUNTS = [6, 40, ROWS // 5]


def found(table, train=None, **options):
    """The findings that fail a gate."""
    findings = icl.score_table(table, train, explain=0, **options).attrs["findings"]
    return [finding for finding in findings if finding["kind"] not in ("period", "chance")]


def blamed(table, train=None, **options):
    """For each column, the rows in which it is blamed."""
    rows = {}
    for finding in found(table, train, **options):
        rows[finding["column"]] = sorted(rows.get(finding["column"], []) + finding["rows"])
    return rows


def spoilt(table, column, count, wrong):
    return table.assign(**{column: table[column].mask(table.index < count, wrong(table)).round(2)})


def invoices(month=1, rows=ROWS, settled=0.8):
    rng = np.random.default_rng(month)
    net, issued = rng.lognormal(6, 0.8, rows).round(2), rng.integers(0, 28, rows)
    table = pd.DataFrame({"region": rng.choice(["North", "South", "East"], rows), "net": net})
    table["vat"] = (0.2 * net).round(2)
    table["gross"] = (net + table.vat).round(2)
    table["paid"] = table.gross.mask(rng.random(rows) > settled, table.gross * rng.random(rows)).round(2)
    table["balance"] = (table.gross - table.paid).round(2)
    table["issued"] = pd.Timestamp(2024, month, 1) + pd.to_timedelta(issued, "D")
    return table


def accounts(settled=0.8):
    return invoices(settled=settled)[["region", "gross", "paid", "balance"]]


def payslips(month=1):
    rng = np.random.default_rng(month)
    role, hours = rng.integers(0, 4, ROWS), rng.choice([20, 30, 37.5, 40], ROWS, p=[0.1, 0.1, 0.3, 0.5])
    rate, overtime = (
        np.array([16.5, 19, 28.25, 41])[role],
        rng.integers(1, 10, ROWS) * (rng.random(ROWS) < 0.25),
    )
    gross = (rate * (hours + 1.5 * overtime)).round(2)
    table = pd.DataFrame({"role": np.array(["clerk", "driver", "nurse", "manager"])[role], "rate": rate})
    table = table.assign(day=pd.Timestamp(2024, month, 1) + pd.to_timedelta(rng.integers(0, 28, ROWS), "D"))
    return table.assign(hours=hours, overtime=overtime, gross=gross, tax=(0.22 * gross).round(2)).assign(
        net=lambda t: (t.gross - t.tax).round(2), slip=month * ROWS + np.arange(ROWS)
    )


def patients():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"temperature": rng.normal(37, 0.5, ROWS), "height": rng.normal(172, 9, ROWS)})
    table = table.assign(pounds=rng.normal(170, 30, ROWS)).round(1)
    return table.assign(kilograms=(table.pounds / 2.2046).round(1))


@pytest.mark.parametrize("count", COUNTS[1:])
@pytest.mark.parametrize("settled", [0.6, 0.95])
@pytest.mark.parametrize("wrong", [lambda t: t.gross, lambda t: t.balance + 25], ids=["the bill", "a fee"])
def test_wrong_balances_are_found_even_if_they_outnumber_the_sound_amounts(wrong, settled, count):
    rows = blamed(spoilt(accounts(settled), "balance", count, wrong))
    assert set().union(*rows.values()) == set(range(count))


def test_a_balance_may_include_a_credit():
    table = accounts()
    table["credit"] = (0.2 * table.balance).round(2) * (table.index < 200)
    assert blamed(table.assign(balance=(table.balance - table.credit).round(2))) == {}


def test_a_few_void_invoices_need_not_add_up():
    table = accounts().assign(status=np.where(np.arange(ROWS) < 20, "void", "valid"))
    table.loc[:19, ["paid", "balance"]] = 0
    assert blamed(table) == {}


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("column", ["net", "vat", "gross"])
def test_of_net_gross_and_a_flat_tax_the_one_that_disagrees_is_blamed(column, count):
    table = spoilt(invoices()[["region", "net", "vat", "gross"]], column, count, lambda t: t[column] + 37.5)
    assert blamed(table) == {column: list(range(count))}


@pytest.mark.parametrize("count", COUNTS[1:])
@pytest.mark.parametrize(("column", "value"), [("tax", 0), ("overtime", 99)])
def test_a_lost_tax_and_a_code_among_mostly_zero_hours_are_found(column, value, count):
    assert blamed(spoilt(payslips(), column, count, lambda t: value))[column] == list(range(count))


def test_payslips_that_are_equal_by_chance_are_no_join():
    assert found(payslips(2), payslips(1)) == []


@pytest.mark.parametrize("count", COUNTS)
def test_a_wrong_wage_is_found_although_its_tax_agrees_with_it(count):
    table = spoilt(payslips(), "gross", count, lambda t: t.gross * np.linspace(1.03, 1.3, ROWS))
    table["tax"] = (0.22 * table.gross).round(2)
    rows = blamed(table.assign(net=(table.gross - table.tax).round(2)))
    assert set().union(*rows.values()) == set(range(count))


@pytest.mark.parametrize("count", COUNTS[1:])
def test_one_value_that_breaks_a_tight_relation_is_found_although_it_is_near(count):
    absent = np.random.default_rng(0).poisson(4, ROWS)
    table = patients()[["height"]].assign(attendance=(100 - absent / 1.9).round(1), absent=absent)
    assert blamed(spoilt(table, "absent", count, lambda t: -1))["absent"] == list(range(count))


@pytest.mark.parametrize("count", COUNTS[1:])
def test_pounds_that_were_not_converted_are_found(count):
    rows = blamed(spoilt(patients(), "kilograms", count, lambda t: t.pounds))
    assert set().union(*rows.values()) == set(range(count))


def test_a_second_population_is_sound_although_its_ratio_is_near_that_of_two_units():
    assert blamed(spoilt(patients(), "height", 100, lambda t: (t.height / 2.54).round(1))) == {}


def test_a_key_does_not_accuse_cells_where_a_surer_one_confirms_its_other_exceptions():
    rng = np.random.default_rng(0)
    route = rng.integers(0, 60, 2 * ROWS)
    # A route mostly leaves from its usual stand. Some other stands are too rarely used to be known.
    stand = np.where(rng.random(len(route)) < 0.15, rng.integers(0, 90, len(route)), route)
    pier = np.array(["Amber", "Blue", "Coral", "Denim", "Ebony"])[rng.integers(0, 5, 90)]
    table = pd.DataFrame({"route": [f"R{k}" for k in route], "stand": [f"S{k}" for k in stand]})
    table = table.assign(pier=pier[stand], load=rng.normal(80, 9, len(route)).round(2))
    assert len(blamed(table).get("pier", [])) < 5


def with_status(table):
    is_paid = table.balance == 0
    paid_on = (table.issued + pd.to_timedelta(table.index % 40, "D")).where(is_paid)
    return table[["net", "issued"]].assign(status=np.where(is_paid, "paid", "open"), paid_on=paid_on)


def test_in_a_small_batch_a_later_date_is_no_blank_and_a_lost_one_is_found():
    model, batch = icl.fit_table(with_status(invoices(1))), with_status(invoices(3, rows=12))
    assert blamed(batch, model=model) == {}
    batch.loc[row := batch.paid_on.first_valid_index(), "paid_on"] = pd.NaT
    assert blamed(batch, model=model) == {"paid_on": [row]}


def test_both_versions_of_ip_addresses_may_share_a_column():
    rng = np.random.default_rng(0)
    hosts = [IPv6Address(rng.bytes(16)) if i < 60 else f"10.{i % 9}.{i // 9}.{i % 200}" for i in range(ROWS)]
    assert blamed(patients().assign(host=[*map(str, hosts[:-1]), "10.4.7"])) == {"host": [ROWS - 1]}


def test_a_category_that_arrives_wholly_blank_raises_no_warning():
    with warnings.catch_warnings(action="error"):
        findings = found(invoices(2, 200).assign(region=None), invoices(1, 200))
    assert [finding["id"] for finding in findings] == ["blank:region:most"]


def test_sentences_mention_zeros_keep_a_date_of_1970_and_round_a_factor():
    rain = np.random.default_rng(0).exponential(2, ROWS).round(1) * (np.arange(ROWS) % 4 == 0)
    [finding] = found(spoilt(patients().assign(rain=rain), "rain", 1, lambda t: 750.0))
    assert finding["sentence"].endswith(", unless it is 0.")

    times = pd.Timestamp("2024") + pd.to_timedelta(np.arange(ROWS) * 71, "min")
    model = icl.fit_table(patients().assign(seen=times))
    assert model.columns[-1].format(0) == "1970-01-01 00:00"

    table = spoilt(
        patients()[["pounds"]].assign(share=(patients().pounds / 3).round(2)), "share", 1, lambda t: 1
    )
    assert found(table.assign(pounds=table.pounds / 1000))[0]["sentence"].endswith("333.3 times pounds.")


@pytest.mark.parametrize("wrong", ["1970-01-01", "2204-02-05"])
def test_a_wild_date_is_found_in_a_small_batch_of_later_dates(wrong):
    batch = invoices(2, rows=12)
    batch.loc[3, "issued"] = pd.Timestamp(wrong)
    assert blamed(batch, invoices(1)) == {"issued": [3]}


def test_lost_dates_are_found_in_a_later_month_however_many():
    model, batch = icl.fit_table(with_status(invoices(1))), with_status(invoices(2, rows=100))
    lost = batch.index[batch.paid_on.notna()][:12].tolist()
    batch.loc[lost, "paid_on"], batch.loc[[98, 99], "issued"] = pd.NaT, pd.NaT
    assert blamed(batch, model=model) == {"paid_on": lost, "issued": [98, 99]}


def stays(month):
    rng, arrival = np.random.default_rng(month), invoices(month).issued
    nights, rate, extras = rng.geometric(0.4, ROWS), rng.normal(120, 15, ROWS), rng.lognormal(3, 0.6, ROWS)
    table = pd.DataFrame({"arrival": arrival, "departure": arrival + pd.to_timedelta(nights, "D")})
    table = table.assign(nights=nights, rate=rate.round(2), extras=extras.round(2) * (table.index % 3 == 0))
    table["booking"] = [f"B{month}{i:04}" for i in table.index]
    return table.assign(total=(table.nights * table.rate + table.extras).round(2))


@pytest.mark.parametrize("is_trained", [False, True])
def test_nights_that_contradict_dates_and_total_are_blamed(is_trained):
    table = spoilt(stays(3), "nights", 110, lambda t: t.nights + 1 + t.index % 5)
    [(column, rows)] = blamed(table, stays(1) if is_trained else None).items()
    assert (column, rows[:110]) == ("nights", list(range(110))) and len(rows) < 113


def stock(month=1):
    rng, costs = np.random.default_rng(month), np.random.default_rng(0).lognormal(2.5, 0.8, 70).round(2)
    item, opening, sold = rng.integers(0, 70, ROWS), rng.integers(40, 400, ROWS), rng.poisson(14, ROWS)
    table = pd.DataFrame({"item": [f"SKU-{k}" for k in item], "opening": opening, "sold": sold})
    table = table.assign(received=rng.choice([0, 0, 24, 48], ROWS), cost=costs[item])
    table["closing"] = table.opening + table.received - table.sold
    return table.assign(worth=(table.closing * table.cost).round(2))


def test_the_cell_that_two_broken_formulas_share_is_blamed():
    table = spoilt(stock(), "closing", 30, lambda t: t.closing + 5 + t.index)
    assert blamed(table) == {"closing": list(range(30))}


def test_a_plain_difference_is_not_approximated_through_its_percentage():
    rng = np.random.default_rng(1)
    planned = rng.choice([500, 1000, 2000], 1000)
    made = (planned * rng.normal(0.99, 0.01, 1000)).round().astype(int)
    scrap = rng.binomial(made, 0.02)
    table = pd.DataFrame({"planned": planned, "made": made, "scrap": scrap, "good": made - scrap})
    assert "good" not in blamed(table.assign(percent=(100 * table.good / made).round(1)))


def subscriptions(month):
    rng, first = np.random.default_rng(month), pd.Timestamp(2024, month, 1)
    start = first + pd.to_timedelta(rng.integers(0, first.days_in_month, ROWS), "D")
    months, plan, seats = rng.choice([1, 1, 1, 12], ROWS), rng.integers(0, 3, ROWS), 1 + rng.poisson(3, ROWS)
    renewal = [day + pd.DateOffset(months=int(n)) for day, n in zip(start, months, strict=True)]
    table = pd.DataFrame(
        {"start": start, "renewal": renewal, "plan": np.array(["Basic", "Pro", "Top"])[plan]}
    )
    table = table.assign(billing=np.where(months > 1, "annual", "monthly"), seats=seats)
    table["price"] = np.array([9, 19, 49])[plan]
    return table.assign(net=seats * table.price * months, tax=(0.2 * seats * table.price * months).round(2))


def test_a_month_after_the_end_of_january_is_the_end_of_february():
    assert found(subscriptions(1)) == []
    assert found(subscriptions(2)[:29], model=icl.fit_table(subscriptions(1))) == []


def claims(month):
    rng, table = np.random.default_rng(month), invoices(1 + month % 12, 150)[["issued", "net"]]
    rates = (np.array([1, 0.92, 1.17]) * np.r_[1, rng.normal(1, 0.015, 2)]).round(5)
    currency, issued = rng.integers(0, 3, 150), table.issued + pd.DateOffset(years=month // 12)
    table = table.assign(
        issued=issued, currency=np.array(["EUR", "USD", "GBP"])[currency], rate=rates[currency]
    )
    return table.assign(euros=(table.net * table.rate).round(2), period=issued.dt.strftime("%Y-%m"))


@pytest.mark.parametrize(("months", "rows"), [(3, 150), (7, 29), (12, 150)])
def test_exchange_rates_that_changed_every_month_may_change_again(months, rows):
    model, batch = (
        icl.fit_table(pd.concat(map(claims, range(months)), ignore_index=True)),
        claims(months)[:rows],
    )
    assert found(batch, model=model) == []
    assert "euros" in blamed(spoilt(batch, "euros", 2, lambda t: 100 * t.euros), model=model)


def test_a_due_date_that_was_put_off_to_the_end_of_its_month_is_found():
    table = invoices()[["net", "issued"]].assign(due=lambda t: t.issued + pd.Timedelta(days=30))
    late = table.index[table.due == "2024-02-27"][:5].tolist()
    table.loc[late, "due"] = pd.Timestamp("2024-02-29")
    assert set().union(*blamed(table).values()) == set(late)


def test_a_wrong_status_in_a_later_month_is_blamed_and_not_the_cells_that_follow_from_it():
    train, batch = (with_status(invoices(month)) for month in (1, 2))
    for table in (train, batch):
        table["fee"] = (table.index % 17 + 1.5).where(table.status == "paid")
    batch.loc[row := batch.paid_on.first_valid_index(), "status"] = "open"
    assert blamed(batch, train) == {"status": [row]}
    assert set().union(*blamed(batch).values()) == {row}
    assert "net" not in [finding["column"] for finding in icl.score_table(batch, train).attrs["findings"]]


def test_a_formula_that_still_holds_is_not_quoted_as_broken():
    batch = stock(2)
    batch["cost"] = batch.cost.map(dict(zip(costs := batch.cost.unique(), np.roll(costs, 1), strict=True)))
    findings = found(batch.assign(worth=(batch.closing * batch.cost).round(2)), stock(1))
    broken = [finding["sentence"] for finding in findings if finding["kind"] == "relation"]
    assert broken and not any("times" in sentence or "divided" in sentence for sentence in broken)


def test_amounts_that_are_mostly_zero_together_are_no_sum():
    rng = np.random.default_rng(0)
    y, a, b = rng.uniform(1, 9, (3, 1000)).round(2) * (rng.random((3, 1000)) < [[0.2], [0.03], [0.03]])
    a[:12], b[:12] = np.arange(1, 13), 2
    y[:12] = a[:12] + b[:12]
    assert not broken_sum(y, {1: a, 2: b}, 0.01)[0].any()
