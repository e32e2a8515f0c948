"""`make gpu-bundle` and `make gpu-run`: use a GPU that is lent briefly and has no network.

`offline` and `run` import only the standard library, because they start before anything is installed.
"""
