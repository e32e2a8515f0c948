# Shenkar & Wolf: train on half of the normal rows, test on all other rows, scale nothing.
setting: one_class      # or unsupervised, holdout_clean, holdout_mixed, dte
train_share: 0.5
contamination: 0.0      # the share of training rows that are anomalies
scaling: none           # or zscore, minmax, zscore_all
drop_duplicates: false
anomaly_cap: null       # at most this many anomalies per normal row
max_contamination: null # test on the rows that this contamination leaves; a sweep sets its highest level
max_rows: null          # sample larger datasets down to this; null is 10,000 for ADBench, else no cap
train_subsample: 1.0    # the share of the training rows to keep; the test rows stay the same
irrelevant_ratio: 0.0   # noise columns to append per real column
validation_share: 0.0   # the share of the test rows that becomes a validation part
anomaly_type: null      # or local, cluster, global, dependency: generate the rows, as ADBench does
