"""Write the ledger and the summary of `make gpu-run` into the results folder."""

import csv
import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean, median

from icl.core.errors import IclError
from icl.core.files import write_atomically
from icl.core.paths import results_dir
from icl.harness.ledger import published_ledger, write_ledger
from icl.harness.record import Record
from icl.harness.store import load_records
from scripts.gpu.run import LEDGER, STATE, SUMMARY, TIMINGS


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def timings_table(timings: Iterable[dict[str, str]]) -> str:
    """The rows of `benchmark_gpu`, each beside the plain version on the same dataset."""
    latest = {(timing["dataset"], timing["asked"]): timing for timing in timings}
    rows = []
    for (dataset, asked), timing in sorted(latest.items()):
        plain = latest.get((dataset, "plain"))
        speed_up = f"{float(plain['seconds']) / float(timing['seconds']):.1f}×" if plain else ""
        facts = [timing[key] for key in ("epochs", "f1", "peak_gb")]
        rows.append([dataset, asked, timing["used"], timing["seconds"], speed_up, *facts])
    return table(
        ["Dataset", "Asked for", "Engine used", "Seconds", "Speed-up", "Epochs", "F1", "Peak GB"], rows
    )


def splits_table(records: Iterable[Record]) -> str:
    """ICL's runs by dataset and engine, with the published runs' AUC as a check."""

    def is_default_icl(record: Record) -> bool:
        return record.status == "finished" and record.run.method == "icl" and not record.run.variant

    def auc(group: list[Record]) -> str:
        return f"{mean(record.metrics['auc'] for record in group):.1f}" if group else ""

    published = list(filter(is_default_icl, load_records(published_ledger())))
    groups = defaultdict(list)
    for record in filter(is_default_icl, records):
        words = [record.diagnostics.get(key, "") for key in ("device", "engine", "precision")]
        used = " ".join(dict.fromkeys(words))
        groups[record.run.dataset, used].append(record)
    rows = []
    for (dataset, used), group in sorted(groups.items()):
        seconds = median(record.fit_seconds + record.score_seconds for record in group)
        stored = [record for record in published if record.run.dataset == dataset]
        rows.append([dataset, used, len(group), f"{seconds:.1f}", auc(group), auc(stored)])
    return table(["Dataset", "Engine used", "Splits", "Median seconds", "AUC", "Published AUC"], rows)


def write_summary(folder: Path) -> None:
    records = load_records(folder)
    write_ledger(records, folder / LEDGER)
    state = json.loads((folder / STATE).read_text())
    timings = (folder / TIMINGS).read_text().splitlines() if (folder / TIMINGS).exists() else []
    steps = [[name, step["status"], step["seconds"]] for name, step in state["steps"].items()]
    sections = [
        f"# make gpu-run\n\n{state['machine']}. Missing datasets: {', '.join(state['missing']) or 'none'}.",
        table(["Step", "Status", "Seconds"], steps),
        "## Each engine alone\n\nThe first split, fitted and scored. A rehearsal trains one epoch.",
        timings_table(csv.DictReader(timings)),
        "## ICL's runs\n\nThey ran side by side, so each took longer than it would alone.",
        splits_table(records),
    ]
    write_atomically(folder / SUMMARY, "\n\n".join(sections) + "\n")
    finished = sum(record.status == "finished" for record in records)
    print(
        f"Finished runs: {finished}. Repeat the command to go on.\nThe timings are in {folder / SUMMARY}\n"
        f"To publish the runs: make publish ARGS={folder / LEDGER}"
    )


if __name__ == "__main__":
    try:
        write_summary(results_dir())
    except IclError as error:
        sys.exit(f"error: {error}")
