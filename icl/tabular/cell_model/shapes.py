"""How a column's cells are written: a regular expression, learned from the majority."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.stats import binomtest, kstest, uniform

from icl.core.arrays import Array, Ints, shuffled
from icl.io.cells import as_text, distinct_values, is_blank, is_text, tidy
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.identifiers import unique_columns
from icl.tabular.columns import UNSEEN, Column, are_periods

_RUN = re.compile(r"[^\W_]+")
_NUMERAL = r"(?:[-+−–\d.,'()\pZ\s\pC]|\d[eE][-+]?\d)*"
#: A spreadsheet's error, a character that was lost, or UTF-8 that was read as Latin-1.
_GARBLED = "^#(REF!|VALUE!|NAME\\?|DIV/0!|NUM!|NULL!)$|\ufffd|[ÃÂ][\x80-\xbf]|â€"
#: Forms whose parts vary too much to be learned, and the last resort.
_KNOWN = {
    "an e-mail address": r"[^@\s]+@[^@\s]+\.[^@\s]+",
    "a web address": r"(?i:[a-z]+://|www\.)\S+",
    "an IP address": r"(?i:\d{1,3}(\.\d{1,3}){3}|[\da-f]{1,4}(:[\da-f]{1,4}){7}|[\da-f:]*::[\da-f:.]*)",
    "text with a letter": r"(?s).*\pL.*",
}


@dataclass(frozen=True)
class Shape:
    name: str
    #: For RE2, whose time is linear in the text whatever the pattern.
    pattern: str
    #: The pattern in words, such as "written like AA-999". It quotes no cell, since it is saved.
    words: str
    is_unique: bool = False
    #: Whether a blank is a misfit too. Other checks judge those of numbers, dates and categories.
    is_filled: bool = False

    def __post_init__(self) -> None:
        self.misfits(pa.array(["a"]))  # Raises an error if a model file holds no valid pattern.

    @classmethod
    def fit(cls, column: Column, cells: pa.Array, groupings: list[Ints]) -> Self | None:
        """`groupings` are the codes of the other columns that are categories."""
        some = as_text(cells.take(shuffled(len(cells))[: c.SHAPE_ROWS]))
        # Misspellings would make a few labels look like many codes.
        some = some.filter(column.codes(some) >= UNSEEN) if column.has_levels else some
        texts = [tidy(text) for text in some.to_pylist() if not is_blank(text)]
        if len(texts) < 4 * c.FEWEST:
            return None
        *known, last = _KNOWN.items()
        forms = [_number_form(texts)] if column.kind == "number" else [*known, *_code_form(texts), last]
        for words, pattern in forms:
            shape = cls(column.name, f"^(?:{pattern})$", words)
            if len(shape.misfits(pa.array(texts))) <= c.MOST_ERRORS * len(texts):
                if column.is_amount:
                    return shape
                shape = shape if words in _KNOWN else shape._widened(cells, groupings)
                return None if shape._has_rival(cells) else shape
        return None

    def misfits(self, cells: pa.Array) -> Ints:
        """The positions of the filled cells that are written otherwise."""
        texts = as_text(cells)
        if not len(at := np.flatnonzero(~self._matches(texts))):
            return at
        suspects = pc.unique(texts.take(at)).to_pylist()
        fits = self._matches(pa.array(map(tidy, suspects), texts.type))
        wrong = [
            t for t, fit in zip(suspects, fits, strict=True) if (self.is_filled if is_blank(t) else not fit)
        ]
        return at[pc.is_in(texts.take(at), pa.array(wrong, texts.type)).to_numpy(zero_copy_only=False)]

    def example(self, cells: pa.Array) -> str:
        """A typical one of `cells` that fits, if any does."""
        some = as_text(cells[:100])
        fitting = sorted(some.filter(self._matches(some)).to_pylist(), key=len)
        return fitting[len(fitting) // 2] if fitting else ""

    def _matches(self, texts: pa.Array) -> Array:
        fits, is_garbled = (pc.match_substring_regex(texts, pattern) for pattern in (self.pattern, _GARBLED))
        return pc.and_not(fits, is_garbled).to_numpy(zero_copy_only=False)

    def _widened(self, cells: pa.Array, groupings: list[Ints]) -> Self:
        """Adds the form of each group that nearly always has another, as a country's postcodes may."""
        texts, at, patterns = as_text(cells), self.misfits(cells), {self.pattern}
        for groups in groupings if len(at) >= c.FEWEST else ():
            filled = np.bincount(groups, pc.not_equal(texts, ""))
            misfits = np.bincount(groups[at], minlength=len(filled))
            for group in np.flatnonzero((misfits >= c.FEWEST) & (misfits > c.MOSTLY * filled)):
                own = texts.take(at[groups[at] == group][: c.SHAPE_ROWS]).to_pylist()
                patterns |= {f"^(?:{pattern})$" for _, pattern in _code_form(list(map(tidy, own)))}
        return replace(self, pattern="|".join(sorted(patterns)))

    def _has_rival(self, cells: pa.Array) -> bool:
        """Whether some other form's values repeat as the usual ones do, which makes it a convention too."""
        texts = as_text(cells)
        usual = texts.filter(self._matches(texts))
        repeats = len(usual) / max(pc.count_distinct(usual).as_py(), 1)
        odd = pd.Series(texts.take(self.misfits(cells)).to_pylist(), dtype=object)
        forms = odd.groupby(odd.map(lambda text: difference(text, self.words))).agg(["size", "nunique"])
        forms = forms[~forms.index.isin(["symbols", "garbled"]) & (forms["size"] >= c.RARE * len(texts))]
        least = np.clip(repeats / 2, 2, c.MOST_COPIES)
        return repeats >= 2 and (forms["size"] >= least * forms["nunique"]).any()


def fit_shapes(columns: list[Column], cells: list[pa.Array]) -> list[Shape]:
    """The shapes of the columns that have one. Up to two identifiers of a fixed form are also unique."""
    shapes = dict[int, Shape]()
    # A form that only one month has is a bad load, so periods are no groups.
    kinds = [k for k, column in enumerate(columns) if column.has_levels and not are_periods(column.levels)]
    groupings = {k: distinct_values(cells[k])[1] for k in kinds}
    for j, (column, some) in enumerate(zip(columns, cells, strict=True)):
        others = [groups for k, groups in groupings.items() if k != j]
        if shape := Shape.fit(column, some, others) if is_text(some) and column.kind != "boolean" else None:
            filled = replace(shape, is_filled=column.is_text and len(some) >= 1 / c.RARE)
            is_alike = filled.is_filled and len(filled.misfits(some)) == len(shape.misfits(some))
            shapes[j] = filled if is_alike else shape
    worded = [j for j, shape in shapes.items() if shape.words in _KNOWN]
    for j in unique_columns(columns, cells, worded):
        shapes[j] = replace(shapes.get(j) or Shape(columns[j].name, "", "any text"), is_unique=True)
    return [shapes[j] for j in sorted(shapes)]


def difference(text: str, usual: str) -> str:
    """How `text` differs from the words of a shape, coarsely enough that one mistake has one name."""
    found, usual = _outline(tidy(text)), _outline(usual.removeprefix("written like "))
    if re.search(_GARBLED, text.strip()):
        return "garbled"
    if not _RUN.search(found):
        return "symbols"
    if "9" not in found:
        return "words"
    return "prefix" if found[0] != usual[0] else "suffix" if found[-1] != usual[-1] else "inside"


def _outline(text: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "A", text))


def _escaped(text: str) -> str:
    return "".join(rf"\x{{{ord(character):x}}}" for character in text)


def _number_form(texts: list[str]) -> tuple[str, str]:
    """Numbers may differ in sign, digits and grouping, but not in their currency or unit."""
    ends = (re.fullmatch(r"(\D*).*?(\D*)", text.casefold(), re.DOTALL) for text in texts)
    signs = Counter(tuple(part.strip("-+−–.,'() ") for part in end.groups()) for end in ends if end)
    before, after = signs.most_common(1)[0][0]
    # A plural and a magnitude, as in 965k among 19M, are the same unit.
    unit = "[kmgb]?" if after in tuple("kmgb") else _escaped(after.removesuffix("s")) + "s?" * after.isalpha()
    return f"written like {before}9{after}", _NUMERAL.join(["(?i)", _escaped(before), unit, ""])


def _code_form(texts: list[str]) -> list[tuple[str, str]]:
    """The commonest sequence of separators, with a pattern for each run between them. Prose has none."""
    separators, _ = Counter(tuple(_RUN.split(text)) for text in texts).most_common(1)[0]
    cells = [_RUN.findall(text) for text in texts if tuple(_RUN.split(text)) == separators]
    words = [Counter(re.sub(r"\d+", "", run) for run in runs) for runs in zip(*cells, strict=True)]
    is_prose = " " in "".join(separators) and any(
        sum(count for _, count in counts.most_common(c.CODE_WORDS)) < c.MOSTLY * len(cells)
        for counts in words
    )
    has_digits = np.mean([bool(re.search(r"\d", text)) for text in texts]) >= 1 - c.MOST_ERRORS
    if is_prose or not has_digits or len(set(map(tuple, cells))) < c.FEWEST:
        return []
    example, pattern = separators[0], _escaped(separators[0])
    for before, runs, after in zip(separators, zip(*cells, strict=True), separators[1:], strict=False):
        # Numbering starts again each year, and then has fewer digits.
        shown, part = _run_form(runs, is_fraction=before == ".", restarts=are_periods(map(" ".join, cells)))
        example, pattern = example + shown + after, pattern + part + _escaped(after)
    return [(f"written like {example}", pattern)]


def _run_form(runs: tuple[str, ...], is_fraction: bool, restarts: bool) -> tuple[str, str]:
    """A run as an example, and its pattern. Widths count only where they are fixed on purpose."""
    enough = (1 - c.MOST_ERRORS) * len(runs)
    masks = Counter(re.sub(r"\d", "9", re.sub(r"\D", "A", run)) for run in runs)
    width = Counter(map(len, runs)).most_common(1)[0][0]
    skeleton, count = Counter(re.sub(r"\d+", "9", run.casefold()) for run in runs).most_common(1)[0]
    mask, same_mask = masks.most_common(1)[0]
    if count >= enough and "9" in skeleton:
        padded = sum(bool(re.search(r"(?<!\d)0\d", run)) for run in runs if len(run) == len(mask))
        is_fixed = same_mask >= enough and padded > 2 * c.RARE * len(runs) and not is_fraction
        parts, digits = re.findall("9+|A+", mask), r"\d+"
        if same_mask >= enough and skeleton.count("9") == 1 and not (is_fraction or restarts):
            digits = _digits(re.findall(r"\d+", " ".join(runs)))
        return mask, "".join(
            r"\pL+" if "A" in p else rf"\d{{{len(p)}}}" if is_fixed and len(p) < 99 else digits for p in parts
        )
    is_hex = sum(bool(re.fullmatch(r"(?i)[\da-f]{4,99}", run)) for run in runs if len(run) == width) >= enough
    return mask, rf"[\da-fA-F]{{{width}}}" if is_hex else r"[\pL\pN\pM]+"


def _digits(texts: list[str]) -> str:
    """The pattern of numbers that mostly have one width. It is fixed unless they count on across it."""
    width = int(np.median(widths := [len(text) for text in texts]))
    if not c.CODE_DIGITS[0] <= width <= c.CODE_DIGITS[1]:
        return r"\d+"
    numbers = np.unique(np.array(texts, float)) / 10**width
    if len(usual := numbers[is_usual := (numbers >= 0.1) & (numbers < 1)]) < c.SMALL_BATCH:
        return r"\d+"
    near, span = c.WALL * np.diff(usual).max(), np.ptp(usual)
    is_even = kstest(usual, uniform(usual[0], span).cdf).pvalue > c.RARE
    counts_on = (np.diff(numbers)[np.diff(is_usual)] < near).any() or (not is_even and usual[0] < 0.1 + near)
    # Random codes fill their width, and those that lost a digit fill the next. Counting puts a tenth there.
    if is_even and span > 0.9 * c.MOSTLY and min(widths) == width - 1:
        counts_on &= binomtest(int((numbers < 0.1).sum()), len(numbers), 0.1).pvalue > c.RARE**2
    may_grow = usual[-1] + c.COUNTER_REACH * span >= 1
    return r"\d+" if counts_on else rf"{'1?' if may_grow else ''}\d{{{width}}}"
