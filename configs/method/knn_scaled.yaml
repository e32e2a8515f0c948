# A control that the paper lacks: mean distance to five neighbours after min-max scaling.
_target_: icl.baselines.knn.KNN
n_neighbors: 5
method: mean
scale: minmax
engine: fast
