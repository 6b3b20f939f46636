"""Compare every two groups, over the classes and over each indicator alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fairdisc_plugins._arrays import Floats, Ints, shares_of
from fairdisc_plugins._wording import quoted
from fairdisc_plugins.measures._contrast import Contrast
from fairdisc_plugins.measures._distances import Measure, pair_batches
from fairdisc_plugins.measures._verdict import Finding
from fairdisc_plugins.tables import Counts, Label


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


def pair_frame(
    labels: list[Label], first: Ints, second: Ints, /, **columns: object
) -> pd.DataFrame:
    names = np.array(labels, dtype=object)
    return pd.DataFrame({"group_a": names[first], "group_b": names[second], **columns})


def name_pair(finding: Finding) -> str:
    """As in "'a' and 'b' on 'age'"."""
    indicator = finding["indicator"]
    scope = f"on {quoted(indicator)}" if isinstance(indicator, str) else "over the latent classes"
    return f"{quoted(finding['group_a'])} and {quoted(finding['group_b'])} {scope}"
