"""Extra results of a run. A measure is one function and one file of configs/measure/."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from icl.core.arrays import Floats
from icl.core.configs import config_files, instantiate, read_config
from icl.evaluation.split import Split
from icl.harness.methods import revision_of
from icl.harness.record import Run

if TYPE_CHECKING:
    from icl.core.detector import Detector

_NOT_ARGUMENTS = ("automatic_with", "revision")


@dataclass(frozen=True)
class Trial:
    """What a measure is given. It returns `(metrics, details)`: named numbers, and anything JSON-ready."""

    run: Run
    #: Fitted on `split.X_train`.
    detector: "Detector"
    split: Split
    #: The test rows' scores, and the per-row arrays that `score_with_details` gave with them.
    scores: Floats
    arrays: dict[str, Floats]

    @property
    def seed(self) -> int:
        return self.run.seed


def measure_config(name: str) -> dict[str, Any]:
    """A measure's file. For a user's function it gains a `revision`, so that an edit makes it stale."""
    config = read_config("measure", name)
    if str(config.get("_target_")).startswith("icl."):
        return config
    return {"revision": revision_of({"_target_": None, **config}, f"The measure {name}"), **config}


def automatic_measures() -> dict[str, dict[str, Any]]:
    """The measures that are taken whenever a detector returns the array named by their `automatic_with`."""
    names = [name for name in config_files("measure") if "automatic_with" in read_config("measure", name)]
    return {name: measure_config(name) for name in names}


def take_measure(config: Mapping[str, Any], trial: Trial) -> tuple[dict[str, float], Any]:
    arguments = {key: value for key, value in config.items() if key not in _NOT_ARGUMENTS}
    return instantiate(arguments, _partial_=True)(trial)
