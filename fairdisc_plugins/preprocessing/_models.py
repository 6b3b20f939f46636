"""Train a classifier on a raw frame."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn import config_context
from sklearn.base import TransformerMixin, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from fairdisc_plugins._utils.arguments import check_count
from fairdisc_plugins._utils.arrays import Floats, row_batches
from fairdisc_plugins._utils.estimators import record_columns, seeded
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.preprocessing._inputs import FrameEstimator
from fairdisc_plugins.roles import fit_features, is_identifier
from fairdisc_plugins.tables import MemoryTable, frame_table

_ROWS_AT_ONCE = 1024
WIDE = 300
"""Past this many features, forming the Hessian costs more than solving without it."""


class FrameEncoder(TransformerMixin, FrameEstimator):  # type: ignore[misc]
    """Turn a raw frame into a matrix of floats.

    Numbers and dates are standardised. A missing one takes the mean, and sets a flag if the fit
    saw any. A category gives `column=level` indicators for its `max_levels` commonest levels,
    missing included; other levels give zeros. Free text and text identifiers give nothing.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"age": [20, 40], "job": ["a", "b"]})
    >>> FrameEncoder().fit_transform(frame).tolist()
    [[-1.0, 1.0, 0.0], [1.0, 0.0, 1.0]]
    """

    _compares_groups = False

    def __init__(self, max_levels: int = 100) -> None:
        self.max_levels = max_levels

    def fit(self, X: Any, y: Any = None) -> Self:
        _, table, _ = self._read_training(X, None)
        self.fit_table(table, table.columns)
        record_columns(self, table.columns, X)
        return self

    def fit_table(self, table: MemoryTable, columns: list[str]) -> Self:
        """Fit on some columns of a table that is already open."""
        check_count("max_levels", self.max_levels)
        record_columns(self, columns, None)
        self._columns = columns
        self._features = {
            p.column: fit_features(table, p.column, self.max_levels)
            for p in table.profiles(columns)
            if p.kind != "category" or not is_identifier(p)
        }
        sources = [column for column, found in self._features.items() for _ in found.names]
        self.sources_ = np.array(sources, dtype=object)
        return self

    def transform(self, X: Any) -> Floats:
        return self.transform_table(frame_table(self._read(X)))

    def transform_table(self, table: MemoryTable) -> Floats:
        blocks = [found.encode(table) for found in self._features.values()]
        matrix = np.empty((table.n_rows, len(self.sources_)))
        for rows in row_batches(table.n_rows if blocks else 0, _ROWS_AT_ONCE):
            matrix[rows] = np.vstack([block[:, rows] for block in blocks]).T
        return matrix

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        check_is_fitted(self)
        return np.array([x for found in self._features.values() for x in found.names], dtype=object)


class DefaultClassifier(LogisticRegression):  # type: ignore[misc]
    """A logistic regression that takes the quicker of two solvers, which reach the same answer."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        asked: str = self.get_params()["solver"]
        if asked == "newton-cholesky" and np.shape(X)[-1] > WIDE:
            self.solver = "newton-cg"
        try:
            super().fit(X, y, sample_weight)
        finally:
            self.solver = asked
        return self


def default_classifier() -> Any:
    """The model that is used when the user gives none: a logistic regression."""
    return DefaultClassifier(solver="newton-cholesky")


def is_default(estimator: Any) -> bool:
    """Whether it is a `default_classifier` whose settings nobody has changed, but for its seed."""
    if type(estimator) is not DefaultClassifier:
        return False
    return bool(
        estimator.get_params() | {"random_state": None} == default_classifier().get_params()
    )


def choose_classifier(estimator: Any, seed: int) -> Any:
    """A fresh copy of the user's classifier, seeded wherever the user has not seeded it."""
    if estimator is None:
        return default_classifier()
    if not hasattr(estimator, "__sklearn_tags__") or not is_classifier(estimator):
        raise DefinitionError(f"estimator must be a scikit-learn classifier; got {estimator!r}.")
    return seeded(estimator, seed)


def group_classifiers(estimator: Any) -> list[Any]:
    """A linear model, and the user's own kind, which can find any proxy that it can use."""
    linear = default_classifier()
    if takes_frames(estimator):
        linear = make_pipeline(FrameEncoder(), linear)
    if is_linear(estimator) or is_frozen(estimator) or not hasattr(estimator, "predict_proba"):
        return [linear]
    return [linear, estimator]


def is_linear(estimator: Any) -> bool:
    return isinstance(estimator, LogisticRegression)


def is_frozen(estimator: Any) -> bool:
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    return isinstance(last, FrozenEstimator)


def takes_frames(estimator: Any) -> bool:
    """A pipeline does its own encoding, and a frozen model has never seen ours. Any other
    classifier is given a matrix."""
    return isinstance(estimator, Pipeline | FrozenEstimator)


def weight_argument(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_argument(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise DefinitionError(
            f"{type(estimator).__name__}.fit takes no sample_weight, so it cannot be reweighed."
        )
    return "sample_weight"


def fit_weighted(estimator: Any, X: Any, y: Any, weights: Floats) -> Any:
    if (weights == 1).all():
        return estimator.fit(X, y)
    # Routing would refuse the weights unless the user had asked for them at every step.
    with config_context(enable_metadata_routing=False):
        return estimator.fit(X, y, **{weight_argument(estimator): weights})


def chance_of(model: Any, X: Any, label: Any) -> Floats:
    """The model's belief in `label`, on whatever scale it can give from 0 to 1."""
    classes: Sequence[Any] = list(model.classes_)
    if label not in classes:
        return np.zeros(len(X))
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X)[:, classes.index(label)])
    if hasattr(model, "decision_function"):
        return np.asarray(expit(model.decision_function(X) * (2 * classes.index(label) - 1)))
    return np.where(model.predict(X) == label, 0.75, 0.25)
