"""Tell numbers, dates, categories, identifiers and free text apart."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from icl.core.arrays import Floats, shuffled
from icl.io import limits
from icl.io.cells import BLANK_WORDS, BLANKS, TRUTHS, as_text, distinct_values, is_blank, tidy, value_key
from icl.io.counters import is_row_counter
from icl.io.dates import DAY, ORDERS, dates_from_numbers, holds_durations, is_dated, parse_date
from icl.io.numbers import Written, is_numeric, parse_numbers, split_number, unit_fits
from icl.tabular.columns import Kind

#: A column with fewer values than this share of its rows says too little to fill the rest from.
MIN_FILLED = 0.3
#: Up to this many values, a column named like store_id is a category; beyond, an identifier.
MAX_CODES = 50
_CELLS_EXAMINED = 200

_IP_ADDRESS = re.compile(r"((25[0-5]|2[0-4]\d|1?\d?\d)(\.|$)){4}")
#: "Lines of code" and "cost per SKU" are amounts.
_CODE_NAME = re.compile(
    r"(^|(?<! o[fn])(?<! per) )(id|uuid|guid|key|code|zip|zipcode|postcode|phone|sku|ssn|iban)$"
)
_PERSON_NAME = re.compile(
    r"(^| )(employee|staff|worker|person|patient|customer|client|user|member|student|e ?mail|ssn|iban|owner"
    r"|agent|driver|manager|doctor|teacher|assignee|rep|by|(full|first|last|sur|user) ?name|^name)"
    r"( (id|no|number|name|code))?$"
)
#: Common in several languages, and rarely a word or a place. Few lists of people lack two of them.
_GIVEN_NAMES = (
    "adam ahmed alex ali alice amy ana andrea andrew anna ben bob brian carlos chris daniel david elena "
    "emily emma eric eva fatima hannah james jane jennifer jessica john jose juan julia karen kevin laura "
    "linda lisa lucas lucy luis maria martin mary matthew michael mike mohammed nina olivia omar paul "
    "peter priya raj richard robert sam sara sarah sophie steven susan thomas tom wei william"
)
_DATE_NAME = re.compile(r"(^| )(date|datum|datetime|timestamp|epoch|created|updated)( |$)|(^| )(at|ts)$")
_EVENT_NAME = re.compile(r"(^| )(time|day|due|start|end|\w{3,}[^e]ed)( on)?$")


def examined_cells(cells: pa.Array) -> list[str]:
    """Some cells that are not blank, drawn from all over the column."""
    order = shuffled(len(cells))
    found: list[str] = []
    for start in range(0, len(order), _CELLS_EXAMINED):
        texts = as_text(cells.take(order[start : start + _CELLS_EXAMINED])).to_pylist()
        found += [text for text in texts if not is_blank(text)]
        if len(found) >= _CELLS_EXAMINED / 2:
            break
    return found


def usual_signs(texts: list[str]) -> tuple[str, str]:
    """The currency before and the unit after most of these numbers; "" where there is none."""
    written = [split_number(text) or Written(False, "", "", "", "") for text in texts]
    signs = []
    for counts in (Counter(w.currency for w in written), Counter(w.unit for w in written)):
        sign, count = counts.most_common(1)[0] if counts else ("", 0)
        signs.append(sign if 2 * count >= len(texts) else "")
    return signs[0], signs[1]


def find_kind(name: str, cells: pa.Array, table_rows: int, is_first: bool) -> tuple[Kind, str]:
    """The column's kind, and why if it is set aside. The majority of its cells decides."""
    texts = examined_cells(cells)
    if not texts:
        # "NA" or "None" in every row is a constant.
        return ("category", "") if any(map(_is_blank_word, distinct_values(cells)[0])) else ("aside", "empty")
    words = _words(name)
    if holds_durations(cells, texts):
        return "number", ""
    if is_dated(cells) or 2 * sum(_is_date(text) for text in texts) > len(texts):
        return "date", ""
    if not pa.types.is_dictionary(cells.type) and _holds_numbers(cells, texts):
        numbers = parse_numbers(cells, _likely_decimal(texts))
        numbers = numbers[np.isfinite(numbers)]
        if _stand_for_dates(numbers, words):
            return "date", ""
        if len(numbers) < 2 or (numbers != numbers.round()).mean() > 0.01:
            return "number", ""
        if _is_identifier(name, words, numbers, is_first, table_rows):
            return "aside", "identifier"
        if not _CODE_NAME.search(words) and not _has_leading_zeros(cells, texts):
            return "number", ""
    return _kind_of_words(words, cells, texts)


def level_counts(cells: pa.Array) -> dict[str, tuple[str, int]]:
    """For each value, whatever its case and spacing: its commonest spelling and its number of cells."""
    texts, positions = distinct_values(cells)
    counts = np.bincount(positions, minlength=len(texts))
    levels: dict[str, tuple[str, int]] = {}
    for i in np.argsort(-counts, kind="stable"):
        key = value_key(texts[i])
        spelling, count = levels.get(key, (tidy(texts[i]), 0))
        levels[key] = spelling, count + int(counts[i])
    return levels


def names_people(name: str, values: Sequence[str] = ()) -> bool:
    """For a few people with many rows each, whom the counts cannot tell from a few shops."""
    given = {word for text in values for word in _words(text).split()} & set(_GIVEN_NAMES.split())
    are_addresses = 2 * sum("@" in text for text in values) > len(values)
    return len(given) > 1 or are_addresses or bool(_PERSON_NAME.search(_words(name)))


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def _is_blank_word(text: str) -> bool:
    return value_key(text) in BLANK_WORDS


def _is_date(text: str) -> bool:
    return bool(re.search(r"\d[-/:]|\d\. ?\d+\.|[a-zA-Z]{3}", text)) and any(
        parse_date(text, order) is not None for order in ORDERS
    )


def _stand_for_dates(numbers: Floats, words: str) -> bool:
    """Serial numbers and Unix times show only by the column's name; a vague name needs plausible years."""
    if not len(numbers) or not (_DATE_NAME.search(words) or _EVENT_NAME.search(words)):
        return False
    years = 1970 + dates_from_numbers(numbers) / (365.25 * DAY)
    plausible = np.isfinite(years) if _DATE_NAME.search(words) else (years > 2000) & (years < 2040)
    return bool(plausible.mean() > 0.95)


def _likely_decimal(texts: list[str]) -> str:
    votes = Counter(
        decimal for text in texts if (written := split_number(text)) for decimal in written.decimals
    )
    return "comma" if votes["comma"] > votes["point"] else "point"


def _holds_numbers(cells: pa.Array, texts: list[str]) -> bool:
    if is_numeric(cells):
        return True
    # Many IP addresses would read as billions, with points between the thousands.
    if 2 * sum(bool(_IP_ADDRESS.fullmatch(tidy(text))) for text in texts) > len(texts):
        return False
    unit = usual_signs(texts)[1]
    others = [t for t in texts if not ((written := split_number(t)) and unit_fits(written.unit, [unit]))]
    # "2", "3", "4", "5 or more" are the values of a category, not numbers with strays.
    is_scale = (
        sum(text[0] != "#" for text in others) >= max(5, len(texts) / 6 * (not unit))
        and len(set(texts)) <= 12
    )
    # So many different codes such as "12A" and "M95" make "12" a code too.
    codes = [text for text in others if text.isalnum() and not text.isalpha()]
    are_whole = all(map(str.isdigit, set(texts) - set(others)))
    is_mixed = are_whole and len(codes) > len(texts) / 3 and len(set(codes)) > 12
    return 2 * len(others) < len(texts) and not (is_scale or is_mixed)


def _is_identifier(name: str, words: str, numbers: Floats, is_first: bool, table_rows: int) -> bool:
    """Whether whole numbers only label the rows: a counter, a code by its name, or as long as a card's."""
    is_long = len(numbers) >= 20 and numbers.min() >= 1e13 and numbers.max() < 10 * numbers.min()
    is_code = (is_long or _CODE_NAME.search(words)) and len(np.unique(numbers)) >= 0.95 * len(numbers)
    return bool(is_code) or is_row_counter(name, numbers, is_first, table_rows)


def _has_leading_zeros(cells: pa.Array, texts: list[str]) -> bool:
    """Codes such as 007. One zero too many among numbers of any length is a slip."""
    if is_numeric(cells):
        return False
    padded = pc.sum(pc.match_substring_regex(as_text(cells), r"^\s*'?0\d+\s*$")).as_py()
    return padded >= len(cells) / 20 or (padded > 0 and len({len(text.strip()) for text in texts}) == 1)


def _kind_of_words(words: str, cells: pa.Array, texts: list[str]) -> tuple[Kind, str]:
    words_a_value = np.mean([len(text.split()) for text in set(texts)])
    is_prose = words_a_value >= 2
    aside: tuple[Kind, str] = ("aside", "free text" if is_prose else "identifier")
    if pc.count_distinct(as_text(cells)).as_py() > 10 * limits.MAX_CATEGORIES:
        return aside
    counts = {key: count for key, (_, count) in level_counts(cells).items() if key not in BLANKS}
    values, filled = len(counts), sum(counts.values())
    if (
        (values > filled / 2 and (values > 12 or values == filled > 2))
        or (values > MAX_CODES and _CODE_NAME.search(words))
        or (values > 12 and words_a_value >= 6)
    ):
        return aside
    if values > limits.MAX_CATEGORIES:
        return "aside", f"over {limits.MAX_CATEGORIES:,} values"
    keys = counts.keys() - BLANK_WORDS
    truths = {TRUTHS.get(key) for key in keys}
    return ("boolean" if truths == {"true", "false"} or keys in ({"true"}, {"false"}) else "category"), ""
