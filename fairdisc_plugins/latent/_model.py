"""The latent class model, as a scikit-learn estimator."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted

from fairdisc_plugins import latent
from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.estimators import as_named_frame, record_columns
from fairdisc_plugins._utils.wording import counted, listing
from fairdisc_plugins.latent._classes import RESULTS, LatentClasses
from fairdisc_plugins.latent._indicators import Continuous, Indicators, Missing
from fairdisc_plugins.latent._settings import Criterion, Settings
from fairdisc_plugins.tables import MemoryTable, Scorer, Table, WeightType, as_table, frame_table


class UnseenLevelWarning(UserWarning):
    """Some values were not in the data that the model was fitted on."""


class LatentClassModel(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """A mixture of classes, within each of which the columns are independent.

    It takes raw frames. Text, booleans and numbers with at most 20 values are categories.
    Levels that under five rows have share one level, so the model names none of them.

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
    >>> import pandas as pd
    >>> rows = [("a", "a", "a")] * 60 + [("b", "b", "b")] * 30 + [("a", "b", "b")] * 10
    >>> model = LatentClassModel(2).fit(pd.DataFrame(rows, columns=["x", "y", "z"]))
    >>> model.class_sizes_.round(2).tolist()
    [0.6, 0.4]
    """

    def __init__(
        self,
        n_components: int | Criterion = Settings.n_components,
        *,
        component_range: tuple[int, int] = Settings.component_range,
        n_init: int = Settings.n_init,
        continuous: Continuous = Settings.continuous,
        n_bins: int = Settings.n_bins,
        categorical: Columns | None = Settings.categorical,
        missing: Missing = Settings.missing,
        max_iter: int = Settings.max_iter,
        tol: float = Settings.tol,
        n_jobs: int | None = Settings.n_jobs,
        random_state: int | np.random.RandomState | None = Settings.random_state,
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
        return self._hold(latent.fit_classes(table, columns, self.settings()))

    @classmethod
    def of(cls, fitted: LatentClasses) -> Self:
        """An estimator that holds classes which are already fitted."""
        return cls(**vars(fitted.settings))._hold(fitted)

    @property
    def profiles_(self) -> pd.DataFrame:
        return self._fitted().profiles

    def settings(self) -> Settings:
        """The parameters, checked."""
        return Settings(**self.get_params())

    def choose_indicators(
        self, table: Table, columns: Sequence[str], continuous: Continuous
    ) -> Indicators:
        return self.settings().choose_indicators(table, columns, continuous)

    def describe_class(self, k: int, most: int = 3) -> list[str]:
        """In words, the traits that most set class `k` apart."""
        return self._fitted().describe_class(k, most)

    def scorer_for(self, table: Table) -> Scorer:
        return self._fitted().scorer_for(table)

    def predict(self, X: Any) -> Ints:
        """Each row's likeliest class. A new level is skipped, or read as a rare one."""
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
        return self._fitted().count_unseen(X if isinstance(X, Table) else self._open(X))

    def to_dict(self) -> dict[str, Any]:
        """The fitted model as plain values, which hold no rows."""
        return self._fitted().to_dict()

    def to_json(self) -> str:
        return self._fitted().to_json()

    @classmethod
    def from_json(cls, stored: str | Mapping[str, Any]) -> Self:
        """Read what `to_json` or `to_dict` gave."""
        return cls.of(LatentClasses.from_json(stored))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _hold(self, fitted: LatentClasses) -> Self:
        self.fitted_ = fitted
        self.n_components_, self.class_sizes_ = fitted.n_classes, fitted.mixture.sizes
        for name in (*RESULTS, "columns", "mixture", "selection", "notes"):
            setattr(self, f"{name}_", getattr(fitted, name))
        record_columns(self, fitted.columns, None)
        return self

    def _fitted(self) -> LatentClasses:
        check_is_fitted(self)
        return self.fitted_

    def _open(self, X: Any) -> MemoryTable:
        return frame_table(as_named_frame(self, X, self._fitted().columns))

    def _scores(self, X: Any) -> Floats:
        table = self._open(X)
        scorer = self.scorer_for(table)
        if unseen := self.count_unseen(table):
            where = (f"{counted(n_rows, 'row')} of '{name}'" for name, n_rows in unseen.items())
            message = f"Levels that the fit never saw are in {listing(where, quote=False)}."
            warnings.warn(message, UnseenLevelWarning, stacklevel=3)
        batches = scorer.in_batches(table.codes(scorer.codings), table.numbers(scorer.numbers))
        return np.concatenate([scores for _, scores in batches])
