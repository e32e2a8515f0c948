# DAGMM. preset=auto takes whichever of its paper's four networks was made for the most similar shape.
_target_: icl.baselines.dagmm.DAGMM
_label_: DAGMM
_cost_: {fixed: 100}
preset: auto
epochs: null
lr: 1.0e-4
energy_weight: 0.1
penalty_weight: 0.005
scale: continuous
device: auto
