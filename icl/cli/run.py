"""`icl run`: one method on one dataset, or a sweep with -m."""

from collections.abc import Sequence
from pathlib import Path

import yaml
from omegaconf import OmegaConf

from icl import datasets
from icl.cli.launchers import Launcher, launcher_of, offer_joblib
from icl.cli.overrides import UNUSABLE, command_file, command_parser
from icl.cli.sweep import Combination, Sweep, unique_jobs
from icl.core.configs import explained, using_config_dir, using_variable
from icl.core.errors import IclError, InputError
from icl.core.paths import results_dir
from icl.harness.jobs import Job, Planner, require_devices
from icl.harness.progress import say
from icl.harness.session import conclude, fetch_data, named_sources
from icl.harness.store import load_records

#: The keys that narrow an experiment such as table2, and their names in `icl reproduce`.
_NARROWING = {"dataset": "datasets", "method": "methods", "protocol": "protocol", "seeds": "seeds"}
_EXAMPLES = """examples:
  icl run dataset=thyroid method=icl seeds=5 method.k=1
  icl run dataset=pumps.csv method=knn protocol.scaling=zscore
  icl run -m dataset=wine,glass method=icl,knn hydra.sweep.dir=out
  icl run +experiment=table2 hydra/launcher=slurm
"""


def main(argv: list[str]) -> int:
    keys = command_file("run").split("\n\n")[1]
    parser = command_parser(
        "run",
        "Run a method on a labelled dataset and store the results. Stored runs are not repeated.",
        f"{_EXAMPLES}\nkeys besides dataset, method and protocol:\n{keys}",
    )
    parser.add_argument("--multirun", "-m", action="store_true", help="run each combination of listed values")
    parser.add_argument("--cfg", "-c", choices=["job"], help="print the settings instead of running")
    arguments = parser.parse_intermixed_args(argv)
    offer_joblib()
    # Both folders go through environment variables, which workers and cluster jobs inherit.
    with using_config_dir(arguments.config_dir), using_variable("ICL_RESULTS_DIR", results_dir()):
        sweep = Sweep(arguments.overrides, arguments.multirun)
        with explained(UNUSABLE):
            folder = (
                Path(sweep.config.hydra["sweep" if sweep.multirun else "run"].dir).expanduser().absolute()
            )
        launcher = launcher_of(sweep.config, folder)
        if sweep.listed_experiments and not arguments.cfg:
            with using_variable("ICL_RESULTS_DIR", folder):
                return _run_experiments(sweep, launcher)
        if sweep.listed_experiments:
            print(OmegaConf.to_yaml(sweep.config.experiment), end="")
            return 0
        combinations = sweep.combinations()
        if arguments.cfg:
            print(yaml.safe_dump_all([each.settings for each in combinations], sort_keys=False), end="")
            return 0
        return _run(combinations, launcher, folder)


def _run(combinations: Sequence[Combination], launcher: Launcher, folder: Path) -> int:
    availability = fetch_data({repr(s): s for each in combinations for s in each.sources}.values())
    planner, missing_data = Planner(), datasets.describe_missing(availability.missing)
    named = named_sources(availability.ready, folder)
    jobs = unique_jobs([job for each in combinations for job in each.jobs(planner, named)])
    if not jobs:
        raise IclError(missing_data)
    if launcher.cluster is None:
        require_devices([combinations[0].settings["device"]])
    progress = launcher.complete(jobs, folder)
    try:
        if not progress.interrupted:
            _summarise(jobs, folder)
    finally:
        if missing_data:
            say(missing_data)
        status = conclude(progress)
    return status or int(bool(missing_data))


def _run_experiments(sweep: Sweep, launcher: Launcher) -> int:
    """`+experiment=table2` is `icl reproduce table2` without a budget, under any launcher."""
    from icl.cli.reproduce import reproduce

    options = ["budget=none"]
    for key, override in sweep.overrides.items():
        value = str(override.input_line).partition("=")[2]
        if key in ("dataset", "method") and override.is_sweep_override():
            options.append(f"{_NARROWING[key]}=[{value}]")
        elif key in (*_NARROWING, "device", "workers"):
            options.append(f"{_NARROWING.get(key, key)}={value}")
        elif not key.startswith(("hydra", "experiment")):
            raise InputError(
                f"{key} cannot be set for an experiment that lists its runs. See icl reproduce --help."
            )
    return reproduce(sweep.listed_experiments, options, launcher)


def _summarise(jobs: Sequence[Job], folder: Path) -> None:
    from icl.compare.frame import runs_frame, write_runs_csv
    from icl.compare.sweeps import summary_table
    from icl.render.terminal import show

    records, planned = load_records(folder), {job.run: job for job in jobs}
    write_runs_csv(records, folder)
    if done := [r for r in records if r.run in planned and planned[r.run].is_done_by(r)]:
        show(summary_table(runs_frame(done)))
        say(f"The records and runs.csv are in {folder}. `icl report` draws tables and figures from them.")
