"""The latent class model, as a scikit-learn estimator."""

import json
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from fairdisc_plugins._utils.arguments import (
    Columns,
    as_list,
    check_choice,
    check_count,
    check_number,
)
from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.estimators import as_named_frame, as_seed, record_columns
from fairdisc_plugins._utils.stored import reading, require
from fairdisc_plugins._utils.wording import counted, listing
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.latent._indicators import Continuous, Indicators, Missing
from fairdisc_plugins.latent._mixture import Mixture
from fairdisc_plugins.latent._problem import Problem
from fairdisc_plugins.latent._search import Fit, Search
from fairdisc_plugins.latent._selection import Criterion, Selection, most_classes, n_parameters
from fairdisc_plugins.tables import (
    MAX_CELLS,
    MemoryTable,
    Scorer,
    Table,
    WeightType,
    as_table,
    frame_table,
    respelling_notes,
)

MAX_CLASSES = 200
_FORMAT, _VERSION = "fairdisc-latent-class-model", 1
_STORED_RESULTS = ("log_likelihood", "n_parameters", "entropy", "converged", "sampled")


class UnseenLevelWarning(UserWarning):
    """Some values were not in the data that the model was fitted on."""


class LatentClassModel(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """A mixture of classes, within each of which the columns are independent.

    It takes raw frames. Text, booleans and numbers with at most 20 values are categories.

    Parameters
    ----------
    n_components
        A class count, or how to choose one: the lowest `"bic"` or `"aic"`, or the `"elbow"` of the
        10-fold cross-validated log-likelihood.
    component_range
        The smallest and largest count to choose from. Counts that the data cannot identify are
        left out.
    n_init
        Random starts at each count.
    continuous
        `"bins"` cuts many-valued numbers at quantiles; `"gaussian"` models them as they are.
    n_bins
        How many quantile bins. A very common value gets a bin to itself.
    categorical
        Numeric columns whose values are codes, however many there are.
    missing
        `"level"` makes missing a level, `"ignore"` skips the value, and `"drop"` skips the row. A
        Gaussian column has no levels, so there `"level"` skips the value.
    max_iter, tol
        The most EM steps for one fit, and the gain in log-likelihood for each row at which it ends.
    n_jobs
        Threads; -1 is one for each core. Results do not depend on it.

    Attributes
    ----------
    n_components_, n_parameters_, converged_
    class_sizes_
        The classes' shares. Classes are numbered from largest to smallest.
    log_likelihood_
        The weighted total over the rows.
    entropy_
        From 0 to 1, where every row's class is certain.
    profiles_
        A frame of each level's probability, or a number's mean and deviation, in each class.
    selection_
        A frame of the log-likelihood, AIC and BIC at each count tried.
    sampled_
        Whether the fit used a sample, as it does past 50,000 distinct rows.

    Examples
    --------
    >>> rows = [("a", "a", "a")] * 60 + [("b", "b", "b")] * 30 + [("a", "b", "b")] * 10
    >>> model = LatentClassModel(2).fit(pd.DataFrame(rows, columns=["x", "y", "z"]))
    >>> model.class_sizes_.round(2).tolist()
    [0.6, 0.4]
    """

    def __init__(
        self,
        n_components: int | Criterion = "bic",
        *,
        component_range: tuple[int, int] = (2, 10),
        n_init: int = 20,
        continuous: Continuous = "bins",
        n_bins: int = 5,
        categorical: Columns | None = None,
        missing: Missing = "level",
        max_iter: int = 10_000,
        tol: float = 1e-10,
        n_jobs: int | None = -1,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.component_range = component_range
        self.n_init = n_init
        self.continuous = continuous
        self.n_bins = n_bins
        self.categorical = categorical
        self.missing = missing
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: None = None,
        sample_weight: str | ArrayLike | None = None,
        weight_type: WeightType | None = None,
    ) -> Self:
        """Fit on every column of `X`.

        `sample_weight` is an array or a column's name. Unless `weight_type` says otherwise, whole
        numbers count rows, as elsewhere in scikit-learn, and other weights are sampling weights.
        """
        table = as_table(as_named_frame(self, X), sample_weight, weight_type, whole="frequency")
        self.fit_table(table.narrow(table.columns), table.columns)
        record_columns(self, table.columns, X)
        return self

    def fit_table(self, table: Table, columns: Sequence[str]) -> Self:
        """Fit on some columns of a table that is already open."""
        low, high = self.check_parameters()
        if self.missing == "drop":
            table = table.complete(columns)
        seed = as_seed(self.random_state)
        indicators = self.choose_indicators(table, columns, self.continuous)
        cells = indicators.cells(table, seed)
        problem = Problem(indicators, cells, self.missing, seed)
        high = max(1, min(high, most_classes(problem.sample)))

        search = Search(problem.sample, problem.draws, self.n_init, -(-self.max_iter // 3))
        criterion = self.n_components if isinstance(self.n_components, str) else "bic"
        selection = Selection(search, problem.rows, criterion, seed)

        def is_sound(fit: Fit) -> bool:
            if problem.whole is not None:
                fit = search.polish(fit, problem.whole, self.tol)
            self.mixture_ = problem.mixture(fit.theta)
            self.log_likelihood_, self.entropy_, assigned = self.mixture_.assess(cells)
            return bool(assigned.all()) and not self.mixture_.has_twins()

        counts = range(min(low, high), high + 1)
        chosen = selection.choose(counts, self.tol, joblib.effective_n_jobs(self.n_jobs), is_sound)
        self.n_parameters_ = n_parameters(problem.sample, chosen)
        self.converged_ = selection.fits[chosen].converged
        self.sampled_ = (
            len(cells) > MAX_CELLS or table.cells(indicators.codings, indicators.numbers) is None
        )
        self.selection_ = selection.table(problem.log_likelihood_shift)
        self.candidates_ = {
            count: problem.mixture(fit.theta).scorer
            for count, fit in sorted(selection.fits.items())
        }
        self.columns_ = list(columns)
        record_columns(self, self.columns_, table)
        self.notes_ = respelling_notes(indicators.codings)
        if self.sampled_:
            self.notes_.append(f"The classes were found on a sample of {MAX_CELLS:,} rows.")
        if chosen < low:
            self.notes_.append(f"The data supports only {counted(chosen, 'class', 'classes')}.")
        if chosen < low and not isinstance(self.n_components, str):
            warnings.warn(f"{self.notes_[-1]} Add indicators to fit {low}.", stacklevel=3)
        if not self.converged_:
            warnings.warn("EM did not converge; raise max_iter or tol.", ConvergenceWarning, 3)
        return self

    def check_parameters(self) -> tuple[int, int]:
        """Refuse bad parameters, and return the smallest and largest class count to try."""
        check_choice("continuous", self.continuous, Continuous)
        check_choice("missing", self.missing, Missing)
        check_count("n_init", self.n_init)
        check_count("n_bins", self.n_bins, low=2)
        check_count("max_iter", self.max_iter)
        check_number("tol", self.tol)
        if isinstance(self.n_components, str):
            check_choice("n_components", self.n_components, Criterion)
            ends = [check_count("component_range", end) for end in as_list(self.component_range)]
            if len(ends) != 2 or ends[0] > ends[1]:
                raise DefinitionError("component_range must be (smallest count, largest count).")
        else:
            ends = [check_count("n_components", self.n_components)] * 2
        if ends[1] > MAX_CLASSES:
            raise DefinitionError(f"The limit is {MAX_CLASSES} classes; got {ends[1]:,}.")
        return ends[0], ends[1]

    def choose_indicators(
        self, table: Table, columns: Sequence[str], continuous: Continuous
    ) -> Indicators:
        """How this model's parameters would have it read these columns."""
        categorical = table.resolve(self.categorical)
        return Indicators.choose(
            table, columns, continuous=continuous, n_bins=self.n_bins, categorical=categorical
        )

    @property
    def n_components_(self) -> int:
        return len(self.mixture_.sizes)

    @property
    def class_sizes_(self) -> Floats:
        return self.mixture_.sizes

    @property
    def profiles_(self) -> pd.DataFrame:
        return self.mixture_.profiles().loc[self.columns_]

    def describe_class(self, k: int, most: int = 3) -> list[str]:
        """In words, the traits that most set class `k` apart."""
        return self.mixture_.describe(k, most)

    def scorer_for(self, table: Table) -> Scorer:
        """The scoring table, under the names that `table` has for the fitted columns."""
        check_is_fitted(self)
        scorer = self.mixture_.scorer
        return scorer.renamed(dict(zip(scorer.columns, table.resolve(scorer.columns), strict=True)))

    def predict(self, X: Any) -> Ints:
        """Each row's likeliest class. An unseen level is skipped, with a warning."""
        return np.asarray(self._scores(X).argmax(axis=1))

    def predict_proba(self, X: Any) -> Floats:
        return softmax(self._scores(X), axis=1)

    def fit_predict(self, X: Any, y: None = None, **weights: Any) -> Ints:
        return self.fit(X, **weights).predict(X)

    def score_samples(self, X: Any) -> Floats:
        """Each row's log-likelihood."""
        return np.asarray(logsumexp(self._scores(X), axis=1))

    def score(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log-likelihood of a row."""
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        return float(np.average(self.score_samples(X), weights=weights))

    def count_unseen(self, X: Any) -> dict[str, int]:
        """For each column that has any, the rows whose level the fit never saw."""
        table = X if isinstance(X, Table) else self._open(X)
        codings = self.scorer_for(table).codings
        found = table.crosstabs(table.groups([]), codings)
        unseen = {}
        for coding, known, counts in zip(codings, self.mixture_.probabilities, found, strict=True):
            is_new = known[:, 0] == 0
            is_new[coding.missing_code] &= self.missing == "level"
            unseen[coding.column] = round(counts.rows[0, is_new].sum())
        return {column: n_rows for column, n_rows in unseen.items() if n_rows}

    def to_dict(self) -> dict[str, Any]:
        """The fitted model as plain values, which hold no rows."""
        check_is_fitted(self)
        parameters = self.get_params() | {
            "random_state": as_seed(self.random_state),
            "categorical": as_list(self.categorical) or None,
        }
        document = {
            "format": _FORMAT,
            "version": _VERSION,
            "parameters": parameters,
            "columns": self.columns_,
            **self.mixture_.to_json(),
            **{name: getattr(self, f"{name}_") for name in _STORED_RESULTS},
            "selection": self.selection_.reset_index().to_dict("list"),
        }
        plain: dict[str, Any] = json.loads(json.dumps(document, default=np.generic.item))
        return plain

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)

    @classmethod
    def from_json(cls, stored: str | Mapping[str, Any]) -> Self:
        """Read what `to_json` or `to_dict` gave."""
        with reading(stored, _FORMAT, _VERSION) as document:
            model = cls(**document["parameters"])
            model.component_range = tuple(document["parameters"]["component_range"])
            model.check_parameters()
            model.mixture_ = Mixture.from_json(document)
            model.columns_ = list(document["columns"])
            complete = sorted(model.columns_) == sorted(model.mixture_.indicators.columns)
            require(complete and model.columns_, "its columns and its indicators differ")
            for name in _STORED_RESULTS:
                setattr(model, f"{name}_", document[name])
            model.selection_ = pd.DataFrame(document["selection"]).set_index("n_components")
        model.candidates_, model.notes_ = {}, []
        record_columns(model, model.columns_, None)
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _open(self, X: Any) -> MemoryTable:
        check_is_fitted(self)
        return frame_table(as_named_frame(self, X, self.columns_))

    def _scores(self, X: Any) -> Floats:
        table = self._open(X)
        scorer = self.scorer_for(table)
        if unseen := self.count_unseen(table):
            where = (f"{counted(n_rows, 'row')} of '{name}'" for name, n_rows in unseen.items())
            message = f"Levels that the fit never saw are skipped in {listing(where, quote=False)}."
            warnings.warn(message, UnseenLevelWarning, stacklevel=3)
        batches = scorer.in_batches(table.codes(scorer.codings), table.numbers(scorer.numbers))
        return np.concatenate([scores for _, scores in batches])
