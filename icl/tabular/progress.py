"""How long work reports its progress."""

from collections.abc import Callable

#: Called with the name of a stage, the amount done and the amount in all (0 if that is unknown).
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """For callers that show none."""
