"""Counts and lists as they stand in a sentence."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    """The number with its noun, as in 1 split or 3 splits."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listed(names: Iterable[str], most: int = 8) -> str:
    """Names for a sentence, cut short when there are many."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
