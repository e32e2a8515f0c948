"""The cell model as JSON and arrays. A file can name only the classes listed here, which hold plain data."""

from dataclasses import fields
from typing import Any

import numpy as np

from icl.core.arrays import Array
from icl.tabular.cell_model.checks import CategoryCheck, NumberCheck
from icl.tabular.cell_model.groups import Factor, GroupMedians
from icl.tabular.cell_model.linear import Linear, Terms
from icl.tabular.cell_model.model import ColumnModel
from icl.tabular.cell_model.ranges import Range
from icl.tabular.cell_model.regression import Baseline, Regression, Stages
from icl.tabular.cell_model.rows import Clusters, RowCheck
from icl.tabular.cell_model.tails import Tail, Tails
from icl.tabular.cell_model.trees import Trees
from icl.tabular.features import NumberFeature

# These names and those of their fields are part of the file format: see tests/fixtures/models.
_CLASSES: dict[str, Any] = {
    cls.__name__: cls
    for cls in (
        *(ColumnModel, CategoryCheck, NumberCheck, Range, Tail, Tails),
        *(Regression, Stages, Baseline, Linear, Terms, GroupMedians, Factor, Trees),
        *(RowCheck, Clusters, NumberFeature),
    )
}


def to_json(part: Any, arrays: dict[str, Array]) -> Any:
    """`part` as JSON, with its arrays moved to `arrays`."""
    if isinstance(part, np.ndarray):
        arrays[name := f"cells/{len(arrays)}"] = part
        return {"array": name}
    if isinstance(part, list):
        return [to_json(item, arrays) for item in part]
    if (name := type(part).__name__) in _CLASSES:
        return {name: {field.name: to_json(getattr(part, field.name), arrays) for field in fields(part)}}
    return part.item() if isinstance(part, np.generic) else part


def from_json(saved: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(saved, list):
        return [from_json(item, arrays) for item in saved]
    if not isinstance(saved, dict):
        return saved
    ((name, content),) = saved.items()
    if name == "array":
        return arrays[content]
    return _CLASSES[name](**{key: from_json(value, arrays) for key, value in content.items()})
