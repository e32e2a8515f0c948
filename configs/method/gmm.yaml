# A Gaussian mixture with PyOD's defaults, on z-scores. One component ranks by Mahalanobis distance.
_target_: icl.baselines.gmm.GMM
_label_: GMM
_cost_: {per_row: 2.0e-6}
n_components: 1
scale: zscore
