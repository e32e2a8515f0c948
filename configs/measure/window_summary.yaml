# Taken in every ICL run, so that the studies of repeats and losses need no runs of their own.
_target_: icl.measures.losses.window_summary
automatic_with: window_losses
