"""`icl score` and `icl fit`, and the files that they write."""

import csv
import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import icl
from icl.cli.main import main
from icl.io import limits
from icl.tabular import writing
from icl.tabular.sample import sample_orders

RESULTS = ["anomaly_score", "anomaly_rank", "is_anomaly", "reasons"]
TEXTS = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x", "-5", "#N/A", " padded ", 'a "b",\nc', "Zoë", "NA"]
ROWS = [["code", "=note", "price", "n"]] + [
    [f"00{i % 3}", t, f"{i}.50", str(i * i)] for i, t in enumerate(TEXTS)
]


def cells(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.fixture
def awkward(write, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_CELLS", 12)
    text = io.StringIO()
    csv.writer(text).writerows(ROWS)
    return write(text.getvalue())


def test_the_documented_commands_work(command):
    page = (Path(__file__).parents[2] / "docs/score-your-table.md").read_text("utf-8")
    lines = re.findall(r"^(?:\$ )?icl (.*?)(?: +#.*)?$", page, re.MULTILINE)
    assert len(lines) >= 5
    printed = [command(*shlex.split(line)) for line in lines]
    shown = re.search(r"^6 findings .*?^\.\.\.", page, re.MULTILINE | re.DOTALL)[0]
    assert printed[1].startswith(shown.removesuffix("..."))
    assert re.search(r"1 +137 +A-10137 .* yes +unit_price = 23551.0 \(expected about", printed[1])
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], namespace)
    assert list(namespace["scored"].columns[-4:]) == RESULTS


def test_csv_keeps_every_cell_but_disarms_formulas(command, awkward):
    command("score", awkward, "--out", "raw.csv", "--raw-cells")
    assert [row[:-4] for row in cells("raw.csv")] == ROWS
    assert cells("raw.csv")[0][-4:] == RESULTS
    assert "apostrophe: 5" in command("score", awkward, "--out", "safe.csv")
    assert [row[1] for row in cells("safe.csv")] == ["'=note", *("'" + t for t in TEXTS[:4]), *TEXTS[4:]]


def test_excel_holds_text_as_text_and_numbers_as_numbers(command, awkward):
    command("score", awkward, "--out", "out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx")["scored"]
    assert {cell.data_type for cell in sheet["A"] + sheet["B"]} == {"s"}
    expected = [(code, text, float(price), int(n)) for code, text, price, n in ROWS[1:]]
    assert [row[:4] for row in sheet.iter_rows(min_row=2, values_only=True)] == expected


def test_excel_keeps_every_digit_of_a_float(command):
    table = pd.DataFrame(np.random.default_rng(0).lognormal(0, 9, (60, 2)), columns=["a", "b"])
    table.to_parquet("exact.parquet")
    table.to_csv("exact.csv", index=False)
    for source in ("exact.parquet", "exact.csv"):
        command("score", source, "--out", "out.xlsx")
        rows = openpyxl.load_workbook("out.xlsx")["scored"].iter_rows(min_row=2, max_col=2, values_only=True)
        assert [list(row) for row in rows] == table.to_numpy().tolist()


def test_the_workbook_opens_on_the_findings_and_highlights_the_blamed_cells(command, orders):
    table = pd.read_csv(orders, keep_default_na=False).rename(columns={"total": "=total"})
    table.loc[3, "=total"] *= 10
    table.to_csv("wrong.csv", index=False)
    command("score", "wrong.csv", "--out", "out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    assert (book.sheetnames, book.active.title) == (["scored", "findings"], "findings")
    sentence, (reason, row, link, about) = book.active["A2"], book.active[3]
    assert sentence.value.startswith("=total is about 10 times too large in 1 row")
    assert (sentence.data_type, reason.data_type, row.value) == ("s", "s", 4)
    assert (link.hyperlink.location, about.value) == (
        "scored!I5",
        f"A-10004, unit_price = {table.unit_price[3]}, product = {table['product'][3]}",
    )
    assert book["scored"].auto_filter.ref == "A1:O151"
    assert book["scored"].column_dimensions["B"].width > len("2025-01-01")
    assert [cell.coordinate for row in book["scored"] for cell in row if cell.fill.fill_type] == ["I5"]


def test_findings_set_the_exit_status_on_request(command, orders):
    later = sample_orders(150, seed=1, faults=False)
    later[["ordered", "shipped"]] += pd.Timedelta(days=364)
    later.to_csv("later.csv", index=False)
    later.assign(weight_kg=None).to_csv("emptied.csv", index=False)
    command("fit", orders, "--out", "model.icl")
    assert "ordered is now about 2026" in command(
        "score", "later.csv", "--model", "model.icl", "--fail-on-findings"
    )
    assert "weight_kg is blank in 150 rows" in command("score", "emptied.csv", "--model", "model.icl")
    assert main(["score", "emptied.csv", "--model", "model.icl", "--fail-on-findings"]) == 3


OWN_CLASSES = """
import icl, numpy as np

class Plain:
    def __init__(self, power=2):
        self.power = power
    def fit(self, X):
        return self
    def decision_function(self, X):
        return (np.abs(X) ** self.power).sum(axis=1)

class Storable(icl.Detector):
    def _fit(self, X):
        pass
    def _score(self, X):
        return (X**2).sum(axis=1)
"""


def test_ones_own_method_scores_fits_and_is_selected(command, orders, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "mine/method").mkdir(parents=True)
    (tmp_path / "mine/own_classes.py").write_text(OWN_CLASSES)
    for name in ("Plain", "Storable"):
        (tmp_path / f"mine/method/{name.lower()}.yaml").write_text(f"_target_: own_classes.{name}")
    mine = "--config-dir", "mine"
    command(
        "score", orders, "--train", orders, "--method", "plain", "--set", "power=2", *mine, "--out", "a.csv"
    )
    command("fit", orders, "--method", "storable", *mine, "--out", "model.icl")
    command("score", orders, "--model", "model.icl", *mine, "--out", "b.csv")
    assert pd.read_csv("a.csv").anomaly_score.tolist() == pd.read_csv("b.csv").anomaly_score.tolist()
    assert "--config-dir" in command("score", orders, "--model", "model.icl", fails=True)
    assert "pickle" in command("fit", orders, "--method", "plain", *mine, "--out", "x.icl", fails=True)
    chosen = command(
        "select", orders, "--method", "plain", "--set", "power=1,2", "--points", 2000, "--draws", 2, *mine
    )
    assert re.search(r"To use plain power=\d: .* --config-dir=mine", chosen)


def test_parquet_keeps_or_gains_types(command, awkward):
    command("score", awkward, "--out", "out.parquet")
    frame = pd.read_parquet("out.parquet")
    assert (frame["=note"].tolist(), frame.code[0], frame.price[1], frame.n[3]) == (TEXTS, "000", 1.5, 9)
    typed = sample_orders(30, faults=False).astype({"quantity": "int8"})
    typed.to_parquet("typed.parquet")
    command("score", "typed.parquet", "--out", "out.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet("out.parquet").iloc[:, :-4], pd.read_parquet("typed.parquet")
    )


def test_scoring_a_scored_file_ignores_the_old_results(command, orders):
    command("score", orders, "--out", "once.tsv.gz")
    assert "reasons is now reasons_input" in command("score", "once.tsv.gz", "--out", "twice.csv")
    twice = pd.read_csv("twice.csv")
    assert twice.anomaly_score.tolist() == twice.anomaly_score_input.tolist()


def test_an_input_is_never_overwritten(command, orders, tmp_path):
    before = orders.read_bytes()
    (tmp_path / "link.csv").symlink_to(orders)
    for arguments in (
        ["score", orders, "--out", "./orders.csv"],
        ["score", orders, "--out", "link.csv"],
        ["score", "other.csv", "--train", orders, "--out", orders],
        ["fit", orders, "--out", orders],
    ):
        assert "never overwritten" in command(*arguments, fails=True)
    assert "would replace it" in command("score", "--make-sample", orders, fails=True)
    assert orders.read_bytes() == before


def test_a_failed_write_leaves_the_old_file(command, orders, write, monkeypatch):
    def disk_full(stream, *arguments):
        stream.write(b"half")
        raise OSError(28, "No space left on device")

    old = write("old", "out.csv")
    monkeypatch.setattr(writing, "_write_delimited", disk_full)
    assert "No space left" in command("score", orders, "--out", old, fails=True)
    assert old.read_text() == "old"
    assert sorted(path.name for path in old.parent.iterdir()) == ["orders.csv", "out.csv"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "x.txt"], "End it in .csv"),
        (["--out", "orders.csv/x.csv"], "not a writable folder"),
        (["--report", "x.csv"], "End it in .html"),
        (["--model", "orders.csv"], "not a saved model"),
        (["--label", "nope"], "no column 'nope'"),
        (["--label", "product"], "--anomaly"),
        (["--method", "knn", "--set", "n_neighbours=3"], "Did you mean 'n_neighbors'"),
    ],
)
def test_a_wrong_flag_is_explained(command, orders, flags, message):
    assert message in command("score", orders, *flags, fails=True)


@pytest.mark.parametrize(
    ("method", "text", "value"),
    [
        ("knn_scaled", "scale=none", "none"),
        ("knn", "n_neighbors=3", 3),
        ("copod", "frozen=True", True),
    ],
)
def test_a_setting_reaches_the_detector(command, orders, method, text, value):
    command("fit", orders, "--method", method, "--set", text, "--out", "model.icl")
    assert icl.load("model.icl").fitted.detector.get_params()[text.partition("=")[0]] == value


def test_a_new_process_gives_the_same_scores_from_a_pipe(command, orders, write):
    new = write(sample_orders(30, seed=1, faults=False).to_csv(index=False, sep=";", decimal=","), "new.csv")
    command("score", new, "--train", orders, "--seed", 3, "--out", "direct.csv")
    assert "no training row" in command("fit", orders, "--seed", 3, "--out", "model.icl")
    arguments = [sys.executable, "-m", "icl", "score", "-", "--model", "model.icl", "--out", "-"]
    finished = subprocess.run(arguments, input=new.read_bytes(), capture_output=True, check=True)
    assert finished.stdout == Path("direct.csv").read_bytes()


def test_help_imports_nothing_heavy():
    code = "import sys, icl.cli.score, icl.cli.fit; print({'numpy', 'pyarrow', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("out", ["out.parquet", "out.xlsx"])
def test_thousands_in_a_decimal_comma_file_do_not_become_fractions(command, write, out):
    lines = [f"{25 + i % 7}.{100 + 13 * i};{i % 9},{i};1.{200 + i}" for i in range(60)]
    command("score", write("\n".join(["menge;preis;alt", *lines])), "--ignore", "alt", "--out", out)
    written = pd.read_parquet(out) if out.endswith("parquet") else pd.read_excel(out, dtype=object)
    assert list(written.iloc[0, :3]) == ["25.100", "0,0", "1.200"]


def test_serial_dates_read_alike_with_either_decimal_mark(write):
    text = "\n".join(["date;size", *(f"{45000 + i}.{25 * (i % 3) + 25};{i * 7 % 23}" for i in range(60))])
    point, comma = (icl.score_table(write(content)) for content in (text, text.replace(".", ",")))
    assert "Dates: date" in comma.attrs["summary"]
    assert list(comma["anomaly_score"]) == list(point["anomaly_score"])


def test_a_model_whose_scores_depend_on_the_batch_warns(orders):
    with pytest.warns(UserWarning, match="depends on the rows scored with it"):
        icl.fit_table(orders, method="copod")


def test_a_seed_given_with_a_model_is_said_to_have_no_effect(command, orders):
    command("fit", orders, "--out", "model.icl")
    assert "--seed had no effect" in command("score", orders, "--model", "model.icl", "--seed", "3")


def test_a_model_knows_a_persons_salary_only_on_request(command):
    pay = np.random.default_rng(0).integers(2000, 9000, 100).repeat(4)
    slips = pd.DataFrame(
        {"employee": [f"E{i // 4:03}" for i in range(400)], "week": np.arange(400) % 4, "pay": pay}
    )
    slips.to_csv("slips.csv", index=False)
    slips[:1].assign(pay=1).to_csv("probe.csv", index=False)
    for flags in ([], ["--keep-personal"]):
        command("fit", "slips.csv", "--out", "model.icl", *flags)
        assert (str(pay[0]) in command("score", "probe.csv", "--model", "model.icl")) == bool(flags)
