"""What `icl select` shows: the ranking, and plots of the two curves."""
