# The strongest trivial rival: distance to the nearest training row after min-max scaling.
_target_: icl.baselines.knn.KNN
_label_: 1-NN (scaled)
n_neighbors: 1
method: largest
scale: minmax
engine: fast
