"""The conditions that subgroups are made of: a column's values, and ranges of its numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins._utils.wording import argument, listing, quoted, short
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.roles import MIN_GROUP_ROWS, GroupBins, find_each_grouping, is_identifier
from fairdisc_plugins.roles._hints import names_an_age
from fairdisc_plugins.tables import Bins, Coding, Groups, Label, Profile, Table, as_label

_QUANTILES, _MOST_RANGES, _MOST_VALUES = 5, 20, 500
_COMMON_SHARE = 0.01


class Condition(NamedTuple):
    column: str
    value: Label
    """A level, a range such as `(26, 33]`, or the missing label."""
    words: str


@dataclass(frozen=True, eq=False)
class SearchedColumn:
    coding: Coding
    conditions: Sequence[Condition]
    holds: Flags
    """Conditions x codes."""
    groups: Groups
    """Its levels or its narrowest ranges."""

    @cached_property
    def slots(self) -> Ints:
        """A number for each code, shared by those that no condition tells apart."""
        return np.unique(self.holds, axis=1, return_inverse=True)[1].ravel()

    @cached_property
    def members(self) -> Floats:
        """Conditions x slots."""
        return self.holds[:, np.unique(self.slots, return_index=True)[1]].astype(float)


def read_columns(
    table: Table, names: Sequence[str], group_bins: GroupBins, min_share: float
) -> list[SearchedColumn]:
    profiles = table.profiles(names)
    cut_by_default = []
    if group_bins is None or isinstance(group_bins, Mapping):
        given = {table.resolve(name)[0]: cuts for name, cuts in (group_bins or {}).items()}
        # An identifier is left uncut, to be refused as any group column would be.
        measured = [p for p in profiles if not (p.is_categorical or is_identifier(p))]
        cut_by_default = [p.column for p in measured if p.column not in given]
        group_bins = dict.fromkeys(cut_by_default, _QUANTILES) | given
    columns = []
    for profile, groups in zip(profiles, find_each_grouping(table, names, group_bins), strict=True):
        may_be_codes = profile.column in cut_by_default and not names_an_age(profile.column)
        common = _common_values(profile, min_share) if may_be_codes else []
        columns.append(_searched(table, profile, groups, common))
    return columns


def range_notes(columns: Sequence[SearchedColumn]) -> list[str]:
    return [
        f"{quoted(coding.column)} is cut into {listing(coding.labels, 12, quote=False)}. Each run "
        "of these ranges is searched"
        + (", and so is each common value." if column.coding != coding else ".")
        for column in columns
        if isinstance(coding := column.groups.codings[0], Bins)
    ]


def _common_values(profile: Profile, min_share: float) -> list[float]:
    """Whole numbers may be codes, and ranges alone would blend one with its neighbours."""
    if not profile.is_whole:
        return []
    is_common = profile.weights >= min(_COMMON_SHARE, min_share) * profile.weights.sum()
    common = profile.values[is_common & (profile.value_rows >= MIN_GROUP_ROWS)]
    if len(common) > _MOST_VALUES:
        raise DataError(
            f"{quoted(profile.column)} has {len(common):,} values to search; the limit is "
            f"{_MOST_VALUES}. Raise {argument('min_share')}, or cut it with "
            f"{argument('group_bins')}."
        )
    return list(common)


def _searched(
    table: Table, profile: Profile, groups: Groups, common: Sequence[float]
) -> SearchedColumn:
    [coding], name = groups.codings, short(profile.column, 40)
    found: list[tuple[Label, str, range]] = []
    if isinstance(coding, Bins):
        if len(coding.labels) > _MOST_RANGES:
            raise DataError(
                f"{quoted(coding.column)} is cut into {len(coding.labels):,} ranges; the limit is "
                f"{_MOST_RANGES}."
            )
        ends = [-np.inf, *coding.edges, np.inf]
        coding = Bins.at(profile, [*ends, *common, *(value - 1 for value in common)])
        after = {end: k for k, end in enumerate([-np.inf, *coding.edges, np.inf])}
        for value in common:
            label = as_label(value)
            found.append((label, f"= {label}", range(after[value] - 1, after[value])))
        for low, high in combinations(ends, 2):
            label = Bins.at(profile, [low, high]).labels[int(low > -np.inf)]
            words = f"in {label}" if np.isfinite([low, high]).all() else str(label)
            if np.isfinite([low, high]).any():
                found.append((label, words, range(after[low], after[high])))
    else:
        found = [(x, f"= {short(x, 40)}", range(k, k + 1)) for k, x in enumerate(coding.labels)]
    missing = coding.missing_code
    found.append((coding.names[missing], "is missing", range(missing, missing + 1)))

    holds = np.zeros((len(found), coding.n_codes), bool)
    for row, (_, _, codes) in zip(holds, found, strict=True):
        row[codes.start : codes.stop] = True
    fine = groups if coding == groups.codings[0] else table.groups([coding])
    occurring = holds[:, fine.codes[:, 0]]
    distinct = np.sort(np.unique(occurring, axis=0, return_index=True)[1])
    kept = distinct[occurring[distinct] @ fine.counts.rows >= MIN_GROUP_ROWS]
    conditions = [Condition(profile.column, found[k][0], f"{name} {found[k][1]}") for k in kept]
    return SearchedColumn(coding, conditions, holds[kept], groups)
