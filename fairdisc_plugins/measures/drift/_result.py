"""What `discrepancy_drift` returns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures._released_rule import Finding, Rule, Verdict, require_two_sizeable
from fairdisc_plugins.measures.discrepancy._intervals import resampling_p_values
from fairdisc_plugins.measures.discrepancy._pairs import (
    PairwiseTable,
    adjust_pairs,
    name_pair,
    pair_frame,
)
from fairdisc_plugins.measures.discrepancy._result import DiscrepancyResult
from fairdisc_plugins.stats.contrast import Contrast
from fairdisc_plugins.tables import Groups, Label, label_key


def _keys(groups: Groups) -> list[tuple[str | None, ...]]:
    return [tuple(map(label_key, parts)) for parts in groups.parts]


@dataclass(frozen=True, eq=False, repr=False)
class DriftResult(Plottable):
    """A pair with a new group has no past, so it is measured from the baseline's worst pair."""

    before: DiscrepancyResult
    now: DiscrepancyResult
    unseen_levels: dict[str, list[Label]]

    @property
    def new_groups(self) -> list[Label]:
        return [self.now.groups.labels[g] for g in np.flatnonzero(self._places < 0)]

    @property
    def vanished_groups(self) -> list[Label]:
        labels = self.before.groups.labels
        return [labels[g] for g in np.setdiff1d(np.arange(len(labels)), self._places)]

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """Groups x groups: the rise over the classes. A fall is negative."""
        rises, index = np.zeros((len(self._places),) * 2), self.now.groups.index
        first, second = self.now.pair_places
        rises[first, second] = rises[second, first] = self._rises(None)
        return pd.DataFrame(rises, index=index, columns=index)

    @cached_property
    def indicators(self) -> "pd.Series[float]":
        """Each indicator's own largest rise, largest first."""
        largest = {name: self._rises(name).max() for name in self.now.tables if name is not None}
        return pd.Series(largest, dtype=float, name="rise").sort_values(ascending=False)

    @property
    def value(self) -> float:
        """The largest rise of all."""
        return float(max([self._rises(None).max(), *self.indicators]))

    def judge(self, threshold: float, significance: float | None = 0.05) -> Verdict:
        """The verdict of the drift gate."""
        rule, groups = Rule(threshold, significance), self.now.groups
        try:
            require_two_sizeable(
                groups.counting(groups.counts.map(lambda n: n * (self._places >= 0)))
            )
        except DataError as error:
            raise DataError(
                f"Only groups that the baseline has can drift. {error}{self._changes(' ')}"
            ) from None
        findings = []
        for indicator, table in self.now.tables.items():
            rises = self._rises(indicator)
            wanted = rule.to_report(rises)
            first, second = (side[wanted] for side in self.now.pair_places)
            values = table.values(first, second)
            past = rule.is_past(rises.max())
            columns = {
                "indicator": indicator,
                "value": rises[wanted],
                "before": values - rises[wanted],
                "now": values,
                "p_value": self._p_values(indicator, first, second) if past else np.nan,
            }
            findings.append((first, second, columns))
        verdict = rule.judge(
            pair_frame(groups.labels, *findings), _describe, groups, subject="indicator"
        )
        return replace(verdict, reason=f"{verdict.reason[:-1]}{self._changes('; ')}.")

    def __repr__(self) -> str:
        table = self.matrix.round(3).to_string(max_rows=20, max_cols=12)
        return f"Largest rise in discrepancy: {self.value:.3f}{self._changes('; ')}\n{table}"

    @cached_property
    def _places(self) -> Ints:
        """Each group's place in the baseline, or -1."""
        known = {key: place for place, key in enumerate(_keys(self.before.groups))}
        return np.array([known.get(key, -1) for key in _keys(self.now.groups)])

    def _past_pairs(self, table: PairwiseTable, first: Ints, second: Ints) -> tuple[Ints, Ints]:
        """The baseline's pair that each pair is measured from."""
        first, second = self._places[first], self._places[second]
        if (is_new := (first < 0) | (second < 0)).any():
            worst = table.values(*self.before.pair_places).argmax()
            first[is_new], second[is_new] = (side[worst] for side in self.before.pair_places)
        return first, second

    def _rises(self, indicator: str | None) -> Floats:
        old, new, pairs = (
            self.before.tables[indicator],
            self.now.tables[indicator],
            self.now.pair_places,
        )
        return new.values(*pairs) - old.values(*self._past_pairs(old, *pairs))

    def _p_values(self, indicator: str | None, first: Ints, second: Ints) -> Floats:
        """The larger of two p-values: that neither group has changed, and that the rise is noise.

        The first is safe at any size, but a slight shift in a large group would let the noise of
        a tiny one fail. The second is approximate, and stops that.
        """
        old, new = self.before.tables[indicator], self.now.tables[indicator]
        changed = Contrast(new.counts, old.counts[self._places]).p_values()
        unchanged = 2 * np.minimum(changed[first], changed[second])
        if (is_new := (self._places[first] < 0) | (self._places[second] < 0)).any():
            unchanged[is_new] = new.p_values(first[is_new], second[is_new])

        sizes = len(self.now.pair_places[0]), indicator, len(self.now.level_counts)
        p_values = adjust_pairs(unchanged, *sizes)
        if (changes := p_values < 1).any():
            pairs = first[changes], second[changes]
            noise = resampling_p_values(old, self._past_pairs(old, *pairs), new, pairs)
            p_values[changes] = np.maximum(p_values[changes], adjust_pairs(noise, *sizes))
        return p_values

    def _changes(self, lead: str) -> str:
        unseen = [
            f"{listing(levels, 3)} in {quoted(name)}" for name, levels in self.unseen_levels.items()
        ]
        changes = {
            "new groups": listing(self.new_groups),
            "vanished groups": listing(self.vanished_groups),
            "unseen levels": listing(unseen, 3, quote=False),
        }
        return "".join(f"{lead}{kind}: {names}" for kind, names in changes.items() if names)


def _describe(found: Finding) -> str:
    return (
        f"the change in discrepancy between {name_pair(found)} is {found['value']:+.3f} "
        f"(from {found['before']:.3f} to {found['now']:.3f})"
    )
