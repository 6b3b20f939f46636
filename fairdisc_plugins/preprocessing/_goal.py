"""What a tuned model must achieve, and how a model's rates measure up to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from scipy.special import ndtri

from fairdisc_plugins._utils.arguments import check_choice, check_count, check_number
from fairdisc_plugins._utils.arrays import Flags, Floats, ratio
from fairdisc_plugins._utils.wording import argument, quoted
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.preprocessing._strata import Strata
from fairdisc_plugins.stats.rates import Z

TunedMetric = Literal["demographic_parity", "equal_opportunity", "equalized_odds", "worst"]
Scoring = Literal["accuracy", "balanced_accuracy", "precision", "cost"]

_RATES_OF = {
    "demographic_parity": [True, False, False],
    "equal_opportunity": [False, True, False],
    "equalized_odds": [False, True, True],
    "worst": [True, True, True],
}
_ERRORS = ("false_positive", "false_negative")
_USUAL_GAP = 0.05


@dataclass(frozen=True)
class Goal:
    """For any two groups' rates a and b, `min_ratio` * a - b must be at most `max_gap`."""

    metric: TunedMetric
    max_gap: float
    min_ratio: float
    scoring: Scoring
    costs: tuple[float, ...]
    """Of a false positive and of a false negative."""
    selection_rate: float | None
    confidence: float | None
    gate_rows: int | None

    @classmethod
    def of(cls, asked: Mapping[str, Any]) -> Self:
        """Check an estimator's parameters."""
        metric, scoring, costs = asked["metric"], asked["scoring"], asked["costs"]
        check_choice("metric", metric, TunedMetric)
        check_choice("scoring", scoring, Scoring)
        min_ratio, selection_rate, confidence = (
            None if asked[name] is None else _check_share(name, asked[name], low)
            for name, low in [("min_ratio", 0), ("selection_rate", 0), ("confidence", 0.5)]
        )
        max_gap, gate_rows = asked["max_gap"], asked["gate_rows"]
        if min_ratio and max_gap is not None:
            raise DefinitionError(f"Give {argument('max_gap')} or min_ratio, but not both.")
        if min_ratio and _RATES_OF[metric][2]:
            raise DefinitionError(
                "min_ratio compares selection rates or true positive rates, so metric must be "
                "'demographic_parity' or 'equal_opportunity'."
            )
        if scoring == "precision" and selection_rate is None:
            raise DefinitionError(
                "scoring='precision' needs a selection_rate, as the most precise model selects "
                "almost nobody."
            )
        if gate_rows is not None and confidence is None:
            raise DefinitionError("gate_rows needs a confidence, such as 0.95.")
        if max_gap is None:
            max_gap = 0.0 if min_ratio else _USUAL_GAP
        return cls(
            metric,
            check_number("max_gap", max_gap, 0, 1),
            min_ratio or 1.0,
            scoring,
            _check_costs(costs, scoring),
            selection_rate,
            confidence,
            None if gate_rows is None else check_count("gate_rows", gate_rows),
        )

    @property
    def rates(self) -> Flags:
        return np.array(_RATES_OF[self.metric])

    @property
    def is_ratio(self) -> bool:
        return self.min_ratio < 1

    @property
    def is_symmetric(self) -> bool:
        """Whether the goal means the same whichever label is the favourable one."""
        is_one_sided = self.metric == "equal_opportunity" or self.scoring == "cost"
        return not (is_one_sided or self.is_ratio or self.selection_rate)

    def best_cutoff(self, favorable_share: float) -> float:
        """The chance of the outcome above which selecting a row raises the score."""
        if self.scoring == "balanced_accuracy":
            return favorable_share
        return self.costs[0] / sum(self.costs)

    def merit(self, scores: Mapping[str, Any]) -> float:
        return float(-scores["cost"] if self.scoring == "cost" else scores[self.scoring])

    def __str__(self) -> str:
        limit = f"ratio of {self.min_ratio:g}" if self.is_ratio else f"gap of {self.max_gap:g}"
        sure = f" with a confidence of {self.confidence:g}" if self.confidence else ""
        share = f", selecting {self.selection_rate:.1%}," if self.selection_rate else ""
        return f"{quoted(self.metric)} {limit}{sure}{share}"


@dataclass(frozen=True, eq=False)
class Yardstick:
    """A goal, applied to one data set's groups."""

    goal: Goal
    strata: Strata

    @cached_property
    def tuned(self) -> Flags:
        """Rates x groups: those that the goal constrains."""
        return np.asarray(self.strata.is_judged & self.goal.rates[:, None])

    @cached_property
    def is_compared(self) -> Flags:
        """Tuned rates x tuned rates: whether they are the same rate of two groups."""
        kind = np.nonzero(self.tuned)[0]
        return np.asarray((kind[:, None] == kind) & ~np.eye(len(kind), dtype=bool))

    def excess(self, rates: Floats) -> Floats:
        """For each pair of tuned rates, how far past the goal it is, with room left for chance."""
        goal, tuned = self.goal, rates[self.tuned]
        over = goal.min_ratio * tuned[:, None] - tuned - goal.max_gap + self._room(rates)
        return np.where(self.is_compared, over, -np.inf)

    def allowance(self, rates: Floats) -> float:
        """How far apart the goal lets two rates be."""
        return self.goal.max_gap + (1 - self.goal.min_ratio) * float(rates[self.tuned].max())

    def scores(self, rates: Floats) -> dict[str, float]:
        goal, strata = self.goal, self.strata
        (selected, tpr, fpr), share = strata.overall(rates), strata.favorable_share
        rows = [row[tuned] for row, tuned in zip(rates, self.tuned, strict=True) if tuned.any()]
        scores = strata.scores(rates) | {
            "selection_rate": selected,
            "balanced_accuracy": (tpr + 1 - fpr) / 2,
            "precision": float(ratio(share * tpr, selected)),
            "gap": max(float(np.ptp(row)) for row in rows),
        }
        if goal.is_ratio:
            scores["ratio"] = float(ratio(rows[0].min(), rows[0].max(), np.nan))
        if goal.scoring == "cost":
            scores["cost"] = np.dot(goal.costs, [(1 - share) * fpr, share * (1 - tpr)])
        return scores

    def _room(self, rates: Floats) -> Floats:
        """z standard errors of each pair, by Agresti and Caffo's variance.

        Tuning presses many pairs against the limit at once, so all of them share the risk.
        """
        goal, tuned, n = self.goal, rates[self.tuned], self.strata.effective[self.tuned]

        def variance(rows: Floats) -> Floats:
            rate = (tuned * rows + 1) / (rows + 2)
            each = rate * (1 - rate) / rows
            return np.asarray(goal.min_ratio**2 * each[:, None] + each)

        if goal.confidence is None:
            # Even odds that every pair holds, as far as half of the allowance will buy them.
            n_free = len(tuned) - goal.rates.sum()
            room = ndtri(0.5 ** (1 / n_free)) * np.sqrt(variance(n))
            # No gap can pass one, so a limit near it needs little room.
            return np.asarray(room.clip(max=min(self.allowance(rates) / 2, 1 - goal.max_gap)))
        z = ndtri(1 - (1 - goal.confidence) / self.is_compared.sum())
        if goal.gate_rows is None:
            return np.asarray(z * np.sqrt(variance(n)))
        # The gate's rows have noise of their own, and its bound must lie inside the limit too.
        at_gate = variance(n * goal.gate_rows / len(self.strata.cell))
        return np.asarray(z * np.sqrt(variance(n) + at_gate) + Z * np.sqrt(at_gate))


def _check_share(name: str, value: object, low: float) -> float:
    share = check_number(name, value, low, 1)
    if share in (0, 1):
        raise DefinitionError(f"{argument(name)} cannot be exactly {share:g}.")
    return share


def _check_costs(costs: Any, scoring: Scoring) -> tuple[float, ...]:
    if scoring != "cost" and costs is None:
        return 1.0, 1.0
    if scoring != "cost" or not isinstance(costs, Mapping) or set(costs) != set(_ERRORS):
        raise DefinitionError(
            "scoring='cost' and costs go together, as in costs={'false_positive': 1, "
            "'false_negative': 5}."
        )
    prices = tuple(check_number(f"costs[{error!r}]", costs[error]) for error in _ERRORS)
    if not all(prices):
        raise DefinitionError("Both costs must be above zero.")
    return prices
