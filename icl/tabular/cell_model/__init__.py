"""The default model of a table: each cell is predicted from the rest of its row.

A surprise is -log of the probability that a sound cell lies as far out, in nats.
"""
