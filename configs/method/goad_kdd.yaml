# GOAD in its authors' configuration for KDD.
_target_: icl.baselines.goad.GOAD
_label_: GOAD (KDD)
_cost_: {per_row: 4.0e-3}
n_projections: 64
projected_width: 64
embedding_width: 32
n_layers: 5
epochs: 25
batch_size: 64
lr: 1.0e-3
margin: 1.0
triplet_weight: 0.1
scale: continuous
device: auto
precision: auto
