# Robust random cut forest in batch mode, as in the paper's Table 3: trees grow on the rows being scored.
_target_: icl.baselines.rrcf.RRCF
_label_: RRCF
_cost_: {per_row: 1.0e-5}
n_trees: 100
tree_size: 256
pool_training: false
engine: fast
