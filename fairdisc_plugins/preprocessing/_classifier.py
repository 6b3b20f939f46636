"""A classifier that meets a stated gap."""

from typing import Any, Self

from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins.preprocessing._goal import Scoring, TunedMetric
from fairdisc_plugins.preprocessing._inputs import FrameEstimator
from fairdisc_plugins.preprocessing._tuner import CutoffTuner
from fairdisc_plugins.roles import GroupBins


class DebiasedClassifier(ClassifierMixin, FrameEstimator):  # type: ignore[misc]
    """Train `estimator`, and give each row the cutoff under which its decisions meet a goal.

    The parameters are `TunedDebiaser`'s, but `estimator` need not take weights, and may be a
    `FrozenEstimator`. Prediction is deterministic, and does not read the sensitive columns.

    Attributes
    ----------
    debiaser_
        The search, with `frontier_`, `best_`, `removed_` and `kept_` as in `TunedDebiaser`.
    estimator_
        The whole rule, cutoffs included. It is not of `estimator`'s class.
    classes_, notes_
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
        max_gap: float | None = None,
        min_ratio: float | None = None,
        metric: TunedMetric = "demographic_parity",
        confidence: float | None = None,
        gate_rows: int | None = None,
        scoring: Scoring = "accuracy",
        costs: dict[str, float] | None = None,
        selection_rate: float | None = None,
        favorable_label: Any = None,
        keep: Columns = (),
        proxy_threshold: float = 0.1,
        cv: int = 3,
        min_group_rows: int = 30,
        exclude_groups: Any = (),
        group_bins: GroupBins = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.sensitive = sensitive
        self.max_gap = max_gap
        self.min_ratio = min_ratio
        self.metric = metric
        self.confidence = confidence
        self.gate_rows = gate_rows
        self.scoring = scoring
        self.costs = costs
        self.selection_rate = selection_rate
        self.favorable_label = favorable_label
        self.keep = keep
        self.proxy_threshold = proxy_threshold
        self.cv = cv
        self.min_group_rows = min_group_rows
        self.exclude_groups = exclude_groups
        self.group_bins = group_bins
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame, _, _ = self._read_training(X, None)
        tuner = CutoffTuner(**self.get_params(deep=False)).fit(frame, y, sample_weight)
        self.debiaser_, self.estimator_, self.encoder_ = tuner, tuner.rule_, tuner.encoder_
        self.features_, self.notes_ = tuner.features_, tuner.notes_
        self.classes_ = tuner.rule_.classes_
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        features = self._encode(X)
        return self.estimator_.predict(features)

    def predict_proba(self, X: Any) -> Floats:
        """These are one half at each row's own cutoff, so they are not calibrated."""
        features = self._encode(X)
        return self.estimator_.predict_proba(features)

    def decision_function(self, X: Any) -> Floats:
        features = self._encode(X)
        return self.estimator_.decision_function(features)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _encode(self, X: Any) -> Any:
        frame = self._read(X)
        return self.debiaser_.encode(frame)
