"""Goix's tables, and the study of choosing a detector without labels."""
