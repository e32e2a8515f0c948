"""The documented entry point for using a detector of PyOD, scikit-learn or your own code."""

from icl.core.adapter import as_detector

__all__ = ["as_detector"]
