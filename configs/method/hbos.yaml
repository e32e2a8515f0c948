# Histograms of single columns with PyOD's defaults, on z-scores.
_target_: icl.baselines.hbos.HBOS
_label_: HBOS
_cost_: {fixed: 1, per_row: 1.0e-5}
n_bins: 10
scale: zscore
