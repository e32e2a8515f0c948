# NeuTraL AD has no general setting. This is our choice: its authors' rule for the widths, and their
# training for Thyroid, on unscaled rows as there.
_target_: icl.baselines.neutral.NeuTraL
_label_: NeuTraL AD
_cost_: {per_row: 5.0e-3}
n_views: 11
view_width: null
hidden_width: null
embedding_width: null
epochs: 200
patience: 100
batch_size: 128
lr: 1.0e-3
weight_decay: 1.0e-5
scale: none
device: auto
