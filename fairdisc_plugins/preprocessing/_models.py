"""Train a classifier on a raw frame."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import TransformerMixin, is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from fairdisc_plugins._utils.arguments import check_count
from fairdisc_plugins._utils.arrays import Floats, row_batches
from fairdisc_plugins._utils.estimators import seeded
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.preprocessing._inputs import FrameEstimator
from fairdisc_plugins.tables import Categories, MemoryTable, frame_table

_ROWS_AT_ONCE = 1024
_WIDE = 300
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
        check_count("max_levels", self.max_levels)
        _, table, _ = self._read_training(X, None)
        self._levels: dict[str, tuple[Categories, NDArray[Any]]] = {}
        self._scales: dict[str, tuple[float, float, bool]] = {}
        features: list[tuple[str, str]] = []
        for profile in table.profiles(table.columns):
            name = profile.column
            if profile.kind != "category":
                values = table.column(name).numbers
                known = values[np.isfinite(values)]
                has_gaps = len(known) < len(values)
                mean, spread = (known.mean(), known.std()) if len(known) else (0.0, 0.0)
                self._scales[name] = mean, spread if spread > 1e-12 * abs(mean) else 1.0, has_gaps
                features += [(name, name), *[(name, f"{name} is missing")] * has_gaps]
            elif not profile.is_identifier:
                coding = Categories.of(profile)
                sizes = np.bincount(table.codes([coding])[:, 0])
                common = np.argsort(-sizes, kind="stable")[: self.max_levels]
                self._levels[name] = coding, np.sort(common[sizes[common] > 0])
                features += [(name, f"{name}={coding.names[k]}") for k in self._levels[name][1]]
        self.sources_ = np.array([source for source, _ in features], dtype=object)
        self._names = np.array([feature for _, feature in features], dtype=object)
        return self

    def transform(self, X: Any) -> Floats:
        table = frame_table(self._read(X))
        blocks = [self._encode(table, name) for name in dict.fromkeys(self.sources_)]
        matrix = np.empty((table.n_rows, len(self.sources_)))
        for rows in row_batches(table.n_rows if blocks else 0, _ROWS_AT_ONCE):
            matrix[rows] = np.vstack([block[:, rows] for block in blocks]).T
        return matrix

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        check_is_fitted(self)
        return self._names.copy()

    def _encode(self, table: MemoryTable, name: str) -> NDArray[Any]:
        """Features x rows, which is several times quicker to make than the reverse."""
        column = table.column(table.resolve(name)[0])
        if name in self._levels:
            coding, levels = self._levels[name]
            return np.asarray(column.encode(coding) == levels.astype(coding.code_type)[:, None])
        mean, spread, has_gaps = self._scales[name]
        known = np.isfinite(column.numbers)
        scaled = np.where(known, (column.numbers - mean) / spread, 0.0)
        return np.array([scaled, ~known]) if has_gaps else scaled[None]


def default_classifier(n_features: int = 0) -> Any:
    """The model that is used when the user gives none: a logistic regression.

    `n_features` picks the quicker of two solvers, which reach the same answer.
    """
    return LogisticRegression(solver="newton-cg" if n_features > _WIDE else "newton-cholesky")


def choose_classifier(estimator: Any, seed: int, n_features: int = 0) -> Any:
    """A fresh copy of the user's classifier, seeded wherever the user has not seeded it."""
    if estimator is None:
        return default_classifier(n_features)
    if not hasattr(estimator, "__sklearn_tags__") or not is_classifier(estimator):
        raise DefinitionError(f"estimator must be a scikit-learn classifier; got {estimator!r}.")
    return seeded(estimator, seed)


def takes_frames(estimator: Any) -> bool:
    """A pipeline does its own encoding; any other classifier is given a matrix."""
    return isinstance(estimator, Pipeline)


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
    options = {} if (weights == 1).all() else {weight_argument(estimator): weights}
    return estimator.fit(X, y, **options)


def chance_of(model: Any, X: Any, label: Any) -> Floats:
    """The model's belief in `label`, on whatever scale it can give from 0 to 1."""
    classes: Sequence[Any] = list(model.classes_)
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X)[:, classes.index(label)])
    if hasattr(model, "decision_function"):
        return np.asarray(expit(model.decision_function(X) * (2 * classes.index(label) - 1)))
    return np.where(model.predict(X) == label, 0.75, 0.25)
