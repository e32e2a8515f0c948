# Goix's novelty detection: cap the anomalies, standardise, halve, and train on one half's normal rows.
setting: holdout_clean
anomaly_cap: 0.1
scaling: zscore_all
