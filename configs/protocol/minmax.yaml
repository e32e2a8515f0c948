# Scale each column to [0, 1] on the training rows.
scaling: minmax
