"""Rates, such as that of a favourable outcome, and bounds on how two of them differ.

Counts are groups x (no, yes).
"""

from collections.abc import Callable

import numpy as np
from scipy.special import betaincinv

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio
from fairdisc_plugins.stats.noise import heaviness
from fairdisc_plugins.tables import Counts

type RateFunction = Callable[[Floats, Floats], Floats]

Z = 1.959964
"""The half-width of a 95% interval, in standard errors."""
_STEP = np.pi / 16
_ANGLES = (np.arange(8) + 0.5) * _STEP


def rates_of(counts: Counts) -> Floats:
    """Each group's rate of yes; NaN where it has no rows."""
    return ratio(counts.weight[:, 1], counts.weight.sum(axis=1), np.nan)


def rate_gap(counts: Counts) -> float:
    """The highest rate less the lowest; NaN unless two groups have one."""
    rates = _known_rates(counts)
    return float(np.ptp(rates)) if len(rates) > 1 else np.nan


def rate_ratio(counts: Counts) -> float:
    """The lowest rate over the highest; NaN unless two groups have one and someone has a yes."""
    rates = _known_rates(counts)
    return float(ratio(rates.min(), rates.max(), np.nan)) if len(rates) > 1 else np.nan


def lower_over_higher(a: Floats, b: Floats) -> Floats:
    """Two rates of zero are equal."""
    return ratio(np.minimum(a, b), np.maximum(a, b), 1.0)


def wilson_interval(rate: Floats, n: Floats, z: float | Floats = Z) -> tuple[Floats, Floats]:
    """(p + z²/2n ± z √(p(1 - p)/n + z²/4n²)) / (1 + z²/n)."""
    spread = ratio(z**2, n, np.nan)
    half = np.sqrt(spread * rate * (1 - rate) + spread**2 / 4)
    return (rate + spread / 2 - half) / (1 + spread), (rate + spread / 2 + half) / (1 + spread)


def rate_limits(counts: Counts, level: float | Floats) -> tuple[Floats, Floats]:
    """Clopper and Pearson's exact limits, each of which misses at most `level` of the time.

    Weights enter as Korn and Graubard's sample size, p(1 - p) / variance, or Kish's if smaller.
    """
    rate, total = np.nan_to_num(rates_of(counts)), counts.sum(axis=1)
    spread = counts.weight_sq[:, 1] * (1 - rate) ** 2 + counts.weight_sq[:, 0] * rate**2
    n = np.minimum(total.effective, ratio(rate * (1 - rate) * total.weight**2, spread, np.inf))
    sizes = np.minimum(n[:, None], total.effective[:, None] / heaviness(counts) * np.ones(2))
    low, high = (
        np.nan_to_num(betaincinv(share * size, (1 - share) * size + 1, level))
        for share, size in zip((rate, 1 - rate), sizes.T, strict=True)
    )
    return low, 1 - high


def rate_bounds(
    function: RateFunction, counts: Counts, first: Ints, second: Ints, levels: Floats
) -> tuple[Floats, Floats]:
    """Bounds on a function of two groups' rates that moves one way as they draw apart.

    This is the method of variance estimates recovery (MOVER): the function's extremes on the
    ellipse whose half-axes reach from the two rates to their own limits. Where the first rate may
    lie on either side of the second, equal rates are among the candidates.
    """
    rates, limits = rates_of(counts), np.empty((2, 2, len(first)))
    for level in np.unique(levels):
        found, chosen = np.array(rate_limits(counts, level)), levels == level
        limits[:, :, chosen] = found[:, first[chosen]], found[:, second[chosen]]
    # The corners of a polygon around the ellipse, so that no extreme falls between two of them.
    along, across = (wave(_ANGLES)[:, None] / np.cos(_STEP / 2) for wave in (np.cos, np.sin))
    a, b = rates[first], rates[second]
    down_a, up_a = (np.clip(a + along * (end - a), 0, 1) for end in limits[0])
    down_b, up_b = (np.clip(b + across * (end - b), 0, 1) for end in limits[1])
    values = np.concatenate([function(down_a, up_b), function(up_a, down_b), function(a, b)[None]])
    may_meet = (down_a <= up_b).any(axis=0) & (up_a >= down_b).any(axis=0)
    met = np.where(may_meet, function(np.array(0.5), np.array(0.5)), values[-1])
    return np.minimum(values.min(axis=0), met), np.maximum(values.max(axis=0), met)


def _known_rates(counts: Counts) -> Floats:
    rates = rates_of(counts)
    return rates[~np.isnan(rates)]
