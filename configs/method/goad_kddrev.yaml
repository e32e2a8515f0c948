# GOAD in its authors' configuration for KDDRev.
_target_: icl.baselines.goad.GOAD
_label_: GOAD (KDDRev)
_cost_: {per_row: 0.1}
n_projections: 256
projected_width: 128
embedding_width: 128
n_layers: 5
epochs: 25
batch_size: 64
lr: 1.0e-3
margin: 1.0
triplet_weight: 0.1
scale: continuous
device: auto
precision: auto
