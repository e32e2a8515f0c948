"""Train all repeats of a fit at once, as one stacked model on a GPU."""
