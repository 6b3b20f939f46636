"""The search over proxy sets and cutoffs, and the frontier that it leaves."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Flags, Floats
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.preprocessing._cutoffs import (
    CutoffRule,
    tilted_weights,
    untilted_chances,
)
from fairdisc_plugins.preprocessing._folds import Folds
from fairdisc_plugins.preprocessing._goal import Yardstick
from fairdisc_plugins.preprocessing._models import FrameEncoder, is_linear
from fairdisc_plugins.preprocessing._steering import Steering

BUDGET_SLACK = 0.05
"""How far the share selected may be from a fixed one, as a part of it."""
_LEAST_SKILL, _LEAST_VARIETY = 0.25, 0.1
_PATH_STEPS, _MOST_REFITS = 16, 15
_CLOSE_ENOUGH = 0.2
_TRAINED_PART = 0.8
"""The weights stop short of the goal, as cutoffs can tighten a gap but never loosen it."""


@dataclass(frozen=True, eq=False)
class Point:
    scores: dict[str, Any]
    """A row of the frontier."""
    excess: float
    """How far past the goal it is."""
    allowance: float
    rule: CutoffRule
    encoder: FrameEncoder
    mean_tilt: float
    """Of the weights that stand for the rule."""


class Search(ABC):
    def __init__(self, yardstick: Yardstick) -> None:
        self.yardstick = yardstick
        self.points: list[Point] = []
        self.has_fixed_share = False
        """Whether the search fixed the share selected itself."""
        self._full_skill: float | None = None

    def explore(self, folds: Folds, removed: tuple[str, ...]) -> None:
        """Try one set of columns: the plain model, and then what it takes to meet the goal."""
        goal, rival = self.yardstick.goal, self.best
        decisions = self._plain_decisions(folds)
        plain = self._record(folds, removed, np.array([0.5]), decisions)
        if goal.scoring != "accuracy" or goal.selection_rate is not None:
            self._tune(folds, removed)
            return
        # Closing a gap costs accuracy, so a model that already trails cannot come to lead.
        trails = rival is not None and plain.scores["accuracy"] <= rival.scores["accuracy"]
        if not (plain.scores["meets"] or plain.scores["near_constant"] or trails):
            self._tune(folds, removed)
        if not removed and not self.best and any(p.scores["near_constant"] for p in self.points):
            self._fix_share(folds)

    def _fix_share(self, folds: Folds) -> None:
        """Select as many rows as have the outcome, if the model ranks them better than chance."""
        goal, strata = self.yardstick.goal, self.yardstick.strata
        fixed = Yardstick(replace(goal, selection_rate=strata.favorable_share), strata)
        steering = Steering(folds, fixed, folds.outcome.chances)
        selected, tpr, fpr = strata.overall(steering.rates(steering.untilted()))
        noise = np.sqrt(selected * (1 - selected) * (1 / strata.effective[1:].sum(axis=1)).sum())
        if tpr - fpr > 3 * noise:
            self.yardstick, self.has_fixed_share = fixed, True
            self._tune(folds, ())

    @property
    def may_gain_by_removal(self) -> bool:
        """Cutoffs can undo all that a proxy does to selection, and at less cost than its removal.
        They do so only roughly for error rates."""
        best = self.best
        is_parity = self.yardstick.goal.metric == "demographic_parity"
        return best is None or (best.scores["strength"] > 0 and not is_parity)

    def is_worth_trying(self, removed: list[str]) -> bool:
        """Removing more columns cannot make up for a score that is already too low."""
        if (best := self.best) is None:
            return True
        merit, highest = self.yardstick.goal.merit, dict[tuple[str, ...], float]()
        for scores in (point.scores for point in self.points):
            highest[scores["removed"]] = max(merit(scores), highest.get(scores["removed"], -np.inf))
        return all(top > merit(best.scores) for k, top in highest.items() if set(k) <= set(removed))

    @property
    def useful(self) -> list[Point]:
        """Those that are not near-constant, and keep any fixed share about as well as any does."""
        nearest = min(map(self.off_budget, self.points), default=0.0)
        on_budget = (p for p in self.points if self.off_budget(p) <= nearest + BUDGET_SLACK)
        return [point for point in on_budget if not point.scores["near_constant"]]

    @property
    def best(self) -> Point | None:
        meeting, merit = [p for p in self.useful if p.excess <= 0], self.yardstick.goal.merit
        return min(meeting, key=lambda p: (self.off_budget(p), -merit(p.scores)), default=None)

    def off_budget(self, point: Point) -> float:
        share = self.yardstick.goal.selection_rate
        if share is None:
            return 0.0
        off = abs(point.scores["selection_rate"] - share) / min(share, 1 - share)
        return float(max(off - BUDGET_SLACK, 0.0))

    def frontier(self) -> pd.DataFrame:
        frame, best = pd.DataFrame([point.scores for point in self.points]), self.best
        merit = pd.Series([self.yardstick.goal.merit(point.scores) for point in self.points])
        order = np.lexsort([-merit, frame["gap"]])
        usable = merit[order][~frame["near_constant"]]
        is_record = usable > usable.cummax().shift(fill_value=-np.inf)
        return frame.assign(
            efficient=is_record.reindex(frame.index, fill_value=False),
            chosen=[point is best for point in self.points],
        )

    @abstractmethod
    def _plain_decisions(self, folds: Folds) -> Flags: ...

    @abstractmethod
    def _walk(self, steering: Steering, start: Floats, removed: tuple[str, ...]) -> None:
        """Record the points on the way from a cutoff that is the same for all to the goal."""

    def _tune(self, folds: Folds, removed: tuple[str, ...]) -> None:
        steering = Steering(folds, self.yardstick, folds.outcome.chances)
        start = steering.untilted()
        if not removed:
            _, tpr, fpr = self.yardstick.strata.overall(steering.rates(start))
            self._full_skill = tpr - fpr
        self._walk(steering, start, removed)

    def _record(
        self, folds: Folds, removed: tuple[str, ...], multipliers: Floats, decisions: Flags
    ) -> Point:
        yardstick, cutoffs = self.yardstick, folds.cutoffs(multipliers)[0]
        rates = folds.rates(decisions, yardstick)
        scores, excess = yardstick.scores(rates), float(yardstick.excess(rates).max())
        near_constant = self._is_near_constant(scores)
        row = {
            "removed": removed,
            "strength": 2 * float(cutoffs.std()) if len(multipliers) > 1 else 0.0,
            "cutoff": float(cutoffs.mean()),
            **scores,
            "near_constant": near_constant,
            "meets": excess <= 0 and not near_constant,
        }
        rule, encoder = folds.rule(multipliers), folds.trials.encoder
        tilt = tilted_weights(cutoffs, multipliers[0], yardstick.strata.truth)
        mean_tilt = float(np.average(tilt, weights=yardstick.strata.weights))
        self.points.append(Point(row, excess, yardstick.allowance(rates), rule, encoder, mean_tilt))
        return self.points[-1]

    def _is_near_constant(self, scores: dict[str, float]) -> bool:
        usual = self.yardstick.goal.selection_rate or self.yardstick.strata.favorable_share
        selected, skill = scores["selection_rate"], 2 * scores["balanced_accuracy"] - 1
        full = self._full_skill or 0.0
        return bool(
            min(selected, 1 - selected) < _LEAST_VARIETY * min(usual, 1 - usual)
            or (full > 0 and skill < _LEAST_SKILL * full)
        )


class CutoffSearch(Search):
    """The rule itself decides, so any multipliers can be scored without another fit."""

    def _plain_decisions(self, folds: Folds) -> Flags:
        return folds.outcome.chances > 0.5

    def _walk(self, steering: Steering, start: Floats, removed: tuple[str, ...]) -> None:
        def record(steering: Steering, multipliers: Floats) -> Point:
            decisions = steering.margins(multipliers) > 0
            return self._record(steering.folds, removed, multipliers, decisions)

        is_plain = start[0] == 0.5
        if not is_plain:
            record(steering, start)
        if steering.meets(start):
            return
        folds, end = steering.folds, steering.solve(start)
        origin = np.pad(start, (0, len(end) - 1))
        for multipliers in np.linspace(origin, end, _PATH_STEPS)[1:-1]:
            record(steering, steering.on_budget(multipliers))
        # A straight line fits best near its own cutoff, so it may gain from training for the new.
        if record(steering, end).excess <= 0 and is_plain and is_linear(folds.trials.estimator):
            outcome = folds.refit(folds.outcome, origin + _TRAINED_PART * (end - origin))
            steering = Steering(folds.with_outcome(outcome), self.yardstick, outcome.chances)
            record(steering, steering.solve(start))


class WeightSearch(Search):
    """A model that is trained on weights follows the rule only roughly, so each try is a refit,
    and the next multipliers are solved for from the chances that it implies."""

    def _plain_decisions(self, folds: Folds) -> Flags:
        return folds.decisions(folds.outcome)

    def _walk(self, steering: Steering, start: Floats, removed: tuple[str, ...]) -> None:
        folds, inside = steering.folds, _CLOSE_ENOUGH / 4
        multipliers = start if steering.meets(start) else steering.solve(start, inside)
        versions, pace, last_move = folds.outcome, 1.0, None
        for _ in progress(range(_MOST_REFITS), "Searching"):
            cutoffs, versions = folds.cutoffs(multipliers), folds.refit(versions, multipliers)
            point = self._record(folds, removed, multipliers, folds.decisions(versions))
            is_close = len(multipliers) == 1 or point.excess > -_CLOSE_ENOUGH * point.allowance
            if point.excess <= 0 and is_close and not self.off_budget(point):
                return
            implied = untilted_chances(versions.chances, cutoffs, multipliers[0])
            steering = replace(steering, chances=implied)
            if len(multipliers) == 1 and point.excess <= 0:
                proposal = steering.on_budget(multipliers)
            else:
                proposal = steering.solve(multipliers, inside)
            move = folds.cutoffs(proposal)[0] - cutoffs[0]
            if last_move is not None and last_move.any():
                # The secant rule: the part of the last move that is still wanted sets the pace.
                left = move @ last_move / (last_move @ last_move)
                pace = float(np.clip(pace / max(1 - left, 0.3), 0.1, 10))
            change = proposal - np.pad(multipliers, (0, len(proposal) - len(multipliers)))
            # Any model follows a cutoff that is the same for every row.
            change[0] *= pace < 1
            multipliers, last_move = proposal + (pace - 1) * change, move
            inside *= 1.25 if point.excess > 0 else 1
