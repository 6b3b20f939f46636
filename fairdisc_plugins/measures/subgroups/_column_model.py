"""The rates that columns lead one to expect, each with an effect of its own and no interplay."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio

_MOST_STEPS, _LONGEST_STEP, _RIDGE = 12, 4.0, 0.01


class Fit(NamedTuple):
    residuals: Floats
    """Each cell's favourable outcomes, less those expected."""
    variances: Floats
    weighted_terms: Any
    """Terms x cells."""
    inverse_information: Floats

    def test(self, inside: Floats) -> tuple[Floats, Floats]:
        """For cells x subgroups, the score test of one more term for each subgroup: its
        chi-squared and, to first order, the favourable outcomes that the term would take away."""
        shared, spreads = self.weighted_terms @ inside, self.variances @ inside
        shortfalls = -self.residuals @ inside
        information = spreads - (shared * (self.inverse_information @ shared)).sum(axis=0)
        return ratio(shortfalls**2, information), ratio(shortfalls * spreads, information)


class ColumnModel:
    """A term for each slot of each column, which multiplies the odds or else the rate."""

    def __init__(self, slots: Ints, is_favorable: Flags, *, on_odds: bool) -> None:
        self._slots, self._is_favorable, self._on_odds = slots, is_favorable, on_odds
        self._terms: Floats = np.zeros(0)

    def add_term(self, inside: Flags) -> None:
        """Give these cells an effect of their own."""
        self._slots = np.vstack([self._slots, inside])

    def fit(self, sizes: Floats) -> Fit:
        """By Newton's method, from where the last fit ended."""
        design, by_term = self._design()
        self._terms = np.pad(self._terms, (0, design.shape[1] - len(self._terms)))
        usual = ratio(sizes @ self._is_favorable, sizes.sum()).clip(1e-6, 1 - 1e-6)
        for _ in range(_MOST_STEPS):
            effects = design @ self._terms
            rates = expit(logit(usual) + effects) if self._on_odds else usual * np.exp(effects)
            residuals = sizes * (self._is_favorable - rates)
            variances = sizes * rates * (1 - rates * self._on_odds)
            weighted = by_term.copy()
            weighted.data = variances[by_term.indices]
            ridge = _RIDGE * np.eye(len(self._terms))
            inverse = np.linalg.inv((weighted @ design).toarray() + ridge)
            step = inverse @ (by_term @ residuals - _RIDGE * self._terms)
            change = design @ step
            self._terms += step / max(1, np.abs(change).max() / _LONGEST_STEP)
            if variances @ change**2 < 0.002 * variances.sum():
                break
        return Fit(residuals - variances * change, variances, weighted, inverse)

    def _design(self) -> tuple[Any, Any]:
        from scipy.sparse import csr_array

        n_columns, n_cells = self._slots.shape
        starts = np.cumsum([0, *(self._slots.max(axis=1) + 1)])
        places = (self._slots.T + starts[:-1]).ravel()
        entries = np.ones(len(places)), places, np.arange(n_cells + 1) * n_columns
        design = csr_array(entries, (n_cells, starts[-1]))
        return design, design.T.tocsr()
