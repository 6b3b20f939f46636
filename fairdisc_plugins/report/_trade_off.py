"""What a smaller gap in a model's decisions would cost in accuracy."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures import Plottable
from fairdisc_plugins.preprocessing import (
    CutoffWarning,
    DebiasedClassifier,
    UnreachableGapError,
    as_sample_weight,
)
from fairdisc_plugins.roles import Scope, find_groups, list_groups, read_outcomes
from fairdisc_plugins.tables import Table

GAPS = (0.1, 0.05, 0.02)
_ROWS, _FEWEST_IN_A_GROUP = 8000, 100


@dataclass(frozen=True, eq=False, repr=False)
class TradeOff(Plottable):
    sensitive: str
    frontier: pd.DataFrame
    """Each choice that `DebiasedClassifier` tried. The first only hides the sensitive column."""
    n_rows: int
    majority: float
    """The accuracy of always giving the commoner outcome."""
    small_groups: str
    """In words, any that are left out, as their rates would be mostly noise."""

    @property
    def choices(self) -> pd.DataFrame:
        """The first choice, and the most accurate one that closes the gap to each of `GAPS`."""
        useful = self.frontier[~self.frontier["near_constant"]]
        within = (useful.loc[useful["gap"] <= gap, "accuracy"] for gap in GAPS)
        best = [found.idxmax() for found in within if len(found)]
        closest = [useful["gap"].idxmin()] if len(useful) and len(best) < len(GAPS) else []
        return self.frontier.loc[list(dict.fromkeys([self.frontier.index[0], *best, *closest]))]

    def __repr__(self) -> str:
        shown = ["removed", "strength", "accuracy", "demographic_parity", "tpr_gap", "tnr_gap"]
        return self.choices[shown].round(3).to_string(index=False)


def trade_off(
    table: Table, scope: Scope, sensitive: str, features: Sequence[str], seed: int
) -> TradeOff:
    """Cross-validate a linear model on a sample that keeps small groups whole."""
    groups, target = find_groups(table, [sensitive], scope.bins_of(sensitive)), str(scope.target)
    outcomes = read_outcomes(table, target, scope.favorable)
    features = sorted(set(features) - {target})
    sample = table.sample([*features, sensitive, target], _ROWS, seed, groups)
    sample = sample.take(np.flatnonzero(outcomes.is_known[sample.codes([outcomes.coding])[:, 0]]))
    group = sample.group_of_rows(groups)
    is_sizeable = np.bincount(group, minlength=len(groups)) >= _FEWEST_IN_A_GROUP
    if is_sizeable.sum() < 2 or not features:
        raise DataError(
            f"It needs other columns, and two groups of {_FEWEST_IN_A_GROUP} rows in a sample of "
            f"{_ROWS:,}."
        )
    sample = sample.take(np.flatnonzero(is_sizeable[group]))
    frame = pd.DataFrame({name: sample.column(name).series.array for name in features})
    frame[sensitive] = sample.group_of_rows(groups).astype(str)
    is_favorable = outcomes.is_favorable[sample.codes([outcomes.coding])[:, 0]]
    model = DebiasedClassifier(
        sensitive=sensitive, max_gap=min(GAPS), favorable_label=True, random_state=seed
    )
    try:
        with warnings.catch_warnings(category=CutoffWarning, action="ignore"):
            model.fit(frame, is_favorable, as_sample_weight(sample.counts.weight))
        frontier = model.debiaser_.frontier_
    except UnreachableGapError as error:
        frontier = error.frontier
    rate = float(sample.counts.shares @ is_favorable)
    small = list_groups(groups.index[~is_sizeable].tolist(), groups.counts.rows[~is_sizeable])
    return TradeOff(sensitive, frontier, len(frame), max(rate, 1 - rate), small)
