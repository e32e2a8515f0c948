"""Recognise a rare value as a slip of the finger in a common one, or as its initials."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from icl.io.cells import BLANK_WORDS

#: Each kind of edit, and the share of the common values that it must link for it to carry meaning.
_MEANINGFUL = {"doubled": 0.4, "doubled digit": 0.02, "length": 0.1, "changed": 0.1}
#: A value of this many rows can have misspellings.
COMMON_LEVEL = 5
#: Sizes and ratings that count by repeating a letter, such as XXL and AAA.
_GRADE = re.compile(r"xx+[ls]|(\w)\1\1+")
_WORD = re.compile(r"[^\W\d_]{4}")


class Speller:
    """Finds the common value that is one edit away, unless such edits are what tells the values apart.

    Among `Class A` and `Class B`, a changed letter makes another class and no misspelling.
    """

    def __init__(self, common: Sequence[str], in_codes: bool = False) -> None:
        """`common` are the values' keys, commonest first. Short codes count only if `in_codes`."""
        self._word = re.compile(r"[^\W\d_]") if in_codes else _WORD
        self._whole = {key: code for code, key in enumerate(common) if key}
        self._shortened: dict[str, list[str]] = {}
        for key in self._whole:
            for shorter in dict.fromkeys(_deletions(key)):
                self._shortened.setdefault(shorter, []).append(key)
        # Beside values as short as the grade B, an A is no abbreviation of Absent.
        has_codes = any(len(key) < 3 for key in self._whole)
        words = [key for key in self._whole if _WORD.search(key) and not has_codes]
        initials = {key: "".join(word[0] for word in key.split()) for key in words}
        sharing = Counter(initials.values())
        self._abbreviated = {short: key for key, short in initials.items() if sharing[short] == 1}
        #: Beside two letters, such as F and M, a word spells one of them out.
        self._are_initials = [len(key) == 1 for key in [*self._whole, ""][:3]] == [True, True, False]
        own = [{edit for edit, _ in self.neighbours(key)} for key in self._whole]
        self._meaningful = {
            edit for edit, share in _MEANINGFUL.items() if sum(edit in e for e in own) >= share * len(own)
        }

    def meant(self, key: str) -> int | None:
        """The position of the common value that `key` misspells."""
        codes = (self._whole[near] for edit, near in self.neighbours(key) if edit not in self._meaningful)
        return min(codes, default=None)

    def neighbours(self, key: str) -> list[tuple[str, str]]:
        if _GRADE.fullmatch(key) or key.isdigit():
            return []
        # Any code is one edit from another, and a changed digit is usually another item.
        is_word = bool(self._word.search(key))
        found = [("length", near) for near in self._shortened.get(key, []) if self._word.search(near)]
        found += [("initials", self._abbreviated[key])] if key in self._abbreviated else []
        if self._are_initials and key[2:].isalpha() and key[0] in self._whole and key not in BLANK_WORDS:
            found.append(("in full", key[0]))
        for i, shorter in enumerate(_deletions(key)):
            if shorter in self._whole and i and key[i] == key[i - 1]:
                found.append(("doubled digit" if key[i].isdigit() else "doubled", shorter))
            elif shorter in self._whole and is_word and (self._word is _WORD or key[i].isalpha()):
                found.append(("length", shorter))
            for near in self._shortened.get(shorter, []) if is_word and not key[i].isdigit() else ():
                if near != key and key[i].isalpha() and near[:i] + near[i + 1 :] == shorter:
                    found.append(("changed", near))
                elif near == key[:i] + key[i : i + 2][::-1] + key[i + 2 :] != key:
                    found.append(("exchanged", near))
        # Gold+ is a tier of its own.
        return [(edit, near) for edit, near in found if near.count("+") == key.count("+")]


def without_slips(keys: list[str], counts: Counter[str], is_vouched: Callable[[str], bool]) -> list[str]:
    """`keys`, commonest first, without misspellings and the values of one row, to which those are unseen."""
    total, kept = counts.total(), [key for key in keys if counts[key] > 1]
    # A repeated misspelling may itself be common, but then only beside a commoner value.
    for divisor in (2.5, 6, 30, total):
        common = [key for key in kept if counts[key] >= max(COMMON_LEVEL, counts[keys[0]] / divisor)]
        rare, speller = keys[len(common) :], Speller(common, in_codes=True)
        # Where most rare values are near misses, errors are frequent enough to explain short codes too.
        # Two letters, as of a state, are a near miss by chance.
        near = sum(len(key) > 2 and speller.meant(key) is not None for key in rare)
        is_noisy = near >= max(2 * COMMON_LEVEL, len(rare) / 2)
        speller = speller if is_noisy else Speller(common)
        for key, k in [(key, k) for key in kept[len(common) :] if (k := speller.meant(key)) is not None]:
            # A changed letter often makes another word, above all at the start, so it must be far rarer.
            is_changed = ("changed", common[k]) in speller.neighbours(key)
            is_plain = is_noisy or len(common[k]) == 1 or (not is_changed and _WORD.search(common[k][-4:]))
            least = min(4 * counts[key] ** 1.5, 2.5 * counts[key] if is_plain else total)
            if counts[common[k]] < least or (is_changed and key[0] != common[k][0] and not is_noisy):
                continue
            if is_noisy or not is_vouched(key):
                kept.remove(key)
    return kept


def _deletions(key: str) -> list[str]:
    return [key[:i] + key[i + 1 :] for i in range(len(key))] if len(key) <= 80 else []
