# Goix's own procedure and sizes: the metrics em_goix, mv_goix and pr_area.
_target_: icl.measures.emmv.goix
points: 100000
draws: 50
# His recipes have already dropped what he counts as discrete.
min_distinct: 2
# He sub-samples this one although it has only six features.
always_subsampled: [goix_annthyroid]
