"""Compare whatever has been run, a user's own methods and datasets too, with the paper's statistics."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from icl import datasets
from icl.core.errors import InputError
from icl.core.wording import listed
from icl.harness.record import Record, Run
from icl.report import published
from icl.report.comparison import Comparison, Contender
from icl.report.dataset_table import dataset_table
from icl.report.inference import over_datasets, over_splits, ranking
from icl.report.leaderboard import leaderboard_table
from icl.report.profile import profile
from icl.report.render.labels import METRICS, assignments, file_stem, is_shipped
from icl.report.render.outputs import Figure, Output, Section
from icl.report.results import Results, in_paper_order

YOURS, PUBLISHED = "yours", "published"
# These keep the report of a large sweep quick to make and to read.
_MOST_VARIANTS = 6
_MOST_REFERENCES = 3
_PROTOCOLS_WITH_FIGURES = 2


def comparisons(records: list[Record], swept: Collection[tuple[str, str]] = ()) -> list[Section]:
    """A section for each protocol, the paper's first.

    A method that has run with its defaults appears without its variants in `swept`, the pairs of method and
    variant that a sweep's table shows already.
    """
    results = Results(records)
    variants = _variants(results)
    has_defaults = {(run.method, assignments(run.protocol)) for run in variants if not run.settings}
    by_protocol: dict[str, list[Contender]] = defaultdict(list)
    for run in variants:
        protocol = assignments(run.protocol)
        if not (
            run.settings and (run.method, run.variant) in swept and (run.method, protocol) in has_defaults
        ):
            by_protocol[protocol].append(Contender(results, run.method, run.settings, run.protocol))

    sections: list[Section] = []
    for protocol, contenders in sorted(by_protocol.items(), key=lambda item: (bool(item[0]), -len(item[1]))):
        contenders, notes = _few_variants(contenders)
        comparison = Comparison(contenders, _real_datasets(contenders)).started()
        if not comparison.contenders:
            continue
        name = f"comparison-{file_stem(protocol)}" if protocol else "comparison"
        setting = f" under {protocol}" if protocol else ""
        outputs = _all_statistics(name, comparison, _references(comparison), setting, notes)
        if len(sections) >= _PROTOCOLS_WITH_FIGURES:
            outputs = [output for output in outputs if not isinstance(output, Figure)]
        title = f"Datasets and copied rows{setting}"
        outputs.append(
            dataset_table(f"{name}-data", title, comparison.datasets, records, contenders[0].protocol)
        )
        sections.append(Section(name, f"All methods{setting}", outputs))
    return sections


def against_published(records: list[Record], ledger: list[Record]) -> Section:
    """The user's runs beside the published ones, on the user's datasets and under the paper's protocol.

    The two are separate columns, each labelled, and are never averaged together.
    """
    checksums = {record.run.dataset: record.data.get("checksum") for record in ledger if record.data}
    ours = {record.run.dataset: record.data.get("checksum") for record in records if record.data}
    other_data = in_paper_order(name for name in ours if checksums.get(name, ours[name]) != ours[name])
    mine, theirs = Results(records), Results(ledger)
    own = [
        Contender(mine, run.method, run.settings, origin=YOURS) for run in _variants(mine) if not run.protocol
    ]
    own, notes = _few_variants(own)
    stored = [Contender(theirs, run.method, origin=PUBLISHED) for run in _variants(theirs) if not run.variant]
    shared = set(_real_datasets(stored)) - set(other_data)
    names = [name for name in _real_datasets(own) if name in shared]
    if not names:
        raise InputError(
            "None of your runs under the paper's protocol is on a dataset that the published ledger has, "
            "with the same checksum. Run one first, as in `icl run dataset=wine method=knn seeds=20`."
        )
    comparison = Comparison([*own, *stored], names).started()
    references = _references(comparison.among(own).started())
    notes.append(
        f"[{YOURS}] was computed in your results folder; [{PUBLISHED}] is read from the published ledger."
    )
    if other_data:
        notes.append(f"Left out, as your copy of the data differs from the published: {listed(other_data)}.")
    outputs = _all_statistics("against-published", comparison, references, "", notes)
    return Section("against-published", "Your runs against the published ones", outputs)


def _all_statistics(
    name: str,
    comparison: Comparison,
    references: Sequence[Contender],
    setting: str,
    notes: Sequence[str] = (),
) -> list[Output]:
    outputs: list[Output] = []
    for metric, label in METRICS.items():
        stem = name if metric == "f1" else f"{name}-{metric}"
        compared = replace(comparison, metric=metric)
        outputs.append(
            leaderboard_table(stem, f"{label} of all methods{setting}", compared, notes, beside_paper=False)
        )
        if metric == "average_precision":
            continue
        tests = ranking(f"{stem}-ranks", compared, references[:1])
        for reference in references:
            whose = file_stem(reference.method)
            tests += over_datasets(f"{stem}-{whose}-datasets", compared, reference)
            tests += over_splits(f"{stem}-{whose}-splits", compared, reference)
        if len(compared.datasets) > 1:
            title = f"Dolan-Moré profile, {label}"
            tests += profile(f"{stem}-profile", title, compared, references[:1], beside_paper=False)
        outputs += [replace(output, title=output.title + setting) for output in tests]
    return outputs


def _few_variants(contenders: Sequence[Contender]) -> tuple[list[Contender], list[str]]:
    """At most `_MOST_VARIANTS` of each method, its defaults first, and a note if that left any out."""
    by_method: dict[str, list[Contender]] = defaultdict(list)
    for contender in contenders:
        by_method[contender.method].append(contender)
    cut = [method for method, variants in by_method.items() if len(variants) > _MOST_VARIANTS]
    note = (
        f"Only the first {_MOST_VARIANTS} variants of {listed(cut)} are compared; its sweep's table has all."
    )
    return [c for variants in by_method.values() for c in variants[:_MOST_VARIANTS]], [note] * bool(cut)


def _references(comparison: Comparison) -> list[Contender]:
    """Who is tested against all others: the user's methods, or else ICL, the control or the fullest column.

    Scores play no part in the choice, since testing whichever method came first would bias the tests.
    """
    fullest: dict[str, Contender] = {}
    for contender in sorted(comparison.contenders, key=lambda contender: -len(contender.datasets())):
        fullest.setdefault(contender.method, contender)
    own = [method for method in fullest if not is_shipped(method)][:_MOST_REFERENCES]
    usual = [method for method in ("icl", "knn_scaled", *fullest) if method in fullest]
    return [fullest[method] for method in own or usual[:1]]


def _variants(results: Results) -> list[Run]:
    """A run of each variant: the user's own methods first, then the paper's in its order, then the rest."""
    position = {method: index for index, method in enumerate(published.METHODS)}
    runs = [record.run for record in results.variants()]
    return sorted(runs, key=lambda run: (is_shipped(run.method), position.get(run.method, len(position))))


def _real_datasets(contenders: Sequence[Contender]) -> list[str]:
    """The datasets that have a labelled result. Synthetic sets belong to their studies, not in a mean."""
    synthetic = datasets.suite("synthetic")
    return in_paper_order(
        name
        for contender in contenders
        for name in contender.datasets()
        if name not in synthetic and contender.score(name, "f1").splits
    )
