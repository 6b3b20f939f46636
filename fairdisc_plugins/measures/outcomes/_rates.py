"""Each group's rate of the favourable outcome, and the four-fifths rule."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins._utils.wording import counted, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures.outcomes._blanks import (
    BlankCells,
    blank_strata,
    groups_without_stratum,
)
from fairdisc_plugins.measures.outcomes._impact import benchmark_of, impact_table
from fairdisc_plugins.measures.outcomes._rate_comparisons import (
    compare_rates,
    groups_without_counterparts,
    groups_without_rate,
    is_adverse_rare,
    strata_that_decide,
    without_rare_rates,
)
from fairdisc_plugins.roles import (
    MIN_GROUP_ROWS,
    ComparedGroups,
    GroupBins,
    GroupChoice,
    Outcomes,
    binning_notes,
    choose_favorable,
    choose_strata,
    find_groups,
    read_outcomes,
)
from fairdisc_plugins.stats.rates import lower_over_higher, rate_ratio, rates_of
from fairdisc_plugins.tables import (
    MIN_NAMED_ROWS,
    Counts,
    Groups,
    Label,
    WeightType,
    as_table,
    respelling_notes,
)
from fairdisc_plugins.verdicts import Comparisons, Evidence, Judged, Rule, refuse_metric

_RATIOS = {
    "favourable": "the ratio of the favourable rate of {} to that of {}",
    "adverse": "the ratio of the adverse rate of {1} to that of {0}",
}


@dataclass(frozen=True, eq=False, repr=False)
class OutcomeRates(Judged, Plottable):
    groups: ComparedGroups
    outcomes: Outcomes
    counts: Counts
    """Groups x the target's codes."""
    notes: list[str]
    by_stratum: Counts | None = None
    """Groups x strata x (unfavourable, favourable)."""
    by_column: dict[str, OutcomeRates] = field(default_factory=dict)
    """Where the groups are intersections, the same for each of their columns alone."""
    compare_adverse: bool = True
    unjudged: Sequence[str] = ()

    @cached_property
    def two_way(self) -> Counts:
        """Groups x (unfavourable, favourable)."""
        return without_rare_rates(self.outcomes.split(self.counts), self.groups)

    @cached_property
    def blanks(self) -> BlankCells:
        split = self.outcomes.split(self.counts, with_blanks=True)
        known = split[:, :2].sum(axis=1)[:, None]
        return BlankCells(self.outcomes.coding.column, known, split[:, 2:])

    @property
    def sizes(self) -> pd.Series[float]:
        """Each group's rows that have an outcome."""
        return pd.Series(self.blanks.known.rows[:, 0], index=self.groups.index, name="rows")

    @property
    def rates(self) -> pd.Series[float]:
        return pd.Series(rates_of(self.two_way), index=self.groups.index, name="rate")

    @property
    def ratio(self) -> float:
        """The lowest rate over the highest, also called disparate impact."""
        return rate_ratio(self.two_way)

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """Each group's `rows`, `favorable` rows and `rate`; its `ratio` to the benchmark, with a
        95% interval from `low` to `high`; and a `p_value` for that one comparison. With strata
        those are within them, beside the `raw_ratio`, the share of the raw gap that is `explained`
        and the `unmatched_rows`, which have no counterpart in the benchmark."""
        return pd.concat(
            [self.sizes, impact_table(self.groups, self.two_way, self.by_stratum)], axis=1
        )

    @property
    def table(self) -> pd.DataFrame:
        """`by_group` for each group column alone, and then for their intersections."""
        parts = [*self.by_column.values(), self]
        tables = {part.groups.index.name: part.by_group for part in parts}
        return pd.concat(tables, names=["column", "group"])

    @property
    def benchmark(self) -> Label:
        """The reference group, or else the best-off group that is large enough to be one."""
        return self.groups.labels[benchmark_of(self.groups, self.by_stratum or self.two_way)]

    @property
    def left_out(self) -> dict[Label, float]:
        """The rows of each group that `min_group_share` or `exclude_groups` left out."""
        return dict(self.groups.left_out)

    @property
    def default_rule(self) -> Rule:
        return Rule(0.8)

    def evidence(self, metric: None = None) -> Evidence:
        refuse_metric(metric)
        counts = self.by_stratum or self.two_way
        ratios = [
            compare_rates(
                self.groups,
                counts,
                lambda a, b, _: lower_over_higher(a, b),
                name=f"{kind} rate",
                measure=wording.format,
                example=f"get the {kind} outcome",
                blanks=[self.blanks],
                of_no=kind == "adverse",
            )
            for kind, wording in _RATIOS.items()
            if kind == "favourable"
            or (self.compare_adverse and is_adverse_rare(self.groups, self.two_way))
        ]
        found = self.evidence_of(ratios[0], groups_without_counterparts(self.groups, counts))
        return replace(found, comparisons=ratios, equal=1.0, is_floor=True, subject="group_a")

    def evidence_of(self, comparisons: Comparisons, unjudged: Sequence[str] = ()) -> Evidence:
        """Some comparisons of these outcomes, with whatever keeps a group from being judged."""
        self.outcomes.require_unfavorable()
        column = self.outcomes.coding.column
        needs = f"with a value of {quoted(column)}"
        return Evidence(
            [comparisons],
            [self.groups],
            unjudged=[
                *groups_without_rate(self.groups, self.two_way, "rate", needs),
                *unjudged,
                *self.unjudged,
            ],
            faults=[
                *self.blanks.lost_groups(self.groups),
                *strata_that_decide(self.by_stratum or self.two_way, column),
            ],
        )

    def __repr__(self) -> str:
        table = self.by_group.round(3).to_string(max_rows=40)
        return "\n".join([table, f"The benchmark is {quoted(self.benchmark)}.", *self.notes])


def outcome_rates(
    data: Any,
    *,
    groups: Columns,
    target: str,
    favorable_label: Any = None,
    reference: Any = None,
    strata: Columns | None = None,
    min_group_share: float = 0.0,
    exclude_groups: Any = (),
    compare_adverse: bool = True,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
    group_bins: GroupBins = None,
) -> OutcomeRates:
    """How often each group has the favourable outcome, and its impact ratio.

    Parameters
    ----------
    target, favorable_label
        The outcome, and its favourable label or labels: by default 1, where the outcome is 0 or 1.
        Rows with no outcome are left out.
    reference
        The group that the others are measured against; by default, the best-off.
    strata
        Columns of legitimate factors, such as job level, within which groups are compared.
    min_group_share, exclude_groups
        Leave out the groups with a smaller share of the rows, and those with these labels. None is
        the missing label. The result counts and names them.
    compare_adverse
        Whether `judge` also compares the adverse outcome, where nearly everyone is spared it.
    groups, weights, weight_type, clusters, group_bins
        As in `group_discrepancy`.

    Examples
    --------
    >>> frame = pd.DataFrame({"g": list("aabb"), "y": [1, 0, 1, 1]})
    >>> outcome_rates(frame, groups="g", target="y").ratio
    0.5
    """
    choice = GroupChoice(reference, min_group_share, exclude_groups)
    table = as_table(data, weights, weight_type, clusters=clusters)
    group_columns, [target], within = map(table.resolve, (groups, target, strata))
    if target in group_columns:
        raise DefinitionError("The target cannot be a group column.")
    table = table.narrow(list(dict.fromkeys([*group_columns, target, *within])))
    found = find_groups(table, group_columns, group_bins)
    labels, notes = choose_favorable(table, target, favorable_label)
    outcomes = read_outcomes(table, target, labels)
    codings, strata_notes = choose_strata(table, within, [*group_columns, target])
    notes += strata_notes + respelling_notes([*found.codings, outcomes.coding])

    def count(found: Groups, joint: Counts, choice: GroupChoice) -> OutcomeRates:
        compared = ComparedGroups.of(found, joint.rows.sum(axis=1) @ outcomes.is_known, choice)
        joint, own = compared.merge(joint), [*binning_notes(found), *compared.notes]
        if n_rows := float(np.sum(joint.rows @ ~outcomes.is_known)):
            own.append(f"This leaves out {counted(n_rows, 'row')} with no {quoted(target)}.")
        by_stratum = without_rare_rates(outcomes.split(joint), compared) if within else None
        unjudged = groups_without_stratum(compared, joint.sum(axis=2), blank_strata(codings))
        return OutcomeRates(
            compared, outcomes, joint.sum(axis=1), notes + own, by_stratum, unjudged=unjudged
        )

    joint = table.joint_counts(found, [*codings, outcomes.coding])
    joint = joint.map(lambda values: values.reshape(len(found), -1, outcomes.coding.n_codes))
    result, by_column = count(found, joint, choice), {}
    alone = [table.groups([coding]) for coding in found.codings if len(found.codings) > 1]
    places = [part.locate(found.codes[:, [j]]) for j, part in enumerate(alone)]
    rows = joint.rows.sum(axis=1) @ outcomes.is_known
    is_kept = ~_told_by_subtraction(rows, places)
    for j, part in enumerate(alone):
        place = result.groups.reference
        reference = None if place is None else result.groups.parts[place][j]
        members = ((places[j] == np.arange(len(part))[:, None]) & is_kept) + 0.0
        merged = joint.map(partial(np.einsum, "ij,jkl->ikl", members, optimize=True))
        with suppress(DataError):  # One of the columns may hold only one group.
            by_column[part.columns[0]] = count(part, merged, replace(choice, reference=reference))
    if by_column and not is_kept.all():
        result.notes.append(
            f"Intersections of under {MIN_NAMED_ROWS} rows are also left out of each column's own "
            "table, or their outcomes could be worked out from it."
        )
    return replace(result, by_column=by_column, compare_adverse=compare_adverse)


def _told_by_subtraction(rows: Floats, places: Sequence[Ints]) -> Flags:
    """The rare intersections, if one column's group less its named ones leaves only a few rows."""
    is_rare = (rows < MIN_NAMED_ROWS) & (rows.sum() >= MIN_GROUP_ROWS)
    left = np.concatenate([[], *(np.bincount(place, rows * is_rare) for place in places)])
    return np.asarray(is_rare & ((left > 0) & (left < MIN_NAMED_ROWS)).any())
