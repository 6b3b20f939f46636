"""Find the best fit at one class count: race many starts, then move classes while that helps."""

from typing import NamedTuple

import numpy as np

from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.threads import Threads
from fairdisc_plugins.latent._canonical import thin
from fairdisc_plugins.latent._em import climb
from fairdisc_plugins.latent._packing import Packed, Sample, least_variances, pack
from fairdisc_plugins.latent._starts import Starts

_SMALL_SAMPLE_CELLS = 2048
_FIRST_CYCLES = 4
_LARGER_SAMPLE_LOOKUPS = 400_000
_FINALISTS = 3
_MOST_MOVES = 4
_WORTH_A_THREAD = 40_000
"""Look-ups times cycles. To hand over less work takes about as long as to do it."""
# Gains in log-likelihood for each unit of weight.
RACE_TOLERANCE = 1e-6
_NEW_OPTIMUM = 1e-5
_OUT_OF_REACH = 0.5
"""A fit this far behind has merged classes that lie well apart, which only a move can undo."""
_SAMPLING_MARGIN = 40.0
"""A sample's log-likelihoods that differ by this much are over four standard errors apart."""


class Fit(NamedTuple):
    theta: Floats
    log_likelihood: float = -np.inf
    converged: bool = False
    n_starts: int = 1
    """How many starts met at this optimum."""


def advance(
    data: Packed, fits: list[Fit], n_cycles: int, least_gain: float, is_rough: bool = False
) -> list[Fit]:
    """Climb with each fit that has not converged. Each climb stands alone."""
    if not (starts := [fit.theta for fit in fits if not fit.converged]):
        return fits
    thetas, reached, converged = climb(data, np.array(starts), n_cycles, least_gain, is_rough)
    ends = zip(thetas, reached.tolist(), converged.tolist(), strict=True)
    return [fit if fit.converged else Fit(*next(ends), fit.n_starts) for fit in fits]


class Search:
    def __init__(
        self, sample: Sample, draws: Floats, n_starts: int, max_cycles: int, threads: Threads
    ) -> None:
        self.sample, self.threads = sample, threads
        floors = least_variances(sample)
        self.data = pack(sample, floors)
        self.starts = Starts(sample, self.data)
        self.total = float(sample.weights.sum())
        self._n_starts = n_starts
        self._max_cycles = max_cycles

        def thinned(size: int) -> Packed:
            return (
                pack(thin(sample, draws, size)[1], floors) if len(draws) > 2 * size else self.data
            )

        width = len(self.data.joint_levels) + self.data.features.shape[1]
        self._small_sample = thinned(_SMALL_SAMPLE_CELLS)
        self._larger_sample = thinned(max(_SMALL_SAMPLE_CELLS, _LARGER_SAMPLE_LOOKUPS // width))

    def best(self, n_classes: int, rng: np.random.Generator) -> Fit:
        n_starts = self._n_starts if n_classes > 1 else 1
        return self._race(list(self.starts.random(n_starts, n_classes, rng)))

    def relocate(self, fit: Fit, rng: np.random.Generator) -> Fit:
        """Leave a local optimum by adding the most useful class and dropping the least useful.

        An optimum that most starts reached is taken as the best.
        """
        if fit.theta.shape[1] == 1 or fit.n_starts > max(self._n_starts / 2, 5):
            return fit
        for _ in range(_MOST_MOVES):
            largest = np.argsort(-fit.theta[0])[: self._n_starts]
            grown = self._race([self.starts.split(fit.theta, k, rng) for k in largest], 8)
            smallest = np.argsort(grown.theta[0])[: self._n_starts]
            rival = self._race([self.starts.without(grown.theta, k) for k in smallest])
            gain = rival.log_likelihood - fit.log_likelihood
            fit = rival if gain > 0 else fit
            if not gain > _NEW_OPTIMUM * self.total:
                break
        return fit

    def converge(self, theta: Floats, tolerance: float, data: Packed | None = None) -> Fit:
        least_gain = tolerance * self.total
        return advance(data or self.data, [Fit(theta)], self._max_cycles, least_gain)[0]

    def polish(self, fit: Fit, whole: Sample, tolerance: float) -> Fit:
        """Finish on all the cells, of which this search has had a sample."""
        data = pack(whole, self.data.least_variances)
        return self.converge(fit.theta, tolerance * whole.weights.sum() / self.total, data)

    def _race(self, starts: list[Floats], last_cycles: int | None = None) -> Fit:
        """Successive halving. Starts spend their first, clumsy cycles on a small sample, then
        meet a larger one if the data is costly, and only the best few meet all of it."""
        # Few cells make cycles cheap, and an early lead says less than a late one.
        n_cycles = _FIRST_CYCLES * max(1, _SMALL_SAMPLE_CELLS // len(self.sample.weights))
        fits = self._round(
            self._small_sample, list(map(Fit, starts)), min(n_cycles, self._max_cycles)
        )
        before = self._small_sample
        for data, n_left in (self._larger_sample, _FINALISTS), (self.data, 1):
            if data is not before:
                fits = [Fit(self.starts.softened(f.theta), n_starts=f.n_starts) for f in fits]
            before, n_cycles = data, 2
            while len(fits) > n_left:
                fits = self._round(data, fits, n_cycles)
                fits, n_cycles = fits[: max(n_left, -(-len(fits) // 2))], 2 * n_cycles
        return self._round(self.data, fits, last_cycles or self._max_cycles)[0]

    def _round(self, data: Packed, fits: list[Fit], n_cycles: int) -> list[Fit]:
        """Advance every fit, and return those still in the running, best first."""
        least_gain = RACE_TOLERANCE * self.total
        work = (data.joint_levels.size + data.features.size) * n_cycles * len(fits)
        n_batches = max(1, min(self.threads.count, len(fits), work // _WORTH_A_THREAD))
        batches = self.threads.share(
            lambda first: advance(data, fits[first::n_batches], n_cycles, least_gain, True),
            range(n_batches),
        )
        fits = [batches[k % n_batches][k // n_batches] for k in range(len(fits))]
        leader, *others = sorted(fits, key=lambda fit: -fit.log_likelihood)
        # A fit that has stopped behind the leader is out, unless a sample could have misled.
        margin = 0.0 if data is self.data else _SAMPLING_MARGIN * self.total / len(data.weights)
        kept = [leader]
        for fit in others:
            if leader.log_likelihood - fit.log_likelihood > _OUT_OF_REACH * self.total:
                break
            if kept[-1].log_likelihood - fit.log_likelihood <= least_gain / 10:
                kept[-1] = kept[-1]._replace(n_starts=kept[-1].n_starts + fit.n_starts)
            elif not fit.converged or leader.log_likelihood - fit.log_likelihood < margin:
                kept.append(fit)
        return kept
