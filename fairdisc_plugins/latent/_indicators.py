"""Decide how each indicator column is modelled, and get the cells that a model is fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.latent._rare import without_rare_bins, without_rare_edges, without_rare_levels
from fairdisc_plugins.roles import is_identifier
from fairdisc_plugins.tables import (
    MAX_CELLS,
    Bins,
    Categories,
    Cells,
    Coding,
    Table,
)

Continuous = Literal["bins", "gaussian"]
Missing = Literal["level", "ignore", "drop"]

MAX_INDICATORS = 2000
MAX_INDICATOR_LEVELS = 2000


@dataclass(frozen=True)
class Indicators:
    codings: tuple[Coding, ...]
    numbers: tuple[str, ...]
    """The columns that are modelled as they are, not in bins."""
    pooled: tuple[str, ...] = ()
    """The columns whose rare levels are not named, and share the code for unseen values."""

    @classmethod
    def choose(
        cls,
        table: Table,
        columns: Sequence[str],
        *,
        continuous: Continuous = "bins",
        n_bins: int = 5,
        categorical: Sequence[str] = (),
    ) -> Self:
        if not 0 < len(columns) <= MAX_INDICATORS:
            raise DataError(f"Give from 1 to {MAX_INDICATORS:,} indicators; got {len(columns):,}.")
        codings: list[Coding] = []
        numbers: list[str] = []
        for profile in table.profiles(columns):
            name, declared = quoted(profile.column), profile.column in categorical
            if is_identifier(profile):
                raise DataError(
                    f"Column {name} looks like an identifier ({profile.distinct:,} distinct values "
                    f"in {profile.rows:,.0f} rows), so it cannot be an indicator."
                )
            if (declared or profile.is_categorical) and profile.distinct > MAX_INDICATOR_LEVELS:
                raise DataError(
                    f"Indicator {name} has {profile.distinct:,} levels; the limit is "
                    f"{MAX_INDICATOR_LEVELS:,}. Merge its levels, or leave it out."
                )
            if declared or profile.is_categorical:
                codings.append(Categories.of(profile))
            elif continuous == "bins":
                codings.append(without_rare_edges(Bins.at_quantiles(profile, n_bins), profile))
            elif np.isfinite(profile.values).all():
                numbers.append(profile.column)
            else:
                raise DataError(f"Column {name} has infinite values; use continuous='bins'.")
        return cls(tuple(codings), tuple(numbers))

    def pool_rare(self, table: Table) -> Self:
        """The same columns, with no level or bin that only a few rows have."""
        codings, pooled = list(self.codings), []
        for j, profile in enumerate(table.profiles([coding.column for coding in codings])):
            if isinstance(coding := codings[j], Bins):
                codings[j] = without_rare_bins(coding, profile)
            elif isinstance(coding, Categories):
                codings[j] = without_rare_levels(coding, profile)
                pooled += [coding.column] if codings[j] != coding else []
        return replace(self, codings=tuple(codings), pooled=tuple(pooled))

    @property
    def columns(self) -> list[str]:
        return [*(coding.column for coding in self.codings), *self.numbers]

    def cells(self, table: Table, seed: int) -> Cells:
        """Every distinct row if the engine hands them over, and otherwise those of a sample."""
        cells = table.cells(self.codings, self.numbers)
        if cells is None:
            cells = table.sample(self.columns, MAX_CELLS, seed).cells(self.codings, self.numbers)
        return cells
