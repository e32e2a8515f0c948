# PIDForest as in its authors' code and the paper's Table 3: a row outside the training range scores 0.
_target_: icl.baselines.pidforest.PIDForest
_label_: PIDForest (authors)
_cost_: {per_row: 2.0e-5}
n_trees: 50
tree_size: 100
max_depth: 10
clip: false
