"""How many more rows would decide an inconclusive comparison."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from fairdisc_plugins._utils.arrays import Floats

_STILL_UNDECIDED = 0.05
_GROWTHS = np.geomspace(1.5, 10_000, 100)[:, None]


@dataclass(frozen=True, eq=False)
class Undecided:
    """Comparisons that are neither within the threshold by their bounds nor failed."""

    excess: Floats
    """How far each value lies past the threshold."""
    error: Floats
    """Its standard error, which shrinks with the root of the rows."""
    refit_error: Floats
    """The part of it that shrinks only with the fourth root."""
    level: float
    fail_levels: Floats
    distance: float
    """From equality to the threshold."""
    needs_proof: bool

    def growth_to_decide(self) -> float | None:
        """How many times the rows would decide each of them, wherever the truth lies.

        A new value is undecided from its bound's width inside the threshold up to where it would
        fail. It is expected near the present one, give or take the errors of both.
        """
        sampling = np.maximum(self.error**2 - self.refit_error**2, 0)
        later = np.sqrt(sampling / _GROWTHS + self.refit_error**2 / np.sqrt(_GROWTHS))
        allowance = 0 if self.needs_proof else self.distance
        fails = np.maximum(-ndtri(self.fail_levels) * later - allowance, 0)
        low, high = (np.array([ndtri(self.level) * later, fails]) - self.excess) / np.hypot(
            later, self.error
        )
        is_enough = (ndtr(high) - ndtr(low)).max(axis=1) <= _STILL_UNDECIDED
        return float(_GROWTHS[is_enough.argmax(), 0]) if is_enough.any() else None

    def growth_to_clear(self) -> float:
        """How many times the rows would give a pass, if the groups do not differ at all."""
        errors = -ndtri(self.level) - ndtri(_STILL_UNDECIDED / 2 / len(self.error))
        return float(max((errors * self.error.max() / max(self.distance, 1e-9)) ** 2, 1.5))


def round_up(rows: float) -> int:
    """To two figures.

    >>> round_up(12_345), round_up(87.2)
    (13000, 88)
    """
    unit = 10 ** max(math.floor(math.log10(rows)) - 1, 0)
    return int(math.ceil(rows / unit) * unit)
