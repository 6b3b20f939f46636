"""What weights mean, and when they are refused."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.wording import argument
from fairdisc_plugins.errors import DataError

WeightType = Literal["sampling", "frequency"]

_LARGEST_COUNT = 1e12
"""No row stands for more rows than this, and far past it every float is a whole number."""
_WIDEST_SPAN = 1e120
_USUAL_SIZES = 1e-3, 1e9


@dataclass(frozen=True)
class WeightSummary:
    """What an engine must find out about the weights before it counts with them."""

    n_missing: int
    smallest: float
    smallest_positive: float
    largest: float
    all_whole: bool

    def reading(
        self, name: str, weight_type: WeightType | None, whole: WeightType | None = None
    ) -> WeightType:
        """Check the weights and decide what they mean.

        Whole numbers may count rows or not, which changes every bound, so they are refused
        without a `weight_type`. `whole` is for callers whose convention settles it, as
        scikit-learn's `sample_weight` counts rows.
        """
        if self.n_missing or not np.isfinite([self.smallest, self.largest]).all():
            raise DataError(f"The weights ({name}) have missing or infinite values.")
        if self.smallest < 0:
            raise DataError(f"The weights ({name}) have negative values.")
        if self.largest == 0:
            raise DataError(f"The weights ({name}) are all zero, so the data is empty.")
        if self.largest > self.smallest_positive * _WIDEST_SPAN:
            raise DataError(
                f"Some weights ({name}) are over {_WIDEST_SPAN:.0e} times the size of others. Set "
                "the smallest to zero."
            )
        may_count = self.largest <= _LARGEST_COUNT
        if weight_type == "frequency" and not may_count:
            raise DataError(
                f"The weights ({name}) are too large to count rows: pass "
                f"{argument('weight_type', 'sampling')}."
            )
        weight_type = weight_type or (whole if self.all_whole and may_count else "sampling")
        if weight_type is None and self.largest > 1:
            raise DataError(
                f"The weights ({name}) are all whole numbers, which is ambiguous: pass "
                f"{argument('weight_type', 'frequency')} if each counts rows, or "
                f"{argument('weight_type', 'sampling')} if not."
            )
        return weight_type or "sampling"

    def scale(self, weight_type: WeightType) -> float:
        """What to multiply the weights by, so that their squares neither overflow nor vanish.

        Only the ratios of sampling weights matter, and a power of two changes none of them.
        """
        if weight_type == "frequency" or _USUAL_SIZES[0] <= self.largest <= _USUAL_SIZES[1]:
            return 1.0
        return math.ldexp(1.0, min(max(-math.frexp(self.largest)[1], -1022), 1022))


def summarise_weights(values: Floats) -> WeightSummary:
    return WeightSummary(
        n_missing=int(np.isnan(values).sum()),
        smallest=float(values.min()),
        smallest_positive=float(values.min(where=values > 0, initial=np.inf)),
        largest=float(values.max()),
        all_whole=bool(np.all(np.floor(values) == values)),
    )
