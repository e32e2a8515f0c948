"""Extra results of a run. A measure is one function and one file of configs/measure/."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from icl.core.arrays import Floats
from icl.core.configs import config_files, import_target, read_config
from icl.evaluation.split import Split
from icl.harness.record import Run

if TYPE_CHECKING:
    from icl.core.detector import Detector

_NOT_ARGUMENTS = ("_target_", "automatic_with", "revision")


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


def automatic_measures() -> dict[str, dict[str, Any]]:
    """The measures taken unasked whenever a detector returns the array named by their `automatic_with`."""
    configs = {name: read_config("measure", name) for name in config_files("measure")}
    return {name: config for name, config in configs.items() if "automatic_with" in config}


def take_measure(name: str, config: Mapping[str, Any], trial: Trial) -> tuple[dict[str, float], Any]:
    function = import_target(config.get("_target_"), f"The measure {name}")
    return function(trial, **{key: value for key, value in config.items() if key not in _NOT_ARGUMENTS})
