"""Turn a column into the numbers that a model or a projection takes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fairdisc_plugins._utils.arrays import Ints
from fairdisc_plugins.tables import Categories, MemoryTable


@dataclass(frozen=True, eq=False)
class LevelFeatures:
    """A 0/1 feature for each of a category's commonest levels, missing included."""

    coding: Categories
    codes: Ints

    @classmethod
    def fit(cls, table: MemoryTable, column: str, most_levels: int) -> Self:
        coding = Categories.of(table.profiles([column])[0])
        sizes = np.bincount(table.codes([coding])[:, 0], table.counts.weight)
        common = np.argsort(-(sizes / sizes.sum()).round(12), kind="stable")[:most_levels]
        return cls(coding, np.sort(common[sizes[common] > 0]).astype(coding.code_type))

    @property
    def names(self) -> list[str]:
        return [f"{self.coding.column}={self.coding.names[code]}" for code in self.codes]

    def encode(self, table: MemoryTable) -> NDArray[Any]:
        """Features x rows, which is several times quicker to make than the reverse."""
        codes = table.column(table.resolve(self.coding.column)[0]).encode(self.coding)
        return np.asarray(codes == self.codes[:, None])


@dataclass(frozen=True, eq=False)
class NumberFeatures:
    """A standardised number or date, where a missing one takes the mean; then, if the fit saw any
    that were missing, a flag for those."""

    column: str
    mean: float
    spread: float
    has_blanks: bool

    @classmethod
    def fit(cls, table: MemoryTable, column: str) -> Self:
        values = table.column(column).numbers
        is_known = np.isfinite(values)
        if not is_known.any():
            return cls(column, 0.0, 1.0, True)
        known, weights = values[is_known], table.counts.weight[is_known]
        # Taken from one of the values, a constant's mean is exact.
        mean = known[0] + np.average(known - known[0], weights=weights)
        spread = np.sqrt(np.average((known - mean) ** 2, weights=weights))
        return cls(column, mean, spread if spread > 1e-12 * abs(mean) else 1.0, not is_known.all())

    @property
    def names(self) -> list[str]:
        return [self.column, *[f"{self.column} is missing"] * self.has_blanks]

    def encode(self, table: MemoryTable) -> NDArray[Any]:
        values = table.column(table.resolve(self.column)[0]).numbers
        is_known = np.isfinite(values)
        scaled = np.where(is_known, (values - self.mean) / self.spread, 0.0)
        return np.array([scaled, ~is_known]) if self.has_blanks else scaled[None]


def fit_features(
    table: MemoryTable, column: str, most_levels: int
) -> LevelFeatures | NumberFeatures:
    """Levels are ranked, and numbers standardised, under the table's weights."""
    if table.profiles([column])[0].kind == "category":
        return LevelFeatures.fit(table, column, most_levels)
    return NumberFeatures.fit(table, column)
