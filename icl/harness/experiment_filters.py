"""Fit experiments to what the user asks for: fewer or other datasets, methods, settings and splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from icl.core.errors import InputError, unknown_name
from icl.harness.experiment import Block, Experiment, protocol_changes
from icl.harness.methods import Method


@dataclass(frozen=True)
class Choices:
    """None keeps what the experiments say."""

    datasets: list[str] | None = None
    methods: list[str] | None = None
    #: Methods to run besides the experiments' own.
    add: list[str] = field(default_factory=list)
    seeds: list[int] | None = None
    #: Values in place of an experiment's grid, by setting.
    settings: Mapping[str, list[Any]] = field(default_factory=dict)
    protocol: str | None = None


def narrow(experiments: Sequence[Experiment], choices: Choices) -> list[Experiment]:
    """A dataset or method that some experiment has selects its runs; any other one is added."""
    swept = {key for experiment in experiments for block in experiment.blocks for key in block.settings}
    known_datasets = {name for experiment in experiments for name in experiment.datasets}
    known_methods = {name for experiment in experiments for name in experiment.methods}
    new_datasets = [name for name in choices.datasets or [] if name not in known_datasets]
    new_methods = [*(name for name in choices.methods or [] if name not in known_methods), *choices.add]
    grids = {name: _grid_of_added_method(name, choices) for name in new_methods}
    for key in choices.settings:
        if key not in swept and not any(key in grid for grid in grids.values()):
            if not swept:
                raise InputError(
                    f"settings.{key} replaces a grid of the experiment, and this one has none. "
                    f"To run a method with another setting, use: icl run -m method=NAME method.{key}=..."
                )
            raise unknown_name("swept setting", key, swept)

    narrowed = []
    for experiment in experiments:
        # A new dataset is added to every block that has the same datasets as the first.
        blocks = [
            _narrow_block(
                block, choices, new_datasets if block.datasets == experiment.blocks[0].datasets else []
            )
            for block in experiment.blocks
        ]
        added = [name for name in grids if name not in experiment.methods]
        # An added method runs with its defaults in the blocks where the experiment's own methods do.
        has_grid = any(block.settings for block in blocks)
        blocks += [
            replace(block, methods=[name], settings=grids[name] if block.settings or not has_grid else {})
            for block in blocks
            for name in added
        ]
        name = (
            experiment.name
            if choices.protocol in (None, "paper")
            else f"{experiment.name}-{choices.protocol}"
        )
        blocks = [block for block in blocks if block.datasets and block.methods]
        narrowed.append(replace(experiment, name=name, blocks=blocks))
    return narrowed


def _grid_of_added_method(name: str, choices: Choices) -> dict[str, list[Any]]:
    """An added method sweeps those of the user's settings that it takes."""
    return {key: values for key, values in choices.settings.items() if key in Method.named(name).parameters}


def _narrow_block(block: Block, choices: Choices, new_datasets: list[str]) -> Block:
    return replace(
        block,
        datasets=[*_kept(block.datasets, choices.datasets), *new_datasets],
        methods=_kept(block.methods, choices.methods),
        seeds=choices.seeds or block.seeds,
        settings={key: choices.settings.get(key, values) for key, values in block.settings.items()},
        protocol=block.protocol if choices.protocol is None else protocol_changes(choices.protocol),
    )


def _kept(names: list[str], chosen: list[str] | None) -> list[str]:
    return [name for name in names if chosen is None or name in chosen]
