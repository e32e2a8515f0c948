"""Save and load fitted detectors: one safetensors file with a version and a checksum, and no pickle.

A file never chooses code. It names a shipped method, or a class that the caller hands to `load`.
The format is described in docs/saved-models.md.
"""

import hashlib
import json
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from icl import __version__
from icl.core.arrays import Array
from icl.core.detector import Detector
from icl.core.errors import IclError, InputError
from icl.core.files import write_atomically
from icl.core.methods import make_detector, method_config, method_names

FORMAT_VERSION = 1
_METADATA_KEY = "icl-model"
_BLANK_DIGEST = "0" * 64
_MAX_HEADER_BYTES = 100_000_000  # safetensors' own limit
_PROBE_ROWS = 16


@dataclass(frozen=True)
class ModelFile:
    """The contents of a saved model: JSON-ready facts, and numeric arrays named like "state/weight"."""

    manifest: dict[str, Any]
    arrays: dict[str, Array]

    def group(self, prefix: str) -> dict[str, Array]:
        """The arrays whose names start with `prefix`, without it."""
        return {k.removeprefix(prefix): v for k, v in self.arrays.items() if k.startswith(prefix)}


def save(detector: Detector, path: str | PathLike[str]) -> None:
    """Store a fitted detector, atomically."""
    write_model_file(pack_detector(detector), path)


def load(path: str | PathLike[str], classes: Iterable[type[Detector]] = ()) -> Any:
    """Read a file written by `detector.save` or by `icl fit`.

    Parameters
    ----------
    path
        The saved model.
    classes
        Your own `Detector` subclasses that the file may name. Shipped methods need no mention.

    Returns
    -------
    Detector or TableModel
        Fitted, and giving the scores that it gave when saved. A `TableModel` goes to `icl.score_table`.
    """
    file = read_model_file(path)
    with refusing_nonsense(path):
        if "table" not in file.manifest:
            return unpack_detector(file, classes)
        from icl.tabular.model import TableModel

        return TableModel.unpack(file)


def pack_detector(detector: Detector) -> ModelFile:
    """A fitted detector's name, settings and what it learned."""
    settings = detector.get_params(deep=False)
    state = detector._get_state()
    if state is not None:
        arrays = {f"state/{name}": value for name, value in state.items()}
        arrays["reference_rows"] = detector.reference_rows_
    elif (rows := detector.training_rows_) is None or settings.get("random_state", 0) is None:
        raise InputError(
            f"{type(detector).__name__} is saved as its training rows and fitted again on loading, "
            "which needs a fixed seed. Fit it with random_state=0, then save it."
        )
    else:
        arrays = {"training_rows": rows, "probe_scores": detector.decision_function(rows[:_PROBE_ROWS])}
    names = getattr(detector, "feature_names_in_", None)
    description = {
        "method": _shipped_method(detector),
        "class": type(detector).__name__,
        "revision": detector.revision,
        "settings": {name: _to_json(name, value) for name, value in settings.items()},
        "n_features": detector.n_features_in_,
        "feature_names": None if names is None else list(names),
    }
    return ModelFile({"detector": description}, arrays)


def unpack_detector(file: ModelFile, classes: Iterable[type[Detector]] = ()) -> Detector:
    """The inverse of `pack_detector`."""
    description = file.manifest["detector"]
    detector = _build(description, classes)
    if description["revision"] > detector.revision:
        raise InputError("The model was saved by a newer version of its method. Upgrade icl-anomaly.")
    changed = description["revision"] != detector.revision
    if "training_rows" in file.arrays:
        rows = file.arrays["training_rows"]
        probe = detector.fit(rows).decision_function(rows[:_PROBE_ROWS])
        changed |= not np.allclose(probe, file.arrays["probe_scores"], rtol=1e-4)
    else:
        detector.n_features_in_ = int(description["n_features"])
        detector.training_rows_ = None
        detector.reference_rows_ = file.arrays["reference_rows"]
        detector._set_state(file.group("state/"))
    if description["feature_names"] is not None:
        detector.feature_names_in_ = np.array(description["feature_names"], dtype=object)
    if changed:
        warnings.warn(
            f"{type(detector).__name__} or a library behind it has changed since this model was saved, "
            "so its scores may differ. Fit and save the model again.",
            stacklevel=3,
        )
    return detector


def write_model_file(file: ModelFile, path: str | PathLike[str]) -> None:
    """Write `file` with the SHA-256 of all its bytes, taken while the digest's own place holds zeros."""
    manifest = {"version": FORMAT_VERSION, "sha256": _BLANK_DIGEST, "written_by": __version__}
    manifest |= {key: value for key, value in file.manifest.items() if key not in manifest}
    arrays = {name: np.asarray(value, order="C") for name, value in file.arrays.items()}
    # One metadata entry: safetensors writes several in random order, and equal models should be equal files.
    content = safetensors.numpy.save(arrays, {_METADATA_KEY: json.dumps(manifest)})
    digest = hashlib.sha256(content).hexdigest()
    write_atomically(Path(path), content.replace(_BLANK_DIGEST.encode(), digest.encode(), 1))


def read_model_file(path: str | PathLike[str]) -> ModelFile:
    """Read and verify a saved model, without building anything from it."""
    try:
        with open(path, "rb") as stream:
            content = stream.read(8)
            header_size = int.from_bytes(content, "little")
            # A foreign file may be huge, so look at its header before reading the rest.
            header = stream.read(header_size) if header_size <= _MAX_HEADER_BYTES else b""
            if _METADATA_KEY.encode() not in header:
                raise InputError(f"{path} is not a saved model. Make one with `icl fit` or detector.save.")
            content += header + stream.read()
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from error
    with refusing_nonsense(path):
        manifest = json.loads(json.loads(header)["__metadata__"][_METADATA_KEY])
        if manifest["version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has the newer model format {manifest['version']}, and this icl-anomaly reads up to "
                f"{FORMAT_VERSION}. Upgrade icl-anomaly, or fit the model again."
            )
        blanked = content.replace(manifest["sha256"].encode(), _BLANK_DIGEST.encode(), 1)
        if hashlib.sha256(blanked).hexdigest() != manifest["sha256"]:
            raise ValueError("its checksum does not match")
        return ModelFile(manifest, {k: v.copy() for k, v in safetensors.numpy.load(content).items()})


@contextmanager
def refusing_nonsense(path: str | PathLike[str]) -> Iterator[None]:
    """Report any failure to make sense of a model's contents as damage: the file is outside input."""
    try:
        yield
    except IclError:
        raise
    except Exception as error:
        raise InputError(
            f"The model {path} is damaged: {str(error)[:200]}. Copy the file again, or fit the model again."
        ) from error


def _shipped_method(detector: Detector) -> str | None:
    """The shipped method of this class whose defaults are nearest to the detector's settings."""
    settings = detector.get_params(deep=False)
    differences = {}
    for name in method_names():
        defaults = method_config(name)
        module, _, attribute = defaults.pop("_target_").rpartition(".")
        if attribute == type(detector).__name__ and getattr(import_module(module), attribute) is type(
            detector
        ):
            differences[name] = sum(repr(settings.get(key)) != repr(value) for key, value in defaults.items())
    return min(differences, key=differences.__getitem__, default=None)


def _build(description: dict[str, Any], classes: Iterable[type[Detector]]) -> Detector:
    settings = {name: _from_json(value) for name, value in description["settings"].items()}
    if str(settings.get("device")).startswith("cuda"):
        settings["device"] = "auto"  # This machine may have no GPU.
    if description["method"] is not None:
        return make_detector(description["method"], **settings)
    for candidate in classes:
        if candidate.__name__ == description["class"]:
            return candidate(**settings)
    raise InputError(
        f"The model holds a {description['class']!r}, which is not a shipped method. "
        "If it is your class, name it: icl.load(path, classes=[TheClass])."
    )


def _to_json(name: str, value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, PathLike):
        return str(value)
    if isinstance(value, list):
        return [_to_json(name, item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _to_json(name, list(value))}
    if isinstance(value, dict):
        return {"dict": {key: _to_json(name, item) for key, item in value.items()}}
    raise InputError(
        f"The setting {name} is a {type(value).__name__}, and a saved model holds only numbers, text and "
        "lists of them. Build the detector with icl.make_detector, or give that setting a plain value."
    )


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_json(item) for item in value]
    if isinstance(value, dict) and "tuple" in value:
        return tuple(_from_json(value["tuple"]))
    if isinstance(value, dict):
        return {key: _from_json(item) for key, item in value["dict"].items()}
    return value
