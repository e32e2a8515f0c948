"""Errors whose message names a cause and a remedy. The command prints them without a traceback."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches


class IclError(Exception):
    """A failure that the user can act on."""


class InputError(IclError, ValueError):
    """Data, a file or a setting that cannot be used as given."""


class TrainingError(IclError, RuntimeError):
    """A fit that went wrong, such as a loss that is no longer finite."""


def warn(message: str) -> None:
    """Name a fault that does not stop the work."""
    print(f"icl: warning: {message}", file=sys.stderr)


def unknown_name(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, suggesting the nearest."""
    known = sorted(choices)
    nearest = get_close_matches(str(name).lower(), known, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listing = ", ".join(known[:40]) + (", ..." if len(known) > 40 else "")
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {listing}.")
