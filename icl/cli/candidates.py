"""The detectors that `icl select` compares, from its --method and --set flags."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from icl.cli.setting_values import assignment, parse_value
from icl.core.detector import Detector
from icl.core.errors import InputError, unknown_name
from icl.core.methods import make_detector
from icl.harness.methods import Method

#: Fast detectors, with the settings that the `selection` experiment gives them.
DEFAULT_POOL: dict[str, dict[str, Any]] = {
    "iforest": {},
    "knn_scaled": {},
    "lof": {"scale": "zscore"},
    "ocsvm": {"scale": "zscore"},
    "copod": {"frozen": True},
    "ecod": {"frozen": True},
}
#: Every draw refits every candidate, so ICL trains one network unless told otherwise.
_OUTSIDE_THE_POOL: dict[str, dict[str, Any]] = {"icl": {"repeats": 1}}


@dataclass(frozen=True)
class Candidate:
    method: str
    settings: dict[str, Any]
    #: The method and those of its settings that the user chose.
    label: str

    def build(self, seed: int) -> Detector:
        return make_detector(self.method, seed, **self.settings)

    @property
    def flags(self) -> list[str]:
        """How `icl score` is told to use it."""
        settings = [word for item in self.settings.items() for word in ("--set", assignment(*item))]
        return ["--method", self.method, *settings]


def candidates(methods: Sequence[str], assignments: Sequence[str]) -> list[Candidate]:
    """Each method, once for each combination of those of the assigned values that it takes."""
    names = [name.strip() for text in methods for name in text.split(",") if name.strip()] or ["default"]
    names = list(dict.fromkeys(m for name in names for m in (DEFAULT_POOL if name == "default" else [name])))
    grid: dict[str, list[Any]] = {}
    for key, values in map(_parse, assignments):
        grid.setdefault(key, []).extend(values)
    known = {name: Method.named(name).parameters.keys() - {"random_state"} for name in names}
    for key in grid:
        if not any(key in own for own in known.values()):
            raise unknown_name(f"setting of {', '.join(names)}", key, set().union(*known.values()))
    found = {}
    for name in names:
        keys = [key for key in grid if key in known[name]]
        for combination in product(*(grid[key] for key in keys)):
            chosen = dict(zip(keys, combination, strict=True))
            label = " ".join([name, *(assignment(*item) for item in chosen.items())])
            found[label] = Candidate(name, (DEFAULT_POOL | _OUTSIDE_THE_POOL).get(name, {}) | chosen, label)
    if len(found) < 2:
        raise InputError(
            "There is only one candidate. Name more, as in --method knn,lof, "
            "or several values of a setting, as in --method lof --set n_neighbors=5,20,50."
        )
    return list(found.values())


def _parse(given: str) -> tuple[str, list[Any]]:
    key, _, values = given.partition("=")
    if not values:
        raise InputError(f"--set {given} has no value. Write it like --set n_neighbors=5,20,50.")
    return key.strip(), [parse_value(text.strip()) for text in values.split(",")]
