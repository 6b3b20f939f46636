"""Gaussian classes of so few rows that a mean would be one person's value."""

from dataclasses import replace

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats
from fairdisc_plugins.latent._mixture import Assessment, Mixture
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Cells

_FAR = 4.0
"""Deviations from a class's mean past which a value does not belong to it."""


def are_small(rows: Floats) -> Flags:
    # A class of exactly five rows loses a sliver of each to the other classes.
    return rows < MIN_NAMED_ROWS - 0.01


def find_outliers(mixture: Mixture, cells: Cells, small: Flags) -> Flags:
    """Cells x numbers: the values in small classes that lie far from every other class."""
    batches = mixture.scorer.in_batches(cells.codes, cells.numbers)
    inside = np.concatenate([small[scores.argmax(axis=1)] for _, scores in batches])
    distances = cells.numbers[inside, :, None] - mixture.means[:, ~small]
    is_far = distances**2 > _FAR**2 * mixture.variances[:, ~small]
    outliers = np.zeros(cells.numbers.shape, bool)
    outliers[inside] = is_far.all(axis=2) & ~small.all()
    return outliers


def without_thin_means(mixture: Mixture, assessment: Assessment) -> Mixture:
    """Where a class is large but nearly all of it lacks a number, as people out of work lack a
    salary, give it the mean and variance of the whole column."""
    thin = are_small(assessment.rows_with_number)
    if not thin.any():
        return mixture
    shares = assessment.rows_with_number / assessment.rows_with_number.sum(axis=1, keepdims=True)
    mean = (shares * mixture.means).sum(axis=1, keepdims=True)
    spread = (shares * (mixture.variances + (mixture.means - mean) ** 2)).sum(axis=1, keepdims=True)
    return replace(
        mixture,
        means=np.where(thin, mean, mixture.means),
        variances=np.where(thin, spread, mixture.variances),
    )
