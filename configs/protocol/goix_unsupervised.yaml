# Goix's unsupervised setting: as goix_novelty, but the training half keeps its anomalies.
setting: holdout_mixed
anomaly_cap: 0.1
scaling: zscore_all
