"""Choose the class count."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.latent._packing import Packed, Sample
from fairdisc_plugins.latent._search import RACE_TOLERANCE, Fit, Search, advance
from fairdisc_plugins.latent._settings import Criterion

N_FOLDS = 10


def n_parameters(sample: Sample, n_classes: int) -> int:
    per_class = int((sample.n_levels - 1).sum()) + 2 * sample.numbers.shape[1]
    return int(n_classes * (per_class + 1) - 1)


def most_classes(sample: Sample) -> int:
    """The data identifies no more parameters than its table has free cells, and no more classes
    than it has distinct rows."""
    if sample.numbers.shape[1]:
        return len(sample.weights)
    n_patterns: int = math.prod(sample.n_levels.tolist())
    return min(len(sample.weights), n_patterns // (n_parameters(sample, 1) + 1))


def elbow(scores: pd.Series[float]) -> int:
    """The count whose score lies furthest above the line from the first count's to the best's.

    >>> elbow(pd.Series([-9.0, -5.0, -4.5, -4.4, -4.6], index=[2, 3, 4, 5, 6]))
    3
    """
    counts, values = scores.index.to_numpy(), scores.to_numpy()
    best = int(values.argmax())
    above = values[: best + 1] - np.interp(counts[: best + 1], counts[[0, best]], values[[0, best]])
    return int(counts[above.argmax() if above.max() > 0 else best])


class Selection:
    """Fits at several counts, and the choice among them. `rows` has each cell's row count."""

    def __init__(self, search: Search, rows: Floats, criterion: Criterion, seed: int) -> None:
        self.fits: dict[int, Fit] = {}
        self._search = search
        self._criterion = criterion
        self._seed = seed
        self._refined: set[int] = set()
        self._held_out: dict[int, float] = {}
        self._folds = self._split(rows) if criterion == "elbow" else []

    def best_first(self, counts: Sequence[int], tolerance: float) -> Iterator[Fit]:
        """Fit every count, and yield the best. To ask for another is to discard that one."""
        # The largest counts take longest, so each half starts with them.
        fits, middle = [partial(self._fit, count) for count in reversed(counts)], len(counts) // 2
        self._run(fits[middle:])
        # If the best of the smaller counts has beaten a larger one, it is likely to win. To refine
        # it beside the remaining fits keeps every thread busy.
        has_peaked = not self._folds and self._best() < max(self.fits)
        self._run([*(self._refinements() if has_peaked else []), *fits[:middle]])
        while True:
            while refinements := self._refinements():
                self._run(refinements)
            best = self._best()
            self.fits[best] = self._search.converge(self.fits[best].theta, tolerance)
            yield self.fits[best]
            if best == 1:
                return
            del self.fits[best]
            if not self.fits:
                self._fit(min(best, counts[0]) - 1)

    def table(self, shift: float = 0.0) -> pd.DataFrame:
        """The criteria at each count, with `shift` added to every log-likelihood."""
        index = pd.Index(sorted(self.fits), name="n_components")
        return pd.DataFrame(self._criteria(shift), index=index)

    def _criteria(self, shift: float = 0.0) -> dict[str, Floats]:
        counts = sorted(self.fits)
        fit = shift + np.array([self.fits[count].log_likelihood for count in counts])
        size = np.array([n_parameters(self._search.sample, count) for count in counts])
        columns = {
            "log_likelihood": fit,
            "n_parameters": size,
            "aic": 2 * size - 2 * fit,
            "bic": size * math.log(self._search.total) - 2 * fit,
        }
        if self._folds:
            columns["held_out_log_likelihood"] = shift + np.array(
                [self._held_out[k] for k in counts]
            )
        return columns

    def _best(self) -> int:
        if self._criterion == "elbow":
            return elbow(self.table()["held_out_log_likelihood"])
        return sorted(self.fits)[int(self._criteria()[self._criterion].argmin())]

    def _refinements(self) -> list[Callable[[], None]]:
        """A neighbour of the best count may have lost on AIC or BIC only by unlucky starts."""
        best = self._best()
        rivals = [best] if self._folds else [best + 1, best, best - 1]
        return [partial(self._refine, k) for k in rivals if k in self.fits.keys() - self._refined]

    def _run(self, tasks: Sequence[Callable[[], None]]) -> None:
        if len(tasks) == 1:
            tasks[0]()
        elif tasks:
            done = self._search.threads.map(lambda task: task(), tasks)
            list(progress(done, "Fitting latent classes", len(tasks)))

    def _fit(self, count: int) -> None:
        fit = self._search.best(count, np.random.default_rng([self._seed, count]))
        self.fits[count] = fit
        self._held_out[count] = sum(self._score_fold(fit, *fold) for fold in self._folds)

    def _refine(self, count: int) -> None:
        rng = np.random.default_rng([self._seed, count, 1])
        self.fits[count] = self._search.relocate(self.fits[count], rng)
        self._refined.add(count)

    def _split(self, rows: Floats) -> list[tuple[Packed, Packed]]:
        """Deal each cell's rows among the folds. Returns the training and test data of each."""
        data, whole = self._search.data, np.maximum(np.rint(rows), 1).astype(np.int64)
        dealt = np.random.default_rng(self._seed).multinomial(whole, [1 / N_FOLDS] * N_FOLDS)
        held = np.pad(dealt.T / whole, [(0, 0), (0, len(data.weights) - len(rows))]) * data.weights
        return [
            (data._replace(weights=data.weights - test), data._replace(weights=test.copy()))
            for test in held
        ]

    def _score_fold(self, fit: Fit, train: Packed, test: Packed) -> float:
        """Refit without the fold, from the full fit, and score the fold."""
        theta = self._search.converge(fit.theta, 100 * RACE_TOLERANCE, train).theta
        # One held-out row at a level that training never saw must not decide the curve.
        levels = slice(1, train.first_mean)
        theta[levels] = np.maximum(theta[levels], 0.1 / self._search.total)
        return advance(test, [Fit(theta)], 0, 0.0)[0].log_likelihood
