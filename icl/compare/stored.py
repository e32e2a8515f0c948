"""Your runs beside the stored ones: a pass or a fail for each method, and one ranking of both."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd

from icl.compare.frame import runs_frame
from icl.compare.leads import FEWEST_SPLITS
from icl.compare.overview import all_statistics
from icl.compare.results import Results
from icl.compare.scores import in_order
from icl.core.errors import InputError
from icl.core.methods import method_label
from icl.core.wording import counted, listed
from icl.harness.methods import same_definition
from icl.harness.record import Record
from icl.render.labels import METRICS
from icl.render.outputs import Cell, Section, Table

#: From a row of the frame to the value that a paper prints for it, if any.
Printed = Callable[["pd.Series[object]"], float | None]
#: Two runs are the same if their metrics differ by less than this, which is half of the last digit shown.
SAME = 0.05
#: A difference passes within this many standard errors.
LIMIT = 3
_CHECKED = ("f1", "auc")
_VARIANT = ["protocol", "name"]
_CELL = [*_VARIANT, "dataset"]
_SOURCES = {"paper": "Paper", "all": "Stored, all splits", "stored": "Stored, your seeds", "own": "Yours"}
# More rows would scroll off the screen.
_MOST_ROWS = 20


def against_published(own: Results, ledger: Results) -> Section:
    """The check of the user's runs, then their ranking among the stored runs on the same datasets."""
    runs = own.full_frame[own.full_frame.protocol == ""]
    stored = ledger.full_frame.query("variant == '' and f1.notna()")
    stored = stored[stored.dataset.isin(runs.dataset)]
    ours, theirs = (frame.groupby("dataset").record.first().map(_checksum) for frame in (runs, stored))
    other_data = [name for name in theirs.index if ours[name] != theirs[name]]
    if not (names := theirs.index.difference(other_data).tolist()):
        raise InputError(
            "None of your runs under the paper's protocol is on a dataset that the published ledger has, "
            "with the same checksum. Run one first, as in `icl run dataset=wine method=knn seeds=20`."
        )
    ours, theirs = (frame.groupby("name").record.first() for frame in (runs, stored))
    changed = [
        m for m in theirs.index if m in ours and not same_definition(ours[m].definition, theirs[m].definition)
    ]
    both = Results(own, stored=stored.record[~stored.name.isin(changed)]).with_failed
    notes = ["Stored runs fill in the methods and the seeds that you have not run."]
    if changed:
        notes.append(
            f"Only your runs of {listed(changed)} count, as your settings differ from the published."
        )
    if other_data:
        notes.append(f"Left out, as your copy of the data differs from the published: {listed(other_data)}.")
    ranked = all_statistics(
        "against-published", both[(both.protocol == "") & both.dataset.isin(names)], notes
    )
    checks = check_tables(own, ledger, name="against-published-check")
    return Section("against-published", "Your runs against the published ones", [*ranked, *checks])


def check_tables(
    own: Iterable[Record],
    ledger: Iterable[Record],
    metric: str = "f1",
    printed: Printed | None = None,
    subjects: Sequence[str] = (),
    name: str = "check",
) -> list[Table]:
    """A verdict for each method, then a row for each cell, or for the `subjects`' cells if there are many.

    It is empty if no run has a stored run of the same seed, method and data.
    """
    ours = runs_frame(own).dropna(subset=list(_CHECKED))
    variants = {record.run.key[1:3] for record in ours.record}
    stored = runs_frame(r for r in ledger if r.run.key[1:3] in variants).dropna(subset=list(_CHECKED))
    pairs = ours.merge(stored, on=[*_CELL, "seed"], suffixes=("", "_stored"))
    pairs = pairs.loc[[_is_alike(*both) for both in zip(pairs.record, pairs.record_stored, strict=True)]]
    if pairs.empty:
        return []
    found = _cells(pairs, stored, metric, printed)
    notes = [
        "Same: runs that have the stored F1 and AUC to one decimal. A method passes if both metrics are "
        f"within {LIMIT} standard errors of the stored runs of the same seeds, on each dataset and on "
        "average. The errors come from the stored SD over seeds.",
        *_remarks(found),
    ]
    if unchecked := len(ours) - len(pairs):
        notes.append(f"Without a stored run of the same seed, method and data: {counted(unchecked, 'run')}.")
    title = f"Your runs beside the stored ones: {METRICS[metric]}"
    rows = [_row(group, len(group)) for _, group in found.groupby("label", sort=False)]
    tables = [Table(name, f"{title}, as means over datasets", _columns("Datasets"), rows, notes=notes)]
    shown = found if len(found) <= _MOST_ROWS else found[found.method.isin(subjects)]
    if rows := [
        _row(cell, dataset) for (_, dataset), cell in shown.groupby(["label", "dataset"], sort=False)
    ]:
        tables.append(Table(f"{name}-cells", f"{title} by dataset", _columns("Dataset"), rows))
    kept = [index for index, column in enumerate(tables[0].columns) if column != "Paper" or printed]
    return [table.with_columns(kept) for table in tables]


def _cells(pairs: pd.DataFrame, stored: pd.DataFrame, metric: str, printed: Printed | None) -> pd.DataFrame:
    """A row for each method on each dataset, with its means, and the gap and its error in each metric."""
    gaps = {f"{key}_gap": pairs[key] - pairs[f"{key}_stored"] for key in _CHECKED}
    pairs = pairs.assign(**gaps, same=(pd.DataFrame(gaps).abs() < SAME).all(axis=1))
    found = pairs.groupby(_CELL).agg(
        **{column: (column, "first") for column in ("method", "settings", "record")},
        **{column: (column, "mean") for column in gaps},
        own=(metric, "mean"),
        stored=(f"{metric}_stored", "mean"),
        same=("same", "sum"),
        runs=("same", "size"),
    )
    seeds = stored.groupby(_CELL)
    for key in _CHECKED:
        # A variance from few seeds can be far too small, so each cell gets at least its method's mean.
        # The gap between two runs has twice that variance if they are independent, which is the worst case.
        variance = seeds[key].var().where(seeds.size() >= FEWEST_SPLITS)
        variance = np.fmax(variance, variance.groupby(_VARIANT).transform("mean"))
        found[f"{key}_error"] = np.sqrt(2 * variance.reindex(found.index) / found.runs)
    found = found.assign(all=seeds[metric].mean()).reset_index()
    order = {name: place for place, name in enumerate(in_order(found.dataset))}
    labels = [
        " ".join(filter(None, [method_label(row.method), row.settings, row.protocol and f"[{row.protocol}]"]))
        for row in found.itertuples()
    ]
    papers = [printed(row) if printed else None for _, row in found.iterrows()]
    found = found.assign(label=labels, paper=np.array(papers, dtype=float), place=found.dataset.map(order))
    return found.sort_values([*_VARIANT, "place"])


def _columns(second: str) -> list[str]:
    return ["Method", second, *_SOURCES.values(), "Same", "Verdict"]


def _row(cells: pd.DataFrame, second: Cell) -> list[Cell]:
    means = cells[list(_SOURCES)].mean(skipna=False)
    texts = [None if np.isnan(mean) else f"{mean:.1f}" for mean in means]
    verdict = "fail" if _faults(cells) else "pass"
    return [cells.label.iloc[0], second, *texts, f"{cells.same.sum()}/{cells.runs.sum()}", verdict]


def _faults(cells: pd.DataFrame) -> list[str]:
    """Where one method's gaps exceed the limit. Without a stored spread, only the same result passes."""
    faults = []
    for key in _CHECKED:
        gaps, errors = cells[f"{key}_gap"].to_numpy(), cells[f"{key}_error"].fillna(0).to_numpy()
        places = [*(f"on {name}" for name in cells.dataset), "on average"]
        gaps, errors = [*gaps, gaps.mean()], [*errors, np.linalg.norm(errors) / len(errors)]
        faults += [
            f"{METRICS[key]} {gap:+.1f} {place}, where {LIMIT * error:.1f} is allowed"
            for gap, error, place in zip(gaps, errors, places, strict=True)
            if abs(gap) >= max(LIMIT * error, SAME)
        ]
    return faults


def _remarks(cells: pd.DataFrame) -> list[str]:
    networks = [
        any("epoch" in key for key in record.definition.get("settings", {})) for record in cells.record
    ]
    chaotic, drifted = cells[networks], cells[~np.array(networks) & (cells.same < cells.runs)]
    remarks = [
        f"{label} fails: {faults[0]}."
        for label, group in cells.groupby("label")
        if (faults := _faults(group))
    ]
    if len(chaotic):
        remarks.append(
            f"Chaotic training: {listed(chaotic.label.unique(), 20)}. Each kind of processor rounds a "
            "network's sums differently, which can move a single run as far as another seed would."
        )
    if len(drifted):
        remarks.append(
            f"These should repeat exactly, but did not: {listed(drifted.label.unique(), 20)}. Compare the "
            "libraries' versions in the records."
        )
    return remarks


def _checksum(record: Record) -> object:
    return record.data.get("checksum", "")


def _is_alike(ours: Record, theirs: Record) -> bool:
    return _checksum(ours) == _checksum(theirs) and same_definition(ours.definition, theirs.definition)
