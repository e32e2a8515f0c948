"""The default model of a table: expectations for each column, each with a fitted rate of errors.

A surprise is -log of the probability that a sound cell lies as far out, in nats.
"""
