"""Invoices, payslips and measurements as offices keep them: their errors are found, and their habits pass."""

import warnings
from ipaddress import IPv6Address

import numpy as np
import pandas as pd
import pytest

import icl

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


def test_a_balance_may_stop_at_zero_or_include_a_credit():
    table = accounts()
    rounded_up = spoilt(table, "paid", 90, lambda t: np.ceil(t.gross / 10) * 10)
    assert blamed(spoilt(rounded_up, "balance", 90, lambda t: 0)) == {}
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
@pytest.mark.parametrize(
    ("column", "wrong"),
    [
        ("temperature", lambda t: (1.8 * t.temperature + 32).round(1)),
        ("height", lambda t: (t.height / 2.54).round(1)),
        ("kilograms", lambda t: t.pounds),
    ],
    ids=["Fahrenheit", "inches", "pounds"],
)
def test_values_in_another_unit_are_found(column, wrong, count):
    assert set().union(*blamed(spoilt(patients(), column, count, wrong)).values()) == set(range(count))


def test_another_unit_is_sound_if_a_column_names_it_and_so_is_any_other_ratio():
    table = spoilt(patients(), "height", 100, lambda t: (t.height / 2.54).round(1))
    assert blamed(table.assign(unit=np.where(table.index < 100, "inches", "metric"))) == {}
    assert blamed(spoilt(patients(), "height", 100, lambda t: (t.height / 3.5).round(1))) == {}


@pytest.mark.parametrize("count", COUNTS[1:])
def test_exchanged_categories_are_found_unless_a_column_announces_them(count):
    table = accounts().assign(channel=np.resize(["web", "shop", "phone"], ROWS))
    table.loc[: count - 1, ["region", "channel"]] = table.loc[: count - 1, ["channel", "region"]].to_numpy()
    assert blamed(table) == dict.fromkeys(["region", "channel"], list(range(count)))
    assert blamed(table.assign(direction=np.where(table.index < count, "back", "out"))) == {}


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
