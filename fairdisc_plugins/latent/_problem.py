"""Translate between the user's cells and the compact, canonical arrays that EM works on."""

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins.latent._canonical import arrange, thin, uniforms
from fairdisc_plugins.latent._indicators import Indicators, Missing
from fairdisc_plugins.latent._mixture import Mixture
from fairdisc_plugins.latent._packing import Sample, item_bounds
from fairdisc_plugins.tables import MAX_CELLS, MIN_NAMED_ROWS, Cells, Coding

_MOST_POLISHED = 500_000
"""Up to this many cells, the best fit on the sample is finished on all of them."""


def _coarse(values: Floats) -> Floats:
    """Single precision, which forgets the order in which an engine summed."""
    mantissa, exponent = np.frexp(values)
    return np.ldexp(mantissa.astype(np.float32).astype(np.float64), exponent)


class Problem:
    """The weights are scaled to the effective sample size, which is what AIC and BIC need. It
    does not depend on the scale of sampling weights, and counts clusters where there are any."""

    def __init__(self, indicators: Indicators, cells: Cells, missing: Missing, seed: int) -> None:
        self.indicators = indicators
        self._levels = [
            self._observed(coding, codes, cells.counts.rows, missing)
            for coding, codes in zip(indicators.codings, cells.codes.T, strict=True)
        ]
        self._items = [j for j, levels in enumerate(self._levels) if len(levels)]
        codes = np.empty((len(self._items), len(cells)), cells.codes.dtype)
        for place, j in enumerate(self._items):
            compact = np.full(indicators.codings[j].n_codes, len(self._levels[j]), codes.dtype)
            compact[self._levels[j]] = np.arange(len(self._levels[j]))
            compact.take(cells.codes[:, j], out=codes[place])

        total = cells.counts.sum()
        weights = _coarse(cells.counts.weight * (total.weight / total.weight_sq))
        present = weights @ ~np.isnan(cells.numbers)
        centre = weights @ np.nan_to_num(cells.numbers) / present
        self.scale = _coarse(
            np.sqrt(weights @ np.nan_to_num(cells.numbers - centre) ** 2 / present)
        )
        self.scale[self.scale == 0] = 1.0
        self.centre = np.round(centre / self.scale, 3) * self.scale
        numbers = (cells.numbers - self.centre) / self.scale

        n_levels = np.array([len(self._levels[j]) for j in self._items], np.intp)
        self._order = arrange(Sample(codes.T, n_levels, numbers, weights))
        self.sample, hashes = self._order.sample, self._order.hashes
        self.rows = cells.counts.rows[self._order.cells]
        self.whole = self.sample if MAX_CELLS < len(cells) <= _MOST_POLISHED else None
        if len(cells) > MAX_CELLS:
            kept, sample = thin(self.sample, uniforms(hashes, seed + 1), MAX_CELLS)
            shrink = min(1.0, MAX_CELLS / sample.weights.sum())
            self.sample = sample._replace(weights=sample.weights * shrink)
            self.rows, hashes = self.rows[kept], hashes[kept]
        self.draws = uniforms(hashes, seed)

    @property
    def log_likelihood_shift(self) -> float:
        """What to add to a log-likelihood to undo the standardising of the numbers."""
        present = self.sample.weights @ ~np.isnan(self.sample.numbers)
        return -float(present @ np.log(self.scale[self._order.numbers]))

    def mixture(self, theta: Floats) -> Mixture:
        """Name the parameters, and order the classes from largest to smallest."""
        theta = theta[:, np.argsort(-theta[0], kind="stable")]
        bounds = item_bounds(self.sample.n_levels)
        tables = [np.zeros((coding.n_codes, theta.shape[1])) for coding in self.indicators.codings]
        for start, item in zip(bounds[:-1], self._order.items, strict=True):
            j = self._items[item]
            tables[j][self._levels[j]] = theta[start + self._order.level_ranks[item][:-1]]
        restore = np.argsort(self._order.numbers)
        means, variances = (half[restore] for half in np.split(theta[bounds[-1] :], 2))
        scale, centre = self.scale[:, None], self.centre[:, None]
        return Mixture(
            self.indicators, theta[0], tuple(tables), means * scale + centre, variances * scale**2
        )

    def order(self) -> tuple[Ints, list[tuple[int, Ints]], Ints]:
        """The canonical order in the user's terms: the cells, each coding's place with the codes
        that occur, and the numbers."""
        levels = [
            (
                self._items[item],
                self._levels[self._items[item]][np.argsort(self._order.level_ranks[item][:-1])],
            )
            for item in self._order.items
        ]
        return self._order.cells, levels, self._order.numbers

    @staticmethod
    def _observed(coding: Coding, codes: Ints, rows: Floats, missing: Missing) -> Ints:
        """The codes to score. Rare levels that are few even together count as no answer."""
        is_scored = np.zeros(coding.n_codes, bool)
        is_scored[codes.astype(np.intp)] = True
        is_scored[coding.missing_code] &= missing == "level"
        is_scored[coding.unseen_code] = (
            is_scored[coding.unseen_code]
            and rows[codes == coding.unseen_code].sum() >= MIN_NAMED_ROWS
        )
        return np.flatnonzero(is_scored)
