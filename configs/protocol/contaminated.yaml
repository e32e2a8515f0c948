# Move anomalies from the test set into training, until they are 1 % of it.
contamination: 0.01
