# PIDForest with its authors' settings. clip=true repairs its handling of rows outside the training range.
_target_: icl.baselines.pidforest.PIDForest
_label_: PIDForest
_cost_: {per_row: 2.0e-5}
n_trees: 50
tree_size: 100
max_depth: 10
clip: false
