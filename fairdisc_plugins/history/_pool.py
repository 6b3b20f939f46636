"""Add up tallies, into a table on which a measure runs as it would on the joined rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.history._plan import Plan
from fairdisc_plugins.history._tally import CLASSES, ROWS, SUMS, Tally, columns_of, token
from fairdisc_plugins.tables import (
    MIN_NAMED_ROWS,
    Bins,
    Cells,
    Coding,
    Counts,
    Groups,
    Label,
    Profile,
    Scorer,
    Table,
)

_ONE_SCALE = 10
"""Batches whose mean weights are within this factor are taken to be on one scale."""


@dataclass(frozen=True)
class _BinnedProfile(Profile):
    """Each value is the upper edge of a bin, and stands for all the numbers in it."""

    @property
    def is_categorical(self) -> bool:
        return False

    @property
    def is_whole(self) -> bool:
        return False


class Pool:
    """Numbers the tokens and cells of a series' tallies, so that a window is one sum."""

    def __init__(self, plan: Plan, salt: str) -> None:
        self.plan = plan
        self.names: dict[str, Label] = {token(salt, x): x for x in plan.labels if x is not None}
        self.tokens: dict[str, int] = {"": 0}
        self._cells: dict[str, dict[str, int]] = {}
        self._codes: dict[str, list[list[int]]] = {}
        self._places: dict[Tally, dict[str, Ints]] = {}
        self._mean_weights: dict[Tally, float] = {}

    def table(self, tallies: Sequence[Tally], times: float = 1.0) -> PooledTable:
        """The tallies must have the same bins. `times` repeats every row."""
        for tally in tallies:
            if tally not in self._places:
                self._add(tally)
        means = [self._mean_weights[tally] for tally in tallies]
        is_rescaled = max(means) > _ONE_SCALE * min(means)
        parts = {}
        for part in tallies[0].parts:
            held = [(t, mean) for t, mean in zip(tallies, means, strict=True) if self._has(t, part)]
            if not held:
                raise DataError("No row is left to count.")
            places = np.concatenate([self._places[t][part] for t, _ in held])
            values = np.concatenate([t.parts[part].values for t, _ in held])
            if is_rescaled:
                scales = np.concatenate([np.full(len(t.parts[part].cells), m) for t, m in held])
                values = values / scales[:, None, None] ** np.arange(3)[:, None]
            width = values[0].size
            flat = (places[:, None] * width + np.arange(width)).ravel()
            totals = np.bincount(flat, values.ravel() * times).reshape(-1, *values.shape[1:])
            used = np.flatnonzero(np.bincount(places))
            codes = np.array([self._codes[part][k] for k in used.tolist()])
            rows, weight, weight_sq = totals[used].transpose(1, 0, 2)
            is_unweighted = np.array_equal(rows, weight) and np.array_equal(rows, weight_sq)
            parts[part] = (
                codes,
                Counts.of_rows(rows) if is_unweighted else Counts(rows, weight, weight_sq),
            )
        return PooledTable(self, parts, tallies[0].bins, is_rescaled)

    @staticmethod
    def _has(tally: Tally, part: str) -> bool:
        return part in tally.parts and bool(tally.parts[part].cells)

    def _add(self, tally: Tally) -> None:
        self.names = tally.rare_names | tally.names | self.names
        self._places[tally] = {}
        for part, (cells, _) in tally.parts.items():
            known, codes = self._cells.setdefault(part, {}), self._codes.setdefault(part, [])
            for cell in cells:
                if cell not in known:
                    known[cell] = len(known)
                    codes.append([self._number(key) for key in cell.split(",")])
            self._places[tally][part] = np.array([known[cell] for cell in cells], np.intp)
        rows, weight, _ = tally.parts[ROWS].values.sum(axis=(0, 2))
        self._mean_weights[tally] = weight / rows if rows else 1.0

    def _number(self, key: str) -> int:
        return self.tokens.setdefault(key, len(self.tokens))


class PooledTable(Table):
    """It answers only what the plan counted."""

    def __init__(
        self,
        pool: Pool,
        parts: Mapping[str, tuple[Ints, Counts]],
        bins: Mapping[str, Bins],
        is_rescaled: bool,
    ) -> None:
        self._pool, self._parts, self.bins = pool, parts, bins
        self._tokens = list(pool.tokens)
        self._columns = pool.plan.columns
        self._columns_of = {part: columns_of(pool.plan, part) for part in parts}
        self.is_rescaled = is_rescaled

    @property
    def columns(self) -> list[str]:
        return self._columns

    @property
    def is_clustered(self) -> bool:
        return False

    def profiles(self, columns: Sequence[str]) -> list[Profile]:
        return [self.remember(("profile", x), lambda x=x: self._profile(x)) for x in columns]  # type: ignore[misc]

    def cells(self, codings: Sequence[Coding], numbers: Sequence[str] = ()) -> Cells:
        part = self._part([coding.column for coding in codings])
        found: dict[tuple[int, ...], int] = {}
        rows = map(tuple, self._encode(part, codings).tolist())
        index = np.array([found.setdefault(row, len(found)) for row in rows])
        counts = self._parts[part][1][:, 0].gather(index, (len(found),))
        codes = np.array(list(found), np.intp).reshape(len(found), len(codings))
        return Cells(codes, np.empty((len(found), 0)), counts)

    def crosstabs(self, groups: Groups, codings: Sequence[Coding]) -> list[Counts]:
        return [self.joint_counts(groups, [coding]) for coding in codings]

    def joint_counts(self, groups: Groups, codings: Sequence[Coding]) -> Counts:
        part = self._part([*groups.columns, *(coding.column for coding in codings)])
        shape = (len(groups), *(coding.n_codes for coding in codings))
        places = (self._group_of_cells(part, groups), *self._encode(part, codings).T)
        return self._parts[part][1][:, 0].gather(np.ravel_multi_index(places, shape), shape)

    def class_counts(self, groups: Groups, scorer: Scorer, *, soft: bool = False) -> Counts:
        return self._by_group(CLASSES, groups)

    def power_sums(self, groups: Groups, columns: Sequence[str]) -> Counts:
        return self._by_group(SUMS, groups).map(lambda x: x.reshape(len(groups), 3, -1))

    def complete(self, columns: Sequence[str]) -> PooledTable:
        """Where a model drops rows, only the first part has counted them."""
        parts = {name: part for name, part in self._parts.items() if name != ROWS}
        return PooledTable(self._pool, parts, self.bins, self.is_rescaled)

    def moments(self, *_: Any, **__: Any) -> NoReturn:
        raise DataError("A history keeps no rows, so it cannot answer this.")

    sample = moments

    def _part(self, columns: Sequence[str]) -> str:
        for part, held in self._columns_of.items():
            if part not in (SUMS, CLASSES) and all(name in held for name in columns):
                return part
        raise DataError("The history has not counted these columns together.")

    def _values(self, part: str, column: str) -> tuple[Ints, list[Any]]:
        """Each cell's place among a column's values, and those values, where None is a blank."""

        def read() -> tuple[Ints, list[Any]]:
            codes = self._parts[part][0][:, self._columns_of[part].index(column)]
            used, index = np.unique(codes, return_inverse=True)
            keys = [self._tokens[k] for k in used.tolist()]
            if (bins := self.bins.get(column)) is not None:
                last = bins.edges[-1] if bins.edges else 0.0
                tops = [*bins.edges, last + max(1.0, abs(last))]
                return index, [tops[int(key)] if key else None for key in keys]
            names = self._pool.names
            return index, [names.get(key, f"(unnamed {key[:6]})") if key else None for key in keys]

        return self.remember(("values", part, column), read)

    def _encode(self, part: str, codings: Sequence[Coding]) -> Ints:
        def encode(coding: Any) -> Ints:
            index, values = self._values(part, coding.column)
            return np.asarray(
                coding.encode(_numbers(values) if isinstance(coding, Bins) else values)
            )[index]

        codes = np.empty((len(self._parts[part][0]), len(codings)), np.intp)
        for j, coding in enumerate(codings):
            codes[:, j] = self.remember((part, coding), lambda x=coding: encode(x))  # type: ignore[misc]
        return codes

    def _group_of_cells(self, part: str, groups: Groups) -> Ints:
        place = {tuple(row): k for k, row in enumerate(groups.codes.tolist())}
        return np.array([place[tuple(x)] for x in self._encode(part, groups.codings).tolist()])

    def _by_group(self, part: str, groups: Groups) -> Counts:
        group, counts = self._group_of_cells(part, groups), self._parts[part][1]
        width = counts.rows.shape[1]
        places = (group[:, None] * width + np.arange(width)).ravel()
        return counts.map(np.ravel).gather(places, (len(groups), width))

    def _profile(self, column: str) -> Profile:
        if column in self._pool.plan.amounts and column not in self._columns_of[ROWS]:
            known = self._parts[SUMS][1][:, 0].sum(axis=0)[None]
            n = int(known.rows[0] > 0)
            return _BinnedProfile(
                column, "number", np.zeros(n), known.weight[:n], known.rows[0], n, known.rows[:n]
            )
        part = self._part([column])
        index, values = self._values(part, column)
        kept = [k for k, value in enumerate(values) if value is not None]
        is_numeric = all(type(values[k]) in (int, float) for k in kept)
        if is_numeric:
            kept.sort(key=values.__getitem__)
        found = self._parts[part][1][:, 0].gather(index, (len(values),))[kept]
        held = np.array([values[k] for k in kept], float if is_numeric else object)
        sizes = found.weight, float(found.rows.sum()), len(kept)
        if (bins := self.bins.get(column)) is None:
            return Profile(column, "number" if is_numeric else "category", held, *sizes, found.rows)
        # The edges were safe to write out when they were chosen, and must not be moved now.
        rows = np.maximum(found.rows, MIN_NAMED_ROWS)
        return _BinnedProfile(column, "date" if bins.dates else "number", held, *sizes, rows)


def _numbers(values: Sequence[Any]) -> Floats:
    try:
        return np.array(values, float)
    except ValueError:
        raise DataError("Some batches hold labels where the others hold numbers.") from None
