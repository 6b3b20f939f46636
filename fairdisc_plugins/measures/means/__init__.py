"""Continuous outcomes: how the mean of an amount differs between groups."""
