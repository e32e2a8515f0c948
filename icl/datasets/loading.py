"""Turn a name or a path into arrays."""

import hashlib
import json

import numpy as np

from icl.core.errors import InputError, warn
from icl.datasets import synthetic
from icl.datasets.availability import MissingDataError, describe_missing, fetch
from icl.datasets.catalogue import Dataset, Entry, Labelled, Shape, Source, entry
from icl.datasets.download import sha256_of

#: Raise a recipe's number whenever a change alters its arrays, so that stored runs on it are not reused.
RECIPE_REVISIONS: dict[str, int] = {}


def load(source: Source, seed: int = 0) -> Dataset:
    """Load a dataset, downloading and verifying its files if need be.

    Parameters
    ----------
    source : str, path or mapping
        One of `names()`; a labelled file in any format that `icl score` reads; or a mapping with the keys
        of configs/dataset/file.yaml.
    seed : int
        Draws kddrev's anomalies and the synthetic sets. Other datasets ignore it.

    Raises
    ------
    MissingDataError
        If a file is missing and cannot be downloaded.
    """
    if isinstance(source, Dataset):
        return source
    known = entry(source)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number from 0 up, not {seed!r}.")
    _require_files(source)
    X, y, feature_names = _read(known, seed)
    shape = Shape(X.shape[0], X.shape[1], int(np.count_nonzero(y)))
    if known.shape is not None and shape != known.shape:
        paths = ", ".join(str(file.path) for file in known.files)
        raise InputError(
            f"{known.name} has {tuple(shape)} rows, features and anomalies, but should have "
            f"{tuple(known.shape)}. Delete {paths} and fetch it again."
        )
    return Dataset(
        name=known.name,
        X=np.ascontiguousarray(X, dtype=np.float64),
        y=np.asarray(y, dtype=np.int8),
        feature_names=list(feature_names or (f"x{j}" for j in range(shape.features))),
        checksum=_checksum(known),
        max_rows=known.max_rows,
    )


def checksum(source: Source) -> str:
    """`load(source).checksum`, for which a file with a published checksum need not be present."""
    if isinstance(source, Dataset):
        return source.checksum
    known = entry(source)
    if any(file.sha256 is None for file in known.files):
        _require_files(source)
    return _checksum(known)


def _checksum(known: Entry) -> str:
    facts: list[object]
    if known.user_file:
        facts = known.user_file.identity()
    elif known.suite == "synthetic":
        facts = [known.name, synthetic.REVISION]
    else:
        digests = [file.sha256 or sha256_of(file.path) for file in known.files]
        facts = [known.recipe, RECIPE_REVISIONS.get(known.recipe, 1), *digests]
        if known.max_rows:
            facts.append(known.max_rows)
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def _require_files(source: Source) -> None:
    if missing := fetch([source]).missing:
        raise MissingDataError(describe_missing(missing))


def _read(known: Entry, seed: int) -> Labelled:
    if known.user_file:
        if notes := known.user_file.notes:
            warn(f"{known.user_file.path}: {' '.join(notes)}")
        table = known.user_file.table
        return Labelled(table.X, table.y, table.feature_names)
    if known.suite == "synthetic":
        return Labelled(*synthetic.GENERATORS[known.name](seed))
    from icl.datasets import recipes

    recipe, paths = getattr(recipes, known.recipe), [file.path for file in known.files]
    return recipe(*paths, seed=seed) if known.seeded else recipe(*paths)
