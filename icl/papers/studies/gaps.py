"""Where our F1 is far from the paper's: whether another setting, or the authors' network, closes the gap."""

from dataclasses import replace

import numpy as np

from icl.papers import printed as papers
from icl.papers.evidence import OVER_SPLITS, Samples, changes, mean_over_splits
from icl.papers.study import Study, per_protocol
from icl.render.labels import METRICS, assignments
from icl.render.outputs import Cell, Output, Score, Table

_METRICS = ("f1", "auc")
_COLUMNS = [heading for metric in _METRICS for heading in (METRICS[metric], f"Change in {METRICS[metric]}")]


@per_protocol
def gaps(study: Study) -> list[Output]:
    return [_settings_table(study), *([] if study.protocol else _authors_network_table(study))]


def _settings_table(study: Study) -> Table:
    by_dataset: dict[str, list[list[Cell]]] = {}
    for datasets, variant in study.planned():
        default = study.variant(variant.method)
        # The paper has DAGMM only in Table 1.
        variant = replace(variant, paper=variant.paper or papers.column(variant.name, "1"))
        for name in (name for name in datasets if variant.values(name)):
            row: list[Cell] = [name, default.label, assignments(variant.settings) or "default"]
            for metric in _METRICS:
                change = _change(changes(variant, default, [name], metric)) if variant.settings else ""
                row += [variant.score(name, metric), change]
            by_dataset.setdefault(name, []).append(row)
    notes = [
        f"A change is from the default on the same splits, with its 95% interval. {OVER_SPLITS}",
        f"{papers.QUOTED} The paper quotes this value from another protocol.",
    ]
    rows = [row for rows in by_dataset.values() for row in rows]
    return Table(study.name, study.title, ["Dataset", "Method", "Setting", *_COLUMNS], rows, notes=notes)


def _authors_network_table(study: Study) -> list[Table]:
    """Pairs our runs on wine, split by split, with those of the authors' network."""
    theirs = study.experiment.options["authors_network"]
    rows: list[list[Cell]] = []
    for datasets, variant in study.planned():
        if "wine" in datasets and variant.method == "icl" and variant.values("wine"):
            rows.append([f"Ours, {assignments(variant.settings) or 'default'}"])
            for metric in _METRICS:
                ours = variant.values("wine", metric)
                paired = [ours[seed] - value for seed, value in enumerate(theirs[metric]) if seed in ours]
                rows[-1] += [variant.score("wine", metric), _change({"wine": paired})]
    reference: list[Cell] = ["The authors' network"]
    for metric in _METRICS:
        reference += [Score.of(theirs[metric]), ""]
    note = (
        "The authors' network and loss were run separately, with all repeats permuted, on our splits. "
        f"A change is from that network on the same splits, with its 95% interval. {OVER_SPLITS}"
    )
    name, title = f"{study.name}-wine", "ICL on wine, beside the authors' network"
    return [Table(name, title, ["Network", *_COLUMNS], [reference, *rows], notes=[note])] if rows else []


def _change(differences: Samples) -> str | None:
    found = mean_over_splits(differences)
    if found is None:
        return None
    interval = f" ({found.low:+.1f} to {found.high:+.1f})" if np.isfinite(found.low) else ""
    return f"{found.mean:+.1f}{interval}"
