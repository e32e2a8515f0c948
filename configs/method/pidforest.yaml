# PIDForest with its authors' settings, but a row outside the training range goes to the nearest bucket.
_target_: icl.baselines.pidforest.PIDForest
_label_: PIDForest
_cost_: {per_row: 2.0e-5}
n_trees: 50
tree_size: 100
max_depth: 10
clip: true
