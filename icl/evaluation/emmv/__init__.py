"""Goix's Excess-Mass and Mass-Volume criteria, which judge a detector without labels.

A good detector packs most held-out rows into a small volume. Larger EM and smaller MV are better.
Scores have PyOD's sign throughout, so a level set is {score <= u}; `icl.core.adapter` does the one flip.
"""

from icl.evaluation.emmv.criteria import em_mv
from icl.evaluation.emmv.ranking import Ranking, rank_detectors
from icl.evaluation.emmv.result import EmMv, EmMvWarning

__all__ = ["EmMv", "EmMvWarning", "Ranking", "em_mv", "rank_detectors"]
