# TCCM with its benchmark's rate and batch. That benchmark sets the epochs by dataset; this file does not.
_target_: icl.baselines.tccm.TCCM
_label_: TCCM
_cost_: {per_row: 1.5e-3}
hidden_width: 256
epochs: 100
batch_size: 512
lr: 5.0e-3
scale: zscore
device: auto
