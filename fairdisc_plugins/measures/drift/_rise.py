"""How far each pair's distance has risen, with the noise of both the batch and the baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.measures.discrepancy._comparisons import describe_pair, pairs_with_rows
from fairdisc_plugins.measures.drift._groups import MatchedGroups
from fairdisc_plugins.roles import MIN_GROUP_ROWS
from fairdisc_plugins.stats.noise import GEOMETRIES
from fairdisc_plugins.stats.pairwise import PairwiseTable
from fairdisc_plugins.tables import MIN_NAMED_ROWS
from fairdisc_plugins.verdicts import Blanks, Comparisons, Description

_SURE_GAP = 0.05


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
        """Noise adds more to the distance of a smaller sample, so each side is taken without it."""
        before, now = self._without_noise
        return now - before

    def bounds(self, places: Ints, levels: Floats) -> tuple[Floats, Floats]:
        """What noise may have added to each side counts in full, and their errors in quadrature:
        the method of variance estimates recovery."""
        half = np.full(len(places), 0.5)
        (old_low, old_high), (old_least, old_most), (low, high), (least, most) = (
            table.bounds(observed[places], first[places], second[places], level)
            for table, observed, (first, second) in self._sides
            for level in (levels, half)
        )
        return (
            least - old_most - np.hypot(least - low, old_high - old_most),
            most - old_least + np.hypot(high - most, old_least - old_low),
        )

    def p_values(self, places: Ints) -> Floats:
        """The larger of two: that the groups do not differ now, which is safe at any size, and that
        they are as far apart as the baseline's gap and this batch's noise would put them."""
        (old, old_noise), (new, noise) = (
            (table.length(observed[places]), table.noise(first[places], second[places]))
            for table, observed, (first, second) in self._sides
        )
        squared = old**2 + noise.floor
        from_gap = ratio(old**2, squared)
        # A length that is all noise varies half as much as one that is all gap.
        variance = noise.variance * (1 + from_gap) / 2 + old_noise.variance * from_gap
        expected = np.sqrt(squared)
        if not GEOMETRIES[self.now.measure].is_euclidean:
            expected = (expected + old + np.sqrt(noise.floor)) / 2
        no_rise = ndtr(ratio(expected - new, np.sqrt(variance)))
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

    @cached_property
    def _has_past(self) -> Floats:
        rows = np.append(self.before.counts.rows.sum(axis=1), 0)[self.groups.places]
        is_known = rows >= MIN_NAMED_ROWS - 1e-6
        return np.asarray(is_known[self.pairs[0]] & is_known[self.pairs[1]])

    @cached_property
    def _sides(self) -> list[tuple[PairwiseTable, Floats, tuple[Ints, Ints]]]:
        """For the baseline and then the batch: the table, its distances, and their pairs."""
        first, second = (self.groups.places[side] for side in self.pairs)
        if (is_new := self._has_past == 0).any():
            first[is_new], second[is_new] = self._surest_gap()
        sides = (self.before, (first, second)), (self.now, self.pairs)
        return [(table, table.values(*pairs), pairs) for table, pairs in sides]

    @cached_property
    def _without_noise(self) -> list[Floats]:
        return [table.less_noise(observed, *pairs) for table, observed, pairs in self._sides]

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
        k = int(np.where(is_named, widening, -np.inf).argmax())
        lead = name_level(k) if is_named.any() else ""
        words = describe_pair(self.groups.now, pair, indicator, lead, shares[:, k])
        if has_past:
            past = f"In the baseline it was {old[0, k]:.0%} and {old[1, k]:.0%}."
        else:
            a, b = (quoted(self.groups.before.labels[g]) for g in old_pair)
            origin = "no gap" if a == b else f"the baseline's {a} and {b}"
            past = f"The pair has no past, so it is measured from {origin}."
        before, now = (float(side[place]) for side in self._without_noise)
        return words._replace(
            measure=f"the rise in {words.measure}",
            example=f"{words.example} {past}" if lead else "",
            names={**words.names, "before": before, "now": now},
        )
