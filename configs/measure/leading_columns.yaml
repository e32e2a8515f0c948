# Which column leads the explanations of the flagged rows.
_target_: icl.measures.explanations.leading_columns
