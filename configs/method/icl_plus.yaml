_target_: icl.plus.estimator.ICLPlus
contaminated: false  # true when the training rows may hold anomalies
device: auto
