"""The flags that choose a detector, shared by `score` and `fit`."""

from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from icl.cli.setting_values import parse_value
from icl.tabular import DEFAULT_METHOD


def add_detector_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("method")
    group.add_argument(
        "--method",
        metavar="NAME",
        help=f"{DEFAULT_METHOD} (the default), or a detector such as icl_plus or iforest",
    )
    group.add_argument(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="KEY=VALUE",
        help="a setting of the method",
    )
    add_config_flag(group)
    group.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    group.add_argument(
        "--false-alarms",
        "--false-alarm-rate",
        type=_share,
        metavar="SHARE",
        help="the share of fresh normal rows to flag, as 0.01 or 1%% (the default); needs training rows",
    )
    group.add_argument("--contaminated", action="store_true", help="the training rows may hold anomalies")


def add_config_flag(parser: Any) -> None:
    parser.add_argument("--config-dir", "-cd", metavar="DIR", help="a folder with your own method/NAME.yaml")


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise ArgumentTypeError(f"{text!r} is not a share between 0 and 1. Write 0.01 or 1%")
    return share


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} has no value. Write it like n_neighbors=10")
    return key, parse_value(value)
