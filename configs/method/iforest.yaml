# Isolation forest with PyOD's defaults.
_target_: icl.baselines.iforest.IForest
n_estimators: 100
max_samples: 256
engine: fast
