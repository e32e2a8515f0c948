# DROCC in its authors' configuration for Thyroid. The last epoch's model is used.
_target_: icl.baselines.drocc.DROCC
_label_: DROCC (Thyroid)
_cost_: {per_row: 1.2e-3}
radius: 2.5
gamma: 2.0
lr: 1.0e-3
epochs: 100
warmup_epochs: 50
hidden_width: 128
batch_size: 256
adversarial_weight: 1.0
ascent_steps: 50
scale: zscore
device: auto
