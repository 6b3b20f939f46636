"""Two samples over the same levels: how strongly they differ, and whether chance explains it.

Every array is comparisons x levels. "Chance" is always the same thing: the rows of both samples
are dealt between them at random. Nothing is simulated, so p-values can be as small as the many
comparisons of a gate require.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, gammaln, logsumexp, xlogy

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio
from fairdisc_plugins.tables import Counts

_LARGE_MEAN, _TERMS = 6.0, 26
_SPARSE = 0.8
_CONTINUITY = 0.25
_CONCENTRATIONS = 4.0 ** np.arange(-3, 3)


def corrected_cramers_v(
    phi_squared: Floats, n_rows: Floats, n_columns: Floats, n: Floats
) -> Floats:
    """Bergsma's V = sqrt((φ² - (r - 1)(c - 1) / (n - 1)) / min(r~ - 1, c~ - 1)).

    r~ = r - (r - 1)² / (n - 1), and likewise c~. A constant or an all-unique column scores 0.
    """
    r, c = n_rows - 1, n_columns - 1
    room = np.minimum(r - ratio(r**2, n - 1, np.inf), c - ratio(c**2, n - 1, np.inf))
    return _root(ratio(phi_squared - ratio(r * c, n - 1), np.where(room > 1e-9, room, 0.0)))


class Contrast:
    def __init__(self, first: Counts, second: Counts) -> None:
        self._sides = first, second
        self._totals = first.sum(axis=1)[:, None], second.sum(axis=1)[:, None]
        self._p, self._q = first.shares, second.shares
        self._n_p, self._n_q = (total.effective for total in self._totals)
        self._pooled = self._p * self._n_p + self._q * self._n_q
        self._n_levels = np.count_nonzero(self._pooled, axis=1) + 0.0

    def p_values(self) -> Floats:
        """The likelihood-ratio (G) test, made safe for small, sparse and weighted tables.

        G is divided by its exact mean under chance over its degrees of freedom, where that exceeds
        one. With two levels it has half of Yates's correction, as all of it would only cost power.
        """
        n, freedom = self._n_p + self._n_q, np.maximum(self._n_levels - 1, 1)
        expected = self._pooled * ratio(self._n_p, n)
        excess = self._p * self._n_p - expected
        yates = (
            np.sign(excess)
            * np.minimum(np.abs(excess), _CONTINUITY)
            * (self._n_levels == 2)[:, None]
        )
        g = _deviance(expected + excess - yates, self._pooled, self._n_p, n).sum(axis=1)
        inflation = self._by_chance(_deviance, _williams_mean) / freedom
        g /= np.maximum(inflation, 1) * np.maximum(self._design_effect(freedom), 1)
        p_values: Floats = chdtrc(freedom, np.maximum(g, 0))
        # Where most levels expect no row of the smaller sample, G can never reach its quantile.
        if (sparse := (inflation < _SPARSE) & (self._n_levels > 2)).any():
            clumping = _clumping_p_value(*(side.effective[sparse] for side in self._sides))
            p_values[sparse] = np.minimum(2 * np.minimum(p_values[sparse], clumping), 1)
        return p_values

    def _design_effect(self, freedom: Floats) -> Floats:
        """Rao and Scott's correction, for heavy weights that fall on rare levels."""
        if all(side.weight is side.weight_sq for side in self._sides):
            return np.ones_like(freedom)
        squares = sum(
            side.weight_sq * ratio(total.weight, total.weight_sq) ** 2
            for side, total in zip(self._sides, self._totals, strict=True)
        )
        rarity = 1 - ratio(self._pooled, self._n_p + self._n_q)
        return np.asarray((rarity * ratio(squares, self._pooled)).sum(axis=1) / freedom)

    @cached_property
    def _margins(self) -> tuple[Ints, Ints, Floats, Floats, Floats]:
        """Each comparison's distinct level sizes, as whole numbers: the comparison, how many
        levels have that size, the size, the smaller sample's rows, and all rows."""
        sizes = np.where(self._pooled > 0, np.maximum(np.rint(self._pooled), 1), 0)
        total = np.maximum(sizes.sum(axis=1), 2)
        share = ratio(np.minimum(self._n_p, self._n_q), self._n_p + self._n_q)[:, 0]
        smaller = np.maximum(np.rint(total * share), 1)
        sizes.sort(axis=1)
        starts = np.flatnonzero(np.diff(sizes, axis=1, prepend=-1))
        repeats, size = np.diff(starts, append=sizes.size), sizes.ravel()[starts]
        row = starts[size > 0] // sizes.shape[1]
        return row, repeats[size > 0], size[size > 0], smaller[row], total[row]

    def _by_chance(self, term: Callable[..., Floats], large_mean: Callable[..., Floats]) -> Floats:
        """The mean under chance of Σ term(a, m, n, N) over levels, where a of a level's m rows are
        among the smaller sample's n of N. It is a hypergeometric sum, or `large_mean(m, n, N)`."""
        row, repeats, *margins = self._margins
        means = large_mean(*margins)
        if (small := margins[0] * margins[1] < _LARGE_MEAN * margins[2]).any():
            m, n, total = (margin[small] for margin in margins)
            a = np.maximum(m + n - total, 0)
            chance = np.exp(
                _log_choose(m, a) + _log_choose(total - m, n - a) - _log_choose(total, n)
            )
            most, mean, mass = np.minimum(m, n), np.zeros(len(a)), np.zeros(len(a))
            for _ in range(min(_TERMS, int((most - a).max()) + 1)):
                mean += chance * term(a, m, n, total)
                mass += chance
                chance = chance * (m - a) * (n - a) / ((a + 1) * (total - m - n + a + 1))
                a = np.minimum(a + 1, most)
            means[small] = mean / mass
        return np.bincount(row, repeats * means, len(self._p)) + 0.0


def _root(squares: Floats) -> Floats:
    return np.sqrt(np.where(squares > 1e-12, np.minimum(squares, 1.0), 0.0))


def _deviance(a: Floats, m: Floats, n: Floats, total: Floats) -> Floats:
    """One level's part of G = 2 Σ observed log(observed / expected)."""
    a, rest = np.maximum(a, 0), np.maximum(m - a, 0)
    first, second = ratio(a * total, m * n, 1.0), ratio(rest * total, m * (total - n), 1.0)
    return np.asarray(2 * (xlogy(a, first) + xlogy(rest, second)))


def _williams_mean(m: Floats, n: Floats, total: Floats) -> Floats:
    """One level's part of the mean of G, to Williams's second order."""
    return np.asarray(
        1 - m / total + (total / n + total / (total - n) - 1) * (1 / m - m / total**2) / 6
    )


def _log_choose(n: Floats, k: Floats) -> Floats:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))


def _clumping_p_value(first: Floats, second: Floats) -> Floats:
    """Whether the smaller sample clumps into few levels.

    It is the table's probability under chance over its mean probability under some
    Dirichlet-multinomials. By Markov's inequality that is a valid p-value at any size.
    """
    is_smaller = (first.sum(axis=1) <= second.sum(axis=1))[:, None]
    smaller, sizes = np.where(is_smaller, first, second), first + second
    n, total = smaller.sum(axis=1), sizes.sum(axis=1)
    row, level = np.nonzero(smaller)
    a, m = smaller[row, level], sizes[row, level]

    def log_ordered(base: Callable[[Floats, Floats], Floats]) -> Floats:
        return np.asarray(np.bincount(row, base(m, a), len(n)) - base(total, n))

    by_chance = log_ordered(lambda size, k: gammaln(size + 1) - gammaln(size - k + 1))
    clumped = [
        log_ordered(lambda size, k, c=c: gammaln(c * size + k) - gammaln(c * size))  # type: ignore[misc]
        for c in _CONCENTRATIONS
    ]
    evidence: Floats = logsumexp(clumped, axis=0) - np.log(len(clumped)) - by_chance
    return np.exp(-np.maximum(evidence, 0))
