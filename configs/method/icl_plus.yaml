_target_: icl.plus.estimator.ICLPlus
_label_: ICL+
contaminated: false  # true when the training rows may hold anomalies
device: auto
