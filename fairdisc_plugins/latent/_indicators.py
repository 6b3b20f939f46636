"""Decide how each indicator column is modelled, and get the cells that a model is fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.roles import is_identifier
from fairdisc_plugins.tables import (
    MAX_CELLS,
    Categories,
    Cells,
    Coding,
    Table,
    choose_coding,
)

Continuous: TypeAlias = Literal["bins", "gaussian"]
Missing: TypeAlias = Literal["level", "ignore", "drop"]

MAX_INDICATORS = 2000
MAX_INDICATOR_LEVELS = 2000


@dataclass(frozen=True)
class Indicators:
    codings: tuple[Coding, ...]
    numbers: tuple[str, ...]
    """The columns that are modelled as they are, not in bins."""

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
            if declared:
                codings.append(Categories.of(profile))
            elif continuous == "bins" or profile.is_categorical:
                codings.append(choose_coding(profile, n_bins))
            elif np.isfinite(profile.values).all():
                numbers.append(profile.column)
            else:
                raise DataError(f"Column {name} has infinite values; use continuous='bins'.")
        return cls(tuple(codings), tuple(numbers))

    @property
    def columns(self) -> list[str]:
        return [*(coding.column for coding in self.codings), *self.numbers]

    def cells(self, table: Table, seed: int) -> Cells:
        """Every distinct row if the engine hands them over, and otherwise those of a sample."""
        cells = table.cells(self.codings, self.numbers)
        if cells is None:
            cells = table.sample(self.columns, MAX_CELLS, seed).cells(self.codings, self.numbers)
        return cells
