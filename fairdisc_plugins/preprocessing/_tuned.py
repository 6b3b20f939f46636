"""The most accurate choice of columns and weights that meets a stated gap."""

from itertools import accumulate
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils import ClassifierTags
from threadpoolctl import threadpool_limits

from fairdisc_plugins._utils.arguments import Columns, check_choice, check_count, check_number
from fairdisc_plugins._utils.arrays import Flags, Floats
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.wording import argument, counted, listing, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures import find_proxies
from fairdisc_plugins.preprocessing._inputs import (
    ColumnSelector,
    Labels,
    label_array,
    read_weights,
    select,
    take,
    target_columns,
    weighted,
)
from fairdisc_plugins.preprocessing._models import choose_classifier, weight_argument
from fairdisc_plugins.preprocessing._remover import removal_steps
from fairdisc_plugins.preprocessing._search import Search
from fairdisc_plugins.preprocessing._tilt import Strata
from fairdisc_plugins.preprocessing._trials import Trials
from fairdisc_plugins.roles import GroupBins, find_groups, list_groups
from fairdisc_plugins.tables import Groups, MemoryTable, frame_table

TunedMetric: TypeAlias = Literal[
    "demographic_parity", "equal_opportunity", "equalized_odds", "worst"
]

MAX_TUNED_GROUPS = 100
_RATES_OF = {
    "demographic_parity": [True, False, False],
    "equal_opportunity": [False, True, False],
    "equalized_odds": [False, True, True],
    "worst": [True, True, True],
}
_MOST_SETS = 5


class UnreachableGapError(DataError):
    """Nothing but a near-constant classifier met the gap."""

    frontier: pd.DataFrame
    reachable: float
    """The smallest gap that a useful classifier reached, or NaN if there was none."""


class TunedDebiaser(ColumnSelector):
    """Search proxy sets and tilted weights by cross-validation, for the most accurate choice whose
    gap is at most `max_gap`. If there is none, `fit` raises `UnreachableGapError`.

    Train your model on both things that `fit_transform` returns. In a `Pipeline`, use
    `DebiasedClassifier`. Neither needs the sensitive columns at prediction.

    Parameters
    ----------
    sensitive, group_bins
        Columns or index levels. Several mean their intersections, as in `prediction_gaps`.
    max_gap, metric
        `"worst"` is the largest of the selection rate, TPR and TNR gaps.
    estimator
        The classifier that will be trained; by default a logistic regression. It must take
        `sample_weight`. A `Pipeline` is given the raw columns, and any other `FrameEncoder`'s.
    favorable_label
        By default, the label that sorts last. `"equal_opportunity"` needs it unless that
        label is 1 or True.
    keep, keep_sensitive
        As in `SensitiveAttributeRemover`. The search never trains on a sensitive column.
    proxy_threshold
        Only columns with a higher proxy score are tried for removal.
    cv
        Folds, stratified by group and label.
    min_group_rows
        A rate over fewer rows is not tuned or counted in a gap; `notes_` names such groups.

    Attributes
    ----------
    sensitive_, removed_, kept_, notes_
    frontier_
        Every choice tried, with its cross-validated accuracy and all three gaps. The first row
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

    def __init__(
        self,
        sensitive: Columns,
        *,
        max_gap: float = 0.05,
        metric: TunedMetric = "demographic_parity",
        estimator: Any = None,
        favorable_label: Any = None,
        keep: Columns = (),
        keep_sensitive: bool = False,
        proxy_threshold: float = 0.1,
        cv: int = 3,
        min_group_rows: int = 30,
        group_bins: GroupBins = None,
        random_state: Any = 0,
    ) -> None:
        self.sensitive = sensitive
        self.max_gap = max_gap
        self.metric = metric
        self.estimator = estimator
        self.favorable_label = favorable_label
        self.keep = keep
        self.keep_sensitive = keep_sensitive
        self.proxy_threshold = proxy_threshold
        self.cv = cv
        self.min_group_rows = min_group_rows
        self.group_bins = group_bins
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_choice("metric", self.metric, TunedMetric)
        max_gap = check_number("max_gap", self.max_gap, 0, 1)
        cv, seed = check_count("cv", self.cv, low=2), as_seed(self.random_state)
        weight_argument(choose_classifier(self.estimator, seed))
        frame, table, base = self._read_training(X, sample_weight)
        values = label_array(y, table.n_rows)
        labels = Labels.of(
            values, self.favorable_label, either_will_do=self.metric != "equal_opportunity"
        )
        if target := target_columns(table, y):
            raise DataError(f"X holds the target, {listing(target)}. Take it out first.")
        sensitive, keep = table.resolve(self.sensitive), table.resolve(self.keep)
        measured = weighted(frame, table, base)
        groups = find_groups(measured, sensitive, self.group_bins)
        used = np.flatnonzero(base)
        strata = Strata.of(
            table.group_of_rows(groups)[used],
            labels.is_favorable(values)[used],
            base[used],
            len(groups),
            check_count("min_group_rows", self.min_group_rows),
        )
        if np.bincount(strata.truth, minlength=2).min() < cv:
            raise DataError(f"Each class of y needs at least {cv} rows, one for each fold.")
        tuned, notes = self._choose_rates(strata, groups)

        removals = self._removals(measured, sensitive, keep)
        features = [column for column in table.columns if column not in sensitive]
        rows = take(select(frame, features), used)
        trials = Trials(self.estimator, rows, values[used], labels.classes[1], seed)
        if not trials.has_features(features):
            raise DataError("No column can be trained on: there are only identifiers or free text.")
        search = Search(trials, strata, tuned, max_gap)
        # Many small products gain little from threads, which stall badly on a busy machine.
        with threadpool_limits(1, user_api="blas"):
            search.run(features, removals, cv, seed, warm=self.estimator is None)
        frontier, best = search.frontier(), search.best
        if best is None:
            raise self._unreachable(frontier)

        dropped = [c for c in sensitive if c in table.columns and c not in keep]
        self.removed_ = [*([] if self.keep_sensitive else dropped), *best.scores["removed"]]
        self.kept_ = [column for column in table.columns if column not in self.removed_]
        self.sensitive_, self.notes_, self.frontier_ = sensitive, notes, frontier
        self.best_ = frontier[frontier["chosen"]].iloc[0]
        self._groups, self._labels, self._cell_weights = groups, labels, best.cell_weights
        return self

    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Any, Floats]:
        """The kept columns, and a weight for each row, which includes `sample_weight`."""
        self.fit(X, y, sample_weight)
        return self.transform(X), self.weights_for(X, y, sample_weight)

    def weights_for(self, X: Any, y: Any, sample_weight: Any = None) -> Floats:
        """The training weights of any labelled rows. A group that the fit never saw is untilted."""
        frame = self._read(X)
        table = frame_table(frame)
        group = table.group_of_rows(self._groups)
        cell = 2 * group + self._labels.is_favorable(label_array(y, table.n_rows))
        base = read_weights(frame, table.n_rows, sample_weight)
        return base * np.where(group < 0, 1.0, self._cell_weights[cell])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        # This is how scikit-learn is told that y must have two labels.
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def _choose_rates(self, strata: Strata, groups: Groups) -> tuple[Flags, list[str]]:
        wanted = np.array(_RATES_OF[self.metric])
        tuned, fewest = strata.is_judged & wanted[:, None], counted(self.min_group_rows, "row")
        if tuned[wanted].sum(axis=1).min() < 2:
            raise DataError(
                f"{self.metric} needs two groups that have at least {fewest} for each of its "
                f"rates. Merge groups, cut a number with {argument('group_bins')}, or lower "
                "min_group_rows."
            )
        if (n_groups := tuned.any(axis=0).sum()) > MAX_TUNED_GROUPS:
            raise DataError(
                f"There are {n_groups} groups to tune; the limit is {MAX_TUNED_GROUPS}."
            )
        is_small = ~tuned[wanted].all(axis=0)
        small = list_groups(groups.index[is_small].tolist(), groups.counts.rows[is_small], 10)
        note = f"The gap leaves out rates over fewer than {fewest}, in {small}."
        return tuned, [note] if small else []

    def _removals(
        self, table: MemoryTable, sensitive: list[str], keep: list[str]
    ) -> list[list[str]]:
        """The sets to try: none, the worst proxies in growing numbers, then each but the first."""
        proxies = find_proxies(
            table,
            sensitive=sensitive,
            threshold=self.proxy_threshold,
            group_bins=self.group_bins,
            random_state=self.random_state,
        )
        steps = removal_steps(proxies, keep)
        growing = list(accumulate(steps))
        if len(growing) > _MOST_SETS:
            sizes = np.geomspace(1, len(growing), _MOST_SETS).round().astype(int)
            growing = [growing[size - 1] for size in np.unique(sizes)]
        return [[], *growing, *steps[1:3]]

    def _unreachable(self, frontier: pd.DataFrame) -> UnreachableGapError:
        useful = frontier[~frontier["near_constant"]]
        asked = f"{quoted(self.metric)} gap of {self.max_gap:g}"
        if useful.empty:
            message = f"Every model tried is near-constant, so meeting the {asked} means nothing."
        else:
            closest = useful.sort_values("gap").iloc[0]
            message = (
                f"No model that was tried meets the {asked} without being near-constant. The "
                f"smallest gap reached is {np.ceil(closest['gap'] * 1000) / 1000:.3f}, at an "
                f"accuracy of {closest['accuracy']:.3f}. Raise {argument('max_gap')}, or merge "
                "small groups."
            )
        error = UnreachableGapError(message)
        error.frontier, error.reachable = frontier, float(useful["gap"].min())
        return error
