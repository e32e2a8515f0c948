# Non-parametric diffusion time estimation, in the later of its two versions: plain distances, 1,000 times.
_target_: icl.baselines.dte_np.DTENP
_label_: DTE-NP
_cost_: {per_row: 1.0e-4}
n_neighbors: 5
timesteps: 1000
scale: zscore
device: auto
