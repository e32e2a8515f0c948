# Minimum covariance determinant with PyOD's defaults, on z-scores.
_target_: icl.baselines.mcd.MCD
_label_: MCD
_cost_: {fixed: 0.2, per_row: 4.0e-4, per_feature: 0.02}
support_fraction: null
scale: zscore
