"""Of all the subgroups that fail, choose the few that explain the others.

One disadvantaged subgroup makes hundreds fail: its parts, and whatever overlaps it. So subgroups
are named one at a time, and each is allowed for before the next is sought. This only chooses what
is told. It cannot change a verdict.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.special import ndtri, xlogy

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio
from fairdisc_plugins.measures.subgroups._column_model import ColumnModel
from fairdisc_plugins.measures.subgroups._counting import BLANK, FAVORABLE, OutcomeCells, Tallies
from fairdisc_plugins.measures.subgroups._space import Space

MOST_NAMED = 10
_MOST_COMBINATIONS = 5
_SHORTLIST = 40
_OWN_PART = 0.5
"""The part of a combination's gap that its columns must leave unexplained."""
_NEEDLESS = 0.01
"""The chance of naming one more subgroup where those before it explain everything."""


def explain(
    space: Space, tallies: Tallies, cells: OutcomeCells, fails: Flags, threshold: float
) -> Ints:
    """Places in `tallies`: at least one, if any fails.

    Combinations that fare worse than their columns account for are sought first, so that strong
    single columns cannot crowd them out. Then come the failures with no simpler failure in them.
    """
    failed = np.flatnonzero(fails)
    parents = space.parents(tallies.subgroups)[failed]
    subgroups = tallies.subgroups[failed]
    is_combination = subgroups[:, -2] >= 0
    holds_a_failure = (fails[parents] & (parents >= 0)).any(axis=1)
    holds_a_failure |= (
        np.isin(subgroups, subgroups[~is_combination, -1]).any(axis=1) & is_combination
    )

    rows, simplest = _RowsLeft(space, tallies, cells, threshold), failed[~holds_a_failure]
    named = list(islice(rows.beyond_their_columns(failed[is_combination]), _MOST_COMBINATIONS))
    if not named and len(simplest):
        # From the exact counts, as a sample may have missed every failing subgroup.
        counts = tallies.known[simplest]
        sizes = counts.sum(axis=2).effective.T
        scores = _deviance(*(tallies[simplest].rates.T * sizes), *sizes)
        named.append(rows.take(simplest, scores))
    named += islice(rows.below_the_rest(simplest), MOST_NAMED - len(named))
    return np.array(named, np.intp)


class _RowsLeft:
    """The rows with a known outcome that no named subgroup holds."""

    def __init__(self, space: Space, tallies: Tallies, cells: OutcomeCells, threshold: float):
        self._space, self._subgroups, self._threshold = space, tallies.subgroups, threshold
        self._gaps = np.diff(tallies.rates)[:, 0]
        self._slots, total = cells.slots, cells.counts.sum()
        # Scaled to the effective sample size, weights can be tested as counts.
        self._sizes = (
            cells.counts.weight * (cells.outcome != BLANK) * total.weight / total.weight_sq
        )
        self._is_favorable = cells.outcome == FAVORABLE

    def take(self, candidates: Ints, scores: Floats) -> int:
        """Set aside the best by its chi-squared score. Each condition costs what the best of so
        many needless ones would gain by chance."""
        n_conditions = (self._subgroups[candidates] >= 0).sum(axis=1)
        net = scores - 2 * np.log(len(self._space.conditions)) * n_conditions
        # Scores that differ only by rounding are ties, so that all engines agree.
        best = int(candidates[np.argmax(net >= net.max() - 1e-6 * (1 + abs(net.max())))])
        self._sizes = self._sizes * ~self._space.holds(self._subgroups[[best]], self._slots)[0]
        return best

    def below_the_rest(self, candidates: Ints) -> Iterator[int]:
        total = self._space.summer(self._subgroups[candidates], self._slots)
        while len(candidates):
            amounts = self._sizes * self._is_favorable, self._sizes
            yes, size = map(total, amounts)
            rest_yes, rest = amounts[0].sum() - yes, amounts[1].sum() - size
            scores = _deviance(yes, rest_yes, size, rest)
            stands = (yes * rest < self._threshold * rest_yes * size) & (scores > _bar(candidates))
            if not stands.any():
                return
            yield self.take(candidates[stands], scores[stands])

    def beyond_their_columns(self, candidates: Ints) -> Iterator[int]:
        """Columns may multiply odds or rates, and what either would explain is not named."""
        if not len(candidates):
            return
        on_odds, on_rates = (
            ColumnModel(self._slots, self._is_favorable, on_odds=x) for x in (True, False)
        )
        total = self._space.summer(self._subgroups[candidates], self._slots)
        # A named subgroup becomes a term and keeps its rows, so that a worse one inside it shows.
        everyone = self._sizes
        gaps, sizes = self._gaps[candidates], total(everyone)
        is_left = np.ones(len(candidates), bool)
        while True:
            fit = on_odds.fit(everyone)
            shortfalls = -total(fit.residuals)
            rough = ratio(shortfalls, np.sqrt(total(fit.variances))).round(6)
            # The model absorbs some of a subgroup's own effect, so this first sieve is coarser.
            top = np.flatnonzero(is_left & (shortfalls > gaps * sizes * _OWN_PART / 3))
            top = np.sort(top[np.argsort(-rough[top], kind="stable")[:_SHORTLIST]])
            holds = self._space.holds(self._subgroups[candidates[top]], self._slots)
            inside = np.ascontiguousarray(holds.T).astype(float)
            least = _OWN_PART * gaps[top] * (everyone @ inside)
            scores, missing = fit.test(inside)
            stands = (missing > least) & (scores > _bar(candidates))
            if stands.any():
                stands &= on_rates.fit(everyone).test(inside)[1] > least / 2
            if not stands.any():
                return
            yield (best := self.take(candidates[top[stands]], scores[stands]))
            for model in on_odds, on_rates:
                model.add_term(holds[candidates[top] == best][0])
            is_left[candidates == best] = False


def _bar(candidates: Ints) -> float:
    return float(ndtri(_NEEDLESS / len(candidates)) ** 2)


def _deviance(yes: Floats, rest_yes: Floats, size: Floats, rest: Floats) -> Floats:
    def fit(k: Floats, n: Floats) -> Floats:
        k, no = np.maximum(k, 0), np.maximum(n - k, 0)
        return np.asarray(xlogy(k, ratio(k, k + no, 1.0)) + xlogy(no, ratio(no, k + no, 1.0)))

    return 2 * (fit(yes, size) + fit(rest_yes, rest) - fit(yes + rest_yes, size + rest))
