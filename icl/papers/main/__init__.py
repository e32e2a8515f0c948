"""The main comparisons of Shenkar & Wolf: one drawing function an experiment, with its claims."""
