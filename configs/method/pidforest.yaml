# PIDForest with its authors' settings. clip=true repairs its handling of rows outside the training range.
_target_: icl.baselines.pidforest.PIDForest
n_trees: 50
tree_size: 100
max_depth: 10
clip: false
