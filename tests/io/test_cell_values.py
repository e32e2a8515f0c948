from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icl.io.cells import shown, value_key
from icl.io.dates import parse_dates
from icl.io.numbers import STRAY, parse_numbers

NUMBERS = [
    ("1,234.5", "point", 1234.5),
    ("1.234,5", "comma", 1234.5),
    ("1\u00a0234,5", "comma", 1234.5),
    ("1'234.5", "point", 1234.5),
    ("12,34,567", "point", 1234567),
    ("(12.5)", "point", -12.5),
    ("$ (1,200.00)", "point", -1200),
    ("-$5", "point", -5),
    ("12,5-", "comma", -12.5),
    ("−3", "point", -3),
    ("12,50 €", "comma", 12.5),
    ("EUR 7", "point", 7),
    (" 40 % ", "point", 40),
    ("1,5E+03", "comma", 1500),
    ("+.5", "point", 0.5),
    ("１２", "point", 12),
    ("$ -", "point", 0),
    ("7 kg", "point", 7),
    *[(blank, "point", np.nan) for blank in ("", " ", "NA", "n/a", "NULL", "None", "nan", "-", "?", "#N/A")],
    *[
        (stray, "point", STRAY)
        for stray in ("two", "12,5", "500 g", "1.2.3", "inf", "-1e999", "#DIV/0!", "(3")
    ],
]
DATES = [
    ("2024-01-31", "dmy", (2024, 1, 31)),
    ("2024/1/31", "mdy", (2024, 1, 31)),
    ("01/02/2024", "dmy", (2024, 2, 1)),
    ("01/02/24", "mdy", (2024, 1, 2)),
    ("01.02.2024", "mdy", (2024, 2, 1)),
    ("31-Jan-24", "mdy", (2024, 1, 31)),
    ("Wednesday, January 31st, 2024", "dmy", (2024, 1, 31)),
    ("12-Jan-68", "mdy", (2068, 1, 12)),
    ("Jan 12, 69", "dmy", (1969, 1, 12)),
    ("2024-Feb-03", "dmy", (2024, 2, 3)),
    ("3/2024", "dmy", (2024, 3, 1)),
    ("2024-03", "dmy", (2024, 3, 1)),
    ("2024-01-31T10:30:15Z", "dmy", (2024, 1, 31, 10, 30, 15)),
    ("2024-01-31 10:30:00+05:30", "dmy", (2024, 1, 31, 5)),
    ("1/31/2024 12:05 AM", "mdy", (2024, 1, 31, 0, 5)),
    ("Wed, 31 Jan 2024 22:00:00 -0500", "dmy", (2024, 2, 1, 3)),
    ("45322", "dmy", (2024, 1, 31)),
    ("20240131", "dmy", (2024, 1, 31)),
    ("1706659200000", "dmy", (2024, 1, 31)),
]


@pytest.mark.parametrize(("text", "decimal", "expected"), NUMBERS)
def test_numbers_as_people_write_them(text, decimal, expected):
    np.testing.assert_equal(parse_numbers(pa.array([text]), decimal, ["kg"]), [expected])


@pytest.mark.parametrize(("text", "order", "expected"), DATES)
def test_dates_as_people_write_them(text, order, expected):
    assert parse_dates(pa.array([text]), order)[0] == datetime(*expected, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "text", ["2024-02-30", "13/13/2024", "May", "May 5", "5 pm 2024", "1.2.10", "soon", "12"]
)
def test_what_is_no_date_is_a_stray(text):
    assert parse_dates(pa.array([text]), "dmy")[0] == STRAY


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_the_fast_and_the_general_reading_of_a_float_are_exact(value):
    assert parse_numbers(pa.array([repr(value), f" {value!r} "]), "point").tolist() == [value, value]


def test_values_are_compared_as_a_person_reads_them():
    assert value_key(" CAFE\u0301. ") == value_key("café")
    assert value_key("007") != value_key("7")


def test_shown_text_cannot_drive_a_terminal():
    assert shown("a\x1b]0;title\x07\r\nb\x9b") == "a]0;title b"
