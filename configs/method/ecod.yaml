# ECOD as in PyOD, which pools the rows scored with the training rows; frozen=true does not.
_target_: icl.baselines.ecod.ECOD
_label_: ECOD
frozen: false
engine: fast
