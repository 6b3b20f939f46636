"""Chances of the outcome and leanings to the groups, each from a model that has not seen the row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.preprocessing._cutoffs import CutoffRule, GroupModel, leaning
from fairdisc_plugins.preprocessing._inputs import take
from fairdisc_plugins.preprocessing._models import chance_of, group_classifiers
from fairdisc_plugins.preprocessing._strata import AMONG, Strata
from fairdisc_plugins.preprocessing._trials import Trials

_FEWEST_TO_LEARN = 5


@dataclass(frozen=True, eq=False)
class CrossFit:
    """One model for each fold, trained on the other folds."""

    models: list[Any]
    chances: Floats
    truth: Flags
    weights: Floats


class Folds:
    """The models of the outcome and of the groups, on one set of columns."""

    def __init__(self, trials: Trials, strata: Strata, tuned: Flags, fold: Ints) -> None:
        self.trials, self._strata, self._tuned, self._fold = trials, strata, tuned, fold
        self._favorable = trials.labels.classes[1]
        self._held_out = [np.flatnonzero(fold == k) for k in range(fold.max() + 1)]
        self._features = [take(trials.features, rows) for rows in self._held_out]
        self.outcome = self.cross_fit(trials.estimator, strata.truth, strata.weights)

    def cross_fit(self, model: Any, truth: Flags, weights: Floats) -> CrossFit:
        models, chances = [], np.empty(len(truth))
        for k, rows in enumerate(self._held_out):
            models.append(model := self.trials.fit(model, truth, weights * (self._fold != k)))
            chances[rows] = chance_of(model, self._features[k], self._favorable)
        return CrossFit(models, chances, truth, weights)

    def decisions(self, fit: CrossFit) -> Flags:
        """What `predict` gives, which for some classifiers does not follow their chances."""
        decisions = np.empty(len(self._fold), bool)
        for model, rows, features in zip(fit.models, self._held_out, self._features, strict=True):
            decisions[rows] = model.predict(features) == self._favorable
        return decisions

    @cached_property
    def leanings(self) -> Floats:
        """Rows x multipliers."""
        chances = self.outcome.chances
        found = (leaning(fit.chances, chances, *rest) for fit, *rest in self._groups)
        return np.column_stack([np.ones(len(chances)), *found])

    def cutoffs(self, multipliers: Floats) -> Floats:
        """One multiplier alone is a cutoff for every row, and needs no model of the groups."""
        if len(multipliers) == 1:
            return np.full(len(self._fold), multipliers[0])
        return np.asarray(self.leanings @ multipliers)

    def rule(self, multipliers: Floats) -> CutoffRule:
        """The rule with these multipliers, its models trained on every row."""

        def final(fit: CrossFit) -> Any:
            return self.trials.fit(fit.models[-1], fit.truth, fit.weights)

        groups = self._groups if len(multipliers) > 1 else []
        models = [GroupModel(final(fit), rate, share) for fit, rate, share in groups]
        return CutoffRule(final(self.outcome), models, multipliers, self._favorable)

    @cached_property
    def _groups(self) -> list[tuple[CrossFit, int, float]]:
        """With each one's rate and share. A rate's leanings sum to zero, so its largest group
        needs no model."""
        strata, found = self._strata, []
        is_largest = np.arange(strata.n_groups) == strata.sizes.argmax(axis=1)[:, None]
        for rate, group in progress(np.argwhere(self._tuned & ~is_largest), "Modelling groups"):
            is_member = strata.cell // 2 == group
            weights = strata.weights * AMONG[rate][strata.cell % 2]
            fit = self.cross_fit(self._group_classifier(is_member, weights), is_member, weights)
            found.append((fit, rate, strata.sizes[rate, group] / strata.sizes[rate].sum()))
        return found

    def _group_classifier(self, is_member: Flags, weights: Floats) -> Any:
        """Whichever kind of model tells the group best in the first fold."""
        cells, n_folds = (2 * self._fold + is_member)[weights > 0], len(self._held_out)
        rows = np.bincount(cells, minlength=2 * n_folds).reshape(-1, 2)
        if (rows.sum(axis=0) - rows).min() < _FEWEST_TO_LEARN:
            return DummyClassifier()

        def squared_error(model: Any) -> float:
            fitted = self.trials.fit(model, is_member, weights * (self._fold != 0))
            chances, first = chance_of(fitted, self._features[0], self._favorable), self._fold == 0
            return float(weights[first] @ (chances - is_member[first]) ** 2)

        kinds = group_classifiers(self.trials.estimator)
        return min(kinds, key=squared_error) if len(kinds) > 1 else kinds[0]
