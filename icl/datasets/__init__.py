"""The catalogue of benchmark datasets, their verified download and their recipes."""
