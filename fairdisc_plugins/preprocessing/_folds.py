"""Foresee how a model that is trained on every row will treat new rows."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.preprocessing._cutoffs import CutoffRule, GroupModel, leaning, tilted_weights
from fairdisc_plugins.preprocessing._goal import Yardstick
from fairdisc_plugins.preprocessing._inputs import take
from fairdisc_plugins.preprocessing._models import chance_of, group_classifiers, is_linear
from fairdisc_plugins.preprocessing._strata import AMONG
from fairdisc_plugins.preprocessing._trials import Trials

_FEWEST_TO_LEARN = 5


@dataclass(frozen=True, eq=False)
class Versions:
    """A model trained on every row, then one trained without each fold."""

    models: list[Any]
    chances: Floats
    """Versions x rows."""


class Folds:
    """The models of the outcome and of the groups, on one set of columns."""

    def __init__(self, trials: Trials, yardstick: Yardstick, fold: Ints) -> None:
        self.trials, self._strata, self._tuned = trials, yardstick.strata, yardstick.tuned
        self._fold, self._favorable = fold, trials.labels.classes[1]
        is_held_out = fold == np.arange(fold.max() + 1)[:, None]
        self._trained_on = np.vstack([np.ones(len(fold), bool), ~is_held_out])
        self.shares = np.vstack([self._trained_on[0], is_held_out - 1 / len(is_held_out)])
        """Versions x rows: what each decision counts for in `rates`. A row's shares sum to one."""
        self.outcome = self.fit(trials.estimator, self._strata.truth, self._strata.weights)

    def fit(self, model: Any, truth: Flags, weights: Floats) -> Versions:
        """`weights` are by row, or by version and row."""
        own = weights * self._trained_on
        first = self.trials.fit(model, truth, own[0])
        models = [first, *(self.trials.fit(first, truth, each) for each in own[1:])]
        chances = [chance_of(each, self.trials.features, self._favorable) for each in models]
        return Versions(models, np.array(chances))

    def refit(self, start: Versions, multipliers: Floats) -> Versions:
        """The outcome's model again, under the weights that stand for these cutoffs."""
        strata = self._strata
        weights = tilted_weights(self.cutoffs(multipliers), multipliers[0], strata.truth)
        weights *= strata.weights
        # The total weight must not change, as it sets how hard a model is regularised.
        weights *= strata.weights.sum() / weights.sum(axis=1, keepdims=True)
        return self.fit(start.models[0], strata.truth, weights)

    def with_outcome(self, outcome: Versions) -> Folds:
        """These folds and models of the groups, with another model of the outcome."""
        other = copy(self)
        other.outcome = outcome
        for name in "leanings", "held_out_leanings":
            vars(other).pop(name, None)
        return other

    def decisions(self, versions: Versions) -> Flags:
        """What `predict` gives, which for some classifiers does not follow their chances."""
        if is_linear(self.trials.estimator):
            return versions.chances > 0.5
        features = self.trials.features
        return np.array([model.predict(features) == self._favorable for model in versions.models])

    def rates(self, decisions: Flags, yardstick: Yardstick) -> Floats:
        """The first version's rates on its own rows, plus what the others show such rates to miss.

        That is Burman's corrected cross-validation. The plain kind describes only the other
        versions, which may put a cluster of like rows on the other side of a cutoff. But the
        correction is rough for a model that can memorise rows, so that takes the worse of the two.
        """
        estimates = [self._strata.rates(np.einsum("vn,vn->n", self.shares, decisions))]
        if is_linear(self.trials.estimator):
            return estimates[0]
        estimates.append(self._strata.rates(self.held_out(decisions)))
        return max(estimates, key=lambda rates: yardstick.excess(rates).max())

    def held_out(self, values: Any) -> Any:
        """Each row's value in the version that did not see it."""
        return values[self._fold + 1, np.arange(len(self._fold))]

    @cached_property
    def leanings(self) -> Floats:
        """Versions x rows x multipliers."""
        chances = self.outcome.chances
        found = (leaning(fit.chances, chances, rate, share) for fit, rate, share in self._groups)
        return np.stack([np.ones(chances.shape), *found], axis=-1)

    @cached_property
    def held_out_leanings(self) -> Floats:
        return np.asarray(self.held_out(self.leanings))

    def cutoffs(self, multipliers: Floats) -> Floats:
        """Versions x rows. One multiplier alone is a cutoff for all, and needs no group's model."""
        if len(multipliers) == 1:
            return np.full(self.shares.shape, multipliers[0])
        return np.asarray(self.leanings @ multipliers)

    def rule(self, multipliers: Floats) -> CutoffRule:
        groups = self._groups if len(multipliers) > 1 else []
        models = [GroupModel(fit.models[0], rate, share) for fit, rate, share in groups]
        return CutoffRule(self.outcome.models[0], models, multipliers, self._favorable)

    @cached_property
    def _groups(self) -> list[tuple[Versions, int, float]]:
        """With each one's rate and share. A rate's leanings sum to zero, so where all groups are
        tuned the largest needs no model."""
        strata, found = self._strata, []
        is_implied = np.arange(strata.n_groups) == strata.sizes.argmax(axis=1)[:, None]
        is_implied &= self._tuned.all(axis=1, keepdims=True)
        for rate, group in progress(np.argwhere(self._tuned & ~is_implied), "Modelling groups"):
            is_member = strata.cell // 2 == group
            weights = strata.weights * AMONG[rate][strata.cell % 2]
            versions = self.fit(self._group_classifier(is_member, weights), is_member, weights)
            found.append((versions, rate, strata.sizes[rate, group] / strata.sizes[rate].sum()))
        return found

    def _group_classifier(self, is_member: Flags, weights: Floats) -> Any:
        """Whichever kind of model tells the group best in the first fold."""
        sides = np.column_stack([is_member, ~is_member]) * (weights > 0)[:, None]
        if (self._trained_on @ sides.astype(float)).min() < _FEWEST_TO_LEARN:
            return DummyClassifier()

        def squared_error(model: Any) -> float:
            fitted = self.trials.fit(model, is_member, weights * self._trained_on[1])
            rows = np.flatnonzero(self._fold == 0)
            chances = chance_of(fitted, take(self.trials.features, rows), self._favorable)
            return float(weights[rows] @ (chances - is_member[rows]) ** 2)

        kinds = group_classifiers(self.trials.estimator)
        return min(kinds, key=squared_error) if len(kinds) > 1 else kinds[0]
