"""How many more rows would decide an inconclusive comparison."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from fairdisc_plugins._utils.arrays import Floats

_STILL_UNDECIDED = 0.05
_GROWTHS = np.geomspace(1.5, 10_000, 100)


def growth_to_decide(
    excess: Floats, error: Floats, level: float, fail_levels: Floats, allowance: float
) -> float:
    """How many times the rows would leave every one of these comparisons decided.

    `excess` is how far each value lies past the threshold, and `error` its standard error, which
    shrinks with the root of the rows. A new value is undecided from its bound's width inside the
    threshold up to where it would fail, and it is expected near the present one, give or take
    the errors of both. A value fails once it is beyond chance by more than `allowance`.
    """
    growth = _GROWTHS[:, None]
    later, spread = error / np.sqrt(growth), error * np.sqrt(1 + 1 / growth)
    passes, fails = ndtri(level) * later, np.maximum(-ndtri(fail_levels) * later - allowance, 0)
    undecided = ndtr((fails - excess) / spread) - ndtr((passes - excess) / spread)
    is_enough = undecided.max(axis=1) <= _STILL_UNDECIDED
    return float(_GROWTHS[is_enough.argmax() if is_enough.any() else -1])


def round_up(rows: float) -> int:
    """To two figures.

    >>> round_up(12_345), round_up(87.2)
    (13000, 88)
    """
    unit = 10 ** max(math.floor(math.log10(rows)) - 1, 0)
    return int(math.ceil(rows / unit) * unit)
