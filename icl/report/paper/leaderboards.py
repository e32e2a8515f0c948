"""Tables 2, 3 and 6."""

from dataclasses import replace

from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report import published
from icl.report.comparison import Comparison, Contender, protocol_of
from icl.report.leaderboard import leaderboard_table, rank_row
from icl.report.render.labels import assignments
from icl.report.render.outputs import Output
from icl.report.results import Results


def leaderboard(experiment: Experiment, records: list[Record]) -> list[Output]:
    """The experiment's methods on its datasets, in the metric that its file names."""
    results = Results(records)
    comparison = Comparison.of(experiment, results, experiment.options.get("metric", "f1"))
    table = leaderboard_table(experiment.name, experiment.title, comparison, protocol_notes(experiment))
    pool = _papers_pool(comparison, results)
    if pool is None:
        return [table]
    note = (
        "The last rank is among the paper's methods alone. The paper's means and ranks are recomputed from "
        "its cells on our datasets: N/A ranks last and leaves no mean. It has no KNN (scaled) and no ICL+."
    )
    last = rank_row(comparison, pool, beside_paper=True)
    footer = [row for row in table.footer if row[0] != last[0]]
    return [replace(table, footer=[*footer, last], notes=[*table.notes, note])]


def protocol_notes(experiment: Experiment) -> list[str]:
    protocol = assignments(protocol_of(experiment))
    return [f"Protocol: {protocol}. The paper's values belong to another and are left out."] * bool(protocol)


def _papers_pool(comparison: Comparison, results: Results) -> Comparison | None:
    """The methods to rank as the paper does: its twelve if they have all run, else those in this table."""
    shared = comparison.started().largest_block()
    shown = [contender for contender in shared.contenders if contender.in_paper]
    if len(shown) < 2 or not shared.datasets or not set(shared.datasets) <= set(published.DATASETS):
        return None
    twelve = shared.among(Contender(results, method) for method in published.METHODS)
    if comparison.metric == "f1" and twelve.complete().datasets == shared.datasets:
        return twelve
    return shared.among(shown)
