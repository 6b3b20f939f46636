"""Leakage: how well all the other columns together give a sensitive one away."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, check_count
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins._utils.threads import Threads, one_blas_thread
from fairdisc_plugins.measures._scanned_groups import ScannedGroups, group_in_words
from fairdisc_plugins.measures._scanned_levels import LevelTable, Scanned, level_tables
from fairdisc_plugins.measures.leakage._ceilings import Ceilings
from fairdisc_plugins.measures.leakage._lookup import lookup_auc
from fairdisc_plugins.measures.leakage._model import FoldModel, cross_validate
from fairdisc_plugins.measures.leakage._result import Leak, LeakageResult
from fairdisc_plugins.measures.leakage._sample import MANY_LEVELS, LearningRows
from fairdisc_plugins.roles import (
    GroupBins,
    ScanLimits,
    columns_to_scan,
    find_each_grouping,
    may_be_codes,
)
from fairdisc_plugins.stats.auc import Auc, mean_auc
from fairdisc_plugins.tables import Profile, Table, WeightType, as_table, choose_coding

_MOST_VALUES, _FEWEST_ROWS = 2_000_000, 2000
_BINS = 20
"""Enough that binning costs a normal score under 0.001 of AUC."""
_UNKNOWN = Auc(0.5, 0.0)


def sensitive_leakage(
    data: Any,
    *,
    sensitive: Columns,
    target: Columns | None = None,
    allowed: Columns | None = None,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
    group_bins: GroupBins = None,
    max_rows: int = 20_000,
    random_state: int | np.random.RandomState | None = 0,
) -> LeakageResult:
    """The held-out AUC of a boosted model that predicts each sensitive group from other columns.

    0.5 is chance. It catches what no single column shows, such as an XOR pair.

    Parameters
    ----------
    sensitive
        One column or several. Each is taken alone, and each of its groups against the rest.
    target, allowed
        Columns that the model may not use.
    weights, weight_type, clusters, group_bins
        As in `group_discrepancy`. A cluster stays on one side of every split.
    max_rows
        Past this many rows, or fewer with over 100 columns, the model uses a seeded sample that
        keeps small groups whole. Many-level columns are then also scored alone, on every row.

    Examples
    --------
    >>> a, b = np.random.default_rng(0).integers(2, size=(2, 1000))
    >>> sensitive_leakage(pd.DataFrame({"a": a, "b": b, "s": a ^ b}), sensitive="s").auc
    1.0
    """
    check_count("max_rows", max_rows, low=100)
    seed, table = as_seed(random_state), as_table(data, weights, weight_type, clusters=clusters)
    names = table.resolve(sensitive)
    columns = columns_to_scan(table, [*names, *table.resolve(target), *table.resolve(allowed)])
    table.prepare(sorted(columns), by=names)
    groupings = list(map(ScannedGroups.of, find_each_grouping(table, names, group_bins)))
    profiles = table.profiles(sorted(columns))
    limits = ScanLimits.of(profiles)
    size = min(max_rows, max(_MOST_VALUES // len(columns), _FEWEST_ROWS))
    notes = [*(note for groups in groupings for note in groups.notes), *limits.notes]
    if groupings[0].found.counts.rows.sum() > size:
        notes.append(f"The model used a sample of about {size:,} rows.")

    found = [x for groups in groupings for x in _leaks(table, profiles, groups, size, seed)]
    found.sort(key=lambda entry: -entry[0].auc.value)
    leaks = [leak for leak, _ in found]
    unjudged = [*limits.unjudged, *(text for groups in groupings for text in groups.unjudged)]
    unjudged += [
        f"The model had too few rows or clusters to predict "
        f"{group_in_words(leak.sensitive, leak.group)}."
        for leak in leaks
        if leak.auc is _UNKNOWN and not leak.is_small
    ]
    compared = [groups.compared for groups in groupings]
    result = LeakageResult(_carriers(_UNKNOWN, []), compared, notes, leaks, unjudged, limits.faults)
    if result.p_value > 0.05:
        return result
    leak, source = found[result.headline]
    return replace(result, columns=_carriers(leak.auc, source))


def _leaks(
    table: Table, profiles: Sequence[Profile], groups: ScannedGroups, size: int, seed: int
) -> list[tuple[Leak, list[FoldModel] | str]]:
    """Each comparison's leak, and the models that found it or the one column that did."""
    columns = [profile.column for profile in profiles]
    sample = table.sample([*columns, groups.column], size, seed, groups.found)
    rows = LearningRows.draw(sample, columns, groups.found, size, seed)
    # A sample holds too few rows of each postcode to learn from, but the engine has counted all.
    is_sampled = groups.found.counts.rows.sum() > size
    fine = {p.column: p for p in profiles if is_sampled and _has_many_levels(p)}
    whole = _count_levels(table, groups, list(fine.values()), seed)
    others = sample.profiles([name for name in columns if name not in fine])
    singles = [
        Ceilings.of_levels(*groups.split(levels.counts), is_clustered=table.is_clustered)
        for levels in [*whole, *_count_levels(sample, groups, others, seed)]
        if not levels.is_amount
    ]
    lookups = [
        (levels.coding.column, *groups.split(levels.counts))
        for levels in whole
        if len(levels.coding.labels) > MANY_LEVELS
    ]
    n_rows = groups.stack(groups.found.counts.rows)

    def leak_of(k: int) -> tuple[Leak, list[FoldModel] | str]:
        sides = rows.sides(groups.own[k], groups.rest[k])
        models = cross_validate(rows, sides, seed, threads)
        found: list[tuple[Auc, list[FoldModel] | str]] = [
            (mean_auc([model.auc for model in models]) if models else _UNKNOWN, models),
            *((lookup_auc(own[k], rest[k]), name) for name, own, rest in lookups if models),
        ]
        auc, source = max(found, key=lambda entry: entry[0].value)
        sums = Ceilings.of_sums(rows, sides) if models else []
        ceilings = Ceilings.joined([*(single.at(k) for single in singles), *sums])
        name, is_small = groups.names[k], bool(groups.is_small[k])
        n_own = n_rows[k].min() if name is None else n_rows[k, 1]
        words = groups.sides_in_words[k]
        return Leak(groups.column, name, words, n_own, is_small, auc, len(found), ceilings), source

    with one_blas_thread(), Threads() as threads:
        leaks = threads.map(leak_of, range(len(groups)))
        return list(progress(leaks, f"Predicting {groups.column}", len(groups)))


def _has_many_levels(profile: Profile) -> bool:
    has_levels = profile.is_complete if profile.kind == "category" else may_be_codes(profile)
    return has_levels and profile.distinct > MANY_LEVELS


def _count_levels(
    table: Table, groups: ScannedGroups, profiles: Sequence[Profile], seed: int
) -> list[LevelTable]:
    columns = [Scanned(profile, choose_coding(profile, _BINS)) for profile in profiles]
    found = level_tables(table, groups.found, columns, seed) if columns else []
    return [levels for tables in found for levels in tables]


def _carriers(auc: Auc, source: list[FoldModel] | str) -> pd.Series[float]:
    if isinstance(source, str):
        drops = pd.Series([auc.value - 0.5], [source])
    elif source:
        each = np.mean([model.drops() for model in source], axis=0)
        drops = pd.Series(each, source[0].columns).groupby(level=0).sum().astype(float)
    else:
        drops = pd.Series(np.empty(0))
    drops = drops[drops > 0].sort_values(ascending=False, kind="stable")
    return drops.rename("auc_lost").rename_axis("column")
