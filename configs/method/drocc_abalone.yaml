# DROCC in its authors' configuration for Abalone. The last epoch's model is used.
_target_: icl.baselines.drocc.DROCC
_label_: DROCC (Abalone)
_cost_: {per_row: 4.0e-3}
radius: 3.0
gamma: 2.0
lr: 1.0e-3
epochs: 200
warmup_epochs: 50
hidden_width: 128
batch_size: 256
adversarial_weight: 1.0
ascent_steps: 50
scale: zscore
device: auto
