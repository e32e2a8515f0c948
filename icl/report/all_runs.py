"""Compare whatever has been run, a user's own methods and datasets too, with the paper's statistics."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from icl import datasets
from icl.compare.results import Results
from icl.core.errors import InputError
from icl.core.wording import listed
from icl.papers import printed as papers
from icl.papers.comparison import Comparison
from icl.papers.dataset_table import dataset_table
from icl.papers.leaderboard import leaderboard_table
from icl.papers.significance_tables import dataset_tests_table, profile, ranking, split_tests_table
from icl.papers.study import contamination_notes
from icl.papers.variant import MethodVariant
from icl.render.labels import METRICS, assignments, file_stem, is_shipped
from icl.render.outputs import Cell, Figure, Section, Table

# These keep the report of a large sweep quick to make and to read.
_MOST_VARIANTS = 6
_MOST_REFERENCES = 3
_PROTOCOLS_WITH_FIGURES = 2
_LONGEST_ERROR = 200


def comparisons(results: Results, swept: Collection[MethodVariant] = ()) -> list[Section]:
    """A section for each protocol, the paper's first.

    A method that has run with its defaults appears without its variants in `swept`, which a sweep's table
    shows already.
    """
    by_protocol: dict[str, list[MethodVariant]] = defaultdict(list)
    for variant in _in_table_order(results):
        has_defaults = bool(results.variant(variant.method, protocol=variant.protocol).datasets)
        if not (variant.settings and variant in swept and has_defaults):
            by_protocol[assignments(variant.protocol)].append(variant)

    sections: list[Section] = []
    for protocol, variants in sorted(by_protocol.items(), key=lambda item: (bool(item[0]), -len(item[1]))):
        variants, notes = _few_variants(variants)
        comparison = Comparison(variants, _real_datasets(variants)).started()
        if not comparison.variants:
            continue
        name = f"comparison-{file_stem(protocol)}" if protocol else "comparison"
        notes += contamination_notes(comparison)
        outputs = _all_statistics(name, comparison, comparison, _references(comparison), notes)
        if len(sections) >= _PROTOCOLS_WITH_FIGURES:
            outputs = [output for output in outputs if not isinstance(output, Figure)]
        sizes = dataset_table(
            f"{name}-data", "Datasets and copied rows", comparison.datasets, results, variants[0].protocol
        )
        where = f" under {protocol}" if protocol else ""
        titled = [replace(out, title=out.title + where) for out in [*outputs, replace(sizes, detail=True)]]
        sections.append(Section(name, f"All methods{where}", titled))
    return sections


def against_published(results: Results, ledger: Results) -> Section:
    """The user's runs beside the published ones, on the user's datasets and under the paper's protocol.

    The two are separate columns, each labelled, and are never averaged together. Of a method that both
    have, only the user's runs are ranked and tested.
    """
    ours, theirs = (
        {record.run.dataset: record.data.get("checksum") for record in records if record.data}
        for records in (results, ledger)
    )
    other_data = papers.in_paper_order(name for name in ours if theirs.get(name, ours[name]) != ours[name])
    own, notes = _few_variants([variant for variant in _in_table_order(results) if not variant.protocol])
    own = [replace(variant, label=f"{variant.label} [yours]") for variant in own]
    stored = [
        replace(variant, label=f"{variant.label} [published]")
        for variant in _in_table_order(ledger)
        if not variant.settings and not variant.protocol
    ]
    shared = set(_real_datasets(stored)) - set(other_data)
    names = [name for name in _real_datasets(own) if name in shared]
    if not names:
        raise InputError(
            "None of your runs under the paper's protocol is on a dataset that the published ledger has, "
            "with the same checksum. Run one first, as in `icl run dataset=wine method=knn seeds=20`."
        )
    shown = Comparison([*own, *stored], names).started()
    yours = shown.among(own).started()
    repeated = [variant for variant in stored if any(variant.name == v.name for v in yours.variants)]
    ranked = shown.among(variant for variant in shown.variants if variant not in repeated)
    notes.append(
        "[yours] was computed in your results folder; [published] is read from the published ledger."
    )
    if repeated:
        notes.append(f"Shown, but not ranked or tested beside your own: {listed(v.label for v in repeated)}.")
    if other_data:
        notes.append(f"Left out, as your copy of the data differs from the published: {listed(other_data)}.")
    outputs = _all_statistics("against-published", shown, ranked, _references(yours), notes)
    return Section("against-published", "Your runs against the published ones", outputs)


def run_summary(results: Results) -> Section:
    """Where the runs were made, and which of them failed."""
    origins = (
        results.full_frame[["machine", "device", "commit"]].fillna("unknown").value_counts().sort_index()
    )
    rows: list[list[Cell]] = [[*origin, count] for origin, count in origins.items()]
    tables = [Table("provenance", "Where the runs were made", ["Machine", "Device", "Commit", "Runs"], rows)]
    errors = defaultdict(list)
    for record in results:
        if record.status == "failed":
            errors[record.run.dataset, record.run.method, record.run.variant].append(record.error or "")
    if errors:
        rows = [[*cell, len(texts), texts[0][:_LONGEST_ERROR]] for cell, texts in sorted(errors.items())]
        tables.append(
            Table("failures", "Failed runs", ["Dataset", "Method", "Variant", "Runs", "First error"], rows)
        )
    return Section("provenance", "The runs", tables)


def _all_statistics(
    name: str,
    shown: Comparison,
    ranked: Comparison,
    references: Sequence[MethodVariant],
    notes: Sequence[str],
) -> list[Table | Figure]:
    outputs: list[Table | Figure] = []
    for metric, label in METRICS.items():
        stem = name if metric == "f1" else f"{name}-{metric}"
        tested = replace(ranked, metric=metric)
        drawn: list[Table | Figure] = [
            leaderboard_table(stem, f"{label} of all methods", replace(shown, metric=metric), notes, tested)
        ]
        if metric != "average_precision":
            drawn += ranking(f"{stem}-ranks", tested, references[:1])
            for reference in references:
                whose = file_stem(reference.method)
                drawn += dataset_tests_table(f"{stem}-{whose}-datasets", tested, reference)
                drawn += split_tests_table(f"{stem}-{whose}-splits", tested, reference)
            if len(tested.datasets) > 1:
                drawn += profile(f"{stem}-profile", f"Dolan-Moré profile, {label}", tested, references[:1])
        outputs += [replace(o, detail=True) if isinstance(o, Table) and metric != "f1" else o for o in drawn]
    return outputs


def _few_variants(variants: Sequence[MethodVariant]) -> tuple[list[MethodVariant], list[str]]:
    """At most `_MOST_VARIANTS` of each method, its defaults first, and a note if that left any out."""
    by_method: dict[str, list[MethodVariant]] = defaultdict(list)
    for variant in variants:
        by_method[variant.method].append(variant)
    cut = [method for method, own in by_method.items() if len(own) > _MOST_VARIANTS]
    note = (
        f"Only the first {_MOST_VARIANTS} variants of {listed(cut)} are compared; its sweep's table has all."
    )
    return [variant for own in by_method.values() for variant in own[:_MOST_VARIANTS]], [note] * bool(cut)


def _references(comparison: Comparison) -> list[MethodVariant]:
    """Who is tested against all others: the user's methods, or else ICL, the control or the fullest column.

    Scores play no part in the choice, since testing whichever method came first would bias the tests.
    """
    fullest: dict[str, MethodVariant] = {}
    for variant in sorted(comparison.variants, key=lambda variant: -len(variant.datasets)):
        fullest.setdefault(variant.method, variant)
    own = [method for method in fullest if not is_shipped(method)][:_MOST_REFERENCES]
    usual = [method for method in ("icl", "knn_scaled", *fullest) if method in fullest]
    return [fullest[method] for method in own or usual[:1]]


def _in_table_order(results: Results) -> list[MethodVariant]:
    """The user's own methods first, then the paper's in its order, then the rest."""
    index = {method: number for number, method in enumerate(papers.METHODS)}
    return sorted(results.variants(), key=lambda v: (is_shipped(v.method), index.get(v.method, len(index))))


def _real_datasets(variants: Sequence[MethodVariant]) -> list[str]:
    """The datasets that have a labelled result. Synthetic sets belong to their studies, not in a mean."""
    labelled = {name for variant in variants for name in variant.datasets if variant.values(name)}
    return papers.in_paper_order(labelled.difference(datasets.suite("synthetic")))
