# Local outlier factor with PyOD's defaults. The paper's Table 1 needs scale=zscore.
_target_: icl.baselines.lof.LOF
_label_: LOF
n_neighbors: 20
scale: none
engine: fast
