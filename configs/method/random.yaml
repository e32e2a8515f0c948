# A control: uniform random scores.
_target_: icl.baselines.chance.RandomScorer
_label_: Random
