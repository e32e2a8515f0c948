"""Refuse a setting that a detector cannot use, before any work is done.

scikit-learn's `check_scalar` is not used, because it lets True pass for a count and NaN for a number.
"""

from collections.abc import Sequence
from math import inf, isfinite
from numbers import Integral, Real

import numpy as np

from icl.core.errors import InputError, unknown_name


def is_count(value: object, least: int = 1) -> bool:
    """Whether `value` is a whole number of at least `least`. True and False are not."""
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def is_number(value: object, allow_zero: bool = False, most: float = inf) -> bool:
    """Whether `value` is a finite number above zero and at most `most`. True and False are not."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else inf
    return isfinite(number) and 0 <= number <= most and (number > 0 or allow_zero)


def is_seed(value: object) -> bool:
    """Whether every library behind the detectors takes `value` as a seed."""
    return isinstance(value, Integral) and 0 <= int(value) < 2**32


def check_counts(detector: object, *names: str, least: int = 1) -> None:
    """Each named setting must be a whole number of at least `least`."""
    for name in names:
        if not is_count(getattr(detector, name), least):
            raise _refusal(detector, name, f"a whole number of at least {least}")


def check_numbers(detector: object, *names: str, allow_zero: bool = False, most: float = inf) -> None:
    """Each named setting must be a finite number above zero and at most `most`."""
    for name in names:
        if not is_number(getattr(detector, name), allow_zero, most):
            lower = "of at least 0" if allow_zero else "above 0"
            raise _refusal(
                detector, name, f"a number {lower}" + (f" and at most {most:g}" if most < inf else "")
            )


def check_flag(detector: object, name: str) -> None:
    """The named setting must be true or false; the text "false" would count as true."""
    if not isinstance(getattr(detector, name), bool | np.bool_):
        raise _refusal(detector, name, "true or false")


def check_choice(detector: object, name: str, choices: Sequence[str]) -> None:
    """The named setting must be one of `choices`."""
    if getattr(detector, name) not in choices:
        raise unknown_name(f"{name} of {type(detector).__name__}", getattr(detector, name), choices)


def resolve_seed(random_state: int | None) -> int:
    """The seed itself, or a fresh one for None. The global random state is never used."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**32))
    if not is_seed(random_state):
        raise InputError(f"random_state={random_state!r} is no seed. Use a whole number from 0 to 2**32 - 1.")
    return int(random_state)


def _refusal(detector: object, name: str, remedy: str) -> InputError:
    return InputError(
        f"{type(detector).__name__} cannot use {name}={getattr(detector, name)!r}. Use {remedy}."
    )
