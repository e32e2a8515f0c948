"""Hydra configuration groups: dataset, method, protocol and experiment."""
