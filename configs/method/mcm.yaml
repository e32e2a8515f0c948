# MCM in the one setting that its authors ship, which is for WBC. Two choices are ours: z-scores, and
# Adam's default rate, since training on z-scores diverges at the authors' 0.05.
_target_: icl.baselines.mcm.MCM
_label_: MCM
_cost_: {per_row: 0.08}
n_masks: 15
hidden_width: 256
code_width: 128
diversity_weight: 5.0
epochs: 200
batch_size: 512
lr: 1.0e-3
weight_decay: 1.0e-5
scale: zscore
device: auto
