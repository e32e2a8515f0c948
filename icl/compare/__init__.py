"""The statistics of a DataFrame of runs: leads, ranks, Elo, tables and plots. Nothing here knows a paper."""
