"""Copy a foreign detector for a fit: with all that its user set, and nothing that it has learned."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from numbers import Integral
from types import CellType, FunctionType, MethodType
from typing import Any

#: The types of a value that can only be a setting or a single learned number.
PLAIN = (bool, int, float, str, type(None))


def unfitted_copy(model: Any) -> Any:
    """scikit-learn's `clone`, but attributes that are not constructor arguments are kept.

    A fitted estimator does not say which of them it learned, so it keeps only its public numbers and texts.
    """
    if not hasattr(model, "get_params"):
        copy = deepcopy(model)
        for name, value in getattr(copy, "__dict__", {}).items():
            vars(copy)[name] = _rebound(value, model, copy)
        return copy
    from sklearn.base import clone

    copy = clone(model, safe=False)
    pairs = list(zip(parts(model), parts(copy), strict=True))
    memo = {id(part): twin for part, twin in pairs}
    for part, twin in pairs:
        if hasattr(part, "get_params") and part is not twin:
            made, arguments = vars(twin), part.get_params(deep=False)
            is_fitted = any(name.endswith("_") and name not in made for name in vars(part))
            for name, value in vars(part).items():
                is_learned = is_fitted and (name.startswith("_") or not isinstance(value, PLAIN))
                if name not in arguments and not name.endswith("_") and not is_learned:
                    try:
                        made[name] = _rebound(deepcopy(value, memo), part, twin)
                    except Exception:
                        # A lock or a file cannot be copied, but the constructor may have made another.
                        if type(made.get(name)) is not type(value):
                            raise
    return copy


def parts(model: Any) -> Iterator[Any]:
    """The model and the estimators nested in it: a pipeline's steps, an ensemble's members."""
    yield model
    for setting in model.get_params(deep=True).values() if hasattr(model, "get_params") else ():
        members = setting if isinstance(setting, list | tuple) else [setting]
        yield from (part for part in members if hasattr(part, "fit") and not isinstance(part, type))


def set_seed(model: Any, seed: int | None) -> None:
    """Replace the model's `random_state` and its `seed`, where it has them."""
    if hasattr(model, "random_state"):
        model.random_state = seed
    if isinstance(getattr(model, "seed", ""), Integral | None):
        with suppress(AttributeError):  # A property that only reads `random_state`.
            model.seed = seed


def is_remade(value: Any, made: Any, model: Any) -> bool:
    """Whether `value` is a method or closure of `model`, and `made` the same one of another instance."""
    return _refers_to(value, model) and value.__code__ == getattr(made, "__code__", None)


def _refers_to(value: Any, model: Any) -> bool:
    if isinstance(value, MethodType):
        return value.__self__ is model
    return isinstance(value, FunctionType) and any(c.cell_contents is model for c in value.__closure__ or ())


def _rebound(value: Any, old: Any, new: Any) -> Any:
    """`deepcopy` leaves a lambda that uses `self` with the original, which is never fitted."""
    if not (isinstance(value, FunctionType) and _refers_to(value, old)):
        return value
    cells = tuple(CellType(new) if cell.cell_contents is old else cell for cell in value.__closure__ or ())
    rebound = FunctionType(value.__code__, value.__globals__, None, value.__defaults__, cells)
    rebound.__kwdefaults__ = value.__kwdefaults__
    return rebound
