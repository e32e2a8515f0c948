# Isolation forest with PyOD's defaults.
_target_: icl.baselines.iforest.IForest
_label_: IForest
_cost_: {fixed: 0.2, per_row: 2.0e-5}
n_estimators: 100
max_samples: 256
engine: fast
