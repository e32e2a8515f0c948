"""The command that would give a claim the runs that its rule needs, and what it would cost."""

import shlex
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from icl.compare.results import Results
from icl.harness.costs import CostModel
from icl.harness.durations import format_duration
from icl.harness.experiment import Experiment
from icl.harness.experiment_filters import Choices, narrow
from icl.harness.record import Run
from icl.papers import printed as papers
from icl.render.labels import setting_text
from icl.render.outputs import Needs

_UNOBTAINABLE = set(papers.DATASETS) - papers.OBTAINED


@dataclass(frozen=True)
class Remedy:
    command: str
    #: The estimated time of the missing runs on one core.
    seconds: float

    @property
    def cost(self) -> str:
        return f"about {format_duration(self.seconds)} on one core"


class Remedies:
    """Costs follow from the runs alone, so a ledger gives the same verdict on every machine."""

    def __init__(self, results: Results) -> None:
        self._results, self._costs = results, CostModel()
        self._measures = {r.run: r.measures.keys() for r in results if r.status == "finished"}

    def of(self, experiment: Experiment, needs: Needs) -> Remedy | None:
        """None if all those runs exist, so that the experiment has none that would help."""
        count, named = (needs.datasets, None) if isinstance(needs.datasets, int) else (None, needs.datasets)
        choices = Choices(
            datasets=[name for name in named or experiment.datasets if name not in _UNOBTAINABLE],
            methods=list(dict.fromkeys(needs.methods)) if needs.methods else None,
            seeds=needs.seeds,
        )
        # `narrow` would import every method, and so PyTorch, to learn which of them take the settings.
        blocks = [
            replace(block, settings={**block.settings, **needs.settings}) for block in experiment.blocks
        ]
        (narrowed,) = narrow([replace(experiment, blocks=blocks)], choices)
        missing: dict[str, list[Run]] = defaultdict(list)
        for run, measures in narrowed.runs().items():
            if run not in self._measures or not set(measures) <= self._measures[run]:
                missing[run.dataset].append(run)
        costs = {name: sum(map(self._seconds, missing[name])) for name in narrowed.datasets}
        cheapest = sorted(costs, key=costs.__getitem__)[:count]
        names = [name for name in narrowed.datasets if name in cheapest and missing[name]]
        if not names:
            return None
        methods = dict.fromkeys(run.method for name in names for run in missing[name])
        keys = {
            "datasets": _bracketed(names) if set(experiment.datasets) - _UNOBTAINABLE != set(names) else None,
            "methods": _bracketed(methods) if set(experiment.methods) != set(methods) else None,
            **{f"settings.{key}": _bracketed(values) for key, values in needs.settings.items()},
            "seeds": needs.seeds,
            "budget": "none",
        }
        words = [
            "icl",
            "reproduce",
            experiment.name,
            *(f"{key}={value}" for key, value in keys.items() if value),
        ]
        return Remedy(shlex.join(words), sum(costs[name] for name in names))

    @cached_property
    def _measured(self) -> dict[tuple[str, str], float]:
        """By dataset and method, the median seconds of its runs on a processor."""
        runs = self._results.full_frame.query("device == 'cpu'")
        return (
            (runs["fit_seconds"] + runs["score_seconds"])
            .groupby([runs["dataset"], runs["method"]])
            .median()
            .to_dict()
        )

    def _seconds(self, run: Run) -> float:
        return self._measured.get((run.dataset, run.method)) or self._costs.prior(run)


def _bracketed(values: Iterable[object]) -> str:
    return f"[{','.join(map(setting_text, values))}]"
