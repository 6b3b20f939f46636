"""What an engine hands back: counts, cells and moments."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio, shares_of


@dataclass(frozen=True)
class Counts:
    """Rows, Σw and Σw² in arrays of one shape.

    A frequency weight stands for that many rows of weight one, so it makes all three Σw, and
    no statistic needs to know the type of the weights. Where rows come in clusters, `weight_sq` is
    Σ w x (the weight of the row's whole cluster), so that `effective` counts clusters.
    """

    rows: Floats
    weight: Floats
    weight_sq: Floats

    @classmethod
    def of_rows(cls, rows: Floats) -> Self:
        """Counts of unweighted rows."""
        return cls(rows, rows, rows)

    @classmethod
    def of_weights(cls, weights: Floats, count_rows: bool) -> Self:
        """Counts of single rows that have these weights."""
        return (
            cls.of_rows(weights) if count_rows else cls(np.ones(len(weights)), weights, weights**2)
        )

    def map(self, change: Callable[[Floats], Floats]) -> Self:
        """Apply one change to each of the three arrays."""
        if self.rows is self.weight is self.weight_sq:
            return self.of_rows(change(self.rows))
        return type(self)(change(self.rows), change(self.weight), change(self.weight_sq))

    def __getitem__(self, index: Any) -> Self:
        return self.map(lambda values: values[index])

    def sum(self, axis: int | None = None) -> Self:
        return self.map(lambda values: np.asarray(values.sum(axis=axis)))

    def gather(self, index: Ints, shape: tuple[int, ...]) -> Self:
        """Add each count into the place that its flat `index` names, in arrays of `shape`."""
        size = int(np.prod(shape))
        return self.map(lambda values: np.bincount(index, values, size).reshape(shape) + 0.0)

    def spread(self, group: Ints, shares: Floats, n_groups: int) -> Self:
        """Groups x classes, from each count's group and its `shares` of the classes."""
        n_classes = shares.shape[1]
        places = group[:, None] * n_classes + np.arange(n_classes)
        parts = self.map(lambda values: (values[:, None] * shares).ravel())
        return parts.gather(places.ravel(), (n_groups, n_classes))

    def __add__(self, other: Self) -> Self:
        return self._with(other, np.add)

    def __sub__(self, other: Self) -> Self:
        return self._with(other, lambda own, others: np.maximum(own - others, 0.0))

    def beside(self, other: Self) -> Self:
        """These columns, and then the other's."""
        return self._with(other, lambda own, others: np.hstack([own, others]))

    def _with(self, other: Self, join: Callable[[Floats, Floats], Floats]) -> Self:
        if all(x.rows is x.weight is x.weight_sq for x in (self, other)):
            return self.of_rows(join(self.rows, other.rows))
        names = ("rows", "weight", "weight_sq")
        return type(self)(*(join(getattr(self, name), getattr(other, name)) for name in names))

    def rest(self) -> Self:
        """For each entry of the first axis, the total of all the others."""
        return self.map(lambda values: np.maximum(values.sum(axis=0) - values, 0.0))

    def rescaled(self, factor: Floats | float) -> Self:
        """The same rows, with every weight multiplied by `factor`."""
        return type(self)(self.rows, self.weight * factor, self.weight_sq * factor**2)

    @property
    def effective(self) -> Floats:
        """Kish's effective sample size, (Σw)² / Σw²."""
        return self.weight * ratio(self.weight, self.weight_sq)

    @property
    def shares(self) -> Floats:
        """Weighted shares along the last axis."""
        return shares_of(self.weight)


@dataclass(frozen=True)
class Cells:
    """The distinct combinations of some columns, and how often each occurs."""

    codes: Ints
    """Cells x coded columns."""
    numbers: Floats
    """Cells x columns that are kept as numbers; NaN is missing."""
    counts: Counts

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.codes[index], self.numbers[index], self.counts[index])


@dataclass(frozen=True)
class Moments:
    """For each group, the sums over its finite values of one column, less a common centre."""

    counts: Counts
    first: Floats
    """Σw(x - centre)."""
    second: Floats
    """Σw(x - centre)²."""
