"""What tuning without labels needs from a run."""

from dataclasses import replace
from typing import Any

from icl.core.errors import InputError
from icl.harness.measures import Trial
from icl.measures.emmv import Measured, emmv


def emmv_validation(trial: Trial, **options: Any) -> Measured:
    """EM and MV on the validation part, as `validation_em` and `validation_mv`. No test row is used."""
    split = trial.split
    if not len(split.validation_rows):
        raise InputError(
            "The measure emmv_validation needs a validation part. Set protocol.validation_share."
        )
    part = replace(
        split, X_test=split.X_validation, y_test=split.y_validation, test_rows=split.validation_rows
    )
    areas, details = emmv(replace(trial, split=part), **options)
    return {f"validation_{name}": area for name, area in areas.items()}, {"refused": details.get("refused")}
