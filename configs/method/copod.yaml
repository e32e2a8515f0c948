# COPOD as in PyOD, which pools the rows scored with the training rows; frozen=true does not.
_target_: icl.baselines.copod.COPOD
frozen: false
engine: fast
