# Standardise each column by its training mean and SD.
scaling: zscore
