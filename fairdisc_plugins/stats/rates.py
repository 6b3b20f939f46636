"""Compare a rate, such as that of a favourable outcome, between every two groups."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Floats, ratio
from fairdisc_plugins.measures.discrepancy._pairs import PairwiseTable, pair_frame
from fairdisc_plugins.stats.distances import Measure
from fairdisc_plugins.tables import Counts, Groups

Z = 1.959964
"""The half-width of a 95% interval, in standard errors."""


def rates_of(counts: Counts) -> Floats:
    """From groups x (no, yes), each group's rate of yes; NaN where it has no rows."""
    return ratio(counts.weight[:, 1], counts.weight.sum(axis=1), np.nan)


def wilson_interval(rate: Floats, n: Floats, z: float = Z) -> tuple[Floats, Floats]:
    """(p + z²/2n ± z √(p(1 - p)/n + z²/4n²)) / (1 + z²/n)."""
    spread = ratio(z**2, n, np.nan)
    half = np.sqrt(spread * rate * (1 - rate) + spread**2 / 4)
    return (rate + spread / 2 - half) / (1 + spread), (rate + spread / 2 + half) / (1 + spread)


def rate_difference(p: Floats, q: Floats) -> Floats:
    return np.abs(p[..., 1] - q[..., 1])


def rate_ratio(p: Floats, q: Floats) -> Floats:
    """The smaller rate over the larger; two rates of zero are equal."""
    return ratio(np.minimum(p[..., 1], q[..., 1]), np.maximum(p[..., 1], q[..., 1]), 1.0)


def pair_findings(groups: Groups, tables: Mapping[str, Counts], measure: Measure) -> pd.DataFrame:
    """A finding for each named groups x levels table, and each pair with rows on both sides."""
    parts = []
    for name, counts in tables.items():
        present = np.flatnonzero(counts.weight.sum(axis=1))
        first, second = (present[side] for side in np.triu_indices(len(present), 1))
        if len(first):
            table = PairwiseTable(counts, measure)
            columns: dict[str, Any] = {"measure": name, "value": table.values(first, second)}
            columns["p_value"] = table.p_values(first, second)
            parts.append((first, second, columns))
    if not parts:
        return pd.DataFrame({"value": [], "p_value": []})
    findings = pair_frame(groups.labels, *parts)
    return findings.assign(p_value=np.minimum(findings["p_value"] * len(findings), 1.0))
