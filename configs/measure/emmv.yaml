# Excess-Mass and Mass-Volume on all test rows, using no label: the metrics em and mv.
# These are the options of `icl select`; `icl.em_mv` describes them.
_target_: icl.measures.emmv.emmv
rows: all
points: 20000
draws: 10
sampler: focused
