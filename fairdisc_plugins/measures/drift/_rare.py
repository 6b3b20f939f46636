"""Keep labels that could point to one person out of a baseline."""

from dataclasses import replace

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures.discrepancy._result import DiscrepancyResult
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Categories, Coding, Counts


def without_rare_labels(result: DiscrepancyResult) -> DiscrepancyResult:
    """Rare levels share the code for unseen values. The rare groups are pooled already, but the
    codings still list them."""
    groups = result.groups
    if groups.counts.rows.min() < MIN_NAMED_ROWS:
        raise DataError(f"A baseline needs two groups of at least {MIN_NAMED_ROWS} rows.")
    codings, codes = [], []
    for coding, column in zip(groups.codings, groups.codes.T, strict=True):
        kept, places = keep_levels(coding, np.isin(np.arange(coding.n_codes), column))
        codings.append(kept)
        codes.append(places[column])
    levels = {}
    for coding, counts in result.level_counts.items():
        kept, places = keep_levels(coding, counts.rows.sum(axis=0) >= MIN_NAMED_ROWS)
        levels[kept] = merge_levels(counts, places, kept.n_codes)
    return replace(
        result,
        groups=replace(groups, codings=tuple(codings), codes=np.column_stack(codes)),
        level_counts=levels,
    )


def keep_levels(coding: Coding, is_kept: Flags) -> tuple[Coding, Ints]:
    """A coding of only some levels, and each old code's place in it. Bins are all kept."""
    if not isinstance(coding, Categories):
        return coding, np.arange(coding.n_codes)
    levels = tuple(level for level, keep in zip(coding.levels, is_kept, strict=False) if keep)
    kept = Categories(coding.column, levels)
    return kept, np.append(kept.encode([*coding.levels, None]), kept.unseen_code)


def merge_levels(counts: Counts, places: Ints, n_codes: int) -> Counts:
    """Add each column of groups x codes into the one that `places` names."""

    def merged(values: Floats) -> Floats:
        totals = np.zeros((n_codes, len(values)))
        np.add.at(totals, places, values.T)
        return np.ascontiguousarray(totals.T)

    return counts.map(merged)
