"""The decision rule that the search tunes: each row has a cutoff of its own.

The best rule that meets a goal without seeing the group selects a row when η(x) > Σ λ_j t_j(x).
Here η(x) is the chance of the outcome, t_0 is one, and each other t_j(x) is how much likelier the
row is than the average to be in one group. These are the row's leanings.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from fairdisc_plugins._utils.arrays import Flags, Floats
from fairdisc_plugins.preprocessing._models import chance_of
from fairdisc_plugins.preprocessing._strata import AMONG

_LEAST_WEIGHT, _LARGEST_WEIGHT = 0.04, 20.0
_NEAR_ZERO = 1e-15


class GroupModel(NamedTuple):
    """Which of the rows that one rate is taken over are in one group."""

    model: Any
    rate: int
    share: float


def leaning(memberships: Floats, chances: Floats, rate: int, share: float) -> Floats:
    """t(x) = P(the rate is taken over the row) (P(the row is in the group) - the group's share)."""
    if_not, if_so = AMONG[rate]
    return np.asarray((if_not + (if_so - if_not) * chances) * (memberships - share))


@dataclass(frozen=True, eq=False)
class CutoffRule:
    """A fitted classifier, which takes the same input as its `outcome_model`."""

    outcome_model: Any
    group_models: Sequence[GroupModel]
    multipliers: Floats
    favorable: Any

    @property
    def classes_(self) -> NDArray[Any]:
        return np.asarray(self.outcome_model.classes_)

    def chances_and_cutoffs(self, features: Any) -> tuple[Floats, Floats]:
        chances = chance_of(self.outcome_model, features, self.favorable)
        cutoffs = np.full(len(chances), self.multipliers[0])
        for group, multiplier in zip(self.group_models, self.multipliers[1:], strict=True):
            memberships = chance_of(group.model, features, self.favorable)
            cutoffs += multiplier * leaning(memberships, chances, group.rate, group.share)
        return chances, cutoffs

    def decision_function(self, features: Any) -> Floats:
        """The log odds of a row's chance, less those of its cutoff."""
        chances, cutoffs = self.chances_and_cutoffs(features)
        # Chances are clipped further in, so that a cutoff past 0 or 1 still decides the row.
        odds = logit(chances.clip(2 * _NEAR_ZERO, 1 - 2 * _NEAR_ZERO))
        odds -= logit(cutoffs.clip(_NEAR_ZERO, 1 - _NEAR_ZERO))
        return np.asarray(odds if self.classes_[1] == self.favorable else -odds)

    def predict_proba(self, features: Any) -> Floats:
        return np.asarray(expit(np.outer(self.decision_function(features), [-1, 1])))

    def predict(self, features: Any) -> NDArray[Any]:
        return np.asarray(self.classes_[(self.decision_function(features) > 0).astype(int)])


def tilted_weights(cutoffs: Floats, usual: float, truth: Flags | bool) -> Floats:
    """2(1 - c) for a favourable row and 2c for another, under which a model selects at η > c.

    No weight falls below a small part of what it is at the `usual` cutoff.
    """
    usual = float(np.clip(usual, 1e-4, 1 - 1e-4))
    least = _LEAST_WEIGHT * 2 * np.where(truth, 1 - usual, usual)
    return np.asarray(np.clip(2 * np.where(truth, 1 - cutoffs, cutoffs), least, _LARGEST_WEIGHT))


def untilted_chances(chances: Floats, cutoffs: Floats, usual: float) -> Floats:
    """Chances that pass `cutoffs` just where those of a model on `tilted_weights` pass one half."""
    if_not, if_so = (tilted_weights(cutoffs, usual, truth) for truth in (False, True))
    plain = chances * if_not / (chances * if_not + (1 - chances) * if_so)
    return np.asarray(cutoffs + (plain * if_so - (1 - plain) * if_not) / 2)
