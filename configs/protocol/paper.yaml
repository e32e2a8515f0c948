# Shenkar & Wolf: train on half of the normal rows, test on all other rows, scale nothing.
setting: one_class      # or unsupervised, holdout_clean, holdout_mixed
train_share: 0.5
contamination: 0.0      # the share of training rows that are anomalies
scaling: none           # or zscore, minmax, zscore_all
drop_duplicates: false
anomaly_cap: null       # at most this many anomalies per normal row
