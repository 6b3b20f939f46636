"""Each group's share of the rows, and its ratio to the expected share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import betainc

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio
from fairdisc_plugins._utils.wording import counted, listing, quoted, short
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures.shares._expected import Expected, own_and_rest
from fairdisc_plugins.roles import MIN_GROUP_ROWS, ComparedGroups
from fairdisc_plugins.stats.contrast import Contrast
from fairdisc_plugins.stats.rates import rate_bounds, rate_limits
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Categories, Counts, Label
from fairdisc_plugins.verdicts import (
    Blanks,
    Comparisons,
    Description,
    Evidence,
    Judged,
    Rule,
    refuse_metric,
)


@dataclass(frozen=True, eq=False, repr=False)
class GroupShares(Judged, Plottable):
    """Shares are among the rows that have a label."""

    columns: list[str]
    expected: Expected
    counts: Counts
    """Each expected group, then all the other groups, then the rows with no label."""
    unexpected: dict[Label, float]
    """The rows of each group that is not expected, but for those of under five."""
    notes: list[str]

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """Each expected group's `rows`, `share` and `expected` share; their `ratio`, with a 95%
        interval from `low` to `high`; and a `p_value` for that one group's being too few."""
        columns = {
            "rows": self.counts.rows[:-2],
            "share": self._sides.shares[:, 1],
            "expected": self.expected.shares,
        }
        found, places = np.full((4, len(self.expected.labels)), np.nan), self._places
        bounds = self._bounds(places, np.full(len(places), 0.025))
        found[:, places] = [self._ratios, *bounds, self._p_values(places)]
        columns |= dict(zip(["ratio", "low", "high", "p_value"], found, strict=True))
        return pd.DataFrame(columns, pd.Index(self.expected.labels, name=" & ".join(self.columns)))

    @property
    def ratio(self) -> float:
        """The lowest ratio of a share to its expected share."""
        return float(self._ratios.min())

    @property
    def default_rule(self) -> Rule:
        return Rule(0.8)

    def evidence(self, metric: None = None) -> Evidence:
        refuse_metric(metric)
        places, groups = self._places, self._groups
        if groups.is_sizeable.sum() < 2:
            raise DataError(
                f"A verdict needs two groups that are expected to have {MIN_GROUP_ROWS} rows, and "
                f"this batch has {counted(self.counts.rows[:-1].sum(), 'row')} with a value of "
                f"{listing(self.columns)}."
            )
        comparisons = Comparisons(
            values=self._ratios,
            is_small=groups.is_small,
            bounds=lambda chosen, levels: self._bounds(places[chosen], levels),
            p_values=lambda chosen: self._p_values(places[chosen]),
            describe=lambda chosen: self._describe(places[chosen]),
            blanks=self._blanks(),
        )
        return Evidence([comparisons], [groups], equal=1.0, is_floor=True, unjudged=self._unjudged)

    def __repr__(self) -> str:
        return "\n".join([self.by_group.round(3).to_string(max_rows=40), *self.notes])

    @cached_property
    def _sides(self) -> Counts:
        return own_and_rest(self.counts[:-2], self.counts[:-1].sum())

    @cached_property
    def _places(self) -> Ints:
        """The groups that have a share to keep."""
        return np.flatnonzero(self.expected.shares)

    @property
    def _ratios(self) -> Floats:
        return ratio(self._sides.shares[:, 1], self.expected.shares)[self._places]

    @property
    def _groups(self) -> ComparedGroups:
        """Sized by the rows that are expected, so that a group cannot hide by shrinking."""
        places = self._places
        due, rows = self.expected.shares[places] * self.counts.rows[:-1].sum(), self.counts.rows
        if (sample := self.expected.sample) is not None:
            due = np.where(sample.rows[places, 1] < MIN_GROUP_ROWS, sample.rows[places, 1], due)
        sizes = np.where(np.maximum(due, rows[places]) < MIN_GROUP_ROWS, rows[places], due.round(6))
        coding = Categories(" & ".join(self.columns), tuple(self.expected.labels))
        return ComparedGroups((coding,), places[:, None], Counts.of_rows(sizes))

    @property
    def _unjudged(self) -> list[str]:
        named = [label for label, rows in self.unexpected.items() if rows >= MIN_GROUP_ROWS]
        verb = "has" if len(named) == 1 else "have"
        return [f"{listing(named)} {verb} rows here, but no expected share."] * bool(named)

    def _bounds(self, places: Ints, levels: Floats) -> tuple[Floats, Floats]:
        sample, shares = self.expected.sample, self.expected.shares[places]
        if sample is None:
            low, high = rate_limits(self._sides[places], levels)
            return low / shares, high / shares
        now, then = (x[places].map(np.transpose) for x in (self._sides, sample))
        first = np.arange(len(places))
        both = now.beside(then).map(np.transpose)
        return rate_bounds(
            lambda a, b: ratio(a, b, np.inf), both, first, first + len(first), levels
        )

    def _p_values(self, places: Ints) -> Floats:
        own, due = self._sides[places], self.expected.shares[places]
        share, total = own.shares[:, 1], own.sum(axis=1)
        if self.expected.sample is not None:
            either_way = Contrast(own, self.expected.sample[places]).p_values()
            return np.where(share < due, either_way / 2, 1 - either_way / 2)
        # The binomial test, with the rows that would give the weighted share its variance.
        typical = ratio(own.weight_sq, own.weight, float((total.weight_sq / total.weight).max()))
        n = total.weight / (typical[:, 1] * (1 - due) + typical[:, 0] * due)
        n = np.minimum(n, total.effective)
        return np.asarray(betainc((1 - share) * n + 1e-12, share * n + 1, 1 - due))

    def _blanks(self) -> list[Blanks]:
        """Rows with no label, beyond a baseline's share of them, could belong to any one group."""
        weight, blank = self.counts.weight, self.counts.shares[-1]
        usual, labelled = self.expected.unlabelled_share, weight[:-1].sum()
        if (extra := weight[-1] - labelled * usual / (1 - usual)) <= 0:
            return []
        places = self._places
        own, due = weight[places], self.expected.shares[places] * (labelled + extra)
        clause = (
            f"{blank:.0%} of the rows have no {listing(self.columns, last='or')}, and could belong "
            "to any group"
        )
        everyone, surely = np.arange(len(places)), np.zeros(len(places))
        return [Blanks(everyone, own / due, (own + extra) / due, surely, lambda _: clause, False)]

    def _describe(self, place: int) -> Description:
        label, rows = self.expected.labels[place], self.counts.rows[place]
        share = f"{self._sides.shares[place, 1]:.1%} of the rows"
        if rows < MIN_NAMED_ROWS:
            share = f"under {MIN_NAMED_ROWS} rows" if rows else "no rows"
        source = "expected" if self.expected.sample is None else "in the baseline"
        example = (
            f"{quoted(label)} has {share}, against {self.expected.shares[place]:.1%} {source}."
        )
        if not rows and self.unexpected:
            example += f" The data also has {listing(self.unexpected)}, with no expected share."
        return Description(
            short(label, 60),
            f"the ratio of the share of {quoted(label)} to its expected share",
            example,
            {"group": label},
        )
