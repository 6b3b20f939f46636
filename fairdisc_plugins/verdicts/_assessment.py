"""Every comparison of a gate, sorted into pass, fail and undecided."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins.verdicts._error_rate import error_shares
from fairdisc_plugins.verdicts._evidence import Comparisons, Description, Evidence
from fairdisc_plugins.verdicts._rows_needed import Undecided
from fairdisc_plugins.verdicts._verdict import Finding

_USUAL_LEVEL = 0.05
_SMALLEST_RATIO = 0.01
_SURELY_UNEVEN = 0.001
"""Stricter than any usual significance, as blanks that fell at random must not block."""


@dataclass(frozen=True, eq=False)
class Assessment:
    """The comparisons are numbered through all of the evidence's sets, in order.

    A pass claims that every comparison is within the threshold, so it is wrong only if the bound
    of a truly bad one misses: those bounds need no adjustment. A failure needs only one
    comparison, so those tests and bounds share the error rate.
    """

    evidence: Evidence
    threshold: float
    significance: float | None
    needs_proof: bool
    looks: float = field(default=1.0, kw_only=True)
    """How many such assessments share the error rate of failing."""

    @cached_property
    def values(self) -> Floats:
        return self._joined(lambda part: part.values)

    @cached_property
    def is_small(self) -> Flags:
        return self._joined(lambda part: part.is_small).astype(bool)

    @cached_property
    def fails(self) -> Flags:
        fails = self.is_past(self.values) & ~self.rests_on_blanks(surely=True)
        if self.significance is not None and len(past := np.flatnonzero(fails)):
            fails[past] = self.p_values(past) <= self.significance
            if self.needs_proof and len(past := np.flatnonzero(fails)):
                fails[past] = self.is_past(self.best_case(past))
        return fails

    @cached_property
    def is_undecided(self) -> Flags:
        """A small group can fail, but cannot stop a pass."""
        undecided = ~self.fails & ~self.is_small
        worst = self.values.copy()
        # One failure settles the verdict, and then the bounds of the others are not worth the time.
        if self.significance is not None and not self.fails.any():
            worst[undecided] = self.worst_case(np.flatnonzero(undecided))
        filled = self._filled(surely=False)[0 if self.evidence.is_floor else 1]
        return undecided & (self.is_past(worst + filled - self.values) | self.rests_on_blanks())

    def rests_on_blanks(self, *, surely: bool = False) -> Flags:
        """Whether filling the uneven blanks could put a value on either side of the threshold."""
        lowest, highest = self._filled(surely=surely)
        return np.asarray(self.is_past(lowest) != self.is_past(highest))

    def excess(self, values: Floats) -> Floats:
        """How far values lie past the threshold."""
        return self.threshold - values if self.evidence.is_floor else values - self.threshold

    def is_past(self, values: Floats) -> Flags:
        # Rounding must not push a value that equals the threshold over it, and NaN is no proof.
        return np.logical_not(self.excess(values) <= 1e-12)

    def p_values(self, chosen: Ints) -> Floats:
        found = np.empty(len(chosen))
        for part, places, where in self._by_part(chosen):
            found[where] = part.p_values(places)
        return np.minimum(found * self.looks / self._shares[chosen], 1.0)

    def best_case(self, chosen: Ints) -> Floats:
        """The bound on the side of equality."""
        levels = self._level * self._shares[chosen] / self.looks
        return self._bound(chosen, levels, self.evidence.is_floor)

    def worst_case(self, chosen: Ints) -> Floats:
        return self._bound(chosen, np.full(len(chosen), self._level), not self.evidence.is_floor)

    def describe(self, number: int) -> Description:
        part, place = self._find(number)
        return part.describe(place)

    def findings(self, kept: Ints) -> list[Finding]:
        ends = np.sort([self.best_case(kept), self.worst_case(kept)], axis=0)
        worst_is_past = self.is_past(ends[0 if self.evidence.is_floor else 1])
        is_open = self.is_undecided[kept] | (worst_is_past & (self.significance is not None))
        statuses = np.select([self.fails[kept], is_open], ["fail", "inconclusive"], "pass")
        numbers = np.column_stack([self.values[kept], *ends, self.p_values(kept)]).tolist()
        return [
            {
                "label": words.label,
                **words.names,
                **dict(zip(("value", "low", "high", "p_value"), row, strict=True)),
                "verdict": str(status),
            }
            for words, row, status in zip(map(self.describe, kept), numbers, statuses, strict=True)
        ]

    def describe_blanks(self, number: int) -> str:
        part, place = self._find(number)
        reaches = [(b.highest - b.lowest)[b.places == place].sum() for b in part.blanks]
        return part.blanks[int(np.argmax(reaches))].describe(place)

    def undecided(self, chosen: Ints) -> Undecided:
        values, level = self.values[chosen], min(self._level, 0.4)
        worst = self.worst_case(chosen)
        if self.evidence.is_floor:
            # A ratio's bound cannot go below zero, so only its logarithm shows how loose it is.
            scale = max(self.threshold, _SMALLEST_RATIO)
            values, worst = (
                scale * (1 + np.log(np.maximum(x, least) / scale))
                for x, least in ((values, 10 * _SMALLEST_RATIO), (worst, _SMALLEST_RATIO))
            )
        widths = np.clip(np.abs(worst - values), 1e-9, 1e3)
        refit_errors = self._joined(lambda part: part.values * 0 + part.refit_errors)
        return Undecided(
            self.excess(values),
            widths / -ndtri(level),
            refit_errors[chosen],
            level,
            level * self._shares[chosen] / self.looks / 2,
            abs(self.threshold - self.evidence.equal),
            self.needs_proof,
        )

    @property
    def _level(self) -> float:
        return self.significance or _USUAL_LEVEL

    @cached_property
    def _shares(self) -> Floats:
        return np.concatenate(error_shares(self.evidence))

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *(len(part.values) for part in self.evidence.comparisons)])

    def _joined(self, read: Callable[[Comparisons], Floats | Flags]) -> Floats:
        return np.concatenate([read(part) for part in self.evidence.comparisons], dtype=float)

    def _filled(self, *, surely: bool) -> tuple[Floats, Floats]:
        lowest, highest = self.values.copy(), self.values.copy()
        for part, start in zip(self.evidence.comparisons, self._starts, strict=False):
            for blanks in part.blanks:
                level = _SURELY_UNEVEN / self.looks if surely else self._level
                is_uneven = blanks.p_values <= level * self._shares[start + blanks.places]
                is_uneven &= blanks.can_block or not surely
                np.minimum.at(lowest, start + blanks.places[is_uneven], blanks.lowest[is_uneven])
                np.maximum.at(highest, start + blanks.places[is_uneven], blanks.highest[is_uneven])
        return lowest, highest

    def _bound(self, chosen: Ints, levels: Floats, is_upper: bool) -> Floats:
        found = np.empty(len(chosen))
        for part, places, where in self._by_part(chosen):
            found[where] = part.bounds(places, levels[where])[is_upper]
        return (np.maximum if is_upper else np.minimum)(found, self.values[chosen])

    def _find(self, number: int) -> tuple[Comparisons, int]:
        """The set that holds a comparison, and its place there."""
        k = bisect_right(self._starts, number) - 1
        return self.evidence.comparisons[k], int(number - self._starts[k])

    def _by_part(self, chosen: Ints) -> Iterator[tuple[Comparisons, Ints, Ints]]:
        """Each set that holds some of `chosen`, their places in it, and theirs in `chosen`."""
        order = np.argsort(chosen, kind="stable")
        cuts = np.searchsorted(chosen[order], self._starts)
        for k in np.flatnonzero(np.diff(cuts)).tolist():
            where = order[cuts[k] : cuts[k + 1]]
            yield self.evidence.comparisons[k], chosen[where] - self._starts[k], where
