# As emmv, on the normal test rows only: the metrics em_normal and mv_normal.
_target_: icl.measures.emmv.emmv
rows: normal
points: 20000
draws: 10
sampler: focused
