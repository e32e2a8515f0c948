_target_: icl.plus.estimator.ICLPlus
_label_: Neighbour blend
contaminated: false  # true when the training rows may hold anomalies
device: auto
members: null  # null takes the members and the blend that suit `contaminated`
blend: null
