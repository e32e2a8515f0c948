"""The cell model as JSON and arrays. `FIELDS` is the file format, against which each value is checked."""

from typing import Any, get_args

import numpy as np

from icl.core.arrays import Array
from icl.tabular.cell_model.checks import Aspect, CategoryCheck
from icl.tabular.cell_model.groups import Factor, GroupMedians, Period
from icl.tabular.cell_model.keys import KeyRule
from icl.tabular.cell_model.linear import Equation, Linear, Terms
from icl.tabular.cell_model.model import CellModel, ColumnModel, Practice
from icl.tabular.cell_model.numbers import NumberCheck
from icl.tabular.cell_model.orders import OrderCheck
from icl.tabular.cell_model.ranges import Range
from icl.tabular.cell_model.regression import Baseline, Regression, Stages
from icl.tabular.cell_model.rows import Clusters, RowCheck
from icl.tabular.cell_model.shapes import Shape
from icl.tabular.cell_model.spells import Spells
from icl.tabular.cell_model.tails import Tail, Tails
from icl.tabular.cell_model.trees import Trees
from icl.tabular.columns import Column
from icl.tabular.features import NumberFeature

#: Each record's class, and its fields as name:type. `x?` may be null, `x*` is a list, and `x[n,m]` is an
#: array whose sizes equal those of the same letter in its record.
FIELDS: dict[str, tuple[Any, str]] = {
    "cells": (CellModel, "parts:checks* rows:rows? collision:float shapes:shape* practice:habit*"),
    "shape": (Shape, "name:text pattern:text words:text is_unique:flag is_filled:flag"),
    "habit": (Practice, "id:text rate:float highest:float"),
    "order": (OrderCheck, "column:column other:column sign:int error_rate:float"),
    "key": (
        KeyRule,
        "key:column period:period spells:spells? error_rate:float obeying:float is_filled:flag "
        "choices:int keys:hash[g] modes:float[g] counts:float[g,c]",
    ),
    "spells": (Spells, "date:column keys:hash[n] ends:float[n] starts:float[n]"),
    "checks": (
        ColumnModel,
        "number:number? aspects:aspect* orders:order* keys:key* withheld:column* novelty:float "
        "stray_share:float blank_share:float is_filled:flag codes_are_blank:flag "
        "is_counter:flag is_running:flag",
    ),
    "aspect": (
        CategoryCheck,
        "column:column aspect:aspect_name shares:float[v] strength:float factors:factor* keys:hash[g] "
        "sizes:float[g] modes:float[g] pairs:hash[p] counts:float[p]",
    ),
    "number": (
        NumberCheck,
        "column:column range:range regressions:regression* rules:text* voids:aspect* equation:equation? "
        "decimals:int?",
    ),
    "equation": (Equation, "column:column step:float linear:linear"),
    "range": (
        Range,
        "step:float codes:float[c] zero_is_none:flag floor:float tails:tails lowest:float highest:float "
        "log_tails:tails? zero_surprise:float wrong_sign:float common:float[v] novelty:float[v]",
    ),
    "tail": (Tail, "knots:float[k] slope:float population:tails?"),
    "tails": (Tails, "upper:tail lower:tail"),
    "regression": (
        Regression,
        "column:column step:float least_size:float stages:stages needs:column[n] doubts:float[n] "
        "group_doubt:float looseness:float tails:tails",
    ),
    "stages": (
        Stages,
        "baseline:baseline inputs:column[i] centres:float[f] units:float[f] "
        "trees:trees? size_trees:trees? size:float",
    ),
    "baseline": (Baseline, "floor:float overall:linear within:linear? groups:medians? shrinkage:float"),
    "linear": (Linear, "terms:terms weights:float[t] intercept:float"),
    "terms": (Terms, "columns:column[c] floors:float[c] medians:float[c] factors:flag[t,c]"),
    "medians": (GroupMedians, "factors:factor* keys:hash[g] sizes:float[g] medians:float[g]"),
    "factor": (Factor, "column:column edges:float[e]"),
    "trees": (
        Trees,
        "tree:int[s] feature:int[s] left_leaves:bits[s] threshold:limit[s] left_levels:bits[c,b] "
        "blank_left:flag[s] leaves:float[t,l] unit:float is_log:flag",
    ),
    "rows": (
        RowCheck,
        "numbers:column[n] features:feature* categories:column[c] levels:float[c] "
        "clusters:clusters tail:tail",
    ),
    "clusters": (Clusters, "centre:float[d] scale:float[d] whitening:float[d,d] means:float[m,d] reach:int"),
    "feature": (NumberFeature, "knee:float top:float centre:float scale:float"),
}
#: For each type, the kinds of NumPy value that it allows.
_KINDS = {"float": "fi", "limit": "f", "int": "i", "column": "i", "hash": "u", "bits": "u", "flag": "b"}
_WORDS = {"aspect_name": Aspect, "period": Period}


def to_json(part: Any, kind: str, arrays: dict[str, Array]) -> Any:
    """`part` as JSON, with its arrays moved to `arrays`."""
    if part is None:
        return None
    if kind[-1] == "*":
        return [to_json(item, kind[:-1], arrays) for item in part]
    if kind[-1] == "]":
        arrays[name := f"cells/{len(arrays)}"] = part
        return name
    if (kind := kind.rstrip("?")) in FIELDS:
        return {name: to_json(getattr(part, name), inner, arrays) for name, inner in _fields(kind)}
    return part.item() if isinstance(part, np.generic) else part


def from_json(saved: Any, kind: str, arrays: dict[str, Array], width: int, sizes: dict[str, int]) -> Any:
    """The inverse of `to_json`, for a model of `width` columns. Raises an error at any misfit."""
    if kind[-1] == "?":
        return None if saved is None else from_json(saved, kind[:-1], arrays, width, sizes)
    if kind[-1] == "*" and isinstance(saved, list):
        return [from_json(item, kind[:-1], arrays, width, sizes) for item in saved]
    if kind in FIELDS:
        sizes = {}
        return FIELDS[kind][0](**{n: from_json(saved[n], k, arrays, width, sizes) for n, k in _fields(kind)})
    if isinstance(saved, str) and (kind == "text" or saved in get_args(_WORDS.get(kind))):
        return saved
    element, _, shape = kind.rstrip("]").partition("[")
    value, letters = arrays[saved] if shape else np.array(saved), shape.split(",") if shape else []
    if (
        value.dtype.kind not in _KINDS.get(element, "")
        or value.ndim != len(letters)
        or any(sizes.setdefault(letter, n) != n for letter, n in zip(letters, value.shape, strict=True))
        or (element == "float" and not np.isfinite(value).all())
        or (element == "column" and not ((value >= 0) & (value < width)).all())
    ):
        raise ValueError(f"a field that should be {kind} is not")
    return value if shape else saved


def read_cells(saved: Any, arrays: dict[str, Array], columns: list[Column], threshold: float) -> CellModel:
    if isinstance(saved, list):
        # Format 2 lacks the later expectations, and took a code in a twentieth of the rows for a blank.
        parts, rows = from_format_2(saved, arrays)
        later: dict[str, Any] = {"voids": [], "equation": None, "decimals": None}
        for part in parts:
            part |= {"orders": [], "keys": [], "withheld": []}
            part |= {"is_filled": False, "is_counter": False, "is_running": False}
            part["number"] = part["number"] and part["number"] | later
            part["codes_are_blank"] = bool(part["number"]) and part["number"]["range"]["code_share"] >= 0.05
        saved = {"parts": parts, "rows": rows, "collision": 1.0, "shapes": [], "practice": []}
    fields = {name: from_json(saved[name], kind, arrays, len(columns), {}) for name, kind in _fields("cells")}
    return CellModel(columns, threshold=threshold, **fields)


def from_format_2(saved: Any, arrays: dict[str, Array]) -> Any:
    """Format 2 wrapped each record in the name of a class, and held trees in LightGBM's text."""
    if isinstance(saved, list):
        return [from_format_2(item, arrays) for item in saved]
    if not isinstance(saved, dict):
        return saved
    ((name, content),) = saved.items()
    if name == "Trees":
        return to_json(Trees.parse(**content), "trees", arrays)
    if name == "array":
        return content
    fields = {key: from_format_2(item, arrays) for key, item in content.items()}
    if name == "Range":
        fields |= {"lowest": -1e300, "highest": 1e300}
    if name == "Terms":
        fields["factors"] = to_json(np.eye(len(arrays[fields["columns"]]), dtype=bool), "flag[t,c]", arrays)
    return fields


def _fields(kind: str) -> list[list[str]]:
    return [field.split(":") for field in FIELDS[kind][1].split()]
