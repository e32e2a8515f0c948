import gzip
import io
import sys
import zipfile
from datetime import timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from scipy.io import savemat
from scipy.sparse import csc_matrix

from icl.cli.main import main
from icl.core.errors import InputError
from icl.io import limits
from icl.io.cells import as_text
from icl.io.options import TableOptions
from icl.io.reading import as_frame, read_table
from icl.tabular.matrix import read_matrix
from icl.tabular.sample import sample_orders

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "parquet": lambda frame, path: frame.astype({"product": "category"}).to_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "json": lambda frame, path: frame.to_json(path, orient="records", indent=1, date_format="iso"),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_frames_matrix_in_pieces_of_any_size(tmp_path, monkeypatch, suffix):
    frame = sample_orders(60, faults=False)
    frame.loc[:12, "total"] = np.nan
    expected = read_matrix(frame)
    WRITERS[suffix](frame, tmp_path / f"t.{suffix}")
    monkeypatch.setattr(limits, "CHUNK_CELLS", 100)
    found = read_matrix(tmp_path / f"t.{suffix}")
    assert found.feature_names == expected.feature_names
    np.testing.assert_allclose(found.X, expected.X, atol=1e-9)


def test_standard_input_may_be_gzipped(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"a;b\n1;2\n3;4\n"))))
    assert as_frame(read_table("-")).to_dict("list") == {"a": ["1", "3"], "b": ["2", "4"]}


@pytest.mark.parametrize("name", ["t.mat", "t.npz"])
def test_array_files_keep_y_from_the_detector(tmp_path, name):
    X, y = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) < 2
    if name == "t.mat":
        savemat(tmp_path / name, {"X": X, "y": y[:, None]})
    else:
        np.savez_compressed(tmp_path / name, X=X, y=y)
    encoded = read_matrix(tmp_path / name)
    assert encoded.feature_names == ["x1", "x2", "x3"]
    assert encoded.y.tolist() == y.tolist()


def test_the_sheet_is_found_or_named(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for title in ("May", "June"):
        sheet = book.create_sheet(title)
        for row in (["month", "n"], [title, 1], [title, "two"]):
            sheet.append(row)
    book.save(path := tmp_path / "t.xlsx")
    assert as_frame(read_table(path)).to_dict("list") == {"month": ["May", "May"], "n": ["1", "two"]}
    assert as_frame(read_table(path, TableOptions(sheet="june")))["month"][0] == "June"
    assert as_frame(read_table(path, TableOptions(sheet=3)))["month"][0] == "June"
    with pytest.raises(InputError, match="no sheet 'July'.*'June'"):
        read_table(path, TableOptions(sheet="July"))


def test_json_keys_and_types_may_change_along_the_file(write, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_CELLS", 1)
    frame = as_frame(read_table(write('{"a": 1, "b": 1}\n{"b": "x", "a": 2.5}\n{"c": {"d": true}}\n')))
    assert frame.iloc[:2, :2].to_numpy().tolist() == [[1.0, "1"], [2.5, "x"]]
    assert frame["c.d"].tolist() == [None, None, True]


def zipped(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


BAD_FILES = {
    "is empty": b"",
    "a header but no rows": b"a,b\n",
    "only 1 row": b"a,b\n1,2\n",
    "ragged: line 3 has 1 fields, but the header has 2": b"a,b\n1,2\n3\n4,5\n",
    "ragged: line 4 has 3 fields": b"a,b\n1,2\n3,4\n5,6,7\n",
    "ragged: line 2 has 4 fields": b"a,b\n1,5,2,5\n3,5,4,5\n1,2,4,5\n",
    "Line 3 .* opens a quote": b'a,b\n1,x\n2,"y\n3,z\n4,z\n',
    "is a binary file": np.random.default_rng(0).bytes(2000),
    "damaged or cut short": gzip.compress(b"a,b\n1,2\n" * 50)[:-12],
    "is damaged": b"PAR1\x15\x00 nothing more",
    "zip archive, but not": zipped("t.csv", "a\n1\n"),
    "Excel 97-2003": b"\xd0\xcf\x11\xe0" + bytes(100),
    "web page": b"<!DOCTYPE html><p>Sign in",
    "Line 2 .* not a JSON object": b'{"a": 1}\n{"a": \n',
    "no column to score": b"id\n" + b"".join(b"row-%d\n" % i for i in range(30)),
    "5,000 columns, and the limit is 4,096": (b"1," * 4999 + b"1\n") * 3,
    "cell longer than the limit": b"a,b\n1," + b"x" * 140_000 + b"\n",
    "Column 1 .* cell longer": b'{"a": "' + b"x" * 140_000 + b'"}',
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_gets_its_own_message(write, message):
    with pytest.raises(InputError, match=message):
        read_matrix(write(BAD_FILES[message]))


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot read .* Check the path"):
            read_table(path)


def test_files_that_unpack_too_far_are_refused(write, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_UNPACKED_BYTES", 100_000)
    text = b"1,2\n" * 1_000_000
    pd.DataFrame({"a": ["x" * 5000] * 2000}).to_parquet(tmp_path / "t.parquet", compression="zstd")
    for path in (write(gzip.compress(text)), write(zipped("X.npy", text), "t.npz"), tmp_path / "t.parquet"):
        with pytest.raises(InputError, match="unpacks to over 200 times"):
            read_table(path)
    savemat(tmp_path / "t.mat", {"X": csc_matrix((10**6, 1000))})
    with pytest.raises(InputError, match="holds 8.0 GB"):
        read_table(tmp_path / "t.mat")


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_merged_cells_are_filled_down_and_name_the_columns_under_them(tmp_path):
    rows = [
        ["Plant report"],
        [],
        ["Site", "Inlet", None, "Outlet"],
        [None, "temp", "flow", "temp", "speed", "y"],
    ]
    rows += [[site, 1.5, 2, 3, i, 0] for i, site in enumerate(["north", None, None, "south", None, None])]
    merged = ["A1:F2", "A3:A4", "B3:C3", "D3:E3", "A5:A7", "A8:A9"]
    frame = as_frame(read_table(workbook(tmp_path / "t.xlsx", rows, merged)))
    assert list(frame) == ["Site", "Inlet temp", "Inlet flow", "Outlet temp", "Outlet speed", "y"]
    assert frame["Site"].fillna("").tolist() == ["north"] * 3 + ["south"] * 2 + [""]


def test_a_header_of_three_rows_as_pandas_writes_it(tmp_path):
    columns = pd.MultiIndex.from_product([["A", "B"], ["in", "out"], ["temp", "flow"]])
    pd.DataFrame(np.arange(80).reshape(10, 8) / 4, columns=columns).to_excel(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx")
    assert (table.names[1:], table.n_rows) == ([" ".join(name) for name in columns], 10)


def test_a_formula_without_a_saved_value_is_named_unless_it_is_not_needed(tmp_path):
    rows = [["n", "price"], *([n, 2.5] for n in (3, 1, 4, 1)), ["Total", "=SUM(B2:B5)"]]
    assert read_table(workbook(tmp_path / "total.xlsx", rows)).n_rows == 4
    path = workbook(tmp_path / "t.xlsx", [["n", "twice"], *([n, f"=A{n}*2"] for n in (2, 3, 4))])
    with pytest.raises(InputError, match=r"cell B2 holds the formula '=A2\*2' but no saved value"):
        read_table(path)
    assert as_frame(read_table(path, TableOptions(ignore="twice")))["twice"][2] == "=A4*2"


def test_parquet_parts_join_in_order_by_column_name_with_their_partitions(tmp_path):
    parts = {
        "shop=007/part-2.parquet": {"a": [1], "b": ["x"]},
        "shop=007/part-10.parquet": {"b": ["y"], "a": [2.5]},
        "shop=New%20York/part-0.parquet": {"a": [3], "c": [True]},
        "_temporary/part-0.parquet": {"a": [4]},
    }
    for name, columns in parts.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pd.DataFrame(columns).to_parquet(tmp_path / name)
    table = read_table(tmp_path)
    assert dict(zip(table.names, (c.to_pylist() for c in table.take(np.arange(3)).columns), strict=True)) == {
        "a": [1, 2.5, 3],
        "b": ["x", "y", None],
        "shop": ["007", "007", "New York"],
        "c": [None, None, True],
    }
    (tmp_path / "notes.txt").write_text("exported in May")
    with pytest.raises(InputError, match="notes.txt in it is not Parquet"):
        read_table(tmp_path)


def test_an_arrow_stream_with_the_types_of_polars_and_duckdb():
    words = pa.array(["a", None], pa.string_view())
    gaps = pa.array([(0, 1, 3600 * 10**9), None], pa.month_day_nano_interval())
    table = pa.table({"word": words, "kind": pa.DictionaryArray.from_arrays([0, 0], words), "gap": gaps})
    columns = read_table(table.to_reader()).take(np.array([1, 0])).columns
    assert [as_text(cells).to_pylist() for cells in columns] == [["", "a"], ["a", "a"], ["", "25:00:00"]]
    with pytest.raises(InputError, match="not a table"):
        read_table(table["word"])


def test_durations_come_back_from_a_workbook_as_durations(tmp_path):
    spans = [timedelta(hours=5 + 3 * i, minutes=1) for i in range(12)]
    book = openpyxl.Workbook()
    for row in [("took", "n"), *((span, i % 3) for i, span in enumerate(spans))]:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    for out in ("out.xlsx", "out.csv"):
        assert main(["score", str(tmp_path / "in.xlsx"), "--out", str(tmp_path / out)]) == 0
    assert [cell.value for cell in openpyxl.load_workbook(tmp_path / "out.xlsx")["scored"]["A"][1:]] == spans
    assert pd.read_csv(tmp_path / "out.csv").took.iloc[[0, -1]].tolist() == ["5:01:00", "38:01:00"]


def test_a_lone_surrogate_is_spelled_out(write):
    frame = pd.DataFrame({"note": pd.Series(["cut \ud83d", "whole"], dtype=object)})
    for source in (frame, write('{"note": "cut \\ud83d"}\n{"note": "whole"}\n')):
        assert as_frame(read_table(source)).note.tolist() == ["cut \\ud83d", "whole"]
