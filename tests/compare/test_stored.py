"""A user's runs beside the stored ones."""

import numpy as np
import pytest

from icl.compare.stored import against_published, check_tables
from icl.core.errors import InputError
from icl.report import Results

NETWORK = {"definition": {"settings": {"epochs": 5}}}


@pytest.mark.parametrize(
    ("f1", "same", "verdict"), [(40, "1/1", "pass"), (82, "0/1", "pass"), (83, "0/1", "fail")]
)
def test_a_difference_is_judged_against_the_stored_sd(runs, f1, same, verdict):
    # The SD is 10, so one run may differ by 3 * sqrt(2) * 10 = 42.4.
    table = check_tables(runs("wine", "knn", [f1]), runs("wine", "knn", [40, 50, 60]))[0]
    assert table.rows == [["KNN", 1, "50.0", "40.0", f"{f1}.0", same, verdict]]
    assert ("KNN fails: F1 +43.0 on wine, where 42.4 is allowed." in table.notes) == (verdict == "fail")


def test_a_small_shift_on_every_dataset_fails(records):
    names = [f"set{number}" for number in range(25)]
    stored = records("knn", dict.fromkeys(names, [40, 50, 60]))
    (table,) = check_tables(records("knn", dict.fromkeys(names, [50])), stored)
    assert table.rows[0][-1] == "fail" and "on average, where 8.5 is allowed" in table.notes[1]


def test_without_a_stored_spread_only_the_same_result_passes(runs):
    for f1, verdict in ((50.01, "pass"), (51, "fail")):
        assert check_tables(runs("wine", "knn", [f1]), runs("wine", "knn", [50]))[0].rows[0][-1] == verdict


def test_runs_as_unlike_as_other_seeds_rarely_fail(records):
    rng = np.random.default_rng(0)
    own, stored = (
        [
            r
            for m in range(100)
            for r in records(f"net{m}", {f"set{d}": rng.normal(50, 5, n) for d in range(3)})
        ]
        for n in (2, 10)
    )
    assert sum(row[-1] == "fail" for row in check_tables(own, stored)[0].rows) <= 4


def test_networks_are_named_as_chaotic_and_other_differences_are_not_excused(runs):
    own, stored = (
        runs("wine", "icl", f1s, **NETWORK) + runs("wine", "knn", f1s) for f1s in ([45], [40, 50, 60])
    )
    chaotic, other = check_tables(own, stored)[0].notes[1:]
    assert chaotic.startswith("Chaotic training: ICL.") and other.startswith(
        "These should repeat exactly, but did not: KNN."
    )


def test_only_runs_of_the_same_seed_data_and_method_are_checked(runs):
    stored = runs("wine", "knn", [80, 90])
    table = check_tables(runs("wine", "knn", [80, 90, 5]), stored)[0]
    assert table.rows[0][-2:] == ["2/2", "pass"] and table.notes[-1].endswith("1 run.")
    for other in ({"data": {"checksum": "other"}}, {"definition": {"revision": 2}}):
        assert check_tables(runs("wine", "knn", [80], **other), stored) == []
    assert check_tables([], stored) == check_tables(stored, []) == []


def test_stored_runs_complete_yours_only_if_data_and_settings_are_the_same(runs):
    own = runs("wine", "knn", [10]) + runs("wine", "lof", [10], definition={"revision": 2})
    own += runs("glass", "knn", [10], data={"checksum": "other"}) + runs("pumps", "knn", [10])
    ledger = [
        r for d in ("wine", "glass", "kdd") for m in ("knn", "lof", "pca") for r in runs(d, m, [90, 90])
    ]
    table, *_, check, _ = against_published(Results(own), Results(ledger)).outputs
    assert table.columns == ["Dataset", "KNN", "LOF", "PCA"]
    assert [[row[0], *(cell.mean for cell in row[1:])] for row in table.rows] == [["wine", 50, 10, 90]]
    assert "glass" in table.notes[-1] and "lof" in table.notes[-2]
    assert [(row[0], row[-1]) for row in check.rows] == [("KNN", "fail")]
    with pytest.raises(InputError, match="published ledger"):
        against_published(Results(runs("pumps", "knn", [10])), Results(ledger))
