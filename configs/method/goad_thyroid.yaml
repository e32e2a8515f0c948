# GOAD in its authors' configuration for Thyroid and Arrhythmia.
_target_: icl.baselines.goad.GOAD
_label_: GOAD (Thyroid)
_cost_: {per_row: 1.0e-3}
n_projections: 256
projected_width: 32
embedding_width: 8
n_layers: 1
epochs: 1
batch_size: 64
lr: 1.0e-3
margin: 1.0
triplet_weight: 0.1
scale: continuous
device: auto
precision: auto
