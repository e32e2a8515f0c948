"""Why a row is odd, in the one form that the cell model and the detectors both give."""

import math
from dataclasses import dataclass
from typing import Literal

Kind = Literal["stray", "code", "misspelt", "unseen", "blank", "swap", "value", "date"]

MAX_REASONS = 3


@dataclass(frozen=True)
class Reason:
    """A blamed cell."""

    #: The position among the model's used columns.
    column: int
    kind: Kind
    #: What follows the cell in brackets, such as "expected about 47".
    remark: str
    #: The cell and what would have fitted, as in `ValueReader.values`.
    value: float = math.nan
    expected: float = math.nan
    #: What holds in other rows, such as "it is about 0.62 times x".
    rule: str = ""
    #: The column on which the expectation rests most.
    partner: int | None = None
    #: Whether `value` and `expected` are positions among a category's levels.
    is_level: bool = False
