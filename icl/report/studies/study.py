"""An experiment's view of the stored runs, and the variants of ICL that its tables compare."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report.comparison import Contender, protocol_of
from icl.report.render.outputs import Score
from icl.report.results import Results, Settings, changed_settings, in_paper_order
from icl.report.studies.published import PaperColumn, not_in_paper, paper_default

Values = Callable[[str, str], dict[int, float]]


@dataclass(frozen=True)
class Variant:
    """One column of a study. Its functions take a dataset and, but for `mark`, a metric."""

    label: str
    #: Our values by seed.
    values: Values
    paper: PaperColumn = not_in_paper
    mark: Callable[[str], str] = lambda dataset: ""

    def score(self, dataset: str, metric: str = "f1", form: str = ".1f") -> Score:
        score = Score.of(self.values(dataset, metric).values(), self.paper(dataset, metric), form)
        return replace(score, mark=self.mark(dataset))


class Study:
    """Runs under the experiment's protocol, with the settings of ICL that all its blocks hold fixed."""

    def __init__(self, experiment: Experiment, records: list[Record]) -> None:
        self.name, self.title = experiment.name, experiment.title
        self.datasets = in_paper_order(experiment.datasets)
        self.results = Results(records)
        self._protocol = protocol_of(experiment)
        self._grids = [block.settings for block in experiment.blocks if "icl" in block.methods]
        self.fixed: Mapping[str, Any] = {
            key: values[0]
            for key, values in (self._grids[0] if self._grids else {}).items()
            if len(values) == 1 and all(grid.get(key) == values for grid in self._grids)
        }

    def grid(self, setting: str) -> list[Any]:
        """The values that the experiment lists for a setting of ICL."""
        return list(dict.fromkeys(value for grid in self._grids for value in grid.get(setting, [])))

    def contender(self, settings: Settings = None, method: str = "icl") -> Contender:
        whole = {**(self.fixed if method == "icl" else {}), **(settings or {})}
        return Contender(self.results, method, changed_settings(method, whole), self._protocol)

    def runs(self, dataset: str, settings: Settings = None, method: str = "icl") -> list[Record]:
        """The finished runs, in the order of their seeds."""
        return self.results.runs(dataset, method, self.contender(settings, method).settings, self._protocol)

    def details(
        self, dataset: str, measure: str, settings: Settings = None, method: str = "icl"
    ) -> dict[int, Any]:
        """What a measure kept, by seed, for the runs in which it was taken."""
        runs = self.runs(dataset, settings, method)
        return {record.run.seed: kept for record in runs if (kept := record.details.get(measure))}

    def variant(
        self, label: str, settings: Settings = None, paper: PaperColumn = not_in_paper, method: str = "icl"
    ) -> Variant:
        contender = self.contender(settings, method)
        # The paper's numbers say nothing of another protocol.
        beside = not_in_paper if self._protocol else paper
        return Variant(label, contender.values, beside, lambda dataset: contender.score(dataset, "f1").mark)

    def derived(self, label: str, values: Values, paper: PaperColumn = not_in_paper) -> Variant:
        """A variant that has no runs of its own."""
        return Variant(label, values, not_in_paper if self._protocol else paper)

    def default(self) -> Variant:
        return self.variant("Default", {}, paper_default)

    def up_to(self, repeats: int) -> Values:
        """The results of the default runs' first `repeats` repeats, or of all where they have fewer."""

        def values(dataset: str, metric: str) -> dict[int, float]:
            steps = {s: kept["up_to"] for s, kept in self.details(dataset, "window_summary").items()}
            return {seed: step[metric][:repeats][-1] for seed, step in steps.items() if metric in step}

        return values

    def single_repeats(self, dataset: str, order: str, settings: Settings = None) -> dict[int, Any]:
        """By seed, the summary of one repeat in the "original" or a "permuted" order of columns."""
        found: dict[int, Any] = {}
        # Later sources win, so a default run is used wherever it has such a repeat.
        for permute in ({"permute": "all"}, {"permute": "after_first"}):
            summaries = self.details(dataset, "window_summary", {**(settings or {}), **permute})
            found |= {seed: kept[order] for seed, kept in summaries.items() if order in kept}
        return found
