"""Goix's tables, the study of choosing a detector without labels, and plots of the two curves."""
