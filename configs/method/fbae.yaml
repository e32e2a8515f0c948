# Feature-bagged autoencoders. No sizes are published, so these are this project's own.
_target_: icl.baselines.fbae.FBAE
_label_: FB-AE
_cost_: {per_feature: 0.25}
n_members: 25
steps: 2000
batch_size: 256
lr: 1.0e-3
scale: zscore
device: auto
