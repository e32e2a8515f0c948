"""`icl run`: one method on one dataset, or a sweep with -m."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from statistics import mean, stdev

import yaml
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from icl import datasets
from icl.cli.launchers import Launcher, unique_jobs
from icl.cli.overrides import hydra_session
from icl.cli.sweep import requests_of
from icl.core.errors import IclError
from icl.core.paths import results_dir
from icl.harness.jobs import Job, Planner, require_devices
from icl.harness.progress import say
from icl.harness.record import Record
from icl.harness.session import complete, conclude, fetch_data
from icl.harness.store import load_records, require_writable

_EXAMPLES = """examples:
  icl run dataset=thyroid method=icl seeds=5 method.k=1
  icl run dataset=pumps.csv method=knn protocol.scaling=zscore
  icl run -m dataset=wine,glass method=icl,knn hydra/launcher=joblib
"""


def main(argv: list[str]) -> int:
    arguments = _parser().parse_intermixed_args(argv)
    with hydra_session(arguments.config_dir):
        requests = requests_of(arguments.overrides, arguments.multirun)
        if arguments.cfg:
            print(yaml.safe_dump_all([request.settings for request in requests], sort_keys=False), end="")
            return 0
        planner, folder, launcher = Planner(), results_dir(), Launcher(requests[0])
        availability = fetch_data({repr(s): s for request in requests for s in request.sources}.values())
        batches = [(request, request.jobs(planner, availability.ready)) for request in requests]
        jobs, missing_data = unique_jobs(batches), datasets.describe_missing(availability.missing)
        if not jobs:
            raise IclError(missing_data)
        if launcher.is_local:
            require_devices([requests[0].settings["device"], *(job.config.get("device") for job in jobs)])
        require_writable(folder)
        if launcher.is_built_in:
            alone = len({job.run.key[:3] for job in jobs}) == 1
            tally = complete(jobs, folder, requests[0].workers, raise_refusals=alone)
        else:
            tally = launcher.complete(batches, availability.ready, folder)
    try:
        if not tally.interrupted:
            _summarise(jobs, folder)
    finally:
        if missing_data:
            say(missing_data)
        status = conclude(tally)
    return status or int(bool(missing_data))


def _parser() -> argparse.ArgumentParser:
    config = (resources.files("icl.configs") / "config.yaml").read_text("utf-8")
    keys = config.split("\n\n")[1]
    parser = argparse.ArgumentParser(
        prog="icl run",
        description="Run a method on a labelled dataset and store the results. Stored runs are not repeated.",
        epilog=f"{_EXAMPLES}\nkeys besides dataset, method and protocol:\n{keys}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="in Hydra's syntax")
    parser.add_argument(
        "--multirun", "-m", action="store_true", help="run every combination of listed values"
    )
    parser.add_argument("--config-dir", "-cd", metavar="DIR", help="your own method/, dataset/ and protocol/")
    parser.add_argument("--cfg", "-c", choices=["job"], help="print the settings instead of running")
    return parser


def _summarise(jobs: Sequence[Job], folder: Path) -> None:
    from icl.report.frame import write_runs_csv

    records, planned = load_records(folder), {job.run: job for job in jobs}
    write_runs_csv(records, folder)
    cells: dict[tuple[str, str, str], list[Record]] = defaultdict(list)
    for record in records:
        if record.run in planned and planned[record.run].is_done_by(record):
            cells[record.run.dataset, record.run.method, record.run.variant].append(record)
    numbers = (Column(name, justify="right", no_wrap=True) for name in ("F1", "AUC", "AP", "Splits"))
    names = (Column(name, overflow="fold") for name in ("Dataset", "Method"))
    table = Table(*names, *numbers, box=box.SIMPLE_HEAD, pad_edge=False)
    for (dataset, method, variant), runs in cells.items():
        scores = [_spread(runs, metric) for metric in ("f1", "auc", "average_precision")]
        table.add_row(Text(dataset), Text(f"{method} {variant}".strip()), *scores, str(len(runs)))
    if cells:
        Console().print(table)
        say(f"The records and runs.csv are in {folder}. `icl report` draws tables and figures from them.")


def _spread(records: Sequence[Record], metric: str) -> str:
    values = [record.metrics[metric] for record in records if metric in record.metrics]
    if not values:
        return "-"
    return f"{mean(values):.1f} ± {stdev(values):.1f}" if len(values) > 1 else f"{values[0]:.1f}"
