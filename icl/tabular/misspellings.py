"""Recognise a rare value as a slip of the finger in a common one."""

import re
from collections.abc import Sequence

#: Each kind of edit, and the share of the common values that it must link for it to carry meaning.
_MEANINGFUL = {"doubled": 0.4, "doubled digit": 0.02, "length": 0.1, "changed": 0.1}
_WORD = re.compile(r"[^\W\d_]{4}")


class Speller:
    """Finds the common value that is one edit away, unless such edits are what tells the values apart.

    Among `Class A` and `Class B`, a changed letter makes another class and no misspelling.
    """

    def __init__(self, common: Sequence[str]) -> None:
        """`common` are the values' keys, commonest first."""
        self._whole = {key: code for code, key in enumerate(common) if key}
        self._shortened: dict[str, list[str]] = {}
        for key in self._whole:
            for shorter in dict.fromkeys(_deletions(key)):
                self._shortened.setdefault(shorter, []).append(key)
        own = [{edit for edit, _ in self._neighbours(key)} for key in self._whole]
        self._meaningful = {
            edit for edit, share in _MEANINGFUL.items() if sum(edit in e for e in own) >= share * len(own)
        }

    def meant(self, key: str) -> int | None:
        """The position of the common value that `key` misspells."""
        codes = (self._whole[near] for edit, near in self._neighbours(key) if edit not in self._meaningful)
        return min(codes, default=None)

    def _neighbours(self, key: str) -> list[tuple[str, str]]:
        # Any code is one edit from another, and a changed digit is usually another item.
        is_word = bool(_WORD.search(key))
        found = [("length", near) for near in self._shortened.get(key, []) if _WORD.search(near)]
        for i, shorter in enumerate(_deletions(key)):
            if shorter in self._whole and i and key[i] == key[i - 1]:
                found.append(("doubled digit" if key[i].isdigit() else "doubled", shorter))
            elif shorter in self._whole and is_word:
                found.append(("length", shorter))
            if is_word and not key[i].isdigit():
                found += [("changed", near) for near in self._shortened.get(shorter, []) if near != key]
        return found


def _deletions(key: str) -> list[str]:
    return [key[:i] + key[i + 1 :] for i in range(len(key))] if len(key) <= 80 else []
