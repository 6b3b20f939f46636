"""Representation: each group's share of the rows, against the share that is expected."""
