# PyOD's PCA score with its defaults, on z-scores.
_target_: icl.baselines.pca.PCA
_label_: PCA
_cost_: {per_row: 2.0e-6}
n_components: null
scale: zscore
