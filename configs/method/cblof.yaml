# Distance to large k-means clusters with PyOD's defaults, on z-scores.
_target_: icl.baselines.cblof.CBLOF
_label_: CBLOF
_cost_: {fixed: 1, per_row: 1.0e-5}
n_clusters: 8
scale: zscore
