# Deep SVDD with PyOD's defaults, on z-scores.
_target_: icl.baselines.deep_svdd.DeepSVDD
_label_: Deep SVDD
_cost_: {per_row: 4.0e-3}
epochs: 100
batch_size: 32
lr: 1.0e-4
scale: zscore
