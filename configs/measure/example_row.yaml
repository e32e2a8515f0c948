# One normal test row and its window losses.
_target_: icl.measures.losses.example_row
