"""Compare every two groups, over the classes and over each indicator alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Floats, Ints, shares_of
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.measures._released_rule import Finding
from fairdisc_plugins.stats.contrast import Contrast
from fairdisc_plugins.stats.distances import Measure, pair_batches
from fairdisc_plugins.tables import Counts, Label

Pairs: TypeAlias = tuple[Ints, Ints, Mapping[str, Any]]
"""Each pair's first and second group, and columns that hold one value for each pair or for all."""


@dataclass(frozen=True, eq=False)
class PairwiseTable:
    """Groups x levels, and the distance by which its rows are compared."""

    counts: Counts
    measure: Measure
    smoothing: float = 0.0
    """Rows added to every level, for a distance that a share of zero would make infinite."""

    @cached_property
    def shares(self) -> Floats:
        if not self.smoothing:
            return self.counts.shares
        sizes = self.counts.sum(axis=1).effective[:, None]
        return shares_of(self.counts.shares * sizes + self.smoothing)

    def values(self, first: Ints, second: Ints) -> Floats:
        batches = pair_batches(first, second, self.shares.shape[1])
        return np.concatenate([self.measure(self.shares[i], self.shares[j]) for i, j in batches])

    def p_values(self, first: Ints, second: Ints) -> Floats:
        """Not adjusted. Each pair is judged against its own noise alone."""
        batches = pair_batches(first, second, self.shares.shape[1])
        return np.concatenate(
            [Contrast(self.counts[i], self.counts[j]).p_values() for i, j in batches]
        )


def adjust_pairs(
    p_values: Floats, n_pairs: int, indicator: str | None, n_indicators: int
) -> Floats:
    """Bonferroni's adjustment. Half the error rate goes to the classes, and the indicators share
    the rest, so that hundreds of indicators do not blunt the test of the classes."""
    n_alike = 1 if indicator is None else n_indicators
    return np.minimum(p_values * n_pairs * n_alike * (2 if n_indicators else 1), 1.0)


def pair_frame(labels: list[Label], *parts: Pairs) -> pd.DataFrame:
    """A row for each pair of each part. All parts have the same columns."""
    firsts, seconds, extras = zip(*parts, strict=True)
    names = np.array(labels, dtype=object)
    columns: dict[str, Any] = {
        "group_a": names[np.concatenate(firsts)],
        "group_b": names[np.concatenate(seconds)],
    }
    for name in extras[0]:
        values = np.concatenate([np.broadcast_to(x[name], len(first)) for first, _, x in parts])
        # Left to itself, pandas would turn None among text into NaN.
        columns[name] = pd.Series(values, dtype=object if values.dtype == object else None)
    return pd.DataFrame(columns)


def name_pair(finding: Finding) -> str:
    """As in "'a' and 'b' on 'age'"."""
    indicator = finding["indicator"]
    scope = f"on {quoted(indicator)}" if isinstance(indicator, str) else "over the latent classes"
    return f"{quoted(finding['group_a'])} and {quoted(finding['group_b'])} {scope}"
