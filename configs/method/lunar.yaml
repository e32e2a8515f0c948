# LUNAR with PyOD's defaults.
_target_: icl.baselines.lunar.LUNAR
_label_: LUNAR
_cost_: {fixed: 1, per_row: 1.0e-2}
n_neighbors: 5
epochs: 200
lr: 1.0e-3
scale: minmax
device: auto
