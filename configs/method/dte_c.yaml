# Categorical diffusion time estimation, in the setting that its authors use for every dataset.
_target_: icl.baselines.dte_c.DTEC
_label_: DTE-C
_cost_: {per_row: 0.03}
timesteps: 400
n_bins: 7
epochs: 400
batch_size: 64
lr: 1.0e-4
weight_decay: 5.0e-4
scale: zscore
device: auto
