"""Compare the outcomes at each level of one column with those of the rest."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.measures._scanned_levels import Scanned, halved
from fairdisc_plugins.roles import MIN_GROUP_ROWS
from fairdisc_plugins.stats.contrast import Contrast
from fairdisc_plugins.stats.rates import lower_over_higher, rate_bounds, rates_of
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Bins, Counts
from fairdisc_plugins.verdicts import Comparisons, Description

RARE = "(rare levels)"
_LARGEST_RATIO = 1e6


@dataclass(frozen=True, eq=False)
class ColumnLevels:
    column: str
    stability: float
    influence: float
    names: list[str]
    own: Counts
    rest: Counts
    """Both are the levels that are compared x (unfavourable, favourable, blank)."""
    is_seen: bool
    """Whether most rows lie in levels that are large enough to judge."""

    @classmethod
    def of(cls, column: Scanned, counts: Counts, min_rows: int) -> Self:
        """From codes x (unfavourable, favourable, blank)."""
        coding, known = column.coding, counts.rows[:, :2].sum(axis=1)
        # A sizeable level with no outcomes is kept, so that its blanks are noticed.
        is_common = (known >= min_rows) | (counts.rows[:, 2] >= MIN_GROUP_ROWS)
        levels = counts.map(lambda x: np.vstack([x[is_common], x[~is_common].sum(axis=0)]))
        names = [*np.array(_names(column), dtype=object)[is_common], RARE]
        rows, whole = levels.rows[:, :2].sum(axis=1), levels.rows.sum(axis=1)
        is_large = whole >= MIN_GROUP_ROWS
        kept = np.flatnonzero(np.minimum(whole, whole.sum() - whole) >= MIN_NAMED_ROWS)
        others = np.ones((len(rows), 1), bool)
        # Two levels make one comparison, whatever small ones lie beside them.
        pair = np.flatnonzero(is_large if is_large.sum() > 1 else whole)
        if len(pair) == 2:
            kept, others = kept[kept != pair[1]], np.isin(np.arange(len(rows)), pair)[:, None]
        rest = levels.map(lambda x: np.maximum((x * others).sum(axis=0) - x * others, 0.0))

        influence, outcomes = 1.0, levels[:, :2]
        if isinstance(coding, Bins) and coding.edges:
            # Quantile bins are equally common, so a number's two sides are its halves.
            halves = halved(counts[:, :2].map(np.transpose), coding).map(np.transpose)
            influence = _told_ratios(halves[:1], halves[1:])[0, 1]
        elif is_common.any():
            commonest = [outcomes.weight[:-1].sum(axis=1).argmax()]
            influence = _told_ratios(outcomes[commonest], outcomes.rest()[commonest])[0, 1]
        return cls(
            coding.column,
            _stability(outcomes[rows >= min_rows]),
            float(influence),
            [names[k] for k in kept],
            levels[kept],
            rest[kept],
            bool(whole[:-1][is_large[:-1]].sum() > whole.sum() / 2),
        )

    def by_blanks(self) -> ColumnLevels:
        """The same levels, where the outcome compared is whether there is one."""
        merge = np.array([[1.0, 0, 0], [1, 0, 0], [0, 1, 0]])
        own, rest = (side.map(lambda x: x @ merge) for side in (self.own, self.rest))
        return ColumnLevels(self.column, 0.0, 1.0, self.names, own, rest, self.is_seen)

    @cached_property
    def comparisons(self) -> Comparisons:
        """Each column is a family, so that a postcode does not blunt the others."""
        own, rest = self.own[:, :2], self.rest[:, :2]
        p_values = Contrast(own, rest).p_values() if self.names else np.empty(0)
        is_small = np.minimum(self.own.rows.sum(1), self.rest.rows.sum(1)) < MIN_GROUP_ROWS
        ratios = _told_ratios(own, rest).max(axis=1)
        return Comparisons(
            ratios, is_small, self._bounds, p_values.take, self._describe, self.column
        )

    def ratios_if_filled(self) -> Floats:
        """The largest ratio that each level could have, whatever the blank outcomes are."""
        own, rest = ([_filled(side, k) for k in (0, 1)] for side in (self.own, self.rest))
        return np.asarray(
            np.hstack(list(map(_told_ratios, own, rest[::-1], strict=True))).max(axis=1)
        )

    def _bounds(self, places: Ints, levels: Floats) -> tuple[Floats, Floats]:
        both, first = self.own[places], np.arange(len(places))
        sides = both, self.rest[places]
        stacked = Counts(*(np.vstack([getattr(s, x) for s in sides]) for x in vars(both)))
        ends = [
            rate_bounds(lower_over_higher, stacked[:, order], first, first + len(first), levels)
            for order in ([0, 1], [1, 0])
        ]
        high, low = 1 / np.maximum(np.nan_to_num(np.min(ends, axis=0)), 1 / _LARGEST_RATIO)
        return np.where(_can_be_told(*(side[:, :2] for side in sides)), low, 1.0), high

    def _describe(self, place: int) -> Description:
        level, own, rest = self.names[place], self.own[[place], :2], self.rest[[place], :2]
        name = f"{quoted(level)} in {quoted(self.column)}"
        example = (
            f"{own.shares[0, 1]:.1%} of the rows with {name} get the favourable outcome, against "
            f"{rest.shares[0, 1]:.1%} of the rest."
        )
        return Description(
            f"{self.column}: {level}",
            f"the ratio of outcome rates between {name} and the rest",
            example * bool(_can_be_told(own, rest)[0]),
            {"column": self.column, "level": level},
        )


def _filled(counts: Counts, outcome: int) -> Counts:
    return counts.map(lambda values: values @ np.eye(2)[[0, 1, outcome]])


def _names(column: Scanned) -> list[str]:
    """A bin is told by its rank if under five rows hold one of its edges."""
    profile, coding = column
    names = [str(name) for name in coding.names]
    if isinstance(coding, Bins):
        is_common = (
            profile.value_rows[np.searchsorted(profile.values, coding.edges)] >= MIN_NAMED_ROWS
        )
        for k in range(n_bins := len(coding.labels)):
            if not is_common[max(k - 1, 0) : k + 1].all():
                names[k] = f"(bin {k + 1} of {n_bins})"
    return names


def _stability(levels: Counts) -> float:
    """ST = n / Σ(p_i - p)², equation 1, from levels x (unfavourable, favourable).

    The variance is taken as no less than sampling alone would give, which keeps ST finite.
    """
    n_levels = len(levels.rows)
    if n_levels < 2:
        return 0.0
    noise = levels.sum(axis=0).shares.prod() * np.mean(1 / levels.sum(axis=1).effective)
    return float(ratio(1.0, max(np.var(rates_of(levels)), noise * (1 - 1 / n_levels))))


def _can_be_told(own: Counts, rest: Counts) -> Flags:
    return np.asarray(np.minimum(own.rows.sum(axis=1), rest.rows.sum(axis=1)) >= MIN_NAMED_ROWS)


def _told_ratios(*sides: Counts) -> Floats:
    """For each level and outcome, the larger of its rate and the rest's over the smaller.

    The smaller counts as at least half a row of its side, so a rate of zero is not infinite. A
    side of under five rows has no rate, and the ratio is then 1.
    """
    larger = np.maximum(sides[0].shares, sides[1].shares) * _can_be_told(*sides)[:, None]
    own, rest = (np.maximum(s.shares, ratio(0.5, s.sum(axis=1).effective)[:, None]) for s in sides)
    smaller = np.where(sides[0].shares < sides[1].shares, own, rest)
    return np.maximum(ratio(larger, smaller, 1.0), 1.0)
