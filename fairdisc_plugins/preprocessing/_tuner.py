"""What the two tuned estimators share: their parameters, and the search from a frame to a rule."""

import warnings
from itertools import accumulate
from typing import Any, Self

import numpy as np
from sklearn.utils import ClassifierTags

from fairdisc_plugins._utils.arguments import Columns, check_count, check_number
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.threads import one_blas_thread
from fairdisc_plugins._utils.wording import argument, counted, listing
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures import find_proxies
from fairdisc_plugins.preprocessing._folds import Folds
from fairdisc_plugins.preprocessing._goal import Goal, Scoring, TunedMetric, Yardstick
from fairdisc_plugins.preprocessing._inputs import (
    ColumnSelector,
    Labels,
    label_array,
    on_scale_of_rows,
    select,
    take,
    target_columns,
    weighted,
)
from fairdisc_plugins.preprocessing._models import choose_classifier, is_frozen, takes_frames
from fairdisc_plugins.preprocessing._refusal import unreachable
from fairdisc_plugins.preprocessing._remover import removal_steps
from fairdisc_plugins.preprocessing._search import CutoffSearch, Point, Search
from fairdisc_plugins.preprocessing._strata import Strata
from fairdisc_plugins.preprocessing._trials import Trials
from fairdisc_plugins.roles import GroupBins, GroupChoice, find_groups, list_groups
from fairdisc_plugins.tables import Groups, MemoryTable, frame_table

MAX_TUNED_GROUPS = 100
_MOST_SETS = 5


class CutoffWarning(UserWarning):
    """The model does not select the share of rows that its settings would suggest."""


class CutoffTuner(ColumnSelector):
    """Search for the best `CutoffRule` that meets a goal. `TunedDebiaser` lists the parameters."""

    _search: type[Search] = CutoffSearch

    def __init__(
        self,
        sensitive: Columns,
        *,
        max_gap: float | None = None,
        min_ratio: float | None = None,
        metric: TunedMetric = "demographic_parity",
        confidence: float | None = None,
        gate_rows: int | None = None,
        scoring: Scoring = "accuracy",
        costs: dict[str, float] | None = None,
        selection_rate: float | None = None,
        estimator: Any = None,
        favorable_label: Any = None,
        keep: Columns = (),
        keep_sensitive: bool = False,
        proxy_threshold: float = 0.1,
        cv: int = 3,
        min_group_rows: int = 30,
        exclude_groups: Any = (),
        group_bins: GroupBins = None,
        random_state: Any = 0,
    ) -> None:
        self.sensitive = sensitive
        self.max_gap = max_gap
        self.min_ratio = min_ratio
        self.metric = metric
        self.confidence = confidence
        self.gate_rows = gate_rows
        self.scoring = scoring
        self.costs = costs
        self.selection_rate = selection_rate
        self.estimator = estimator
        self.favorable_label = favorable_label
        self.keep = keep
        self.keep_sensitive = keep_sensitive
        self.proxy_threshold = proxy_threshold
        self.cv = cv
        self.min_group_rows = min_group_rows
        self.exclude_groups = exclude_groups
        self.group_bins = group_bins
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        goal = Goal.of(self.get_params(deep=False))
        check_number("proxy_threshold", self.proxy_threshold, 0, 1)
        cv, seed = check_count("cv", self.cv, low=2), as_seed(self.random_state)
        estimator = self._classifier(seed)
        frame, table, weights = self._read_training(X, sample_weight)
        values = label_array(y, table.n_rows)
        labels = Labels.of(values, self.favorable_label, either_will_do=goal.is_symmetric)
        if target := target_columns(table, y):
            raise DataError(f"X holds the target, {listing(target)}. Take it out first.")
        sensitive, keep = table.resolve(self.sensitive), table.resolve(self.keep)
        measured = weighted(frame, table, weights)
        groups, used = find_groups(measured, sensitive, self.group_bins), np.flatnonzero(weights)
        strata = Strata.of(
            table.group_of_rows(groups)[used],
            labels.is_favorable(values)[used],
            on_scale_of_rows(weights)[used],
            GroupChoice(exclude_groups=self.exclude_groups).is_left_out(groups),
            check_count("min_group_rows", self.min_group_rows),
        )
        if np.bincount(strata.truth, minlength=2).min() < cv:
            raise DataError(f"Each class of y needs at least {cv} rows, one for each fold.")
        search, fold = self._search(Yardstick(goal, strata)), strata.shuffled_places(seed) % cv
        notes = self._check_groups(search.yardstick, groups)
        rows = frame if len(used) == table.n_rows else take(frame, used)
        read = table if rows is frame else frame_table(rows)

        def folds_without(removed: list[str]) -> Folds | None:
            kept = [name for name in table.columns if name not in [*sensitive, *removed]]
            trials = Trials(estimator, rows, read, kept, labels)
            return Folds(trials, search.yardstick, fold) if trials.has_features else None

        with one_blas_thread():
            if (folds := folds_without([])) is None:
                raise DataError("No column can be trained on: all are identifiers or free text.")
            search.explore(folds, ())
            if search.may_gain_by_removal and not is_frozen(estimator):
                for removed in self._removals(measured, sensitive, keep):
                    if search.is_worth_trying(removed) and (folds := folds_without(removed)):
                        search.explore(folds, tuple(removed))
        if (best := search.best) is None:
            raise unreachable(search)

        dropped = [c for c in sensitive if c in table.columns and c not in keep]
        self.removed_ = [*([] if self.keep_sensitive else dropped), *best.scores["removed"]]
        self.kept_ = [column for column in table.columns if column not in self.removed_]
        self.features_ = [column for column in self.kept_ if column not in sensitive]
        self.sensitive_, self.notes_ = sensitive, notes + _warn_of_share(search, best)
        self.frontier_ = search.frontier()
        self.best_ = self.frontier_[self.frontier_["chosen"]].iloc[0]
        self.rule_, self._labels, self._mean_tilt = best.rule, labels, best.mean_tilt
        self.encoder_ = None if takes_frames(estimator) else best.encoder
        return self

    def encode(self, X: Any) -> Any:
        """The input that `rule_` takes."""
        kept = select(self._read(X), self.features_)
        return kept if self.encoder_ is None else self.encoder_.transform(kept)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        # This is how scikit-learn is told that y must have two labels.
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def _classifier(self, seed: int) -> Any:
        return choose_classifier(self.estimator, seed)

    def _check_groups(self, yardstick: Yardstick, groups: Groups) -> list[str]:
        """Refuse too few groups or too many, and give a note on those that are left out."""
        tuned, fewest = yardstick.tuned[yardstick.goal.rates], counted(self.min_group_rows, "row")
        if tuned.sum(axis=1).min() < 2:
            raise DataError(
                f"{self.metric} needs two groups that have at least {fewest} for each of its "
                f"rates. Merge groups, cut a number with {argument('group_bins')}, or lower "
                "min_group_rows."
            )
        if (n_groups := tuned.any(axis=0).sum()) > MAX_TUNED_GROUPS:
            raise DataError(
                f"There are {n_groups} groups to tune; the limit is {MAX_TUNED_GROUPS}."
            )
        is_small = ~tuned.all(axis=0) & ~yardstick.strata.is_excluded
        small = list_groups(groups.index[is_small].tolist(), groups.counts.rows[is_small], 10)
        return [f"The gap leaves out rates over fewer than {fewest}, in {small}."] if small else []

    def _removals(
        self, table: MemoryTable, sensitive: list[str], keep: list[str]
    ) -> list[list[str]]:
        """The sets to try: the worst proxies in growing numbers, then the next two alone."""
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
        return [*growing, *steps[1:3]]


def _warn_of_share(search: Search, best: Point) -> list[str]:
    selected, notes = f"{best.scores['selection_rate']:.1%}", []
    if search.has_fixed_share:
        notes.append(
            f"The most accurate model that meets the goal gives almost everyone the same answer, "
            f"so the aim was to select about as many rows as have the outcome. This one selects "
            f"{selected}, at a mean cutoff of {best.scores['cutoff']:.3f}. Set selection_rate or "
            "scoring to choose otherwise."
        )
    elif search.off_budget(best):
        notes.append(
            f"The model selects {selected} of rows, which is the nearest that it came to "
            f"selection_rate. Rows with equal scores are never split."
        )
    for note in notes:
        warnings.warn(note, CutoffWarning, stacklevel=3)
    return notes
