"""An experiment: the runs behind one table or figure, and the function that draws it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from icl import datasets
from icl.core.configs import config_files, read_config
from icl.core.errors import InputError, unknown_name
from icl.core.param_checks import is_count, is_seed
from icl.evaluation.split import Protocol, share_test_rows
from icl.harness.methods import Method
from icl.harness.record import Record, Run

_BLOCK_KEYS = ("datasets", "methods", "settings", "protocol", "measures", "seeds")


@dataclass(frozen=True)
class Block:
    """Every combination of its datasets, methods, settings and seeds."""

    datasets: list[str]
    methods: list[str]
    seeds: Sequence[int]
    settings: dict[str, list[Any]] = field(default_factory=dict)
    #: The switches that differ from the paper's.
    protocol: dict[str, Any] = field(default_factory=dict)
    measures: tuple[str, ...] = ()

    def cells(self) -> list[Run]:
        """The run with seed 0 of each dataset, method and combination of settings."""
        grid = [dict(zip(self.settings, values, strict=True)) for values in product(*self.settings.values())]
        variants = []
        for name in self.methods:
            changes = Method.named(name).changes if self.settings else dict
            variants += [(name, changes(point)) for point in grid]
        return [
            Run(dataset, method, 0, settings, self.protocol)
            for dataset, (method, settings) in product(self.datasets, variants)
        ]

    def runs(self) -> list[Run]:
        return [cell.with_seed(seed) for cell in self.cells() for seed in self.seeds]


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    #: The dotted path of a function (experiment, records) -> tables and figures.
    draw: str
    blocks: list[Block]
    #: The file's other keys, for the drawing function.
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(name for block in self.blocks for name in block.datasets))

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(name for block in self.blocks for name in block.methods))

    def runs(self) -> dict[Run, tuple[str, ...]]:
        """Every run, once, with the measures asked of it."""
        return runs_of(self.blocks)

    def select(self, records: Iterable[Record]) -> list[Record]:
        """The records of this experiment's runs, finished or failed."""
        planned = self.runs()
        return [record for record in records if record.run in planned]


def runs_of(blocks: Iterable[Block]) -> dict[Run, tuple[str, ...]]:
    """The blocks' runs. One that several blocks share gets all their measures."""
    planned: dict[Run, tuple[str, ...]] = {}
    for block in blocks:
        for run in block.runs():
            planned[run] = tuple(dict.fromkeys((*planned.get(run, ()), *block.measures)))
    return planned


def experiment_names() -> list[str]:
    """The experiments that list runs, in natural order: table2 comes before table10."""
    names = [name for name in config_files("experiment") if not is_preset(name)]
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(6), name))


def is_preset(name: str) -> bool:
    """Whether a file of experiment/ is of Hydra's usual kind, which holds overrides for `icl run`."""
    file = config_files("experiment").get(name)
    return file is not None and bool(re.search(rb"^#\s*@package\s+_global_", file.read_bytes(), re.MULTILINE))


def load_experiment(name: str) -> Experiment:
    if is_preset(name):
        raise InputError(
            f"The experiment {name} holds overrides and no runs. Use: icl run +experiment={name}"
        )
    options = read_config("experiment", name)
    title, draw, blocks = options.pop("title", name), options.pop("draw", None), options.pop("runs", None)
    if not isinstance(draw, str) or not isinstance(blocks, list):
        raise InputError(
            f"The experiment {name} needs `draw: module.function` and a list of blocks in `runs`."
        )
    parsed = [_block(block, name) for block in blocks]
    files = [block["protocol"] if isinstance(block.get("protocol"), str) else None for block in blocks]
    protocols = share_test_rows([block.protocol for block in parsed], files)
    parsed = [replace(block, protocol=protocol) for block, protocol in zip(parsed, protocols, strict=True)]
    return Experiment(name, str(title), draw, parsed, options)


def protocol_changes(protocol: str | Mapping[str, Any]) -> dict[str, Any]:
    """The switches that differ from the paper's, given a protocol's name or its switches."""
    switches = protocol if isinstance(protocol, Mapping) else read_config("protocol", str(protocol))
    return Protocol.from_switches(switches).changes()


def dataset_names(names: Any) -> list[str]:
    """Replace suites by their members, unless a file of the group `dataset` has that name."""
    own = config_files("dataset")
    expanded = ([name] if name in own else datasets.expand([name]) for name in map(str, as_list(names)))
    return list(dict.fromkeys(name for group in expanded for name in group))


def positive_count(name: str, value: Any) -> int:
    if not is_count(value):
        raise InputError(f"{name}={value!r} cannot be used. Give a whole number, 1 or more.")
    return int(value)


def seed_list(seeds: Any) -> list[int]:
    """A count N means the seeds 0 to N - 1, and a list means just those."""
    if not isinstance(seeds, Iterable) or isinstance(seeds, str):
        return list(range(positive_count("seeds", seeds)))
    chosen = list(seeds)
    if not chosen or not all(is_count(seed, 0) and is_seed(seed) for seed in chosen):
        raise InputError(
            f"seeds={chosen} cannot be used. Give a count, or a list of whole numbers from 0 to 2**32 - 1."
        )
    return list(dict.fromkeys(map(int, chosen)))


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _block(config: Any, experiment: str) -> Block:
    if not isinstance(config, dict) or not {"datasets", "methods"} <= config.keys():
        raise InputError(f"Each block of the experiment {experiment} needs `datasets` and `methods`.")
    for key in config:
        if key not in _BLOCK_KEYS:
            raise unknown_name(f"key of the experiment {experiment}", key, _BLOCK_KEYS)
    return Block(
        datasets=dataset_names(config["datasets"]),
        methods=as_list(config["methods"]),
        seeds=seed_list(config.get("seeds", 1)),
        settings={key: as_list(values) for key, values in (config.get("settings") or {}).items()},
        protocol=protocol_changes(config.get("protocol", {})),
        measures=tuple(as_list(config.get("measures", []))),
    )
