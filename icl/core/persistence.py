"""Rebuild a fitted detector from a saved model.

A file never chooses code. It names a shipped method, or a class that the caller hands to `icl.load`.
"""

import warnings
from collections.abc import Iterable
from pkgutil import resolve_name
from typing import Any

import numpy as np

from icl.core.detector import Detector
from icl.core.errors import InputError
from icl.core.model_file import ModelFile, loadable_classes, setting_from_json


def unpack_detector(file: ModelFile, classes: Iterable[type[Detector]] = ()) -> Detector:
    """The inverse of `icl.core.detector.pack_detector`."""
    description = file.manifest["detector"]
    settings = {name: setting_from_json(value) for name, value in description["settings"].items()}
    if str(settings.get("device")).startswith("cuda"):
        settings["device"] = "auto"  # This machine may have no GPU.
    kind = _allowed_class(description, classes)
    detector = kind(**kind._saved_settings(settings, description["revision"]))
    if description["revision"] > detector.revision:
        raise InputError("The model was saved by a newer version of its method. Upgrade icl-anomaly.")
    changed = description["revision"] < (detector.scoring_revision or detector.revision)
    if "training_rows" in file.arrays:
        rows, stored = file.arrays["training_rows"], file.arrays["probe_scores"]
        changed |= not np.allclose(
            detector.fit(rows).decision_function(rows[: len(stored)]), stored, rtol=1e-4
        )
    else:
        detector.n_features_in_ = int(description["n_features"])
        detector.training_rows_ = None
        detector.reference_rows_ = file.arrays["reference_rows"]
        detector.cache_ = {k: v for k, v in file.arrays.items() if k == "training_scores"}
        detector._set_state(file.group("state/"))
        # Arrays that do not fit together should fail here, and not when the detector is first used.
        detector.decision_function(detector.reference_rows_[:2])
    if description["feature_names"] is not None:
        detector.feature_names_in_ = np.array(description["feature_names"], dtype=object)
    if changed:
        warnings.warn(
            f"{type(detector).__name__} or a library behind it has changed since this model was saved, "
            "so its scores may differ. Fit and save the model again.",
            stacklevel=3,
        )
    return detector


def _allowed_class(description: dict[str, Any], classes: Iterable[type[Detector]]) -> type[Detector]:
    method = description["method"]
    if method in loadable_classes():
        return resolve_name(loadable_classes()[method])
    if method is not None:
        raise InputError(
            f"The model holds the method {method!r}, which is unknown here. Upgrade icl-anomaly."
        )
    for candidate in classes:
        if candidate.__name__ == description["class"]:
            return candidate
    raise InputError(
        f"The model holds a {description['class']!r}, which is not a shipped method. "
        "If it is your class, name it: icl.load(path, classes=[TheClass])."
    )
