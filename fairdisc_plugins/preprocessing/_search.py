"""The search over proxy sets and tilts, and the frontier that it leaves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Flags, Floats
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.preprocessing._steering import Steering
from fairdisc_plugins.preprocessing._tilt import RATES, Strata, tilted_weights
from fairdisc_plugins.preprocessing._trials import Trials, stratified_order

_MOST_STEPS, _PATIENCE = 10, 3
_CLOSE_ENOUGH, _REAL_GAIN = 0.8, 0.9
_LEAST_SKILL, _LEAST_VARIETY = 0.25, 0.1


@dataclass(frozen=True, eq=False)
class Point:
    scores: dict[str, Any]
    """A row of the frontier."""
    cell_weights: Floats


class Search:
    def __init__(self, trials: Trials, strata: Strata, tuned: Flags, max_gap: float) -> None:
        self._trials, self._strata, self._tuned, self._max_gap = trials, strata, tuned, max_gap
        self._names = [name for name, row in zip(RATES, tuned, strict=True) if row.any()]
        self._full_skill: float | None = None
        self.points: list[Point] = []

    def run(
        self, columns: list[str], removals: Sequence[list[str]], cv: int, seed: int, warm: bool
    ) -> None:
        fold = stratified_order(self._strata.truth * 2**20 + self._strata.cell, seed) % cv
        splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(cv)]
        hopeless: list[set[str]] = []
        for removed in progress(removals, "Searching"):
            kept = [column for column in columns if column not in removed]
            if any(s <= set(removed) for s in hopeless) or not self._trials.has_features(kept):
                continue
            self._trials.use(kept, splits, warm)
            rival = self.best
            for point in self._walk(tuple(removed)):
                self.points.append(point)
                scores, is_untilted = point.scores, point.scores["strength"] == 0
                trails = rival is not None and scores["accuracy"] < rival.scores["accuracy"]
                # Tilting and removing more both cost accuracy, so neither could now do better.
                if is_untilted and (trails or scores["meets"]):
                    hopeless.append(set(removed))
                    break
                if rival is not None and self._gains_nothing(scores):
                    break
                if trails and scores["gap"] > self._max_gap:
                    break

    @property
    def best(self) -> Point | None:
        meeting = [point for point in self.points if point.scores["meets"]]
        return max(meeting, key=lambda point: point.scores["accuracy"], default=None)

    def frontier(self) -> pd.DataFrame:
        frame = pd.DataFrame([point.scores for point in self.points])
        usable = frame[~frame["near_constant"]].sort_values(
            ["gap", "accuracy"], ascending=[True, False]
        )
        is_record = usable["accuracy"] > usable["accuracy"].cummax().shift(fill_value=-1.0)
        best = self.best
        return frame.assign(
            efficient=is_record.reindex(frame.index, fill_value=False),
            chosen=[point is best for point in self.points],
        )

    def _gains_nothing(self, scores: dict[str, Any]) -> bool:
        """Whether a removal costs accuracy and leaves the gap much as it was."""
        first = self.points[0].scores
        return bool(
            scores["strength"] == 0
            and scores["accuracy"] < first["accuracy"]
            and scores["gap"] > _REAL_GAIN * first["gap"]
        )

    def _walk(self, removed: tuple[str, ...]) -> Iterator[Point]:
        strata = self._strata
        steering = Steering(strata, self._tuned, self._trials.features, self._max_gap)
        multipliers = np.zeros(self._tuned.sum())
        gaps: list[float] = []
        for step in range(_MOST_STEPS):
            cell_weights = tilted_weights(steering.contrasts, multipliers)
            weights = cell_weights[strata.cell] * strata.base
            if not np.bincount(strata.truth, weights, 2).all():
                return
            # A tilt must not change the total weight, which sets how hard a model is regularised.
            scale = strata.base.sum() / weights.sum()
            predicted, chances = self._trials.predict(weights * scale)
            scores: dict[str, Any] = {
                "removed": removed,
                "strength": steering.strength(multipliers),
            }
            scores |= self._score(predicted)
            yield Point(scores, cell_weights * scale)
            gaps.append(gap := scores["gap"])
            if step - np.argmin(gaps) >= _PATIENCE:
                return
            if gap <= self._max_gap and (step == 0 or gap >= _CLOSE_ENOUGH * self._max_gap):
                return
            proposal = steering.propose(multipliers, predicted, chances)
            if steering.strength(proposal - multipliers) < 1e-3:
                return
            multipliers = proposal

    def _score(self, predicted: Flags) -> dict[str, Any]:
        strata = self._strata
        scores = strata.scores(predicted)
        gap = max(scores[name] for name in self._names)
        selected, tpr, fpr = strata.totals(strata.base * predicted).sum(1) / strata.sizes.sum(1)
        favorable = strata.sizes[1].sum() / strata.base.sum()
        if self._full_skill is None:
            self._full_skill = tpr - fpr
        near_constant = bool(
            min(selected, 1 - selected) < _LEAST_VARIETY * min(favorable, 1 - favorable)
            or (self._full_skill > 0 and tpr - fpr < _LEAST_SKILL * self._full_skill)
        )
        meets = gap <= self._max_gap and not near_constant
        return {**scores, "gap": gap, "near_constant": near_constant, "meets": meets}
