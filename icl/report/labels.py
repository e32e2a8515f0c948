"""How methods are called in print."""

_LABELS = {
    "icl": "ICL",
    "icl_plus": "ICL+",
    "drocc_thyroid": "DROCC (Thyroid)",
    "drocc_arrhythmia": "DROCC (Arrhythmia)",
    "drocc_abalone": "DROCC (Abalone)",
    "goad_thyroid": "GOAD (Thyroid)",
    "goad_kddrev": "GOAD (KDDRev)",
    "goad_kdd": "GOAD (KDD)",
    "copod": "COPOD",
    "ecod": "ECOD",
    "iforest": "IForest",
    "knn": "KNN",
    "knn_scaled": "KNN (scaled)",
    "pidforest": "PIDForest",
    "rrcf": "RRCF",
    "rrcf_fitted": "RRCF (fitted)",
    "lof": "LOF",
    "ocsvm": "OC-SVM",
    "dagmm": "DAGMM",
    "fbae": "FB-AE",
    "random": "Random",
}


def method_label(method: str) -> str:
    """The printed name of a shipped method; a user's method keeps the name it was given."""
    return _LABELS.get(method, method)


def counted(number: int, noun: str) -> str:
    """The number with its noun, as in 1 split or 3 splits."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
