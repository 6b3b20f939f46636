"""How far each pair's distance has risen, with the noise of both the batch and the baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import ndtr

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio, shares_of
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.measures.discrepancy._comparisons import describe_pair, pairs_with_rows
from fairdisc_plugins.measures.drift._groups import MatchedGroups
from fairdisc_plugins.roles import MIN_GROUP_ROWS
from fairdisc_plugins.stats.distances import pair_batches, scaled_cosine
from fairdisc_plugins.stats.noise import less_noise, level_variances
from fairdisc_plugins.stats.pairwise import PairwiseTable
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Counts
from fairdisc_plugins.verdicts import Blanks, Comparisons, Description

_SURE_GAP = 0.05
_FEWEST_POINTS = 128


@dataclass(frozen=True, eq=False)
class Rises:
    """The classes or one indicator, in the baseline and in the batch."""

    groups: MatchedGroups
    before: PairwiseTable
    now: PairwiseTable

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        return pairs_with_rows(self.now.counts)

    @cached_property
    def values(self) -> Floats:
        before, now = self._judged
        return now - before

    @property
    def distances(self) -> Floats:
        """Each pair's distance in the batch, with its noise."""
        return self._sides[1][1]

    def bounds(self, places: Ints, levels: Floats) -> tuple[Floats, Floats]:
        """What noise may have added to each side counts in full, and their errors in quadrature:
        the method of variance estimates recovery."""
        half = np.full(len(places), 0.5)
        (old_low, old_high), (old_least, old_most), (low, high), (least, most) = (
            table.bounds(observed[places], first[places], second[places], level)
            for table, observed, (first, second) in self._sides
            for level in (levels, half)
        )
        highest = most - old_least + np.hypot(high - most, old_least - old_low)
        return (
            least - old_most - np.hypot(least - low, old_high - old_most),
            # A bound cut off at zero understates the baseline's error. Such a baseline may have
            # had no gap, and then the batch's whole distance is the rise.
            np.where(old_low > 0, highest, high),
        )

    def p_values(self, places: Ints) -> Floats:
        """The larger of two: that the groups do not differ now, which is safe at any size, and that
        they are as far apart as the baseline's gap and this batch's noise would put them."""
        moments = self._even_noise if self._is_indicator else self._uneven_noise
        expected, variance = moments(places)
        observed = self.now.length(self.distances[places])
        no_rise = ndtr(ratio(expected - observed, np.sqrt(variance) + 1e-9))
        return np.maximum(no_rise, self.now.p_values(*(side[places] for side in self.pairs)))

    def comparisons(
        self, indicator: str | None, name_level: Callable[[int], str], blanks: Sequence[Blanks]
    ) -> Comparisons:
        """`name_level` starts a sentence about one column of the tables."""
        is_small = self.groups.now.is_small
        return Comparisons(
            self.values,
            is_small[self.pairs[0]] | is_small[self.pairs[1]],
            self.bounds,
            self.p_values,
            lambda place: self._describe(place, indicator, name_level),
            "classes" if indicator is None else "indicators",
            blanks,
        )

    @property
    def _is_indicator(self) -> bool:
        return self.now.measure is scaled_cosine

    @cached_property
    def _has_past(self) -> Flags:
        rows = np.append(self.before.counts.rows.sum(axis=1), 0)[self.groups.places]
        is_known = rows >= MIN_NAMED_ROWS - 1e-6
        return np.asarray(is_known[self.pairs[0]] & is_known[self.pairs[1]])

    @cached_property
    def _sides(self) -> list[tuple[PairwiseTable, Floats, tuple[Ints, Ints]]]:
        """For the baseline and then the batch: the table, its distances, and their pairs."""
        first, second = (self.groups.places[side] for side in self.pairs)
        if (is_new := ~self._has_past).any():
            first[is_new], second[is_new] = self._surest_gap()
        sides = (self.before, (first, second)), (self.now, self.pairs)
        return [(table, table.values(*pairs), pairs) for table, pairs in sides]

    @cached_property
    def _judged(self) -> list[Floats]:
        """Frozen classes are judged as they are. An indicator may have so many levels that noise
        adds much to a small sample's distance, so that is taken off. Noise along the gap moves
        it both ways, and stays."""
        if not self._is_indicator:
            return [observed for _, observed, _ in self._sides]
        found = []
        for table, observed, pairs in self._sides:
            variance, floor = table.noise(*pairs)
            across = (floor - variance).clip(0)
            found.append(table.distance(less_noise(table.length(observed), across)))
        return found

    def _even_noise(self, places: Ints) -> tuple[Floats, Floats]:
        """The mean and variance of the batch's length if nothing had risen, for a distance whose
        noise is alike in every direction."""
        (before, observed, old_pairs), (now, _, pairs) = self._sides
        old = before.length(observed[places])
        old_noise = before.noise(*(side[places] for side in old_pairs))
        noise = now.noise(*(side[places] for side in pairs))
        squared = old**2 + noise.floor
        from_gap = ratio(old**2, squared)
        # A length that is all noise varies half as much as one that is all gap.
        return np.sqrt(squared), noise.variance * (1 + from_gap) / 2 + old_noise.variance * from_gap

    def _uneven_noise(self, places: Ints) -> tuple[Floats, Floats]:
        """The same for any distance, by moving the roots of the baseline's shares through a fixed
        set of normal errors. The noisiest direction, which the bounds use, would cost power."""
        (before, _, old_pairs), (now, _, pairs) = self._sides
        errors = _normal_points(now.shares.shape[1])
        sizes = now.counts.sum(axis=1).effective[:, None, None]
        old_noise, noise = (_root_variances(table.counts) for table in (before, now))
        moments = [np.empty((2, 0))]
        for batch, _ in pair_batches(places, places, errors.size):
            sides = []
            for old, new, error in zip(old_pairs, pairs, errors, strict=True):
                spread = np.sqrt(old_noise[old[batch]] + noise[new[batch]])[:, None]
                roots = np.sqrt(before.counts.shares[old[batch]])[:, None] + spread * error
                sides.append(shares_of(shares_of(roots**2) * sizes[new[batch]] + now.smoothing))
            lengths = now.length(now.measure(*sides))
            moments.append(np.array([lengths.mean(axis=1), lengths.var(axis=1)]))
        mean, variance = np.hstack(moments)
        return mean, variance

    def _surest_gap(self) -> tuple[int, int]:
        """The baseline's pair from which a pair with no past is measured. It is chosen by its lower
        bound, so that a small group's noise cannot excuse a new group's gap."""
        rows = self.before.counts.rows.sum(axis=1)
        sizeable = np.flatnonzero(self.groups.before.is_benchmark & (rows >= MIN_GROUP_ROWS))
        if len(sizeable) < 2:
            return int(rows.argmax()), int(rows.argmax())
        first, second = (sizeable[side] for side in np.triu_indices(len(sizeable), 1))
        levels = np.full(len(first), _SURE_GAP / len(first))
        low, _ = self.before.bounds(self.before.values(first, second), first, second, levels)
        best = np.lexsort([self.before.noise(first, second).floor.round(12), -low.round(12)])[0]
        return first[best], second[best]

    def _describe(
        self, place: int, indicator: str | None, name_level: Callable[[int], str]
    ) -> Description:
        old_pair, pair = ([side[place] for side in pairs] for _, _, pairs in self._sides)
        shares, has_past = self.now.counts.shares[pair], bool(self._has_past[place])
        old = self.before.counts.shares[old_pair, : shares.shape[1]] * has_past
        widening = (np.abs(shares[0] - shares[1]) - np.abs(old[0] - old[1])).round(12)
        is_named = self.now.counts.rows[pair].sum(axis=0) >= MIN_NAMED_ROWS
        # A wider baseline table has its pooled level split by group.
        is_named[-1] &= self.before.shares.shape[1] == len(is_named)
        k = int(np.where(is_named, widening, -np.inf).argmax())
        lead = name_level(k) if is_named.any() else ""
        words = describe_pair(self.groups.now, pair, indicator, lead, shares[:, k])
        if has_past:
            past = f"In the baseline it was {old[0, k]:.0%} and {old[1, k]:.0%}."
        else:
            a, b = (quoted(self.groups.before.labels[g]) for g in old_pair)
            origin = "no gap" if a == b else f"the baseline's {a} and {b}"
            past = f"The baseline lacks this pair, so its rise is measured from {origin}."
        before, now = (float(side[place]) for side in self._judged)
        return words._replace(
            measure=f"the rise in {words.measure}",
            example=f"{words.example} {past}" if lead else "",
            names={**words.names, "before": before, "now": now},
        )


def _root_variances(counts: Counts) -> Floats:
    """Of the root of each share, which is 1 / 4n unless heavy weights fall on that level."""
    usual = ratio(1, counts.sum(axis=1).effective)[:, None]
    return np.asarray(np.maximum(ratio(level_variances(counts), counts.shares), usual) / 4)


@cache
def _normal_points(n_levels: int) -> Floats:
    """Two groups x points x levels, with exactly the mean and covariance of a standard normal."""
    n_points = max(_FEWEST_POINTS // 2, 2 * n_levels)
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(n_points, 2 * n_levels)))[0]
    return np.array(np.hsplit(np.vstack([axes, -axes]) * np.sqrt(n_points), 2))
