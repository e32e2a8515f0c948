"""The types that a drawing function returns, and their formats. Nothing here knows of runs."""
