"""How well EM and MV have chosen where labels could check them. `icl select` shows this."""

import json
from importlib import resources
from typing import Any

from icl.compare.results import Results
from icl.core.errors import InputError
from icl.harness.experiment import load_experiment
from icl.harness.record import Record
from icl.papers.emmv.picks import CONSENSUS, EM, HINDSIGHT, MV, RANDOM, picks_of
from icl.papers.emmv.selection import MIN_DATASETS
from icl.papers.frames import frame_of
from icl.render.outputs import Cell, Score, Table

FILE = "track_record.json"
VERSION = 1


def measure_track_record(records: list[Record]) -> dict[str, Any]:
    """The content of `FILE`, from the runs of `selection` that do what `icl select` does."""
    picks = picks_of(frame_of(load_experiment("selection"), Results.of(records)), "emmv")
    if len(picks.scores.datasets) < MIN_DATASETS:
        raise InputError(f"The runs cover only {picks.coverage}. Run `icl reproduce selection` first.")
    choices = {}
    for strategy in [EM, MV, CONSENSUS, RANDOM, *picks.fixed_choices, HINDSIGHT]:
        if gain := picks.gain(strategy):
            auc = picks.scores.means[strategy].mean()
            figures = {"auc": auc, "gain": gain.mean, "low": gain.low, "high": gain.high}
            choices[picks.scores.label(strategy)] = {key: round(float(x), 1) for key, x in figures.items()}
    return {"version": VERSION, "coverage": picks.coverage, "pool": picks.pool, "choices": choices}


def shipped_track_record() -> dict[str, Any]:
    return json.loads((resources.files("icl.papers.emmv") / FILE).read_text("utf-8"))


def track_record_table(record: dict[str, Any]) -> Table:
    choices = record["choices"]
    rows: list[list[Cell]] = [
        [
            name,
            Score(own["auc"]),
            "" if name == RANDOM else "{gain:+.1f} ({low:+.1f}, {high:+.1f})".format(**own),
        ]
        for name, own in choices.items()
    ]
    notes = [f"The default pool on labelled benchmarks: {record['coverage']}; 95% intervals over datasets."]
    notes.append("Consensus picks the detector whose ranking of the rows is closest to the others'.")
    if weak := [name for name in (EM, MV) if choices[name]["low"] <= 0]:
        notes.append(
            f"There {' and '.join(weak)} did not reliably beat a random pick: take the ranking as a hint."
        )
    criteria_best = max(choices[EM]["auc"], choices[MV]["auc"])
    if rivals := [
        name for name, own in choices.items() if name.startswith("Always") and own["auc"] >= criteria_best
    ]:
        notes.append(f"Choosing without looking did at least as well on average: {', '.join(rivals)}.")
    columns = ["Way of choosing", "Mean AUC", "Gain over a random pick"]
    return Table("track_record", "Track record", columns, rows, notes=notes)
