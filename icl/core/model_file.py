"""The file of a saved model: safetensors with a version and a checksum, and no pickle.

docs/saved-models.md describes the format.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import yaml

from icl.core.arrays import Array
from icl.core.configs import SHIPPED
from icl.core.errors import IclError, InputError
from icl.core.files import write_atomically
from icl.core.version import __version__

FORMAT_VERSION = 3
_METADATA_KEY = "icl-model"
_BLANK_DIGEST = "0" * 64
_MAX_HEADER_BYTES = 100_000_000  # safetensors' own limit


@dataclass(frozen=True)
class ModelFile:
    """The contents of a saved model: JSON-ready facts, and numeric arrays named like "state/weight"."""

    manifest: dict[str, Any]
    arrays: dict[str, Array]

    def group(self, prefix: str) -> dict[str, Array]:
        """The arrays whose names start with `prefix`, without it."""
        return {k.removeprefix(prefix): v for k, v in self.arrays.items() if k.startswith(prefix)}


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
    with as_corrupt_model_error(path):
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
def as_corrupt_model_error(path: str | PathLike[str]) -> Iterator[None]:
    """Report any failure to make sense of a model's contents as damage: the file is outside input."""
    try:
        yield
    except IclError:
        raise
    except Exception as error:
        raise InputError(
            f"The model {path} is damaged: {str(error)[:200]}. Copy the file again, or fit the model again."
        ) from error


@cache
def loadable_classes() -> dict[str, str]:
    """The only classes that a file may name: each shipped method's `_target_`, by the method's name.

    The registry of methods is not used here: it also reads the user's files, which can name any code.
    """
    files = sorted((SHIPPED / "method").glob("*.yaml"))
    configs = {file.stem: yaml.safe_load(file.read_bytes()) for file in files}
    return {name: config["_target_"] for name, config in configs.items() if "_target_" in config}


def setting_to_json(name: str, value: Any) -> Any:
    """A setting's value as JSON. Tuples and mappings are tagged, so that they come back as they were."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, PathLike):
        return str(value)
    if isinstance(value, list):
        return [setting_to_json(name, item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": setting_to_json(name, list(value))}
    if isinstance(value, dict):
        return {"dict": {key: setting_to_json(name, item) for key, item in value.items()}}
    raise InputError(
        f"The setting {name} is a {type(value).__name__}, and a saved model holds only numbers, text and "
        "lists of them. Build the detector with icl.make_detector, or give that setting a plain value."
    )


def setting_from_json(value: Any) -> Any:
    """The inverse of `setting_to_json`."""
    if isinstance(value, list):
        return [setting_from_json(item) for item in value]
    if isinstance(value, dict) and "tuple" in value:
        return tuple(setting_from_json(value["tuple"]))
    if isinstance(value, dict):
        return {key: setting_from_json(item) for key, item in value["dict"].items()}
    return value
