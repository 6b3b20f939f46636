"""Codings: plain descriptions of how a column's values become small whole numbers.

A coding with n labels gives codes 0 to n - 1, n for a missing value, and n + 1 for a value that
it has not seen.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Decimal
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.stored import require
from fairdisc_plugins._utils.twins import MIN_NAMED_ROWS
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._labels import MISSING, UNSEEN, Label, as_label, label_key
from fairdisc_plugins.tables._profile import Kind, Profile


@dataclass(frozen=True)
class Coding(ABC):
    column: str

    @property
    @abstractmethod
    def labels(self) -> tuple[Label, ...]: ...

    @property
    def missing_code(self) -> int:
        return len(self.labels)

    @property
    def unseen_code(self) -> int:
        return len(self.labels) + 1

    @property
    def n_codes(self) -> int:
        return len(self.labels) + 2

    @property
    def names(self) -> tuple[Label, ...]:
        """A name for every code."""
        return (*self.labels, MISSING, UNSEEN)

    @property
    def code_type(self) -> np.dtype[Any]:
        return np.min_scalar_type(-self.n_codes)


@dataclass(frozen=True)
class Categories(Coding):
    """One code for each level. With no levels, it tells only present from missing."""

    levels: tuple[Label, ...] = ()
    respelled: tuple[Label, ...] = field(default=(), compare=False)
    """The levels that the data spells in more than one way."""

    @classmethod
    def of(cls, profile: Profile) -> Self:
        """Sorted levels, each under its commonest spelling."""
        spellings: dict[str, list[tuple[float, str, Label]]] = {}
        for value, weight in zip(profile.labels, profile.weights.tolist(), strict=True):
            if (key := label_key(value)) is not None:
                spellings.setdefault(key, []).append((-weight, repr(value), as_label(value)))
        chosen = [(min(found)[2], len(found)) for found in spellings.values()]
        chosen.sort(key=lambda entry: (isinstance(entry[0], str), entry[0]))
        return cls(
            profile.column,
            tuple(label for label, _ in chosen),
            tuple(label for label, n_spellings in chosen if n_spellings > 1),
        )

    @property
    def labels(self) -> tuple[Label, ...]:
        return self.levels

    def encode(self, values: Iterable[object]) -> Ints:
        """Code a column's distinct values."""
        codes, unseen, twins = self._codes, self.unseen_code, self._twins
        found = (
            twins[key]
            if twins and (key := _stored_key(x)) in twins
            else codes.get(label_key(x), unseen)
            for x in values
        )
        return np.fromiter(found, self.code_type)

    def merged(self) -> tuple[Categories, Ints]:
        """Without the stored levels that count as one with another, and each old code's new one."""
        levels = (x for j, x in enumerate(self.levels) if self._codes[label_key(x)] == j)
        merged = Categories(self.column, tuple(map(as_label, levels)))
        return merged, np.append(merged.encode([*self.levels, None]), merged.unseen_code)

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        """Of stored levels that count as one, the cleanest stands for all."""
        levels = sorted(enumerate(self.levels), key=lambda pair: pair[1] == as_label(pair[1]))
        return {**{label_key(level): code for code, level in levels}, None: self.missing_code}

    @cached_property
    def _twins(self) -> dict[str, int]:
        """Version 1 files could hold levels that differ only by invisible characters. Each keeps
        the values that are spelt as it is, so that the file's numbers still mean the same."""
        if len(self._codes) > len(self.levels):  # Each level has its own key, beside None.
            return {}
        levels = enumerate(self.levels)
        return {_stored_key(x): j for j, x in levels if self._codes[label_key(x)] != j}


@dataclass(frozen=True)
class Bins(Coding):
    """Intervals that hold their upper edge, as `pandas.cut` makes them; both ends are open."""

    edges: tuple[float, ...] = ()
    dates: bool = False

    @classmethod
    def at(cls, profile: Profile, edges: Sequence[float]) -> Self:
        finite = {float(edge) for edge in edges if math.isfinite(edge)}
        return cls(profile.column, tuple(sorted(finite)), profile.kind == "date")

    @classmethod
    def at_quantiles(cls, profile: Profile, n_bins: int) -> Self:
        """Bins of about equal weight. A value that would fill a bin gets one to itself."""
        values, weights = profile.values, profile.weights
        if len(values) <= n_bins:
            return cls._above(profile, np.arange(len(values) - 1))
        # The slack keeps an exact tie from turning on the rounding of a sum.
        slack = 1 - 1e-10
        is_common = weights >= slack * weights.sum() / n_bins
        common, others = np.flatnonzero(is_common), np.flatnonzero(~is_common)
        running = np.cumsum(weights[others])
        n_parts = max(2, round(n_bins * running[-1] / weights.sum()))
        quantiles = np.searchsorted(running, slack * running[-1] * np.arange(1, n_parts) / n_parts)
        cuts = np.concatenate([others[quantiles], common - 1, common])
        return cls._above(profile, cuts[(cuts >= 0) & (cuts < len(values) - 1)])

    @classmethod
    def _above(cls, profile: Profile, places: Ints) -> Self:
        """Bins that end with these of the values. Edges are written out, so one that few rows hold
        gives way to a round number that makes the same bins."""
        edges = [
            low if rows >= MIN_NAMED_ROWS else _roundest(low, high, profile.kind == "date")
            for low, high, rows in zip(
                profile.values[places].tolist(),
                profile.values[places + 1].tolist(),
                profile.value_rows[places].tolist(),
                strict=True,
            )
        ]
        return cls.at(profile, edges)

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        edges = self._edge_names()
        if not edges:
            return ("any",)
        inner = (f"({low}, {high}]" for low, high in pairwise(edges))
        return (f"<= {edges[0]}", *inner, f"> {edges[-1]}")

    def check_kind(self, kind: Kind) -> None:
        """Refuse numbers for dates, or dates for numbers: all would fall into one bin."""
        if self.dates != (kind == "date"):
            wanted = "dates, not numbers" if self.dates else "numbers, not dates"
            raise DataError(f"Column {quoted(self.column)} must hold {wanted}.")

    def encode(self, numbers: Floats) -> Ints:
        codes = np.zeros(len(numbers), self.code_type)
        for edge in self.edges:
            codes += numbers > edge
        codes[np.isnan(numbers)] = self.missing_code
        return codes

    def _edge_names(self) -> list[str]:
        if self.dates:
            moments = np.round(np.array(self.edges) * 1e6).astype("datetime64[us]")
            return [str(name) for name in np.datetime_as_string(moments, unit="auto")]
        short = [str(as_label(float(f"{edge:.6g}"))) for edge in self.edges]
        return short if len(set(short)) == len(short) else [repr(edge) for edge in self.edges]


def choose_coding(profile: Profile, n_bins: int) -> Categories | Bins:
    """Text, booleans and few-valued numbers are categories; other columns are cut at quantiles."""
    return Categories.of(profile) if profile.is_categorical else Bins.at_quantiles(profile, n_bins)


def coding_to_json(coding: Coding) -> dict[str, Any]:
    if isinstance(coding, Bins):
        return {"column": coding.column, "edges": list(coding.edges), "dates": coding.dates}
    return {"column": coding.column, "levels": list(coding.labels)}


def coding_from_json(entry: Mapping[str, Any]) -> Categories | Bins:
    column = entry["column"]
    require(isinstance(column, str), "a column name is not text")
    if "edges" in entry:
        edges = tuple(map(float, entry["edges"]))
        in_order = np.isfinite(edges).all() and (np.diff(edges) > 0).all()
        require(in_order, f"the bin edges of '{column}' do not ascend")
        return Bins(column, edges, bool(entry["dates"]))
    levels = tuple(entry["levels"])
    keys = {_stored_key(level) for level in levels if isinstance(level, Label)} - {"", MISSING}
    require(len(keys) == len(levels), f"the levels of '{column}' are not distinct labels")
    return Categories(column, levels)


def _stored_key(value: object) -> str:
    """What told labels apart in version 1 files."""
    key = (value.strip() if isinstance(value, str) else str(as_label(value))).casefold()
    return {"true": "1", "false": "0"}.get(key, key)


def _roundest(low: float, high: float, dates: bool) -> float:
    """The roundest number from `low` up to, but not including, `high`.

    >>> _roundest(31250.75, 31412.5, dates=False), _roundest(-0.2, 7.0, dates=False)
    (31300.0, 0.0)
    """
    if not math.isfinite(low):
        return low
    candidates: Iterable[float]
    if dates:
        before = np.datetime64(round(low * 1e6) - 1, "us")
        ones = {unit: np.int64(1).astype(f"m8[{unit}]") for unit in [*"YMDhms", "ms"]}
        starts = (before.astype(f"M8[{unit}]") + one for unit, one in ones.items())
        candidates = (start.astype("M8[us]").astype(np.int64) / 1e6 for start in starts)
    else:
        exact = Decimal(repr(low))
        steps = (Decimal(1).scaleb(exact.adjusted() + 1 - digits) for digits in range(17))
        candidates = (float(exact.quantize(step, ROUND_CEILING)) + 0.0 for step in steps)
    return next((float(x) for x in candidates if low <= x < high), low)


def respelling_notes(codings: Iterable[Coding]) -> list[str]:
    """Say which columns had labels merged."""
    return [
        f"In '{coding.column}', labels that differ only in case or outer spaces, or in characters "
        "that cannot be seen, count as one."
        for coding in codings
        if isinstance(coding, Categories) and coding.respelled
    ]
