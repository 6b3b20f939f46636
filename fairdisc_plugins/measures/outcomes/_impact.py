"""The impact-ratio table: each group's rate over the benchmark's."""

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Floats, ratio
from fairdisc_plugins.measures.outcomes._rate_comparisons import explained_share, standings
from fairdisc_plugins.measures.outcomes._rate_pairs import RatePairs
from fairdisc_plugins.roles import ComparedGroups
from fairdisc_plugins.stats.rates import rates_of
from fairdisc_plugins.tables import Counts


def benchmark_of(groups: ComparedGroups, counts: Counts) -> int:
    """The reference, or the best-off sizeable group, or failing that the best-off of all."""
    standing = np.nan_to_num(standings(counts), nan=-np.inf).round(12)
    return int(np.argmax(standing + 10 * groups.is_benchmark))


def impact_table(
    groups: ComparedGroups, two_way: Counts, by_stratum: Counts | None
) -> pd.DataFrame:
    counts, everyone = by_stratum or two_way, np.arange(len(groups))
    benchmark, rates = benchmark_of(groups, counts), rates_of(two_way)
    found = RatePairs(counts, everyone, np.full(len(groups), benchmark))
    low, high = found.bounds(_over, everyone, np.full(len(groups), 0.025))
    tested = {"ratio": _over(*found.rates), "low": low, "high": high}
    table = pd.DataFrame(tested | {"p_value": found.p_values(everyone)}, index=groups.index)
    table.iloc[benchmark] = 1.0
    table[np.isnan(found.rates[0])] = np.nan
    table.insert(0, "rate", rates)
    table.insert(0, "favorable", np.where(np.isnan(rates), np.nan, two_way.rows[:, 1]))
    if by_stratum is None:
        return table
    return table.assign(
        raw_ratio=_over(rates, rates[benchmark]),
        explained=explained_share(found),
        unmatched_rows=found.unmatched_rows[0],
    )


def _over(a: Floats, b: Floats) -> Floats:
    return np.where(b > 0, ratio(a, b), np.where(a > 0, np.inf, a + b + 1))
