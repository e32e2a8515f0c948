# Robust random cut forest grown on the training rows; unseen rows get their expected CoDisp.
_target_: icl.baselines.rrcf_fitted.RRCFFitted
_label_: RRCF (fitted)
_cost_: {per_row: 1.0e-3}
n_trees: 100
tree_size: 256
engine: fast
