"""The best choice of columns and weights that meets a stated gap."""

from typing import Any

import numpy as np

from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.preprocessing._cutoffs import tilted_weights
from fairdisc_plugins.preprocessing._inputs import label_array, on_scale_of_rows, read_weights
from fairdisc_plugins.preprocessing._models import is_frozen, weight_argument
from fairdisc_plugins.preprocessing._search import WeightSearch
from fairdisc_plugins.preprocessing._tuner import CutoffTuner


class TunedDebiaser(CutoffTuner):
    """Search row weights and proxy sets by cross-validation, for the best-scoring choice that
    meets a goal. If there is none, `fit` raises `UnreachableGapError`.

    Train your model on both things that `fit_transform` returns. In a `Pipeline`, use
    `DebiasedClassifier`. Neither needs the sensitive columns at prediction.

    Parameters
    ----------
    sensitive, group_bins
        Columns or index levels. Several mean their intersections, as in `prediction_gaps`.
    max_gap, min_ratio, metric
        The goal is a largest gap between groups, 0.05 by default, or else a least ratio.
        `"worst"` is the largest of the selection rate, TPR and TNR gaps.
    confidence, gate_rows
        The chance that the goal holds on new data, such as 0.95. With `gate_rows`, it is the
        chance of passing a gate that has the same limit and sees that many new rows.
    scoring, costs
        What to make best. `"cost"` needs `costs={"false_positive": ..., "false_negative": ...}`,
        and `"precision"` needs `selection_rate`.
    selection_rate
        The share of rows that get the favourable label.
    estimator
        The classifier that will be trained; by default a logistic regression. It must take
        `sample_weight`. A `Pipeline` is given the raw columns, and any other `FrameEncoder`'s.
    favorable_label
        By default, the label that sorts last. Unless that label is 1 or True, it is needed by
        `"equal_opportunity"`, `min_ratio`, `selection_rate` and `costs`.
    keep, keep_sensitive
        As in `SensitiveAttributeRemover`. The search never trains on a sensitive column.
    proxy_threshold
        Only columns with a higher proxy score are tried for removal.
    cv
        Folds, stratified by group and label.
    exclude_groups
        Groups that are trained on, but left out of the gap, as in the gates.
    min_group_rows
        A rate over fewer rows is not tuned or counted in a gap; `notes_` names such groups.

    Attributes
    ----------
    sensitive_, removed_, kept_, notes_
    frontier_
        Every choice tried, with its cross-validated scores and all three gaps. The first row
        only removes the sensitive columns.
    best_
        The chosen row.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> X = load_adult()[:8000]
    >>> y = X.pop("income")
    >>> debiaser = TunedDebiaser("sex", max_gap=0.05)
    >>> X_kept, weights = debiaser.fit_transform(X, y)
    >>> bool(debiaser.best_["demographic_parity"] <= 0.05), "sex" in X_kept
    (True, False)
    """

    _search = WeightSearch

    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Any, Floats]:
        """The kept columns, and a weight for each row, which includes `sample_weight`."""
        self.fit(X, y, sample_weight)
        return self.transform(X), self.weights_for(X, y, sample_weight)

    def weights_for(self, X: Any, y: Any, sample_weight: Any = None) -> Floats:
        """The training weights of any labelled rows, which need no sensitive column."""
        _, cutoffs = self.rule_.chances_and_cutoffs(self.encode(X))
        truth = self._labels.is_favorable(label_array(y, len(cutoffs)))
        given = on_scale_of_rows(read_weights(self._read(X), len(cutoffs), sample_weight))
        tilt = tilted_weights(cutoffs, self.rule_.multipliers[0], truth)
        return np.asarray(given * tilt / self._mean_tilt)

    def _classifier(self, seed: int) -> Any:
        estimator = super()._classifier(seed)
        if is_frozen(estimator):
            raise DefinitionError(
                "Weights cannot change a FrozenEstimator. Pass the estimator inside it, or give "
                "it to DebiasedClassifier, which moves its cutoffs instead."
            )
        weight_argument(estimator)
        return estimator
