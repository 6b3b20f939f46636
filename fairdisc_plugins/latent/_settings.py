"""The parameters of a latent class fit, checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

import numpy as np

from fairdisc_plugins._utils.arguments import (
    Columns,
    as_list,
    check_choice,
    check_count,
    check_number,
)
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.latent._indicators import Continuous, Indicators, Missing
from fairdisc_plugins.tables import Table

Criterion = Literal["bic", "aic", "elbow"]

MAX_CLASSES = 200


@dataclass(frozen=True)
class Settings:
    """`LatentClassModel` describes each of these."""

    n_components: int | Criterion = "bic"
    component_range: tuple[int, int] = (2, 10)
    n_init: int = 20
    continuous: Continuous = "bins"
    n_bins: int = 5
    categorical: Columns | None = None
    missing: Missing = "level"
    max_iter: int = 10_000
    tol: float = 1e-10
    n_jobs: int | None = -1
    random_state: int | np.random.RandomState | None = 0

    def __post_init__(self) -> None:
        check_choice("continuous", self.continuous, Continuous)
        check_choice("missing", self.missing, Missing)
        check_count("n_init", self.n_init)
        check_count("n_bins", self.n_bins, low=2)
        check_count("max_iter", self.max_iter)
        check_number("tol", self.tol)
        if self.n_jobs == 0 or not isinstance(self.n_jobs, Integral | None):
            raise DefinitionError(f"n_jobs must be a whole number, and not 0; got {self.n_jobs!r}.")
        if (most := self.class_range()[1]) > MAX_CLASSES:
            raise DefinitionError(f"The limit is {MAX_CLASSES} classes; got {most:,}.")

    def class_range(self) -> tuple[int, int]:
        """The smallest and the largest class count to try."""
        if not isinstance(self.n_components, str):
            count = check_count("n_components", self.n_components)
            return count, count
        check_choice("n_components", self.n_components, Criterion)
        ends = [check_count("component_range", end) for end in as_list(self.component_range)]
        if len(ends) != 2 or ends[0] > ends[1]:
            raise DefinitionError("component_range must be (smallest count, largest count).")
        return ends[0], ends[1]

    def choose_indicators(
        self, table: Table, columns: Sequence[str], continuous: Continuous
    ) -> Indicators:
        """How these settings read these columns. Every level, however rare, has its own code."""
        categorical = table.resolve(self.categorical)
        return Indicators.choose(
            table, columns, continuous=continuous, n_bins=self.n_bins, categorical=categorical
        )
