# Distance to the fifth nearest training row, unscaled: PyOD's defaults and the paper's Table 3.
_target_: icl.baselines.knn.KNN
_label_: KNN
n_neighbors: 5
method: largest
scale: none
engine: fast
