"""Fit latent classes on some columns of a table."""

import warnings
from collections.abc import Sequence

from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.wording import counted
from fairdisc_plugins.latent._classes import LatentClasses
from fairdisc_plugins.latent._problem import Problem
from fairdisc_plugins.latent._search import Fit, Search
from fairdisc_plugins.latent._selection import Selection, most_classes, n_parameters
from fairdisc_plugins.latent._settings import Settings
from fairdisc_plugins.tables import MAX_CELLS, Table, respelling_notes


def fit_classes(table: Table, columns: Sequence[str], settings: Settings) -> LatentClasses:
    if settings.missing == "drop":
        table = table.complete(columns)
    seed = as_seed(settings.random_state)
    indicators = settings.choose_indicators(table, columns, settings.continuous)
    cells = indicators.cells(table, seed)
    problem = Problem(indicators, cells, settings.missing, seed)
    low, high = settings.class_range()
    high = max(1, min(high, most_classes(problem.sample)))

    search = Search(problem.sample, problem.draws, settings.n_init, -(-settings.max_iter // 3))
    criterion = settings.n_components if isinstance(settings.n_components, str) else "bic"
    selection = Selection(search, problem.rows, criterion, seed)
    finished = {}

    def is_sound(fit: Fit) -> bool:
        if problem.whole is not None:
            fit = search.polish(fit, problem.whole, settings.tol)
        mixture = problem.mixture(fit.theta)
        log_likelihood, entropy, assigned = mixture.assess(cells)
        finished[len(assigned)] = mixture, log_likelihood, entropy
        return bool(assigned.all()) and not mixture.has_twins()

    counts = range(min(low, high), high + 1)
    chosen = selection.choose(counts, settings.tol, settings.n_threads, is_sound)
    mixture, log_likelihood, entropy = finished[chosen]
    converged = selection.fits[chosen].converged
    sampled = len(cells) > MAX_CELLS or table.cells(indicators.codings, indicators.numbers) is None

    notes = respelling_notes(indicators.codings)
    if sampled:
        notes.append(f"The classes were found on a sample of {MAX_CELLS:,} rows.")
    if chosen < low:
        notes.append(f"The data supports only {counted(chosen, 'class', 'classes')}.")
    if chosen < low and not isinstance(settings.n_components, str):
        warnings.warn(f"{notes[-1]} Add indicators to fit {low}.", stacklevel=4)
    if not converged:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn("EM did not converge; raise max_iter or tol.", ConvergenceWarning, 4)
    candidates = {k: problem.mixture(fit.theta) for k, fit in sorted(selection.fits.items())}
    return LatentClasses(
        settings,
        list(columns),
        mixture,
        log_likelihood,
        n_parameters(problem.sample, chosen),
        entropy,
        converged,
        sampled,
        selection.table(problem.log_likelihood_shift),
        candidates | {chosen: mixture},
        float(table.groups([]).counts.effective[0]),
        notes,
    )
