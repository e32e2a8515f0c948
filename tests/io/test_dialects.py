"""However a table is saved, it gives the clean table's cells and values."""

import csv
import gzip
import io
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icl.core.errors import InputError
from icl.io.options import TableOptions
from icl.io.reading import as_frame, read_table
from icl.tabular.schema import ValueReader, describe_columns

REGIONS = ["NA", "EU", "APAC"]
dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
)


def saved(rows, dialect, encoding, zipped, folder):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    content = text.getvalue().encode(encoding)
    path = Path(folder) / "table"
    path.write_bytes(gzip.compress(content) if zipped else content)
    return path


def values_of(path, **options):
    options = TableOptions(**options)
    table = read_table(path, options)
    rows = table.take(np.arange(table.n_rows))
    reader = ValueReader(describe_columns(table, rows, options), table, rows, options)
    return reader.used, reader.values(rows)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 1000),
    dialect=dialects,
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]),
    zipped=st.booleans(),
    marks=st.sampled_from([("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\u00a0", ",")]),
    money=st.sampled_from(["{}", "${}", "{} €", " {} "]),
    dates=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]),
    blank=st.sampled_from(["", "NA", "n/a", "NULL", "-"]),
    title=st.sampled_from([[], [["Sales, by région"], []], [["Exported:", "2024-05-01"], ["By:", "me"], []]]),
    has_header=st.booleans(),
    margin=st.booleans(),
)
def test_values_survive_any_dialect(
    seed, dialect, encoding, zipped, marks, money, dates, blank, title, has_header, margin
):
    random = np.random.default_rng(seed)
    amounts = random.normal(1000, 2000, 30).round(2)
    amounts[random.integers(30)] = np.nan
    days = [datetime(2024, 1, 25, tzinfo=UTC) + timedelta(int(d)) for d in [0, *random.integers(0, 300, 29)]]
    regions = random.choice(REGIONS, 30)
    marked = str.maketrans({",": marks[0], ".": marks[1]})
    rows = [
        [blank if np.isnan(a) else money.format(f"{a:,.2f}".translate(marked)), day.strftime(dates), region]
        for a, day, region in zip(amounts, days, regions, strict=True)
    ]
    rows = [["montant", "day", "région"]] * has_header + rows[:9] + [[]] + rows[9:]
    rows = title * has_header + [["", *row, ""] if margin else row for row in rows]
    with tempfile.TemporaryDirectory() as folder:
        columns, values = values_of(saved(rows, dialect, encoding, zipped, folder))
    np.testing.assert_array_equal(values[:, 0], amounts)
    assert values[:, 1].tolist() == [day.timestamp() for day in days]
    assert [columns[2].levels[int(code)] for code in values[:, 2]] == regions.tolist()
    assert columns[2].name == ("région" if has_header else "column_3")


@given(
    texts=st.lists(
        st.text(st.characters(codec="utf-8", categories=["L", "P", "S", "Zs"])), min_size=1, max_size=8
    ),
    dialect=dialects,
    encoding=st.sampled_from(["utf-8", "utf-16"]),
)
def test_cells_survive_any_dialect(texts, dialect, encoding):
    texts = [*texts, 'a "quote", a;b|c\tand\r\nlines']
    rows = [[str(i), text, f"{i}.5"] for i, text in enumerate(texts)]
    with tempfile.TemporaryDirectory() as folder:
        frame = as_frame(read_table(saved([["n", "text", "x"], *rows], dialect, encoding, False, folder)))
    assert frame.to_numpy().tolist() == rows


BODY = "a,1,2.5\nb,2,3.5\na,7,1.5\nb,4,0.5\n"
CLEAN = "kind,n,x\n" + BODY


@pytest.mark.parametrize(
    "text",
    [
        "Report\n\n" + CLEAN,
        "Sales, by day, final\n" + CLEAN,
        "Sales, by day, by shop, final\n\n" + CLEAN,
        "Report,,\n,,\n" + CLEAN,
        "# made by a script\n# in May\n" + CLEAN,
        "Goods,Measures,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "kind,n,x\n,(pcs),(kg)\n" + BODY,
        CLEAN + "Total,14,8\n",
        CLEAN + "\nSource: our own books\n",
        CLEAN + ",,\n \n\x1a",
        CLEAN.replace("a,7", "kind,n,x\na,7"),
        "kind,n,x\n" + BODY.replace("\n", ",\n"),
        '"kind", "n", "x"\n' + BODY.replace(",", ", "),
        "# " + CLEAN.replace(",", "   "),
        "```csv\n" + CLEAN + "```\n",
    ],
)
def test_the_table_is_found_on_its_page(write, text):
    found, clean = (as_frame(read_table(write(content))).to_dict("list") for content in (text, CLEAN))
    assert found == clean


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("country,2021,2022\nA,5,9\nB,7,3\n", ["country", "2021", "2022"], 2),
        ("0,1,2\n.5,.1,.7\n.2,.9,.4\n", ["0", "1", "2"], 2),
        ("40,38,36,34,y\n.5,.1,.7,.2,0\n.2,.9,.4,.3,1\n", ["40", "38", "36", "34", "y"], 2),
        (",x\n0,1.5\n1,2.5\n", ["column_1", "x"], 2),
        ("x,x\n1,2\n3,4\n", ["x", "x (2)"], 2),
        ("colour,size\nred,big\nblue,small\nred,small\n", ["colour", "size"], 3),
        ("red,big\nblue,small\nred,small\nblue,big\n", ["column_1", "column_2"], 4),
        ("oops,9,2\n1,8,3\n4,2,6\n5,1,1\n", ["column_1", "column_2", "column_3"], 4),
        ("kind,n\na,oops\nb,2\na,3\nb,oops\na,5\nb,8\nb,9\n", ["kind", "n"], 7),
        ("g,a,b\nx,tbd,open\nx,1,2\ny,3,4\nx,5,6\nAnn Lee,,\n", ["g", "a", "b"], 5),
        ("price\n1,5\n2,25\n3\n", ["price"], 3),
        ("when\n" + "2024-01-31 10:30\n" * 9, ["when"], 9),
        ("1,5;2,5\n3,5;4,5\n", ["column_1", "column_2"], 2),
        ("n,tags\n1,a;b\n2,c;d\n3,e;f\n", ["n", "tags"], 3),
        ("who,n\nAcme,1\nBolt,2\nTotal Energies,3\n", ["who", "n"], 3),
    ],
)
def test_no_row_is_mistaken_for_a_header_or_footer(write, text, names, rows):
    table = read_table(write(text))
    assert (table.names, table.n_rows) == (names, rows)


def test_flags_override_the_layout(write):
    path = write("x:y\n1:2\n3:4\n")
    assert read_table(path, TableOptions(sep=":")).names == ["x", "y"]
    assert read_table(path, TableOptions(sep=":", header_row=0)).n_rows == 3
    assert read_table(path, TableOptions(sep=":", header_row=2)).names == ["1", "2"]
    assert read_table(write("цена\n1\n".encode("cp1251")), TableOptions(encoding="cp1251")).names == ["цена"]


def test_an_accent_on_the_last_line_decides_the_encoding(write):
    frame = as_frame(read_table(write(("n,who\n" + "1,Ann\n" * 2000 + "2,Zoë\n").encode("cp1252"))))
    assert frame["who"].iloc[-1] == "Zoë"


@pytest.mark.parametrize(
    ("text", "flag", "choice", "first"),
    [
        ('x,y\n"1,234",1\n"2,500",2\n950,1\n', "decimal", "point", 1234),
        ("x;y\n1.234;1\n2.500;2\n950;1\n", "decimal", "comma", 1234),
        ("x,y\n01/02/1970,1\n03/04/1970,2\n", "dates", "mdy", 86_400),
    ],
)
def test_true_ambiguity_names_the_cell_and_the_flag(write, text, flag, choice, first):
    with pytest.raises(
        InputError, match=rf"column 'x', row \d \(line \d\).* is ambiguous.*--{flag} {choice}"
    ):
        values_of(write(text))
    assert values_of(write(text), **{flag: choice})[1][0, 0] == first


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ('x,y\n"1,234",1.5\n"2,500",2.5\n', 1234),
        ("x;y\n1,234;1,5\n2,500;2,5\n", 1.234),
        ("x,y\n1.234,1\n2.500,2\n", 1.234),
        ("x,y\n02/01/1970,25/01/1970\n03/01/1970,26/01/1970\n", 86_400),
    ],
)
def test_the_rest_of_the_file_settles_what_it_can(write, text, first):
    assert values_of(write(text))[1][0, 0] == first


@pytest.mark.parametrize(
    ("encoding", "names", "cells"),
    [
        ("cp1252", ["Größe", "temp °C"], ["a", "b"]),
        ("cp1252", ["price", "x"], ["£3", "£4"]),
        ("cp1252", ["città", "x"], ["Forlì", "Tromsø"]),
        ("gbk", ["城市", "金额"], ["北京", "上海"]),
        ("cp950", ["城市", "金額"], ["台北", "高雄"]),
        ("cp932", ["都市", "金額"], ["東京", "大阪㈱"]),
        ("cp949", ["도시", "금액"], ["서울", "부산"]),
        ("cp1251", ["Город", "Сумма"], ["Омск", "Казань"]),
        ("cp874", ["เมือง", "x"], ["กรุงเทพ", "ภูเก็ต"]),
        ("utf-16", ["城市", "金额"], ["北京", "上海"]),
        ("utf-32", ["Größe", "x"], ["a", "b"]),
    ],
)
def test_the_encodings_of_excel_around_the_world(write, encoding, names, cells):
    text = ",".join(names) + "\r\n" + "".join(f"{cell},1.5\r\n" for cell in cells * 10)
    frame = as_frame(read_table(write(text.encode(encoding))))
    assert (list(frame.columns), frame.iloc[:2, 0].tolist()) == (names, cells)


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_a_long_file_is_utf8_wherever_the_detectors_sample_ends(write, end):
    table = read_table(write(f"名前,n{end}" + f"{'東京' * 40},1{end}" * 3000))
    assert (table.names, table.notes) == (["名前", "n"], [])


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (
            "Part,Inlet,,Outlet,,\n,temp,flow,temp,flow,y\n",
            "Part,Inlet temp,Inlet flow,Outlet temp,Outlet flow,y",
        ),
        ("Plant 4\n\n,In,In,Out,Out,\nPart,t,f,t,f,y\n,(K),(l),(K),(l),\n", "Part,In t,In f,Out t,Out f,y"),
        ("Part,Sales,,Cost,,y\n,2023,2024,2023,2024,\n", "Part,Sales 2023,Sales 2024,Cost 2023,Cost 2024,y"),
        (",In,,Out,,\nPart,a,b,c,d,y\n", "Part,a,b,c,d,y"),
        ("Part,a,a,b,c,y\n,kg,kg,kg,m,\n", "Part,a,a (2),b,c,y"),
    ],
)
def test_a_header_of_two_rows_is_joined_where_one_does_not_name_every_column(write, header, names):
    table = read_table(write(header + "".join(f"P{i},1.5,{i},7,2.5,0\n" for i in range(9))))
    assert (table.names, table.n_rows) == (names.split(","), 9)


def among_english(words):
    """Cells in another language, in a table whose header and other columns are English."""
    cells = words.split("|") * 8
    rows = (f"INV-{i},{cell},shipped,Set of three cake tins\r\n" for i, cell in enumerate(cells))
    return cells, "order,item,status,description\r\n" + "".join(rows)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", "Kowalski|Wiśniewski|Wójcik|Kamiński|Dąbrowski"),
        ("cp1250", "masło|mąka|jabłka|ser|śmietana|ryż"),
        ("cp1250", "Praha|Plzeň|České Budějovice|Havířov|Třebíč"),
        ("cp1250", "kenyér|tejföl|szőlő|gyümölcs|fűszer"),
        ("cp1250", "12 zł|30 zł"),
        ("cp1254", "Yılmaz|Şahin|Çelik|Öztürk|Doğan"),
        ("cp1257", "Klaipėda|Šiauliai|Panevėžys"),
        ("cp1252", "£12.50|£4k|over £50"),
        ("cp1252", "12 €|¥120|40°|½ inch|4 m³|O’Brien"),
        ("cp1252", "Muñoz|Peña|Ibáñez|García"),
        ("cp1252", "crème|lait|pain"),
        ("cp1252", "Reykjavík|Hafnarfjörður|Garðabær|Þorlákshöfn"),
        ("cp1253", "Αθήνα|Πάτρα|Λάρισα"),
        ("cp866", "Омск|Казань|Москва"),
    ],
)
def test_a_code_page_is_told_from_the_cells_that_show_it(write, encoding, words):
    cells, text = among_english(words)
    assert as_frame(read_table(write(text.encode(encoding))))["item"].tolist() == cells


def test_an_ambiguous_code_page_is_shown_in_each_reading(write):
    cells, text = among_english("süt|yoğurt|şeker|çay|pirinç")
    path = write(text.encode("cp1254"))
    with pytest.raises(InputError, match="cp1252 to read 'yoðurt', or --encoding cp1254 to read 'yoğurt'"):
        read_table(path)
    assert as_frame(read_table(path, TableOptions(encoding="cp1254")))["item"].tolist() == cells


def test_a_few_kanji_are_not_taken_for_chinese(write):
    _, text = among_english("山下|渡辺|山田")
    with pytest.raises(InputError, match="euc_jis_2004 to read '(山下|渡辺|山田)'"):
        read_table(write(text.encode("euc_jp")))


def test_one_bad_byte_does_not_garble_a_utf8_file(write):
    with pytest.raises(InputError, match="not utf-8 text"):
        read_table(write(among_english("Köln|Gießen")[1].encode() + b"x,K\xf6ln,y,z\r\n"))


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r'"pipe 3\" wide"', 'pipe 3" wide'),
        (r'"pipe 3\""', 'pipe 3"'),
        (r'"3\", steel"', '3", steel'),
        (r'"C:\new\"', "C:\\new\\"),
        (r'"{""a"": ""\""""}"', r'{"a": "\""}'),
        ('"a\\""\nb"', 'a\\"\nb'),
        ('"Big" Joe', '"Big" Joe'),
        ('3" pipe', '3" pipe'),
        ('"padded"  ', "padded"),
    ],
)
def test_no_quote_is_lost_or_moved(write, written, meant, separator):
    rows = [["n", "note", "x"], ["1", '"a"', '"b"'], ["2", written, '"b"'], ["3", written, '"c\nd"']]
    frame = as_frame(read_table(write("".join(separator.join(row) + "\n" for row in rows))))
    assert frame.to_numpy().tolist() == [["1", "a", "b"], ["2", meant, "b"], ["3", meant, "c\nd"]]


def test_durations_are_numbers_of_seconds(write):
    seconds = {"43:01:00": 154_860, "5:30:00": 19_800, "-0:00:01.5": -1.5, "1 days 02:00:00": 93_600}
    seconds |= {"-1 days +23:00:00": -3600, "100:00:00": 360_000}
    columns, values = values_of(write("took,n\n" + "".join(f"{text},1\n" for text in seconds)))
    assert values[:, 0].tolist() == list(seconds.values())
    assert columns[0].format(154_860.2) == "43:01:00"


def test_a_day_ends_at_24_00_and_no_later(write):
    times = ["23:00", "24:00", "24:00:00", "24:01", "24:00:01"]
    values = values_of(write("at,n\n" + "".join(f"1970-01-02 {time},1\n" for time in times)))[1]
    assert values[:, 0].tolist() == [169_200, 172_800, 172_800, np.inf, np.inf]


def test_thousands_among_millions_are_converted_but_other_units_are_not(write):
    values = values_of(write("size,n\n965k,1\n2B,1\n3kg,1\n" + "".join(f"{i}M,1\n" for i in range(20))))[1]
    assert values[:4, 0].tolist() == [0.965, 2000, np.inf, 0]
