"""Fit latent classes on some columns of a table."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairdisc_plugins._utils.arrays import Flags
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.threads import Threads
from fairdisc_plugins._utils.wording import counted, listing
from fairdisc_plugins.latent._classes import LatentClasses
from fairdisc_plugins.latent._indicators import Indicators
from fairdisc_plugins.latent._problem import Problem
from fairdisc_plugins.latent._search import Search
from fairdisc_plugins.latent._selection import Selection, most_classes, n_parameters
from fairdisc_plugins.latent._settings import Settings
from fairdisc_plugins.latent._small_classes import are_small, find_outliers, without_thin_means
from fairdisc_plugins.tables import MAX_CELLS, MIN_NAMED_ROWS, Cells, Table, respelling_notes

_MOST_REFITS = 5


class _OutliersFoundError(Exception):
    def __init__(self, outliers: Flags) -> None:
        self.outliers = outliers


def fit_classes(table: Table, columns: Sequence[str], settings: Settings) -> LatentClasses:
    if settings.missing == "drop":
        table = table.complete(columns)
    seed = as_seed(settings.random_state)
    indicators = settings.choose_indicators(table, columns, settings.continuous).pool_rare(table)
    cells = indicators.cells(table, seed)
    sampled = len(cells) > MAX_CELLS or table.cells(indicators.codings, indicators.numbers) is None

    # An outlier takes a class to itself at every count. Were such fits only refused, one wild
    # value would leave a single class, in which all groups look alike.
    outliers = np.zeros(cells.numbers.shape, bool)
    for refits_left in range(_MOST_REFITS, -1, -1):
        try:
            with Threads(settings.n_jobs) as threads:
                fitted = _fit_cells(indicators, cells, settings, seed, threads, refits_left > 0)
            break
        except _OutliersFoundError as found:
            outliers |= found.outliers
            cells = replace(cells, numbers=np.where(outliers, np.nan, cells.numbers))

    notes = respelling_notes(indicators.codings)
    if indicators.pooled:
        notes.append(
            f"The classes do not tell apart the levels of {listing(indicators.pooled)} that under "
            f"{MIN_NAMED_ROWS} rows have."
        )
    if outliers.any():
        names = [indicators.numbers[j] for j in np.flatnonzero(outliers.any(axis=0))]
        values = counted(cells.counts.rows @ outliers.sum(axis=1), "outlying value")
        notes.append(f"The classes were found without {values} of {listing(names)}.")
    if sampled:
        notes.append(f"The classes were found on a sample of {MAX_CELLS:,} rows.")
    if fitted.n_classes < (low := settings.class_range()[0]):
        notes.append(f"The data supports only {counted(fitted.n_classes, 'class', 'classes')}.")
        if not isinstance(settings.n_components, str):
            warnings.warn(f"{notes[-1]} Add indicators to fit {low}.", stacklevel=4)
    if not fitted.converged:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn("EM did not converge; raise max_iter or tol.", ConvergenceWarning, 4)
    size = float(table.groups([]).counts.effective[0])
    return replace(fitted, columns=list(columns), sampled=sampled, effective_size=size, notes=notes)


def _fit_cells(
    indicators: Indicators,
    cells: Cells,
    settings: Settings,
    seed: int,
    threads: Threads,
    can_refit: bool,
) -> LatentClasses:
    """The best fit whose classes are neither empty, nor alike, nor drawn around a few people."""
    problem = Problem(indicators, cells, settings.missing, seed)
    low, high = settings.class_range()
    high = max(1, min(high, most_classes(problem.sample)))
    max_cycles = -(-settings.max_iter // 3)
    search = Search(problem.sample, problem.draws, settings.n_init, max_cycles, threads)
    criterion = settings.n_components if isinstance(settings.n_components, str) else "bic"
    selection = Selection(search, problem.rows, criterion, seed)

    for fit in selection.best_first(range(min(low, high), high + 1), settings.tol):
        final = fit if problem.whole is None else search.polish(fit, problem.whole, settings.tol)
        mixture = problem.mixture(final.theta)
        assessment = mixture.assess(cells)
        small = are_small(assessment.rows) & bool(indicators.numbers)
        if can_refit and small.any() and (outliers := find_outliers(mixture, cells, small)).any():
            raise _OutliersFoundError(outliers)
        if (filled := without_thin_means(mixture, assessment)) is not mixture:
            mixture, assessment = filled, filled.assess(cells)
        if assessment.assigned.all() and not small.any() and not mixture.has_twins():
            break

    chosen = len(mixture.sizes)
    candidates = {k: problem.mixture(other.theta) for k, other in sorted(selection.fits.items())}
    return LatentClasses(
        settings=settings,
        columns=indicators.columns,
        mixture=mixture,
        log_likelihood=assessment.log_likelihood,
        n_parameters=n_parameters(problem.sample, chosen),
        entropy=assessment.entropy,
        converged=fit.converged,
        sampled=False,
        selection=selection.table(problem.log_likelihood_shift),
        candidates=candidates | {chosen: mixture},
    )
