# Excess-Mass and Mass-Volume on the protocol's validation part, using no label: validation_em, validation_mv.
# It has fewer points and draws than emmv.yaml, because every point of a grid pays for them.
_target_: icl.measures.tuning.emmv_validation
points: 4000
draws: 5
sampler: focused
