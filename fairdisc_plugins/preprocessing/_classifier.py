"""A tuned debiaser and an estimator, as one classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins.preprocessing._inputs import FrameEstimator, label_array, select
from fairdisc_plugins.preprocessing._models import (
    FrameEncoder,
    choose_classifier,
    fit_weighted,
    takes_frames,
)
from fairdisc_plugins.preprocessing._tuned import TunedDebiaser, TunedMetric
from fairdisc_plugins.roles import GroupBins


def _estimator_has(method: str) -> Any:
    return available_if(lambda self: self.estimator is None or hasattr(self.estimator, method))


class DebiasedClassifier(ClassifierMixin, FrameEstimator):  # type: ignore[misc]
    """Tune a `TunedDebiaser` for `estimator`, then train it on the kept columns and the weights.

    The parameters are `TunedDebiaser`'s. Prediction does not need the sensitive columns.

    Attributes
    ----------
    debiaser_, estimator_, classes_
    features_
        The columns that prediction needs.
    encoder_
        Their `FrameEncoder`, or None if the estimator is a `Pipeline`.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> X = load_adult()[:8000]
    >>> y = X.pop("income")
    >>> model = DebiasedClassifier(sensitive="sex", max_gap=0.05).fit(X, y)
    >>> model.score(X.drop(columns="sex"), y) > 0.82
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: Columns,
        max_gap: float = 0.05,
        metric: TunedMetric = "demographic_parity",
        favorable_label: Any = None,
        keep: Columns = (),
        proxy_threshold: float = 0.1,
        cv: int = 3,
        min_group_rows: int = 30,
        group_bins: GroupBins = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.sensitive = sensitive
        self.max_gap = max_gap
        self.metric = metric
        self.favorable_label = favorable_label
        self.keep = keep
        self.proxy_threshold = proxy_threshold
        self.cv = cv
        self.min_group_rows = min_group_rows
        self.group_bins = group_bins
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame, _, _ = self._read_training(X, None)
        seed = as_seed(self.random_state)
        debiaser = TunedDebiaser(**self.get_params(deep=False) | {"random_state": seed})
        _, weights = debiaser.fit_transform(frame, y, sample_weight)
        self.debiaser_ = debiaser
        self.features_ = [name for name in debiaser.kept_ if name not in debiaser.sensitive_]
        kept = select(frame, self.features_)
        self.encoder_ = None if takes_frames(self.estimator) else FrameEncoder().fit(kept)
        features = self._encode(kept)
        estimator = choose_classifier(self.estimator, seed)
        self.estimator_ = fit_weighted(estimator, features, label_array(y), weights)
        self.classes_ = np.asarray(self.estimator_.classes_)
        return self

    def predict(self, X: Any) -> Any:
        return self._call("predict", X)

    @_estimator_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """The tilt shifts these on purpose, so they are not calibrated."""
        return self._call("predict_proba", X)

    @_estimator_has("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        return self._call("decision_function", X)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _call(self, method: str, X: Any) -> Any:
        features = self._encode(select(self._read(X), self.features_))
        return getattr(self.estimator_, method)(features)

    def _encode(self, kept: Any) -> Any:
        return kept if self.encoder_ is None else self.encoder_.transform(kept)
