"""Train copies of a classifier on parts of one frame."""

from copy import copy, deepcopy
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from fairdisc_plugins._utils.arrays import Flags, Floats
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.preprocessing._inputs import Labels, select, take
from fairdisc_plugins.preprocessing._models import (
    WIDE,
    DefaultClassifier,
    FrameEncoder,
    fit_weighted,
    is_default,
    is_frozen,
    takes_frames,
)
from fairdisc_plugins.tables import MemoryTable

if TYPE_CHECKING:
    from fairdisc_plugins.preprocessing._logistic import SparseRows

MAX_FEATURES = 5000


class Trials:
    """Some columns of a frame, encoded once in the way that the classifier needs. `table` is that
    frame, opened without weights, so that all sets of columns share one reading of it."""

    def __init__(
        self, estimator: Any, frame: Any, table: MemoryTable, columns: list[str], labels: Labels
    ) -> None:
        self.estimator, self.columns, self.labels = estimator, columns, labels
        self._frame, self._table = frame, table

    @cached_property
    def encoder(self) -> FrameEncoder:
        encoder: FrameEncoder = FrameEncoder().set_output(transform="default")
        encoder.fit_table(self._table, self.columns)
        if len(encoder.sources_) > MAX_FEATURES:
            raise DataError(
                f"The columns make {len(encoder.sources_):,} features; the limit is "
                f"{MAX_FEATURES:,}."
            )
        return encoder

    @property
    def has_features(self) -> bool:
        return bool(self.columns) and len(self.encoder.sources_) > 0

    @cached_property
    def features(self) -> Any:
        if takes_frames(self.estimator):
            return select(self._frame, self.columns)
        return self.encoder.transform_table(self._table)

    @cached_property
    def _training_features(self) -> Any:
        """A wide fit spends its time reading the matrix. Its features are standardised, so single
        precision is finer than the solver's tolerance."""
        is_wide = isinstance(self.estimator, DefaultClassifier) and self.features.shape[1] > WIDE
        return self.features.astype(np.float32) if is_wide else self.features

    @cached_property
    def _sparse_rows(self) -> SparseRows | None:
        if not is_default(self.estimator):
            return None
        # Imported here, as no other classifier has need of Numba.
        from fairdisc_plugins.preprocessing._logistic import SparseRows

        return SparseRows.of(self.features)

    def fit(self, model: Any, truth: Flags, weights: Floats) -> Any:
        """A copy of `model`, trained on the rows that have weight. True is the favourable label.

        The default classifier's problem is convex, so a fitted one is only a quicker start.
        """
        if is_frozen(model):
            return self._checked(model)
        is_warm = isinstance(model, DefaultClassifier) and hasattr(model, "coef_")
        if (fitted := self._fit_sparse(model, truth, weights)) is not None:
            return fitted
        fresh = deepcopy(model).set_params(warm_start=True) if is_warm else clone(model)
        rows, features = np.flatnonzero(weights), self._training_features
        features = features if len(rows) == len(truth) else take(features, rows)
        y = self.labels.classes[truth[rows].astype(np.intp)]
        try:
            return fit_weighted(fresh, features, y, weights[rows])
        except (KeyError, ValueError) as error:
            if not takes_frames(model) or isinstance(error, DefinitionError):
                raise
            raise DefinitionError(
                f"The pipeline failed on the raw columns {listing(self.columns)}: {error} It must "
                "encode them itself, and choose them by make_column_selector, as some are removed."
            ) from error

    def _fit_sparse(self, model: Any, truth: Flags, weights: Floats) -> Any:
        """None where scikit-learn has to make the fit."""
        if not isinstance(model, DefaultClassifier) or self._sparse_rows is None:
            return None
        fitted, classes = copy(model), np.sort(self.labels.classes)
        is_second = truth == (classes[1] == self.labels.classes[1])
        zeros = np.zeros(self.features.shape[1] + 1)
        start = np.append(model.coef_, model.intercept_) if hasattr(model, "coef_") else zeros
        if (beta := self._sparse_rows.fit(is_second, weights, start)) is None:
            return None
        fitted.coef_, fitted.intercept_ = beta[None, :-1], beta[-1:]
        fitted.classes_, fitted.n_features_in_ = classes, len(beta) - 1
        return fitted

    def _checked(self, frozen: Any) -> Any:
        try:
            (fresh := clone(frozen)).predict(take(self.features, np.arange(1)))
        except (KeyError, ValueError) as error:
            raise DefinitionError(
                f"The frozen model failed on the raw columns {listing(self.columns)}: {error} "
                "It must take a frame, and is never given a sensitive column."
            ) from error
        return fresh
