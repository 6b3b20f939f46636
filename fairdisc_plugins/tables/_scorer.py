"""A scoring table: the plain arrays with which an engine can put rows into classes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints, row_batches
from fairdisc_plugins.tables._coding import Coding

_BATCH = 4096


@dataclass(frozen=True, eq=False)
class Scorer:
    """A row's score for a class is the sum of the intercept, one table entry for each coded
    column, and a normal log density for each number that is not missing."""

    intercept: Floats
    codings: tuple[Coding, ...]
    tables: tuple[Floats, ...]
    """For each coding, codes x classes."""
    numbers: tuple[str, ...]
    means: Floats
    """Numbers x classes, as are the variances."""
    variances: Floats

    @property
    def columns(self) -> list[str]:
        return [*(coding.column for coding in self.codings), *self.numbers]

    def renamed(self, names: Mapping[str, str]) -> Self:
        codings = tuple(replace(coding, column=names[coding.column]) for coding in self.codings)
        return replace(self, codings=codings, numbers=tuple(names[name] for name in self.numbers))

    def scores(self, codes: Ints, numbers: Floats) -> Floats:
        """Rows x classes."""
        scores = np.tile(self.intercept, (len(codes), 1))
        for column, table in zip(codes.T, self.tables, strict=True):
            scores += table.take(column, axis=0)
        for values, mean, variance in zip(numbers.T, self.means, self.variances, strict=True):
            density = -0.5 * (
                (values[:, None] - mean) ** 2 / variance + np.log(2 * np.pi * variance)
            )
            np.add(scores, density, out=scores, where=np.isfinite(values)[:, None])
        return scores

    def in_batches(self, codes: Ints, numbers: Floats) -> Iterator[tuple[slice, Floats]]:
        for part in row_batches(len(codes), _BATCH):
            yield part, self.scores(codes[part], numbers[part])
