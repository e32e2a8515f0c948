"""Splits, metrics, significance tests and label-free criteria, as functions of arrays."""
