"""One column's values and how common each is: all that choosing a coding needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairdisc_plugins._utils.arrays import Floats

Kind = Literal["category", "number", "date"]

FEW_VALUES = 20
"""A numeric column with at most this many values is a category."""
MAX_LEVELS = 50_000
"""The most values of one column that a database or Spark hands over."""


def is_mostly_unique(distinct: int, rows: float) -> bool:
    """Whether a text column's values are too many, and too rarely shared, to be worth keeping."""
    return distinct > max(MAX_LEVELS, 0.9 * rows)


@dataclass(frozen=True)
class Profile:
    """The distribution of one column, without its missing values.

    Numbers are ascending, and dates are seconds since 1970 in UTC. Past `MAX_LEVELS` an engine
    may hold values back: then `values` is a sample for numbers, and empty for categories.
    """

    column: str
    kind: Kind
    values: NDArray[Any]
    weights: Floats
    rows: float
    """Rows that hold a value."""
    distinct: int
    value_rows: Floats
    """The rows that hold each of `values`."""
    is_nested: bool = False
    """Whether the values are lists or records, which are read only as labels."""
    whole: NDArray[Any] | None = None
    """`values` as integers, if they are stored so. Doubles would merge codes past 2**53."""

    @property
    def labels(self) -> list[Any]:
        """The values, to be read as labels."""
        return list((self.values if self.whole is None else self.whole).tolist())

    @property
    def is_complete(self) -> bool:
        return len(self.values) == self.distinct

    @property
    def is_categorical(self) -> bool:
        return self.kind == "category" or (self.kind == "number" and self.distinct <= FEW_VALUES)

    @cached_property
    def is_whole(self) -> bool:
        """Whether these are whole numbers, which may be codes for categories."""
        return self.kind == "number" and bool(np.all(np.floor(self.values) == self.values))

    @property
    def is_identifier(self) -> bool:
        """Whether the values tell rows apart, as keys and free text do."""
        if self.kind == "category":
            return (
                self.distinct > max(FEW_VALUES, self.rows / 2) or 10 <= self.rows == self.distinct
            )
        if self.distinct <= FEW_VALUES or self.distinct < self.rows or not self.is_whole:
            return False
        # Measurements packed this densely would be expected to tie some fifteen times.
        return bool(self.rows**2 / (2 * (self.values[-1] - self.values[0] + 1)) > 15)

    @property
    def centre(self) -> float:
        """A typical finite value, to take from numbers before they are squared."""
        finite = self.values[np.isfinite(self.values)]
        return float(finite[len(finite) // 2]) if len(finite) else 0.0
