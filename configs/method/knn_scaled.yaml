# A control that the paper lacks: mean distance to five neighbours after min-max scaling.
_target_: icl.baselines.knn.KNN
_label_: KNN (scaled)
n_neighbors: 5
method: mean
scale: minmax
engine: fast
