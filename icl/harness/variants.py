"""The detectors of a call to `icl.benchmark`, with a variant for each point of their grids."""

import json
import re
from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from icl.core.errors import InputError, unknown_name
from icl.core.methods import method_names
from icl.harness.instances import InstanceMethod
from icl.harness.methods import Method
from icl.harness.record import canonical

Grid = Mapping[str, Mapping[str, Any]]


class Variant(NamedTuple):
    """The method and the settings under which a detector's runs are stored."""

    method: Method
    settings: dict[str, Any]

    def identity(self) -> object:
        return self.method.definition(self.settings)


def variants_of(detectors: object, grid: Grid) -> dict[str, Variant]:
    """Each detector and each point of its grid, by the name that it has in the results."""
    if not isinstance(detectors, Mapping):
        items = list(detectors) if isinstance(detectors, list | tuple) else [detectors]
        if not all(isinstance(item, str) for item in items):
            raise InputError('Give each detector a name, as in icl.benchmark({"mine": MyDetector()}).')
        detectors = {str(name): name for name in items}
    if not isinstance(grid, Mapping) or not all(isinstance(each, Mapping) for each in grid.values()):
        raise InputError('Give a grid under its detector\'s name, as in grid={"mine": {"alpha": [0, 1]}}.')
    for name in grid.keys() - detectors.keys():
        raise unknown_name("detector in grid", name, map(str, detectors))
    variants: dict[str, Variant] = {}
    for name, detector in detectors.items():
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A detector's name must be text, not {name!r}.")
        variants[name] = full = _variant(name, detector, {})
        for point in _points(grid.get(name, {})):
            label = f"{name} ({', '.join(f'{key}={_short(value)}' for key, value in point.items())})"
            variant = _variant(label, detector, point)
            # A point that has the detector's own values would be a second row for the same runs.
            if variant.identity() == full.identity():
                continue
            if label in detectors or variants.setdefault(label, variant).identity() != variant.identity():
                raise InputError(
                    f"Two detectors would be called {label!r}. Pass each under a name of its own."
                )
    return variants


def _variant(name: str, detector: Any, settings: dict[str, Any]) -> Variant:
    if isinstance(detector, str):
        method = Method.named(detector)
        method.check(settings)
        try:
            return Variant(method, method.changes(json.loads(canonical(settings))))
        except TypeError as error:
            raise InputError(
                f"A grid over the method {detector} takes numbers, texts and lists ({error}). "
                f"For other values, pass the object icl.make_detector({detector!r})."
            ) from error
    # Under a method's own name, the runs would pass for that method's in every later report.
    stored_as = f"{name} (own)" if name in method_names() else name
    return Variant(InstanceMethod.of(stored_as, detector, settings), {})


def _points(grid: Mapping[str, Any]) -> list[dict[str, Any]]:
    lists = [
        [value.item() if isinstance(value, np.generic) else value for value in values]
        if isinstance(values, list | tuple | range | np.ndarray)
        else [values]
        for values in grid.values()
    ]
    if not all(lists):
        raise InputError("A setting of the grid has no values. Give it some, or leave it out.")
    return [dict(zip(grid, values, strict=True)) for values in product(*lists)] if grid else []


def _short(value: Any) -> str:
    """A function by its name, and an object without its address, which differs on every call."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(getattr(value, "__name__", value)))
