import numpy as np
import pandas as pd
import pytest

from icl.core.errors import InputError
from icl.io.options import TableOptions
from icl.io.reading import read_table
from icl.tabular.blanks import Guesser
from icl.tabular.matrix import read_matrix
from icl.tabular.schema import describe_columns

N = 200
random = np.random.default_rng(0)


def described(frame, **options):
    table = read_table(frame)
    return describe_columns(table, table.take(np.arange(table.n_rows)), TableOptions(**options))


def among(*values):
    return random.choice(values, N)


@pytest.mark.parametrize(
    ("name", "cells", "verdict"),
    [
        ("amount", random.normal(size=N).astype(str), "number"),
        ("salary", random.integers(20_000, 90_000, N), "number"),
        ("rating", among(1, 2, 3), "number"),
        ("weight", [f"{w:.1f} kg" for w in random.random(N)], "number"),
        ("count", ["many", *range(100, 100 + 3 * (N - 1), 3)], "number"),
        ("doors", among("2", "3", "5more"), "category"),
        ("agent", among("007", "012", "120"), "category"),
        ("store_id", among(3, 14, 15), "category"),
        ("grade", pd.Categorical(among(1, 2, 3)), "category"),
        ("paid", among("Yes", "no", " TRUE"), "boolean"),
        ("when", among("3 Jan 2024", "2024-02-01"), "date"),
        ("shipped", random.integers(45_000, 45_300, N), "date"),
        ("x", random.permutation(N), "identifier"),
        ("customerId", random.integers(0, 10**6, N), "identifier"),
        ("token", [f"{i:x}-z" for i in range(N)], "identifier"),
        ("remark", [f"called back about order {i}" for i in range(N)], "free text"),
        ("spare", [""] * N, "empty"),
        ("rare", [1.5, 2.5, *[None] * (N - 2)], "mostly blank"),
    ],
)
def test_the_kind_of_a_column(name, cells, verdict):
    column = described(pd.DataFrame({"other": random.random(N), name: cells}))[1]
    assert (column.why or column.kind) == verdict


def test_flags_override_kinds():
    frame = pd.DataFrame({"id": range(N), "size": among(1, 2), "a": among(1, 2), "b,c": among(1, 2)})
    columns = described(frame, number="ID", category="size,a", ignore="b,c")
    assert [column.kind for column in columns] == ["number", "category", "category", "aside"]
    with pytest.raises(InputError, match="no column 'sise', which --ignore needs. Is it 'size'"):
        described(frame, ignore="sise")
    with pytest.raises(InputError, match="No cell of column 'size' reads as a date"):
        described(frame, date="size")


def test_too_many_categories_are_set_aside_or_refused():
    frame = pd.DataFrame({"x": random.random(3300), "town": [f"t{i % 1100}" for i in range(3300)]})
    assert described(frame)[1].why == "over 1,000 values"
    with pytest.raises(InputError, match="limit for a category is 1,000"):
        described(frame, category="town")


def test_na_and_007_stay_what_they_are():
    frame = pd.DataFrame(
        {
            "region": among("NA", "EU"),
            "area": among("NA", "Europe", "Asia"),
            "code": among("007", "7", "07"),
            "colour": ["NA", *among("red", "Red ", "blue")[1:]],
        }
    )
    levels = [{level.lower() for level in column.levels} for column in described(frame)]
    assert levels == [{"na", "eu"}, {"na", "europe", "asia"}, {"007", "7", "07"}, {"red", "blue"}]


def test_a_stray_word_is_reported_by_row_and_counts_as_a_blank(write):
    rows = [f"{x:.2f},{y:.2f}" for x, y in random.normal(size=(30, 2))]
    stray, blank, coded = (write("\n".join(["x,y", *rows, f"{x},1"]), f"{x}.csv") for x in ("oops", "", -999))
    assert "in x: 'oops' in row 31 (line 32)" in read_matrix(stray).summary[-1]
    np.testing.assert_array_equal(read_matrix(stray).X, read_matrix(blank).X)
    np.testing.assert_array_equal(read_matrix(coded, TableOptions(missing=-999)).X, read_matrix(blank).X)


def test_guesses_are_the_gaussian_conditional_mean():
    covariance = np.array([[1, 0.8, 0.3], [0.8, 1, 0.5], [0.3, 0.5, 1]])
    filled = Guesser(np.zeros(3), np.linalg.inv(covariance)).fill(
        np.array([[np.nan, 2, np.nan], [1, 2, np.nan]])
    )
    np.testing.assert_allclose(filled[0], [1.6, 2, 1.0])
    np.testing.assert_allclose(filled[1, 2], covariance[2, :2] @ np.linalg.solve(covariance[:2, :2], [1, 2]))


def test_only_blanks_that_follow_a_pattern_become_a_feature():
    status, x = among("open", "closed"), random.normal(size=N)
    frame = pd.DataFrame(
        {"status": status, "fee": np.where(status == "open", np.nan, x), "age": np.where(x > 9, 0, np.nan)}
    )
    frame.loc[random.random(N) < 0.7, "age"] = 3.5
    assert read_matrix(frame).feature_names == ["status", "fee[0]", "age", "fee[1]"]


def test_a_category_of_many_values_takes_few_features_and_keeps_its_relation():
    item, shop = random.integers(0, 60, (2, 2000))
    price = random.normal(size=60)[item] + random.normal(0, 0.05, 2000)
    encoded = read_matrix(
        pd.DataFrame({"price": price, "item": [f"i{i}" for i in item], "shop": [f"s{s}" for s in shop]})
    )
    assert encoded.feature_names == ["price", "item[0]", "item[1]", "shop"]
    assert abs(np.corrcoef(encoded.X[:, 0], encoded.X[:, 2])[0, 1]) > 0.9


def test_extreme_values_still_give_finite_features():
    frame = pd.DataFrame(
        {"a": among(1e308, -1e308, 0.5), "b": among(5e-324, 0.0), "c": among(np.inf, 1.0, 2.5)}
    )
    assert np.isfinite(read_matrix(frame).X).all()


@pytest.mark.parametrize(
    ("normal", "odd", "options"), [(0, 1, {}), ("no", "YES", {}), (1, -1, {}), ("b", "a", {"anomaly": "a"})]
)
def test_labels(normal, odd, options):
    frame = pd.DataFrame({"x": random.random(10), "y": [odd] * 2 + [normal] * 8})
    encoded = read_matrix(frame, TableOptions(label="y", **options))
    assert (encoded.y.tolist(), encoded.feature_names) == ([1] * 2 + [0] * 8, ["x"])
