"""The main comparisons of Shenkar & Wolf: a drawing function for each, and the measures of its claims."""
