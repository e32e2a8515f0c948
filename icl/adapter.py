"""Give a detector of PyOD, scikit-learn or your own the members of `icl.Detector`."""

from icl.core.adapter import as_detector

__all__ = ["as_detector"]
