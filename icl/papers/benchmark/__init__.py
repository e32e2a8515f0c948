"""Leaderboards of any methods, and the studies that reviewers ask of a new detector."""
