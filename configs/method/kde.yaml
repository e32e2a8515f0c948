# Kernel density with PyOD's defaults, on z-scores.
_target_: icl.baselines.kde.KDE
_label_: KDE
_cost_: {per_row: 3.0e-4}
bandwidth: 1.0
scale: zscore
