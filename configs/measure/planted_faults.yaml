# How often explanations name a cell that was spoiled on purpose.
_target_: icl.measures.explanations.planted_faults
rows: 240
