# RBF one-class SVM with PyOD's defaults, on at most max_rows training rows (null: all).
_target_: icl.baselines.ocsvm.OCSVM
_label_: OC-SVM
nu: 0.5
gamma: auto
scale: none
max_rows: 10000
subsample: random
engine: fast
