"""An experiment under one protocol, with its runs: what the project's own drawing functions take."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from itertools import product
from typing import Any

from icl.compare.results import Results, Settings
from icl.core.wording import listed
from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.papers import printed as papers
from icl.papers.comparison import Comparison
from icl.papers.variant import MethodVariant
from icl.render.labels import assignments, file_stem
from icl.render.outputs import Claim, Output, Table

Draw = Callable[[Experiment, Iterable[Record]], list[Output]]


class Study:
    """Selects runs under the experiment's protocol, with the settings of ICL that all its blocks fix.

    Two keys of the experiment's file matter here: `paper_table` names the table of papers.csv whose values
    stand beside ours, and `also` lists methods that join a comparison if they have runs.
    """

    def __init__(self, experiment: Experiment, records: Iterable[Record]) -> None:
        self.experiment, self.results = experiment, Results.of(records)
        self.name, self.title = experiment.name, experiment.title
        self.datasets = papers.in_paper_order(experiment.datasets)
        self.protocol: Mapping[str, Any] = experiment.blocks[0].protocol if experiment.blocks else {}
        self._grids = [block.settings for block in experiment.blocks if "icl" in block.methods]
        self._fixed = {
            key: values[0]
            for key, values in (self._grids[0] if self._grids else {}).items()
            if len(values) == 1 and all(grid.get(key) == values for grid in self._grids)
        }

    def variant(self, method: str, settings: Settings = None) -> MethodVariant:
        found = self.results.variant(method, settings, self.protocol)
        table = self.experiment.options.get("paper_table")
        return (
            replace(found, paper=papers.column(found.name, str(table)))
            if table and not self.protocol
            else found
        )

    def icl(self, label: str = "Default", **settings: Any) -> MethodVariant:
        return replace(self.variant("icl", {**self._fixed, **settings}), label=label)

    def grid(self, setting: str) -> list[Any]:
        """The values that the experiment lists for a setting of ICL."""
        return list(dict.fromkeys(value for grid in self._grids for value in grid.get(setting, [])))

    def planned(self, guests: bool = True) -> Iterator[tuple[Sequence[str], MethodVariant]]:
        """Each variant that the experiment lists, with its datasets, and then the `guests` that join it."""
        for block in self.experiment.blocks:
            for method, values in product(block.methods, product(*block.settings.values())):
                yield block.datasets, self.variant(method, dict(zip(block.settings, values, strict=True)))
        for guest in map(self.variant, self.experiment.options.get("also", ()) if guests else ()):
            if set(guest.datasets) & set(self.datasets):
                yield self.datasets, guest

    def comparison(self, metric: str = "f1") -> Comparison:
        """The experiment's variants on its datasets."""
        variants = {variant.name: variant for _, variant in self.planned()}
        return Comparison(list(variants.values()), self.datasets, metric)

    def as_in_paper(self, methods: Iterable[str], metric: str = "f1") -> Comparison:
        """Methods at their defaults on the paper's datasets, whatever the experiment was narrowed to."""
        return Comparison([self.variant(method) for method in dict.fromkeys(methods)], metric=metric)


def studies(experiment: Experiment, records: Iterable[Record]) -> list[Study]:
    """One for each of the experiment's protocols. All but the first have the protocol in their names."""
    results = Results.of(records)
    protocols = dict.fromkeys(assignments(block.protocol) for block in experiment.blocks) or [""]
    parts = [
        replace(
            experiment,
            name=f"{experiment.name}-{file_stem(protocol or 'paper')}" if number else experiment.name,
            blocks=[block for block in experiment.blocks if assignments(block.protocol) == protocol],
        )
        for number, protocol in enumerate(protocols)
    ]
    return [Study(part, results) for part in parts]


def per_protocol(draw: Callable[[Study], list[Output]]) -> Draw:
    """Turn a function of one study into an experiment's `draw`, which shows and labels each protocol."""

    @wraps(draw, assigned=("__module__", "__name__", "__qualname__", "__doc__"))
    def draw_each(experiment: Experiment, records: Iterable[Record]) -> list[Output]:
        parts, outputs = studies(experiment, records), list[Output]()
        for study in parts:
            if study.protocol or len(parts) > 1:
                outputs += _labelled(draw(study), study)
            else:
                outputs += draw(study)
        return outputs

    return draw_each


def under(protocol: Mapping[str, Any]) -> str:
    return f"under the protocol {assignments(protocol)}" if protocol else "under the paper's protocol"


def contamination_notes(comparison: Comparison) -> list[str]:
    """How many anomalies a contaminated protocol put among each dataset's training rows."""
    counts = {
        name: record.data["training_anomalies"]
        for name in comparison.datasets
        for variant in comparison.variants
        if variant.protocol.get("contamination")
        for record in variant.records(name)
        if "training_anomalies" in record.data
    }
    text = listed((f"{name} {count:,}" for name, count in counts.items()), len(counts))
    return [f"Anomalies among the training rows: {text}."] if counts else []


def _labelled(outputs: list[Output], study: Study) -> Iterator[Output]:
    """The paper's claims are about its own protocol, so another protocol has none."""
    notes = contamination_notes(study.comparison())
    for output in outputs:
        if not isinstance(output, Claim):
            added = notes if isinstance(output, Table) else []
            yield replace(
                output, title=f"{output.title}, {under(study.protocol)}", notes=[*output.notes, *added]
            )
        elif not study.protocol:
            yield output
