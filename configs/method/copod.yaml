# COPOD as in PyOD, which pools the rows scored with the training rows; frozen=true does not.
_target_: icl.baselines.copod.COPOD
_label_: COPOD
_cost_: {per_row: 1.0e-4}
frozen: false
engine: fast
