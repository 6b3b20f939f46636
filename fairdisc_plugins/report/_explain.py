"""What lies behind a discrepancy."""

from typing import TypeAlias

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Ints
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.measures import DiscrepancyResult
from fairdisc_plugins.tables import Label

Pair: TypeAlias = tuple[Label, Label]


def worst_pair(result: DiscrepancyResult, significance: float = 0.05) -> Pair:
    """The furthest pair that chance does not explain, or failing that the furthest."""
    real = result.pairs[result.pairs["p_value"] <= significance]
    worst = (result.pairs if real.empty else real).iloc[0]
    return worst["group_a"], worst["group_b"]


def drivers(result: DiscrepancyResult, pair: Pair) -> pd.DataFrame:
    """For each indicator, the level whose share differs most between two groups; largest first."""
    if not result.level_counts:
        raise DefinitionError("This needs per_indicator=True.")
    labels = result.groups.labels
    if len(pair) != 2 or any(label not in labels for label in pair):
        raise DefinitionError(f"pair must be two of {listing(labels, 10)}.")
    places, rows = [labels.index(label) for label in pair], []
    for coding, counts in result.level_counts.items():
        first, second = counts[places].shares
        code = np.abs(first - second).round(12).argmax()
        rows.append((coding.column, str(coding.names[code]), first[code], second[code]))
    found = pd.DataFrame(rows, columns=["indicator", "level", "share_a", "share_b"])
    gaps = (found["share_a"] - found["share_b"]).abs()
    return found.iloc[np.argsort(-gaps, kind="stable")].reset_index(drop=True)


def nearest_groups(matrix: pd.DataFrame) -> Ints:
    """Each group's nearest neighbour by discrepancy, which a flat map can only approximate."""
    return np.asarray((matrix.to_numpy() + np.diag(np.full(len(matrix), np.inf))).argmin(axis=1))
