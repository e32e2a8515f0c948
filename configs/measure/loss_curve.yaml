# ICL's training loss over the epochs.
_target_: icl.measures.losses.loss_curve
points: 60
