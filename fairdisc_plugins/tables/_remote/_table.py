"""The table interface over an engine: fetch small tallies, and answer from them in memory."""

import math
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import batched
from typing import Self

import numpy as np
import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._clusters import check_roles
from fairdisc_plugins.tables._coding import Bins, Coding
from fairdisc_plugins.tables._counts import Cells, Counts, Moments
from fairdisc_plugins.tables._engines import Engine, Sql, whole
from fairdisc_plugins.tables._groups import Groups, number_combinations
from fairdisc_plugins.tables._memory import MemoryTable, fair_quotas
from fairdisc_plugins.tables._profile import MAX_LEVELS, Profile
from fairdisc_plugins.tables._remote._codes import Coded, coded, group_number, is_present
from fairdisc_plugins.tables._remote._listing import tally_listed
from fairdisc_plugins.tables._remote._powers import sum_powers
from fairdisc_plugins.tables._remote._profiling import (
    MOST_GROUP_CELLS,
    Profiler,
    estimate_distinct,
    estimated_profile,
)
from fairdisc_plugins.tables._remote._rows import ANONYMOUS, EMPTY, EngineRows
from fairdisc_plugins.tables._remote._sampling import CHANGED, Strata, all_rows, draw_sample
from fairdisc_plugins.tables._remote._sums import count_classes, known_groups, sum_moments
from fairdisc_plugins.tables._remote._tally import (
    COLUMNS_AT_ONCE,
    PACK_CELLS,
    Edges,
    Keys,
    Request,
    Tally,
    key_columns,
    keyed,
    pack,
    pack_room,
    tally,
)
from fairdisc_plugins.tables._scorer import Scorer
from fairdisc_plugins.tables._table import MAX_CELLS, Table, resolve_name
from fairdisc_plugins.tables._values import ValueOptions
from fairdisc_plugins.tables._weights import WeightType

_MOST_VALUES = 2_000_000
"""A tally of few columns may have more than `MAX_CELLS` rows, up to this many values in all."""
_SEARCH_BINS, _SEARCH_SHARE = 64, 0.015
"""A quantile is looked for in this many bins, which span this share of a sample on each side."""
_SOME_EDGES = (1.0, 2.0, 3.0, 4.0)
_ENOUGH = 0.8
"""A sample serves for a sample by group if it has this much of each group's quota."""


class RemoteTable(Table):
    """`scope` names the only columns that will be asked about, the group columns first."""

    def __init__(self, rows: EngineRows, scope: Sequence[str] = ()) -> None:
        self._rows = rows
        self._scope = list(scope)
        self._profiler = Profiler(rows, lambda: self._n_rows)
        self._profiles: dict[str, Profile] = {}
        self._samples: dict[Hashable, MemoryTable] = {}
        self._by: Keys = {}

    @classmethod
    def open(
        cls,
        engine: Engine,
        options: ValueOptions,
        weights: str | None,
        weight_type: WeightType | None,
        whole_as: WeightType | None,
        clusters: str | None,
    ) -> Self:
        rows = EngineRows(engine, options)
        if not engine.names:
            raise DataError(EMPTY)
        if weights is not None:
            rows = rows.weighted(resolve_name(weights, engine.names), weight_type, whole_as)
        if clusters is not None:
            names = cls(rows).resolve(clusters)
            check_roles(names, [rows.weights] if rows.weights else [])
            rows = rows.clustered(names[0])
        return cls(rows)

    @property
    def columns(self) -> list[str]:
        hidden = self._rows.weights, self._rows.clusters
        return [name for name in self._scope or self._names if name not in hidden]

    @property
    def is_clustered(self) -> bool:
        return self._rows.clusters is not None

    def narrow(self, columns: Sequence[str]) -> Table:
        def work() -> Table:
            keys = self._countable(columns)
            is_wanted = len(keys) == len(set(columns))
            if not is_wanted and not any(name in self._rows.ranked for name in columns):
                # A number hardly repeats, so all turns on the length. This scan finds it, and a
                # long table needs it anyway.
                self._count_values(columns, by=columns[:1])
                is_wanted = self._n_rows <= _most_cells(columns)
            found = self._joint(dict.fromkeys(columns)) if is_wanted else None
            # A tally has no clusters to give to a sample.
            return self._within(columns) if found is None or self.is_clustered else found.table

        return self.remember(("narrow", frozenset(columns)), work)

    def count_together(self, column_sets: Sequence[Sequence[str]]) -> None:
        self._countable([name for columns in column_sets for name in columns])
        guess = self._profiler.guess_cells
        merged: list[Keys] = []
        for keys in sorted(map(self._countable, column_sets), key=guess, reverse=True):
            for j, other in enumerate(merged):
                if guess(both := {**other, **keys}) <= max(guess(other), 4 * PACK_CELLS):
                    merged[j] = both
                    break
            else:
                if keys and not self._find(keys) and not self._seems_past(keys):
                    merged.append(keys)
        if len(merged) == 1:
            self._joint(merged[0])
        else:
            self._profiler.tally([Request(keys, _most_cells(keys)) for keys in merged])

    def prepare(self, columns: Sequence[str], by: Sequence[str]) -> None:
        if len(by) > 1:
            self._by = dict.fromkeys(by)
        new = [name for name in dict.fromkeys([*by, *columns]) if name not in self._profiles]
        if not new:
            return
        profiler = self._profiler
        self._count_values(new, by)
        if self._n_rows <= MAX_LEVELS:
            profiler.count_alone([name for name in new if profiler.profile(name) is None])
        estimates = self._estimate([name for name in new if profiler.profile(name) is None])
        profiler.count_alone([p.column for p in estimates.values() if p.distinct < 2 * MAX_LEVELS])
        self._profiles |= {name: profiler.profile(name) or estimates[name] for name in new}

    def profiles(self, columns: Sequence[str]) -> list[Profile]:
        self.prepare([*self._scope, *columns], by=self._scope[:1])
        return [self._profiles[name] for name in columns]

    def cells(self, codings: Sequence[Coding], numbers: Sequence[str] = ()) -> Cells | None:
        found = self._joint(self._keys(codings, numbers))
        return None if found is None else found.table.cells(codings, numbers)

    def crosstabs(self, groups: Groups, codings: Sequence[Coding]) -> list[Counts]:
        if self._scope:
            # The fit and the class counts come next, and this one tally may serve them too.
            self._joint(self._keys([*groups.codings, *codings]))
        wanted = [self._keys([*groups.codings, coding]) for coding in codings]
        self._tally_within(groups, self._untallied(groups, codings))
        counts = []
        for coding, keys in zip(codings, wanted, strict=True):
            if (found := self._joint(keys)) is None:
                raise DataError(f"{listing(keys)} have too many combinations to count.")
            known_groups(found.table, groups)
            counts += found.table.crosstabs(groups, [coding])
        return counts

    def moments(self, groups: Groups, columns: Sequence[str]) -> list[Moments]:
        moments, left = {}, []
        for profile in self.profiles(columns):
            if found := self._find(self._keys(groups.codings, [profile.column])):
                known_groups(found.table, groups)
                [moments[profile.column]] = found.table.moments(groups, [profile.column])
            else:
                left.append(profile)
        keys = self._group_keys(groups)
        for part in batched(left, COLUMNS_AT_ONCE, strict=False):
            names = [profile.column for profile in part]
            work = partial(sum_moments, self._rows, keys, part)
            cells, summed = self.remember(("moments", *keys.items(), *names), work)
            group, n_groups = known_groups(cells, groups), len(groups)
            for name, each in zip(names, summed, strict=True):
                sums = (np.bincount(group, x, n_groups) + 0.0 for x in (each.first, each.second))
                moments[name] = Moments(each.counts.gather(group, (n_groups,)), *sums)
        return [moments[name] for name in columns]

    def power_sums(self, groups: Groups, columns: Sequence[str]) -> Counts:
        if found := self._find(self._keys(groups.codings, columns)):
            known_groups(found.table, groups)
            return found.table.power_sums(groups, columns)
        return sum_powers(self._rows, groups, self._keys(groups.codings), columns)

    def quantile(self, column: str, share: float) -> float:
        [profile] = self.profiles([column])
        if profile.is_complete:
            return super().quantile(column, share)
        # The profile is a sample, so it can only say where to look more closely.
        running = np.cumsum(profile.weights) / profile.weights.sum()
        low, high = np.searchsorted(running, [share - _SEARCH_SHARE, share + _SEARCH_SHARE])
        near = slice(max(low - 1, 0), high + 2)
        parts = {x: getattr(profile, x)[near] for x in ("values", "weights", "value_rows")}
        bins = Bins.at_quantiles(replace(profile, **parts), _SEARCH_BINS)
        weights = self.crosstabs(self.groups([]), [bins])[0].weight[0, :-2]
        running, rows = np.cumsum(weights), self._rows
        place = int(np.searchsorted(running[:-1], wanted := share * running[-1]))
        number = rows.dialect.bin(rows.number(column), bins.edges)
        inside = RemoteTable(rows.where(number == whole(place)))
        found = inside._joint({column: None})
        left = 1 - (running[place] - wanted) / weights[place]
        return (found.table if found else inside).quantile(column, left)

    def class_counts(self, groups: Groups, scorer: Scorer, *, soft: bool = False) -> Counts:
        if found := self._joint(self._keys([*groups.codings, *scorer.codings], scorer.numbers)):
            known_groups(found.table, groups)
            return found.table.class_counts(groups, scorer, soft=soft)
        keys, parts = self._keys(groups.codings), self._coded(scorer.codings)
        return count_classes(self._rows, groups, keys, scorer, parts, soft)

    def sample(
        self, columns: Sequence[str], size: int, seed: int, groups: Groups | None = None
    ) -> MemoryTable:
        return self._sample(columns, size, seed, groups, is_rough=False)

    def _sample(
        self, columns: Sequence[str], size: int, seed: int, groups: Groups | None, is_rough: bool
    ) -> MemoryTable:
        names = sorted({*columns, *self._scope, *(groups.columns if groups else ())})
        if not names:
            return MemoryTable({}, 1, self._everything.table.counts.sum()[None])
        self._profiler.screen(names)
        most = max(size, MAX_CELLS)
        if self._n_rows <= most:
            # Thinned by the in-memory code, a short table gives the very sample that pandas gives.
            table = self.remember(("rows", *names), partial(all_rows, self._rows, names, most))
            return table.sample(columns, size, seed, groups)
        key = (tuple(names), size, seed, groups and groups.codings, is_rough)
        if key not in self._samples:
            self._samples[key] = self._draw(names, size, seed, groups, is_rough)
        return self._samples[key]

    def complete(self, columns: Sequence[str]) -> Table:
        def work() -> Table:
            rows = self._rows.where(*map(self._is_present, self.profiles(columns)))
            if rows.is_empty():
                raise DataError("No row is left once those with a missing value are dropped.")
            table = RemoteTable(rows, self._scope)
            table._answers["complete rows", frozenset(columns)] = table
            return table

        return self.remember(("complete rows", frozenset(columns)), work)

    @property
    def _names(self) -> list[str]:
        return self._rows.engine.names

    @cached_property
    def _everything(self) -> Tally:
        """Any tally, as each one counts every row."""
        found = self._joint({})
        assert found is not None
        return found

    @property
    def _n_rows(self) -> int:
        """The rows as they are stored, whatever their weights."""
        return int(self._everything.stored_rows.sum())

    def _within(self, scope: Sequence[str]) -> RemoteTable:
        """The same rows. Tallies and samples are shared, and what is estimated from them is not."""
        table = RemoteTable(self._rows, scope)
        table._profiler, table._samples = self._profiler, self._samples
        return table

    def _keys(self, codings: Sequence[Coding], numbers: Sequence[str] = ()) -> Keys:
        """What to group by, so that these codings can be applied to the result."""
        self._profiler.screen([*(coding.column for coding in codings), *numbers])
        keys: dict[str, Edges] = {}
        for coding in codings:
            name, known = coding.column, keys.get(coding.column, ())
            if name in self._rows.ranked and not all(
                str(x).startswith(ANONYMOUS) for x in coding.labels
            ):
                raise DataError(f"Column {quoted(name)} looks like an identifier or free text.")
            if isinstance(coding, Bins) and self._rows.can_bin(name) and known is not None:
                keys[name] = tuple(sorted({*known, *coding.edges}))
            else:
                keys[name] = None
        return keys | dict.fromkeys(numbers)

    def _group_keys(self, groups: Groups) -> Keys:
        """Where several columns each make groups in turn, one scan by them all serves them all."""
        keys, found = self._keys(groups.codings), self._find(self._by)
        is_shared = keys and keys.keys() <= self._by.keys() and found
        is_few = is_shared and self._profiler.guess_cells(self._by) <= MOST_GROUP_CELLS
        return self._by if is_few else keys

    def _countable(self, columns: Sequence[str]) -> Keys:
        """Those of the columns that a long table could be grouped by."""
        profiler = self._profiler
        profiler.count_first_rows(columns)
        profiler.screen(columns)
        return {
            x: None for x in columns if x not in self._rows.ranked and not profiler.is_measured(x)
        }

    def _count_values(self, columns: Sequence[str], by: Sequence[str]) -> None:
        new = [x for x in dict.fromkeys(columns) if x not in by and not self._find({x: None})]
        self._profiler.count_values(new, by)

    def _coded(self, codings: Sequence[Coding]) -> list[Coded]:
        profiles = self.profiles([coding.column for coding in codings])
        return [
            coded(self._rows, *pair, self._profiler) for pair in zip(codings, profiles, strict=True)
        ]

    def _is_present(self, profile: Profile) -> Sql:
        return is_present(self._rows, profile, self._profiler)

    def _find(self, keys: Keys) -> Tally | None:
        return next((found for found in self._profiler.tallies if found.covers(keys)), None)

    def _joint(self, keys: Keys) -> Tally | None:
        """All combinations of `keys`, unless there are too many."""

        def work() -> Tally | None:
            if len(keys) > 2 and self._seems_past(keys):
                return None
            if found := tally(self._rows, keys, _most_cells(keys)):
                if not found.stored_rows.any():
                    raise DataError(EMPTY)
                self._profiler.tallies.append(found)
            return found

        return self._find(keys) or self.remember(("joint", frozenset(keys.items())), work)

    def _seems_past(self, keys: Keys) -> bool:
        """Whether some rows already show that a GROUP BY of them all would be wasted."""
        most = _most_cells(keys)
        if self._profiler.guess_cells(keys) <= most:
            return False
        for sample in self._samples.values():
            if keys.keys() <= set(sample.columns):
                return min(_cells_behind(sample, keys), self._n_rows) > most
        work = partial(_cells_behind_first_rows, self._rows, keys)
        return self.remember(("cells", frozenset(keys.items())), work) > most

    def _untallied(self, groups: Groups, codings: Sequence[Coding]) -> list[Coding]:
        return [c for c in codings if not self._find(self._keys([*groups.codings, c]))]

    def _tally_within(self, groups: Groups, codings: Sequence[Coding]) -> None:
        """Tally each coding by group, all in one scan."""
        by, requests = self._group_keys(groups), []
        n_groups = max(len(groups), self._profiler.guess_cells(by) if by is self._by else 0)
        wanted = self._keys(codings).items()
        binned = {name: edges for name, edges in wanted if edges is not None and name not in by}
        self._profiler.tallies += tally_listed(self._rows, by, binned)
        codings = self._untallied(groups, codings)
        for style in (True, False):
            # A column that is wanted both in bins and as it is goes into two packs.
            chosen = [
                c
                for c in codings
                if c.column not in by and (self._keys([c])[c.column] is None) == style
            ]
            keys, sizes = self._keys(chosen), {c.column: c.n_codes - 1 for c in chosen}
            for names in pack(sizes, pack_room(self._rows, n_groups)):
                most = max(_MOST_VALUES, 4 * n_groups * math.prod(sizes[x] for x in names))
                requests.append(Request({**by, **{name: keys[name] for name in names}}, most))
        self._profiler.tally(requests)

    def _estimate(self, numbers: Sequence[str]) -> dict[str, Profile]:
        """Profiles of many-valued numbers, from a sample."""
        if not numbers:
            return {}
        # A scope that is wide even in bins needs a sample for its fit. Any other shares the sample
        # of the numbers alone with other scopes.
        binned = {name: _SOME_EDGES if name in numbers else None for name in self._scope}
        is_wide = self._profiler.guess_cells(binned) > _most_cells(binned)
        table, estimates = self if is_wide else self._within([]), {}
        shared = table._sample(numbers, MAX_CELLS, 0, None, is_rough=not is_wide)
        for name in numbers:
            sample, n_rows = shared, self._n_rows
            if np.isfinite(sample.column(name).numbers).sum() < sample.n_rows / 10:
                present = RemoteTable(
                    self._rows.where(self._is_present(sample.profiles([name])[0]))
                )
                sample, n_rows = present._sample([name], MAX_CELLS, 0, None, True), present._n_rows
            estimates[name] = estimated_profile(sample, name, n_rows)
        return estimates

    def _draw(
        self, names: list[str], size: int, seed: int, groups: Groups | None, is_rough: bool
    ) -> MemoryTable:
        by = groups or self.groups([])
        found = self._joint(self._keys(by.codings))
        if found is None:
            raise DataError(CHANGED)
        group = known_groups(found.table, by)
        sizes = np.bincount(group, found.stored_rows, len(by)).astype(np.int64)
        quotas = fair_quotas(sizes, size)
        if plain := self._samples.get((tuple(names), size, seed, None, False)):
            held = np.bincount(known_groups(plain, by), minlength=len(by))
            if np.all((held >= _ENOUGH * quotas) & (quotas < sizes)):
                return plain
        weights = np.bincount(group, found.table.counts.weight, len(by)).astype(float)
        place = group_number(by, self._coded(by.codings) if groups else [])
        return draw_sample(self._rows, names, seed, Strata(place, sizes, weights, quotas), is_rough)


def _most_cells(columns: Collection[str]) -> int:
    return int(np.clip(_MOST_VALUES // max(len(columns), 1), MAX_CELLS, 4 * MAX_CELLS))


def _cells_behind(sample: MemoryTable, keys: Keys) -> float:
    """About how many combinations of `keys` there are in the table that a sample came from."""
    columns = []
    for name, edges in keys.items():
        if edges is None:
            index, values = sample.column(name).stored_factors
            columns.append((index, len(values) + 1))
        else:
            columns.append((Bins(name, edges).encode(sample.column(name).numbers), len(edges) + 2))
    copies = np.bincount(number_combinations(columns, sample.n_rows))
    return estimate_distinct(len(copies), np.sum(copies == 1), np.sum(copies == 2))


def _cells_behind_first_rows(rows: EngineRows, keys: Keys) -> float:
    first = keyed(rows, keys).limit(2 * MAX_CELLS).subquery()
    copies = sa.select(func.count().label("n")).select_from(first)
    n = copies.group_by(*key_columns(first, keys)).subquery().c.n
    tallies = [func.count(sa.case((n == whole(times), n))) for times in (1, 2)]
    n_rows, seen, once, twice = rows.one_row([func.sum(n), func.count(), *tallies])
    is_part = seen > MAX_CELLS and n_rows == 2 * MAX_CELLS
    return estimate_distinct(seen, once, twice) if is_part else seen
