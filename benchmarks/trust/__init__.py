"""Simulations of the verdicts on batches whose truth is known."""
