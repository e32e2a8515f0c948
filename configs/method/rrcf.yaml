# Robust random cut forest in batch mode, as in the paper's Table 3: trees grow on the rows being scored.
_target_: icl.baselines.rrcf.RRCF
n_trees: 100
tree_size: 256
pool_training: false
engine: fast
