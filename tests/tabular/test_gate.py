"""A sound month of a shop's export passes the gate, and a month with a mistake fails it."""

import numpy as np
import pandas as pd
import pytest

import icl

COUNTRIES = ["Norway", "France", "Spain", "Italy", "Japan", "Brazil", "Canada", "Greece", "Israel", "Malta"]
COUNTRIES += ["Sweden", "Poland", "Cyprus", "Finland", "Belgium", "Denmark", "Lebanon", "Portugal"]


def export(month, invoices=500):
    """Lines of invoices, with long tails, cancellations, postage, guests and a few customers abroad."""
    catalogue, rng = np.random.default_rng(0), np.random.default_rng(month)
    prices = catalogue.lognormal(1, 0.9, 300).round(2)
    invoice = np.repeat(np.arange(invoices), rng.geometric(1 / 8, invoices))
    item, customer = rng.integers(0, 300, len(invoice)), rng.integers(0, 400, invoices)[invoice]
    is_cancelled, is_postage = (rng.random(invoices) < 0.04)[invoice], rng.random(len(invoice)) < 0.01
    quantity = np.ceil(rng.lognormal(1.2, 1.1, len(invoice))).astype(int) * np.where(is_cancelled, -1, 1)
    minutes = np.sort(rng.integers(0, 28, invoices) * 1440 + rng.integers(480, 1080, invoices))[invoice]
    numbers = (530_000 + invoices * month + invoice).astype(str)
    table = pd.DataFrame(
        {
            "invoice": np.where(is_cancelled, np.char.add("C", numbers), numbers),
            "item": np.where(is_postage, "POST", (21_000 + item).astype(str)),
            "quantity": quantity,
            "date": pd.Timestamp(2024, month, 1) + pd.to_timedelta(minutes, "min"),
            "price": np.where(is_postage, 18, prices[item]),
            "customer": np.where(customer % 5 == 1, np.nan, 12_000 + customer),
            "country": [
                COUNTRIES[k // 5] if k < 5 * len(COUNTRIES) and k % 5 == 0 else "Britain" for k in customer
            ],
            "weight": rng.lognormal(0, 1, len(invoice)).round(3),
        }
    )
    return table.assign(total=(table.quantity * table.price).round(2))


def failing(table, model=None, **options):
    findings = icl.score_table(table, model=model, **options).attrs["findings"]
    return {f["id"]: sorted(f["rows"]) for f in findings if f["kind"] not in ("period", "chance")}


@pytest.fixture(scope="module")
def may():
    return icl.fit_table(export(5))


def test_sound_months_pass_although_some_of_their_rows_score_high(may):
    results = [icl.score_table(export(month), model=may) for month in (6, 7, 8)]
    assert {f["kind"] for result in results for f in result.attrs["findings"]} == {"period", "chance"}
    assert max(result.anomaly_score.max() for result in results) > 8


@pytest.mark.parametrize(
    ("column", "rows", "wrong"),
    [
        ("total", 1, lambda cells: (1.1 * cells).round(2)),
        ("weight", 1, lambda cells: 4006381333931),
        ("weight", 1, lambda cells: -cells),
        ("weight", 20, lambda cells: cells + 150),
        ("country", 1, lambda cells: "Britian"),
        ("country", 20, lambda cells: [f"zone {i}" for i in cells.index]),
    ],
)
def test_a_mistake_fails_the_gate(may, column, rows, wrong):
    june = export(6)
    at = june.query("total > 10 and country == 'Britain'").index[::50][:rows]
    june.loc[at, column] = wrong(june.loc[at, column])
    assert set(at) <= set().union(*failing(june, may).values())


def deliveries(month, rows=600):
    first = pd.Timestamp(month)
    rng = np.random.default_rng(first.month)
    sent = first + pd.to_timedelta(rng.integers(0, 28, rows), "D")
    arrived = sent + pd.to_timedelta(rng.integers(1, 8, rows), "D")
    return pd.DataFrame({"sent": sent, "arrived": arrived, "kg": rng.normal(70, 6, rows).round(1)})


@pytest.mark.parametrize("rows", [5, 600])
@pytest.mark.parametrize("month", ["2025-02", "2025-05", "2025-09"])
def test_the_distance_between_two_dates_holds_months_after_training(month, rows):
    model, later = icl.fit_table(deliveries("2025-01")), deliveries(month, rows)
    assert failing(later, model) == {}
    later.loc[0, "arrived"] += pd.Timedelta(days=200)
    assert list(failing(later, model).values()) == [[0]]


def test_deliveries_that_all_take_a_month_longer_fail_the_gate():
    later = deliveries("2025-05").assign(arrived=lambda t: t.arrived + pd.Timedelta(days=30))
    assert list(failing(later, icl.fit_table(deliveries("2025-01")))) == ["relation:arrived:"]


@pytest.mark.parametrize("code", ["%m", "%V", "%j", "%Y%m"])
def test_the_calendar_starts_again_in_january(code):
    months = map(deliveries, ["2025-12", "2026-01"])
    december, january = (table.assign(period=table.sent.dt.strftime(code).astype(int)) for table in months)
    assert failing(january, icl.fit_table(december)) == {}


def test_a_column_that_is_reset_to_one_is_no_month():
    findings = failing(deliveries("2026-01").assign(kg=1.0), icl.fit_table(deliveries("2025-12")))
    assert any(":kg:" in id for id in findings)


def test_a_month_later_is_fewer_days_in_february():
    months = map(deliveries, ["2025-01", "2025-02"])
    january, february = (table.assign(arrived=table.sent + pd.DateOffset(months=1)) for table in months)
    assert failing(february, icl.fit_table(january)) == {}


def test_a_new_value_is_chance_only_in_a_column_with_many_rare_ones():
    def parcels(seed, countries):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(
            {"weight": rng.normal(9, 1, 2000), "country": np.resize(["Peru", "Chile"], 2000)}
        )
        table.loc[: 6 * len(countries) - 1, "country"] = np.repeat(countries, 6)
        return table

    later = parcels(1, ["Norway"])
    later.loc[99, "country"] = "Iceland"
    assert failing(later, train=parcels(0, COUNTRIES)) == {}
    assert failing(later, train=parcels(0, ["Norway"])) == {"unseen:country:iceland": [99]}


def test_only_an_exact_formula_leaves_nothing_to_chance():
    def orders(seed, rows, fee):
        rng = np.random.default_rng(seed)
        units, price = rng.integers(1, 20, rows), rng.uniform(2, 200, rows).round(2)
        fees = fee * rng.integers(0, 3, rows)
        # The fee is charged at the day's exchange rate, which the table lacks.
        total = units * price + fees * rng.normal(1, 0.05, rows)
        table = pd.DataFrame({"units": units, "price": price, "fee": fees, "total": total})
        return table.assign(weight=rng.normal(50, 9, rows)).round(2)

    with_fees = icl.fit_table(orders(0, 1000, fee=4.95))
    assert sum(bool(failing(orders(seed, 500, fee=4.95), with_fees)) for seed in range(1, 11)) <= 1
    later = orders(1, 500, fee=0)
    later.loc[7, "total"] += 0.05
    assert list(failing(later, train=orders(0, 1000, fee=0)).values()) == [[7]]


def test_a_rare_spelling_that_training_repeats_is_a_value():
    sizes = np.resize(["small", "medium", "large", "xlarge"], 800).astype(object)
    sizes[:3] = "xxlarge"
    table = pd.DataFrame({"size": sizes, "weight": np.random.default_rng(0).normal(9, 1, 800)})
    assert failing(table) == {"misspelt:size:": [0, 1, 2]}
    assert failing(table, train=table) == {}


def test_a_product_holds_for_refunds_too():
    table = export(5)[["quantity", "price", "total"]].assign(
        kind=lambda t: np.where(t.total < 0, "refund", "sale")
    )
    first, second = table.query("total < -10").index[:2]
    right = table.total[first]
    table.loc[first, "total"] *= 10
    table.loc[second, "total"] *= -1
    result = icl.score_table(table)
    assert result.reasons[first].endswith(f"(expected about {right:g})")
    assert result.is_anomaly[[first, second]].all() and result.is_anomaly.sum() <= 3
    assert "total is about 10 times too large in 1 row; elsewhere it is quantity times price." in [
        finding["sentence"] for finding in result.attrs["findings"]
    ]


def test_a_large_total_does_not_put_the_blame_on_its_ordinary_price():
    table = export(5).query("quantity > 0")[["quantity", "price", "total"]].reset_index(drop=True)
    table.loc[0] = 900, 18.0, 16_200.0
    assert {key.split(":")[1] for key, rows in failing(table).items() if 0 in rows} <= {"quantity", "total"}


@pytest.mark.parametrize("name", [lambda order: 5000 + order, "SO-{:05}".format])
def test_lines_of_an_order_that_were_loaded_twice(name):
    lines = export(5).drop_duplicates(["invoice", "item"]).reset_index(drop=True)
    lines["invoice"] = [name(order) for order in pd.factorize(lines.invoice)[0]]
    lines = lines[["invoice", "item", "quantity", "price", "customer"]]
    twice = pd.concat([lines, lines.iloc[[30, 700, 2100]]], ignore_index=True)
    assert failing(twice)["duplicate::"] == [len(lines), len(lines) + 1, len(lines) + 2]
    assert "duplicate::" not in failing(lines.drop(columns="invoice"))


def statement(month, drift):
    rng = np.random.default_rng(month)
    amount = rng.normal(drift, 100, 400).round(2)
    return pd.DataFrame(
        {"amount": amount, "balance": (50_000 + 2500 * month * np.sign(drift) + amount.cumsum()).round(2)}
    )


@pytest.mark.parametrize("rows", [8, 400])
@pytest.mark.parametrize("drift", [-1, 1])
def test_a_running_balance_may_rise_and_fall_but_not_change_its_unit(drift, rows):
    model, later = icl.fit_table(statement(0, drift)), statement(2, drift)[:rows]
    assert failing(later, model) == {}
    for factor in (100, 0.01):
        assert failing(later.assign(balance=later.balance * factor), model)


def test_a_counter_may_start_again():
    table = statement(0, 0)[["amount"]]
    assert (
        failing(table.assign(number=table.index + 1), icl.fit_table(table.assign(number=table.index + 4001)))
        == {}
    )


def test_new_customers_are_routine_but_a_new_branch_is_not():
    def visits(first, count):
        rng = np.random.default_rng(first)
        return pd.DataFrame(
            {"who": [f"no. {k}" for k in first + rng.integers(0, count, 900)], "x": rng.normal(size=900)}
        )

    assert failing(visits(120, 100), train=visits(100, 100)) == {}
    assert list(failing(visits(101, 5), train=visits(100, 5))) == [
        "values:who:no. 105",
        "vanished:who:no. 100",
    ]


@pytest.mark.parametrize(
    ("shift", "ids"), [(0.1, []), (2, ["values:weight:high"]), (-2, ["values:weight:low"])]
)
def test_a_column_that_shifts_by_two_deviations_has_changed(shift, ids):
    before, now = np.random.default_rng(0).normal(70, 6, (2, 800, 2)).round(1)
    before, now = (
        pd.DataFrame(cells, columns=["weight", "pulse"]) for cells in (before, now + [6 * shift, 0])
    )
    assert list(failing(now, train=before)) == ids


def test_a_number_that_is_stuck_at_an_ordinary_value_fails_the_gate():
    rng = np.random.default_rng(0)
    year = pd.DataFrame({"age": rng.integers(18, 92, 1200), "month": rng.integers(1, 13, 1200)})
    model, march = icl.fit_table(year), year[:400].assign(month=3)
    assert "values:month:stuck" not in failing(march, model)
    assert "values:age:stuck" in failing(march.assign(age=45), model)


@pytest.mark.parametrize("blank", ["", "unknown"])
@pytest.mark.parametrize("was_filled", [True, False])
def test_text_must_be_filled_if_it_always_was(was_filled, blank):
    before, now = (
        statement(month, 0)[["amount"]].assign(mail=[f"{month}.{i}@example.org" for i in range(400)])
        for month in (0, 1)
    )
    before.loc[: 5 * (not was_filled) - 1, "mail"] = now.loc[:9, "mail"] = blank
    assert failing(now, icl.fit_table(before)) == ({"blank:mail:": list(range(10))} if was_filled else {})


def test_a_monthly_rate_may_take_a_new_value_but_not_another_unit():
    def months(numbers, rates):
        rng = np.random.default_rng(numbers[0])
        days = pd.date_range("2022-01-01", periods=40, freq="MS")[np.repeat(numbers, 60)]
        return pd.DataFrame(
            {"month": days, "fuel": np.repeat(rates, 60), "sales": rng.normal(900, 50, len(days))}
        )

    model = icl.fit_table(months(range(24), np.random.default_rng(0).normal(1.7, 0.1, 24).round(3)))
    passes = [not failing(months([24], rate), model) for rate in (1.673, 1.402, 2.107, 0.017, 167.3)]
    assert passes == [True, True, True, False, False]


def test_the_rows_of_a_new_category_are_not_flagged_as_a_whole():
    def regions(month):
        return statement(month, 0)[["amount"]].assign(region=np.resize(["North", "South", "East"], 400))

    later = regions(1)
    later.loc[:29, "region"] = "Central"
    assert failing(later, icl.fit_table(regions(0))) == {"values:region:central": []}


def payslips(months, period="date"):
    """Each employee's pay, with its sum since January."""
    rng, slips = np.random.default_rng(0), []
    salary, so_far = rng.lognormal(8.2, 0.35, 120).round(), 0
    for month in range(max(months) + 1):
        gross = (salary + rng.exponential(150, len(salary))).round(2)
        so_far = (gross + so_far * bool(month % 12)).round(2)
        day = pd.Timestamp(2024 + month // 12, month % 12 + 1, 25)
        when = {"date": day, "name": day.month_name(), "number": day.month}[period]
        slips.append(pd.DataFrame({"who": range(1001, 1121), "when": when, "gross": gross, "sum": so_far}))
    return pd.concat([slips[month] for month in months], ignore_index=True)


@pytest.mark.parametrize(
    ("period", "trained", "month"), [("date", 3, 6), ("name", 3, 6), ("number", 6, 6), ("date", 12, 12)]
)
def test_a_running_total_for_each_key_goes_on_but_keeps_its_unit(period, trained, month):
    model, later = icl.fit_table(payslips(range(trained), period)), payslips([month], period)
    assert failing(later, model) == failing(later[:4], model) == {}
    assert failing(later.assign(sum=100 * later["sum"]), model)
    later.loc[2, "sum"] *= 100
    assert list(failing(later, model).values()) == [[2]]
    assert any(2 in rows for rows in failing(later[:4], model).values())


def test_one_general_rise_makes_no_running_total():
    slips = payslips(range(3)).drop(columns="sum")
    slips["gross"] = np.tile(slips.gross[:120], 3) * np.repeat([1, 1.03, 1.03], 120)
    later = slips[240:].assign(when=pd.Timestamp(2024, 4, 25))
    assert "gross" in "".join(failing(later.assign(gross=3 * later.gross), icl.fit_table(slips[:240])))


@pytest.mark.parametrize("factor", [2.2, 0.45])
def test_an_export_that_is_sorted_by_its_amount_has_no_counter(factor):
    rng = np.random.default_rng(0)
    january, february = (pd.DataFrame({"x": np.sort(rng.normal(100, 15, 500)).round(2)}) for _ in range(2))
    (found,) = failing((factor * february).round(2), icl.fit_table(january))
    assert found.startswith("unit:x")


@pytest.mark.parametrize("names", [("Februar", "März"), ("juillet", "août"), ("ENERO", "FEBRERO")])
def test_a_month_may_be_named_in_another_language(names):
    first, second = (statement(k, 0)[["amount"]].assign(when=name) for k, name in enumerate(names))
    assert failing(second, model := icl.fit_table(first)) == {}
    assert failing(second.assign(when="Marketing"), model)


@pytest.mark.parametrize("days", [1, 3, 10])
def test_terms_of_payment_do_not_follow_the_due_date_into_the_next_month(days):
    def invoices(month):
        rng = np.random.default_rng(month)
        day = pd.Timestamp(2024, month, 1) + pd.to_timedelta(rng.integers(0, days, 2000), "D")
        terms = rng.choice([7, 14, 30, 45, 60, 90], 2000)
        due, amount = day + pd.to_timedelta(terms, "D"), rng.lognormal(6, 0.8, 2000).round(2)
        return pd.DataFrame({"day": day, "terms": terms, "due": due, "amount": amount})

    model, later = icl.fit_table(invoices(1)), invoices(2)[:25]
    assert failing(later, model) == {}
    later.loc[3, "terms"] = 3000
    assert list(failing(later, model).values()) == [[3]]


@pytest.mark.parametrize("seed", range(3))
def test_returns_that_training_had_pass_whatever_their_size(seed):
    def lines(seed):
        rng = np.random.default_rng(seed)
        item, is_return = rng.integers(0, 12, 1000), np.arange(1000) < 15
        price, units = np.geomspace(4, 120, 12).round(2)[item], rng.integers(1, 9, 1000) * (1 - 2 * is_return)
        kind, total = np.where(is_return, "return", "sale"), (units * price).round(2)
        return pd.DataFrame({"kind": kind, "item": item, "units": units, "price": price, "total": total})

    later = lines(seed + 3)
    assert failing(later, train=lines(seed)) == {}
    later.loc[3, ["units", "total"]] *= 100
    assert set().union(*failing(later, train=lines(seed)).values()) == {3}
