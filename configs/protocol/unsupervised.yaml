# Fit on all rows, anomalies included, and score those same rows.
setting: unsupervised
