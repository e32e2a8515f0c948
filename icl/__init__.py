"""Anomaly detection for tabular data with Internal Contrastive Learning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from icl.core.paths import checkout_root as _checkout_root
from icl.core.version import __version__ as __version__

if TYPE_CHECKING:
    from icl import datasets as datasets
    from icl.benchmarking import benchmark as benchmark
    from icl.benchmarking import published as published
    from icl.core.detector import Detector as Detector
    from icl.core.errors import IclError as IclError
    from icl.core.methods import make_detector as make_detector
    from icl.evaluation.emmv import em_mv as em_mv
    from icl.loading import load as load
    from icl.model.estimator import ICL as ICL
    from icl.tabular.api import fit_table as fit_table
    from icl.tabular.api import score_table as score_table

# In a clone, configs/ and baselines/ lie beside this folder. Python finds it before any installed copy.
__path__ += [str(root) for root in [_checkout_root()] if root]

# Resolved on first use, so that `icl --help` does not wait for PyTorch.
_HOMES = {
    "Detector": "icl.core.detector",
    "ICL": "icl.model.estimator",
    "IclError": "icl.core.errors",
    "benchmark": "icl.benchmarking",
    "em_mv": "icl.evaluation.emmv",
    "fit_table": "icl.tabular.api",
    "load": "icl.loading",
    "make_detector": "icl.core.methods",
    "published": "icl.benchmarking",
    "score_table": "icl.tabular.api",
}


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("icl.datasets")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'icl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, "datasets", "__version__"])
