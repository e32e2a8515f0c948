"""Households as surveys record them: skewed, capped and loosely related. Only their errors are findings."""

import numpy as np
import pandas as pd
import pytest

import icl
from icl.tabular.cell_model.constants import THRESHOLD
from icl.tabular.cell_model.marks import slipped

ROWS = 1000


def findings(table):
    return {finding["id"]: sorted(finding["rows"]) for finding in icl.score_table(table).attrs["findings"]}


def households(seed=0):
    rng = np.random.default_rng(seed)
    wealth = rng.normal(0, 1, ROWS)
    return pd.DataFrame(
        {
            "spending": np.exp(9 + wealth + rng.normal(0, 0.3, ROWS)).round(),
            "food": (0.4 - 0.1 * wealth + rng.normal(0, 0.02, ROWS)).round(3),
            "percent": rng.integers(1, 100, ROWS),
            "town": rng.choice(["North", "South", "East"], ROWS),
        }
    )


def scaled(table, column, count, factor):
    return table.assign(**{column: (table[column] * np.where(table.index < count, factor, 1)).round(9)})


@pytest.mark.parametrize("count", [20, 200])
def test_negated_amounts_are_found_where_a_straight_line_would_expect_some(count):
    found = findings(scaled(households(), "spending", count, -1))
    assert found["value:spending:sign"] == list(range(count))


def test_losses_that_a_difference_predicts_are_no_errors():
    rng = np.random.default_rng(0)
    sales = rng.lognormal(8, 1, ROWS).round()
    costs = (sales * rng.normal(0.85, 0.15, ROWS)).round()
    assert "value:profit:sign" not in findings(
        pd.DataFrame({"sales": sales, "costs": costs, "profit": sales - costs})
    )


@pytest.mark.parametrize("count", [20, 50, 200])
def test_fractions_among_percentages_are_found_although_small_percentages_occur(count):
    table = scaled(households(), "percent", count, 0.01)
    scored = icl.score_table(table)
    (finding,) = (f for f in scored.attrs["findings"] if f["column"] == "percent")
    assert finding["id"] == "value:percent:x0.01"
    assert sorted(finding["rows"]) == list(range(count))
    assert f"expected about {households().percent[0]}" in scored.reasons[0]


def test_a_flag_is_no_factor_that_excuses_the_rows_without_it():
    rng = np.random.default_rng(0)
    urgent = (rng.random(ROWS) < 0.5).astype(int)
    stays = pd.DataFrame(
        {"urgent": urgent, "ward": np.where(urgent == 1, "Acute", rng.choice(["Bones", "Eyes"], ROWS))}
    )
    stays["nights"] = np.ceil(rng.lognormal(1.6 + 0.45 * urgent, 0.5))
    assert findings(scaled(stays, "nights", 200, 1000))["value:nights:x1000"] == list(range(200))


def test_two_capped_incomes_have_no_order():
    rng = np.random.default_rng(2)
    before = rng.normal(16_000, 8000, ROWS)
    after = before + rng.normal(2500, 5000, ROWS)
    table = pd.DataFrame({"before": before.clip(0, 25_243.55), "after": after.clip(0, 25_564.67)}).round(2)
    assert not [name for name in findings(table) if name.startswith("order")]


def marriages(seed, premium):
    """A fifth of the people differ from most of their age. A `premium` in their wages bears that out."""
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 66, ROWS)
    is_odd = rng.random(ROWS) < 0.2
    is_married = (age > 35) ^ is_odd
    wage = rng.normal(100 + premium * is_married, 20).round(1)
    table = pd.DataFrame({"age": age, "status": np.where(is_married, "married", "single"), "wage": wage})
    return table, np.flatnonzero(is_odd).tolist()


@pytest.mark.parametrize("seed", range(2))
def test_exceptions_that_another_number_bears_out_are_no_errors(seed):
    assert "value:status:" not in findings(marriages(seed, premium=12)[0])
    table, wrong = marriages(seed, premium=0)
    assert findings(table)["value:status:"] == wrong


def test_a_repair_that_is_rounded_does_not_blame_the_unrounded_cell_it_was_computed_from():
    logs = np.random.default_rng(0).normal(5.5, 0.3, ROWS)
    table = pd.DataFrame({"log": logs, "wage": np.exp(logs)})
    table.loc[:199, "log"] = 1000 * logs[:200]
    assert findings(table) == {"value:log:x1000": list(range(200))}


@pytest.mark.parametrize(
    "pair",
    [
        ("Skirts", "Shirts"),
        ("Microeconomics", "Macroeconomics"),
        ("Eastern A", "Eastern B"),
        ("Gold+", "Gold"),
    ],
)
def test_a_frequent_other_letter_makes_another_value(pair):
    group = np.where(np.arange(ROWS) < 200, *pair)
    assert "misspelt:group:" not in findings(households().assign(group=group))


def test_a_lesser_value_has_frequent_misspellings_too():
    job = np.repeat(["Farmmer", "Farmer", "Clerk"], [30, 170, 800])
    assert findings(households().assign(job=job))["misspelt:job:"] == list(range(30))


@pytest.mark.parametrize("seed", [12, 24])
def test_states_that_differ_by_a_letter_are_no_misspellings(seed):
    states = "CA TX FL NY PA IL OH GA NC MI NJ VA WA AZ TN MA IN MO MD WI CO MN SC AL LA KY OR OK CT UT IA NV"
    shares = 1 / np.arange(1, 33)
    state = np.random.default_rng(seed).choice(states.split(), ROWS, p=shares / shares.sum())
    assert not [name for name in findings(households().assign(state=state)) if ":state:" in name]


def test_a_size_with_a_further_letter_is_no_misspelling():
    size = np.repeat(["XXL", "XL", "L", "M"], [3, 197, 400, 400])
    assert "misspelt:size:" not in findings(households().assign(size=size))


def test_a_narrow_block_of_numbers_is_no_slip_of_a_wide_one():
    rng = np.random.default_rng(0)
    person = np.where(np.arange(ROWS) < 300, 269 + rng.geometric(0.25, ROWS), 1 + rng.poisson(2.3, ROWS))
    assert not [name for name in findings(households().assign(person=person)) if ":person:" in name]


def test_99_above_a_short_scale_is_called_a_code():
    years = np.random.default_rng(0).normal(11, 2, ROWS).round()
    years[:30] = 99
    assert findings(households().assign(years=years))["code:years:99"] == list(range(30))


def test_zeros_give_two_shares_no_order():
    rng = np.random.default_rng(2)
    has_share = rng.random(ROWS) < 0.5
    often = has_share * rng.lognormal(-1.4, 1.1, ROWS)
    seldom = (rng.random(ROWS) < np.where(has_share, 0.26, 0.04)) * rng.lognormal(-0.9, 1, ROWS)
    found = findings(pd.DataFrame({"often": often.round(3), "seldom": seldom.round(2)}))
    assert not [name for name in found if name.startswith("order")]


def test_the_living_of_one_year_are_alike_by_chance():
    rng = np.random.default_rng(0)
    born, span = rng.integers(1850, 1960, ROWS), rng.normal(70, 15, ROWS).round()
    table = pd.DataFrame({"born": born, "life": np.minimum(span, 1992 - born), "dead": span < 1992 - born})
    assert "duplicate::" not in findings(
        table.assign(hand=rng.choice(["left", "right"], ROWS, p=[0.15, 0.85]))
    )


def test_a_fifth_of_exchanged_numbers_is_found_where_they_are_never_close():
    rng = np.random.default_rng(0)
    age, siblings = 18 + rng.gamma(2.5, 11, ROWS).round(), rng.geometric(0.3, ROWS).clip(max=15)
    age[:200], siblings[:200] = siblings[:200].copy(), age[:200].copy()
    scored = icl.score_table(pd.DataFrame({"age": age, "siblings": siblings}))
    assert scored.is_anomaly[:200].all() and scored.is_anomaly[200:].sum() < 3


def panel(seed):
    """Three interviews with each of 300 people."""
    rng = np.random.default_rng(0)
    person = np.random.default_rng(seed).permutation(np.repeat(np.arange(300), 3))
    born, town = rng.integers(1940, 2000, 300), rng.choice(["North", "South", "East"], 300)
    table = pd.DataFrame({"person": [f"P{k:04}" for k in person], "born": born[person], "town": town[person]})
    return table.assign(hours=np.random.default_rng(seed).normal(38, 5, 900).round(1))


@pytest.mark.parametrize("column", ["born", "town"])
def test_a_private_model_finds_a_person_who_disagrees_with_their_other_rows(tmp_path, column):
    icl.fit_table(panel(1)).save(tmp_path / "m")
    assert not any(part.keys for part in icl.load(tmp_path / "m").fitted.parts)
    batch = panel(2)
    batch.loc[0, column] = next(value for value in batch[column] if value != batch[column][0])
    found = icl.score_table(batch, model=tmp_path / "m").attrs["findings"]
    assert [(f["column"], f["rows"]) for f in found if f["kind"] != "chance"] == [(column, [0])]


@pytest.mark.parametrize("count", [30, 200])
def test_a_model_finds_fractions_among_its_percentages(count):
    train, batch = (table.assign(percent=1 + table.percent % 31) for table in map(households, (0, 1)))
    scored = icl.score_table(scaled(batch, "percent", count, 0.01).sample(frac=1, random_state=0), train)
    found = {f["id"]: sorted(scored.index[f["rows"]]) for f in scored.attrs["findings"]}
    assert found["value:percent:x0.01"] == list(range(count))


@pytest.mark.parametrize("parts", [4, 12])
def test_quarters_and_twelfths_among_whole_numbers_are_no_slips(parts):
    table = households().astype({"percent": float})
    table.loc[:89, "percent"] = (np.random.default_rng(0).integers(1, parts, 90) / parts).round(2)
    assert "value:percent:x0.01" not in findings(table)


def test_a_doubled_initial_is_a_misspelling():
    sex = np.repeat(["MM", "M", "F"], [10, 490, 500])
    assert findings(households().assign(sex=sex))["misspelt:sex:"] == list(range(10))


def test_a_few_rows_that_agree_by_luck_make_no_rule():
    train = pd.DataFrame({"chamber": ["house"] * 34 + ["senate"] * 11})
    train["region"] = ["north", "south"] * 17 + ["north"] * 11
    batch = pd.DataFrame({"chamber": ["senate"], "region": ["south"]})
    assert icl.score_table(batch, train).anomaly_score[0] < THRESHOLD


@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_on_one_side_of_values_around_zero_is_no_slip(seed):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=2000)
    is_other = np.arange(2000) < 140
    assert not slipped(y + 8 * is_other, np.full(2000, 0.09)).any()
    assert slipped(y * np.where(is_other, 1000, 1), np.full(2000, 0.09))[is_other].mean() > 0.8


@pytest.mark.parametrize(("rows", "seed"), [(150, 8), (300, 5)])
def test_a_heavy_tail_through_zero_has_no_lost_signs(rows, seed):
    y = (np.random.default_rng(seed).standard_t(3, rows) + 1.5).round(2)
    assert not slipped(y, np.full(rows, 1.5)).any()
