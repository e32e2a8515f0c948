"""Check ICL's settings and resolve those that the paper sets by rule."""

from typing import Any

from icl.core.errors import InputError, unknown_name
from icl.core.param_checks import is_count, is_number
from icl.model.architecture import Architecture, default_k, default_repeats, default_stop_loss
from icl.model.plain import NORMALISATIONS
from icl.model.repeats import PERMUTE, TrainingPlan

_CHOICES = {
    "permute": PERMUTE,
    "first_activation": ("tanh", "leaky_relu"),
    "normalisation": tuple(NORMALISATIONS),
    "negatives": ("windows", "rows"),
    "engine": ("auto", "plain", "stacked"),
}


def resolve_settings(settings: dict[str, Any], n: int, d: int) -> tuple[Architecture, TrainingPlan, int]:
    """The networks, the training plan and the number of repeats for n training rows of d columns."""
    for name, choices in _CHOICES.items():
        if settings[name] not in choices:
            raise unknown_name(name, settings[name], choices)
    if settings["hidden_layers"] not in (1, 2, 3):
        raise InputError(f"hidden_layers must be 1, 2 or 3, not {settings['hidden_layers']!r}.")
    if settings["random_state"] is not None:
        _whole("random_state", settings["random_state"], 0)
    if settings["n_jobs"] not in (None, -1):
        _whole("n_jobs", settings["n_jobs"], 1)
    architecture = Architecture(
        d,
        _window(settings["k"], d),
        _whole("u", settings["u"], 4),
        _real("tau", settings["tau"], may_be_zero=False),
        settings["first_activation"],
        settings["normalisation"],
        int(settings["hidden_layers"]),
        settings["negatives"],
    )
    stop_loss = settings["stop_loss"]
    plan = TrainingPlan(
        _whole("batch_size", settings["batch_size"], 1),
        _whole("max_epochs", settings["max_epochs"], 0),
        default_stop_loss(d) if stop_loss is None else _real("stop_loss", stop_loss, may_be_zero=True),
    )
    return architecture, plan, _repeats(settings["repeats"], n, d)


def _window(k: Any, d: int) -> int:
    if d < 2:
        raise InputError("ICL compares columns with each other, but X has only one. Use the method icl_plus.")
    width = default_k(d) if k is None else _whole("k", k, 1)
    if width >= d:
        raise InputError(
            f"Windows of k={width} columns leave none of X's {d} to compare them with. "
            f"Set k to at most {d - 1}."
        )
    return width


def _repeats(repeats: Any, n: int, d: int) -> int:
    if repeats is None:
        return default_repeats(n, d)
    return min(2, default_repeats(n, d)) if repeats == "faster" else _whole("repeats", repeats, 1)


def _whole(name: str, value: Any, least: int) -> int:
    if not is_count(value, least):
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def _real(name: str, value: Any, may_be_zero: bool) -> float:
    if not is_number(value, may_be_zero):
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return float(value)
