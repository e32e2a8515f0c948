# The protocol of Livernoche et al. (DTE, ICLR 2024), only for comparing with papers that use it.
# It copies training rows into the test set of small datasets, and splits mid-sized ones in file order.
setting: dte
scaling: zscore
