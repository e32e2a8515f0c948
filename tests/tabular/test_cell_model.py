"""What the default model finds, whom it blames, and what it leaves alone."""

import json

import numpy as np
import pandas as pd
import pytest

import icl
from icl.core.errors import InputError
from icl.tabular import training_rows


def orders(n=600, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "qty": rng.integers(1, 20, n),
            "price": rng.uniform(5, 50, n).round(2),
            "age": rng.integers(18, 70, n).astype(float),
            "region": rng.choice(["North", "South", "East"], n),
        }
    )
    return table.assign(total=(table.qty * table.price).round(2))


def flagged(result):
    return np.flatnonzero(result.is_anomaly).tolist()


def found(table, train=None, **options):
    """The rows of each finding that fails a gate, by its id."""
    findings = icl.score_table(table, train, **options).attrs["findings"]
    return {f["id"]: sorted(f["rows"]) for f in findings if f["kind"] not in ("period", "chance")}


def sentences(result):
    return [finding["sentence"] for finding in result.attrs["findings"] if finding["kind"] != "chance"]


@pytest.mark.parametrize("count", [1, 15])
def test_totals_that_are_a_tenth_off_are_one_finding(count):
    table = orders()
    right = table.total[0]
    table.loc[: count - 1, "total"] = (1.1 * table.total[:count]).round(2)
    result = icl.score_table(table)
    assert flagged(result) == list(range(count))
    assert result.reasons[0] == f"total = {table.total[0]:g} (expected about {right:g})"
    (finding,) = result.attrs["findings"]
    assert (finding["column"], finding["count"], sorted(finding["rows"])) == ("total", count, flagged(result))
    assert finding["sentence"].endswith("; elsewhere it is qty times price.")
    json.dumps(result.attrs)


def test_a_sum_that_is_one_off():
    table = pd.DataFrame(
        np.random.default_rng(0).integers(0, 500, (600, 3)), columns=["open", "bought", "sold"]
    )
    table["close"] = table.open + table.bought - table.sold
    table.loc[7, "close"] += 2
    result = icl.score_table(table)
    assert flagged(result) == [7]
    assert sentences(result)[0].endswith("elsewhere it is open plus bought minus sold.")


def test_the_cell_whose_repair_explains_the_row_is_blamed():
    table = orders().assign(
        weight=lambda t: (t.qty * np.random.default_rng(1).normal(2, 0.02, len(t))).round(2)
    )
    table.loc[3, ["qty", "price", "total", "weight"]] = 12, 20.0, 80.0, 8.01
    assert icl.score_table(table).reasons[3] == "qty = 12 (expected about 4)"


def test_a_wrong_price_is_found_although_its_total_agrees():
    rng = np.random.default_rng(0)
    table = orders().assign(product=rng.choice(["cable", "mouse", "screen"], 600))
    table["price"] = (
        table["product"].map({"cable": 9, "mouse": 30, "screen": 200}) * rng.normal(1, 0.03, 600)
    ).round(2)
    table.loc[5, ["product", "price"]] = "cable", 90.0
    result = icl.score_table(table.assign(total=(table.qty * table.price).round(2)))
    assert flagged(result) == [5]
    assert result.reasons[5].startswith("price = 90 (expected about ")
    assert sentences(result)[0].startswith("price is about 10 times too large in 1 row")


def test_swapped_cells_are_one_finding():
    table = orders()
    table.loc[4, ["price", "total"]] = table.loc[4, ["total", "price"]].to_numpy()
    assert sentences(icl.score_table(table)) == ["price and total look swapped in 1 row."]


@pytest.mark.parametrize("name", [lambda u: f"user_{u}", lambda u: 10_000 + 7 * u])
def test_a_value_that_is_odd_only_for_its_user_among_thousands(name, monkeypatch):
    monkeypatch.setattr(training_rows, "FIT_ROWS", 2000)
    rng = np.random.default_rng(0)
    users = rng.permutation(np.repeat(np.arange(1500), 4))
    usual = rng.choice([10, 100, 1000], 1500)[users]
    table = pd.DataFrame(
        {"user_id": [name(u) for u in users], "spent": (usual * rng.normal(1, 0.05, 6000)).round(2)}
    )
    row = int(np.argmin(usual))
    table.loc[row, "spent"] = 100.0
    result = icl.score_table(table)
    assert result.anomaly_rank[row] == 1 and result.is_anomaly.sum() <= 6
    assert sentences(result)[0].endswith("elsewhere it follows user_id.")


def test_a_category_that_contradicts_its_row():
    table = orders().assign(office=lambda t: t.region.map({"North": "Oslo", "South": "Rome", "East": "Riga"}))
    table = table.assign(tax=table.region.map({"North": 25, "South": 22, "East": 21}))
    table.loc[9, ["region", "office", "tax"]] = "North", "Rome", 25
    result = icl.score_table(table)
    assert flagged(result) == [9]
    assert result.reasons[9].startswith("office = Rome (expected Oslo, given ")


def test_misspellings_are_told_from_rare_values():
    table = orders().assign(grade=np.resize(["Class A", "Class B", "Class C"], 600))
    table.loc[:1, "region"] = "Nroth", "Souuth"
    table.loc[2:4, "grade"] = "Class D"
    result = icl.score_table(table)
    assert flagged(result) == [0, 1]
    assert sorted(sentences(result)[0].removeprefix("region is misspelt in 2 rows: ")[:-1].split(", ")) == [
        "Nroth for North",
        "Souuth for South",
    ]


def test_cells_that_are_certainly_wrong_are_flagged():
    table = orders().astype({"price": object})
    right = table.price[0]
    table.loc[:2, "price"] = "#REF!", "Infinity", "twelve"
    result = icl.score_table(table.assign(age=table.age.mask(table.index == 3, np.inf)))
    assert flagged(result) == [0, 1, 2, 3]
    assert result.reasons[0] == f"price = #REF! (not a number, expected about {right:g})"


@pytest.mark.parametrize("count", [8, 18, 90])
@pytest.mark.parametrize("wild", [lambda x: -999, lambda x: 1000 * x])
def test_large_errors_and_codes_hide_no_smaller_error(count, wild):
    table = pd.DataFrame(np.random.default_rng(0).normal(20, 1, (600, 2)).round(2), columns=["a", "b"])
    table.loc[10 : 9 + count, "a"] = wild(table.a[10 : 10 + count])
    table.loc[:1, "a"] = 34, 6
    assert icl.score_table(table).is_anomaly[:2].all()


def test_a_frequent_code_is_one_finding_unless_training_had_it():
    old, new = orders(), orders(seed=1)
    old.loc[:89, "age"] = new.loc[:89, "age"] = -999
    assert found(new) == {"code:age:-999": list(range(90))}
    assert found(new, old) == {}


def test_a_collapse_a_zero_and_a_wrong_sign():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"flow": rng.gamma(8, 50, 800).round(2), "visits": rng.poisson(2, 800)})
    table.loc[:1, "flow"], table.loc[2, "visits"] = (1.5, 0), -1
    assert flagged(icl.score_table(table)) == [0, 1, 2]


def test_mostly_blank_and_mostly_zero_columns_are_checked():
    table, rng = orders(), np.random.default_rng(1)
    table["refund"] = (table.total / 2).round(2).where(table.index % 10 == 0)
    table["discount"] = np.where(rng.random(600) < 0.1, rng.exponential(5, 600).round(2), 0)
    table.loc[10, "refund"], table.loc[11, "discount"] = table.total[10], 5000
    assert flagged(icl.score_table(table)) == [10, 11]


def test_a_blank_counts_only_where_the_row_says_there_should_be_none():
    table = orders().assign(status=np.resize(["open", "paid", "paid"], 600))
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.02).assign(status=table.status)
    table["fee"] = np.where(
        table.status == "paid", np.random.default_rng(1).normal(9, 1, 600).round(2), np.nan
    )
    table.loc[1, "fee"] = np.nan
    result = icl.score_table(table)
    assert flagged(result) == [1]
    assert result.reasons[1].startswith("fee = blank (expected about ")


def clean_table(n, seed):
    rng = np.random.default_rng(seed)
    table = orders(n, seed).assign(
        clicks=rng.negative_binomial(0.5, 0.02, n),
        income=rng.lognormal(10, 1, n).round(),
        change=rng.standard_t(5, n),
        rate=np.where(rng.random(n) < 0.02, 0.1 + 0.2, 0.3),
        bonus=np.where(rng.random(n) < 0.07, rng.exponential(5, n).round(2), 0),
        returned=rng.random(n) < 0.03,
    )
    return table


def test_clean_rows_are_hardly_flagged_alone_and_at_the_stated_rate_with_training_rows():
    fresh = clean_table(4000, 1)
    assert icl.score_table(fresh).is_anomaly.mean() <= 0.0025
    result = icl.score_table(fresh, clean_table(2000, 2), false_alarms=0.02)
    assert 0.012 < result.is_anomaly.mean() < 0.03
    assert result.attrs["findings"][-1]["kind"] == "chance"


def month(number, seed):
    days = pd.Timestamp(2025, number, 1) + pd.to_timedelta(np.arange(600) % 28, "D")
    return orders(seed=seed).assign(day=days, month=number)


@pytest.fixture(scope="module")
def january():
    return icl.fit_table(month(1, 0))


@pytest.mark.parametrize(
    ("change", "sentence"),
    [
        (lambda t: t, None),
        (lambda t: t.assign(age=np.nan), "age is blank in 600 rows; in training 0% of it was."),
        (
            lambda t: t.assign(price=100 * t.price),
            "price is about 100 times what it was in training, as after a change of unit.",
        ),
        (
            lambda t: t.assign(
                region=t.region.mask(t.index >= 500, "West"), age=t.age.mask(t.index >= 500, t.age + 200)
            ),
            "region has the new value West in 100 rows.",
        ),
        (
            lambda t: t.assign(total=(1.2 * t.total).round(2)),
            "total no longer fits the other columns; in training it is qty times price.",
        ),
    ],
)
def test_a_change_to_a_column_is_one_finding_and_real_faults_rank_first(january, change, sentence):
    february = change(month(2, 1))
    february.loc[0, "day"] = pd.Timestamp(2024, 2, 10)
    february.loc[1, "total"] = round(1.1 * february.total[1], 2)
    result = icl.score_table(february, model=january)
    assert sorted(result.anomaly_rank[:2]) == [1, 2] and result.is_anomaly[:2].all()
    assert result.is_anomaly.mean() < 0.03
    changes = [f for f in result.attrs["findings"] if not f["rows"]]
    assert [f["column"] for f in changes if f["kind"] == "period"] == ["day", "month"]
    assert [f["sentence"] for f in changes if f["kind"] != "period"] == [sentence] * bool(sentence)


def test_a_single_row_of_next_month_is_not_flagged_for_its_date(january):
    assert flagged(icl.score_table(month(2, 1).assign(month=1)[:1], model=january)) == []


@pytest.mark.parametrize(
    "table",
    [
        orders(5),
        orders(5)[["price"]],
        orders(40)[["region"]],
        pd.DataFrame({"a": [1.0] * 6, "b": [0] * 6, "c": ["x"] * 6}),
        pd.DataFrame({"a": [1.5, *[None] * 29], "b": ["x", "y", *[None] * 28], "c": [0] * 29 + [3]}),
        pd.DataFrame(
            {"a": np.resize([1e308, -1e308, 0.5], 200), "b": np.resize([5e-324, 0], 200), "c": np.inf}
        ).assign(d=np.arange(200) ** 9.0),
        pd.DataFrame(np.random.default_rng(0).normal(size=(12, 40))),
    ],
)
@pytest.mark.filterwarnings("error")
def test_awkward_tables_get_a_result(table, tmp_path):
    assert np.isfinite(icl.score_table(table, report=tmp_path / "page.html", top=3).anomaly_score).all()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"a": [None] * 9, "b": [""] * 9}), r"no column to score.*a \(empty\)"),
        (pd.DataFrame({"note": [f"call back about order {i}" for i in range(30)]}), "free text"),
        (orders(4), "only 4 rows"),
    ],
)
def test_tables_with_nothing_to_learn_from_get_a_message(table, message):
    with pytest.raises(InputError, match=message):
        icl.score_table(table)


def test_lof_is_not_misled_by_repeated_rows():
    X = np.r_[
        np.full((30, 2), 5.0), 5 + np.random.default_rng(0).normal(size=(200, 2)), [[40, 40], [-30, 20]]
    ]
    for train in (None, pd.DataFrame(np.r_[X[:230], X[:30]])):
        assert sorted(icl.score_table(pd.DataFrame(X), train, method="lof").anomaly_rank[-2:]) == [1, 2]


def test_a_few_products_priced_in_cents():
    def sales(seed, factor):
        product = np.random.default_rng(seed).integers(0, 100, 1500)
        price = np.random.default_rng(0).uniform(5, 90, 100).round(2)[product] * np.where(
            product < 3, factor, 1
        )
        return pd.DataFrame({"product": [f"p{i}" for i in product], "price": price})

    later = sales(2, 100)
    assert found(later, sales(1, 1)) == {"value:price:x100": np.flatnonzero(later.price > 100).tolist()}


def test_a_changed_column_leaves_the_training_rows_as_the_standard_for_whole_rows():
    rng = np.random.default_rng(0)
    train, later = (pd.DataFrame(rng.normal(size=(400, 20))) for _ in range(2))
    # Most of the later rows are a little off in every column, and one column is in a new unit.
    later[0] = 50 + 100 * later[0]
    later.iloc[:240, 1:] = later.iloc[:240, 1:] / 2 + np.resize([-1.2, 1.2], 19)
    result = icl.score_table(later, train, explain=0)
    assert [f["column"] for f in result.attrs["findings"] if f["kind"] == "values"] == ["0"]
    assert (result.anomaly_rank[:240] <= 240).mean() > 0.8


def test_a_wild_cell_in_a_column_that_settles_another():
    rng = np.random.default_rng(0)
    grade = rng.integers(1, 41, 1000)
    pay = (100 * np.exp(np.arange(41) / 10 + rng.normal(0, 0.3, 41))).round()
    table = pd.DataFrame({"grade": grade, "pay": pay[grade]})
    table.loc[0, "grade"] *= 1000
    assert flagged(icl.score_table(table)) == [0]


def test_blanks_count_only_in_a_column_that_training_always_filled():
    old, later = orders(), orders(seed=1)
    old.loc[::15, "total"] = later.loc[40:79, "total"] = later.loc[:39, "region"] = None
    assert found(later, old) == {"blank:region:": list(range(40))}


@pytest.mark.parametrize("is_trained", [False, True])
@pytest.mark.filterwarnings("error")
def test_the_largest_numbers_are_flagged_without_overflow(is_trained):
    table = orders(200).astype({"price": float, "total": float})
    table.loc[3, "total"], table.loc[5, "price"], table.loc[7, ["price", "total"]] = 1e308, -1e308, 1e308
    assert icl.score_table(table, orders(400) if is_trained else None).is_anomaly[[3, 5, 7]].all()
