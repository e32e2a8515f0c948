"""The monthly job: --findings, --accept and the gate."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import icl
from icl.cli.main import main

FIXTURE = Path(__file__).parents[1] / "fixtures/findings_v1.json"


def readings(month, codes=12):
    """A month of sensor readings, whose first rows hold a code for missing."""
    random = np.random.default_rng(month)
    table = pd.DataFrame({"level": random.normal(60, 4, 300), "litres": random.integers(10, 90, 300)})
    table["cost"] = table.litres * 1.25
    table.loc[: codes - 1, "level"] = -999
    return table.round(2)


def gate(table, *flags):
    table.to_csv("month.csv", index=False)
    return main(["score", "month.csv", "--fail-on-findings", *map(str, flags)])


def test_the_file_lists_every_cell_by_the_row_that_the_page_shows(command):
    table = readings(1)
    table.loc[100, ["litres", "cost"]] = 40, 5000
    assert gate(table, "--findings", "found.json") == 3
    content = json.loads(Path("found.json").read_text("utf-8"))
    cells = {finding["column"]: finding["cells"] for finding in content["findings"]}
    assert content["version"] == 1
    assert cells["cost"] == [{"row": 101, "value": "5000.0", "expected": "50.00"}]
    assert [(cell["row"], cell["value"]) for cell in cells["level"]] == [(i, "-999.0") for i in range(1, 13)]


def test_a_released_file_sets_its_findings_aside_in_a_later_month(command, capsys):
    later = readings(2, codes=40)
    assert gate(later) == 3
    assert gate(later, "--accept", FIXTURE, "--findings", "next.json", "--out", "out.csv") == 0
    assert "1 accepted finding, in 40 rows" in capsys.readouterr().out
    assert not pd.read_csv("out.csv").is_anomaly.any()
    assert gate(readings(3, codes=3), "--accept", "next.json") == 0


def test_another_error_in_the_same_column_or_row_is_still_found():
    table = readings(2)
    table.loc[200, "level"] *= 100
    table.loc[3, "cost"] *= 10
    scored = icl.score_table(table, accept=FIXTURE)
    assert scored.index[scored.is_anomaly].tolist() == [3, 200]
    assert "level" not in scored.reasons[3]
    assert not icl.score_table(table, accept=[FIXTURE, *scored.attrs["findings"]]).is_anomaly.any()


@pytest.mark.parametrize("factor", [100, 0.01])
def test_slips_of_a_loosely_predicted_amount_are_accepted_as_one_finding(factor):
    random = np.random.default_rng(0)
    amount = random.lognormal(6, 0.2, 1000)
    amount[:120] *= factor
    amount[120] = 400 * factor**0.75
    table = pd.DataFrame({"amount": amount, "other": random.normal(size=1000)}).round(2)
    scored = icl.score_table(table, accept=[{"id": f"value:amount:x{factor}"}])
    assert scored.index[scored.is_anomaly].tolist() == [120]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"version": 1, "findings": [{"id": "a"},]}', "not valid JSON.* line 1"),
        (b"\xe9", "not valid JSON"),
        (b"[]", 'lacks "version"'),
        (b'{"version": 1, "findings": {}}', "a list of"),
        (b'{"version": 2}', "version 2.* Upgrade"),
        (b'{"version": 1, "findings": [{"id": "a"}, {"kind": "value"}]}', "Finding 2 of .* has no id"),
    ],
)
def test_a_bad_file_is_explained(write, content, message):
    with pytest.raises(icl.IclError, match=message):
        icl.score_table(readings(1), accept=write(content, "seen.json"))


def test_the_accepted_file_is_never_overwritten(command, orders, write):
    seen = write(FIXTURE.read_text("utf-8").encode("utf-16"), "seen.json")
    command("score", orders, "--accept", seen)
    assert "never overwritten" in command("score", orders, "--accept", seen, "--findings", seen, fails=True)


@pytest.mark.parametrize("top", [None, 3])
def test_accepted_rows_make_room_for_others(top):
    table = readings(2, codes=60)
    scored = icl.score_table(table, accept=FIXTURE, top=top)
    assert (scored.is_anomaly.sum(), scored.is_anomaly[:60].sum()) == (top or 0, 0)


def test_changes_to_a_column_and_false_alarms_can_be_accepted_too():
    model, later = icl.fit_table(readings(0, codes=0), false_alarms=0.3), readings(1, codes=0)
    later["level"] *= 1000
    seen = icl.score_table(later, model=model).attrs["findings"]
    assert {"unit", "chance"} <= {finding["kind"] for finding in seen}
    again = icl.score_table(later, model=model, accept=seen)
    assert (again.attrs["findings"], again.is_anomaly.sum()) == ([], 0)


def test_what_only_top_flags_can_be_accepted():
    seen = icl.score_table(readings(1), top=20).attrs["findings"]
    again = icl.score_table(readings(1), top=20, accept=seen).attrs["findings"]
    assert len(seen) > 1 and not {finding["id"] for finding in seen} & {finding["id"] for finding in again}


def test_an_accepted_small_miss_covers_no_far_larger_one():
    tables = [readings(month, codes=0) for month in (1, 2)]
    for table in tables:
        table.loc[:9, "cost"] += 0.5
    tables[1].loc[100, "cost"] *= 3
    seen = icl.score_table(tables[0]).attrs["findings"]
    assert [finding["id"] for finding in seen] == ["value:cost:high"]
    (left,) = icl.score_table(tables[1], accept=seen).attrs["findings"]
    assert (left["id"], left["rows"]) == ("value:cost:high", [100])


@pytest.mark.parametrize(("then", "now"), [(2, 2), (2, 40), (40, 2)])
@pytest.mark.parametrize("new", ["kiosk", "B2B: A+"])
def test_an_accepted_new_value_stays_away_however_frequent_and_covers_no_other(then, now, new):
    def month(seed, count):
        table = readings(seed, codes=0).assign(**{"sold: via": np.resize(["web", "shop", "phone"], 300)})
        table.loc[: count - 1, "sold: via"] = new
        return table

    def failing(table):
        findings = icl.score_table(table, model=model, accept=seen).attrs["findings"]
        return [finding["rows"] for finding in findings if finding["kind"] != "chance"]

    model, later = icl.fit_table(month(0, 0)), month(2, now)
    seen = icl.score_table(month(1, then), model=model).attrs["findings"]
    assert failing(later) == []
    later.loc[200, "sold: via"] = "#REF!"
    assert failing(later) == [[200]]
