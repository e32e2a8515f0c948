"""A dataset that the caller holds in memory."""

import hashlib
from typing import Any

import numpy as np

from icl.core.errors import InputError
from icl.datasets.catalogue import Dataset, names, suite_names


def from_arrays(name: str, X: Any, y: Any) -> Dataset:
    """Its checksum is that of its values, so that runs on other values under the same name are not reused."""
    from icl.core.validation import as_matrix, column_names

    if name in (*names(), *suite_names()):
        raise InputError(f"The name {name!r} belongs to a benchmark dataset or suite. Give yours another.")
    try:
        rows, labels = as_matrix(X), np.asarray(y)
    except ValueError as error:
        raise InputError(f"The dataset {name}: {error}") from error
    if labels.shape not in ((len(rows),), (len(rows), 1)):
        raise InputError(
            f"The dataset {name} has {len(rows)} rows, but y has shape {labels.shape}. Give one label a row."
        )
    if (found := set(labels.ravel().tolist())) != {0, 1}:
        raise InputError(
            f"The labels of {name} must be 1 for an anomaly and 0 for a normal row, with some of each, "
            f"but are {', '.join(sorted(map(repr, found))[:5])}. Pass a comparison, such as y == -1."
        )
    labels = labels.ravel().astype(np.int8)
    content = hashlib.sha256(repr(rows.shape).encode())
    for part in (rows, labels):
        content.update(part.data)
    features = column_names(X) or [f"x{j}" for j in range(rows.shape[1])]
    return Dataset(name, rows, labels, features, content.hexdigest()[:16])
