"""A limit on the gap of each comparison that has kept a gate from passing.

Raking finds the weights that keep every gap within its limit. The gates' own bounds then say
which limits must be tighter, and which can be looser.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins.preprocessing._raking import Margin, Raking
from fairdisc_plugins.repair._margins import Split
from fairdisc_plugins.repair._trials import Reading, Run, Trial

MAX_WEIGHT = 20.0
_SWEEPS, _MOST_NEW = 25, 40
_STEPS, _PACES = (0.2, 1.5), (0.4, 3.0)
_CLOSED = 0.02
"""A gap that is held to this share of its first size has no more to give."""


@dataclass(frozen=True)
class _Limit:
    splits: tuple[tuple[Split, float], ...] = ()
    """Classes and quantiles move with the weights, so one comparison may gather several splits.
    Each comes with the largest size that it may have."""
    left: float = 1.0
    pace: float = 1.0
    last_step: float = 1.0

    def moved(self, run: Run, reading: Reading, factors: Floats | None, spare: float) -> _Limit:
        wanted, pace = reading.shrinkage(spare), self.pace
        if self.splits:
            pace = float(
                np.clip(pace * (1.4 if (wanted < 1) == (self.last_step < 1) else 0.6), *_PACES)
            )
        step = float(
            np.clip(min(wanted, _STEPS[1]) ** (pace if wanted < 1 else min(pace, 1)), *_STEPS)
        )
        splits = list(self.splits)
        if reading.is_open:
            new = run.splitter.split(reading.names)
            if new is not None and all(new.basis != split.basis for split, _ in splits):
                splits.append((new, np.inf))
            splits = [(split, min(size, split.size(factors))) for split, size in splits]
        sized = tuple((split, size * step) for split, size in splits)
        return replace(self, splits=sized, left=min(self.left * step, 1), pace=pace, last_step=step)


@dataclass(frozen=True)
class Limits:
    fixed: list[Margin]
    """These hold whatever the gates say."""
    limits: Mapping[Hashable, _Limit] = field(default_factory=dict)

    @classmethod
    def first(cls, trial: Trial) -> Limits:
        """Shrinking a group would flatter the effective rows, so each keeps its total weight,
        unless a gate asks for its size to change."""
        sized = [run for run in trial.runs if run.own.judges_sizes]
        resized = {name for run in sized if not run.passes for name in run.own.group_columns}
        kept, floors = {}, []
        for run in trial.runs:
            for groups in run.own.groupings:
                if not resized.isdisjoint(groups.columns):
                    floors += run.splitter.least_shares(groups)
                else:
                    key = (groups.codings, len(groups), id(run.own.table), run.own.own_weights)
                    kept[key] = run.splitter.totals(groups)
        return cls([*kept.values(), *floors])

    def after(self, trial: Trial, spare: float) -> Limits | None:
        """The limits to try next, or None if the trial fails and no limit can help it."""
        limits, can_help = dict(self.limits), False
        for run in trial.runs:
            n_new = 0
            for key, reading in run.readings.items():
                if key not in limits:
                    n_new += reading.is_open
                    if not reading.is_open or n_new > _MOST_NEW:
                        continue
                limit = limits.get(key, _Limit())
                if reading.is_open and limit.left < _CLOSED:
                    continue
                if (limit := limit.moved(run, reading, trial.factors, spare)).splits:
                    limits[key] = limit
                    can_help |= reading.is_open
        return Limits(self.fixed, limits) if can_help or (trial.passes and limits) else None

    def factors(self) -> Floats:
        own = [split.margin(size) for x in self.limits.values() for split, size in x.splits]
        margins = [*self.fixed, *own]
        raking = Raking.fit(margins, MAX_WEIGHT, is_sparing=True, sweeps=_SWEEPS)
        return raking.factors([margin.places for margin in margins])
