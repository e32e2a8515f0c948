# icl_plus for training rows that may hold anomalies.
_target_: icl.plus.estimator.ICLPlus
_label_: Neighbour blend (contaminated)
contaminated: true
device: auto
members: null
blend: null
