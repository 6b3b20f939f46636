"""Find proxies: the removal paper's "indirect sensitive attributes"."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, check_choice
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures._released_rule import Finding, Rule, Verdict
from fairdisc_plugins.measures.proxies._near_duplicates import clusters_of, find_near_duplicates
from fairdisc_plugins.measures.proxies._scores import (
    SCAN_BINS,
    ProxyMethod,
    score_against_groups,
    score_by_pearson,
)
from fairdisc_plugins.roles import (
    GroupBins,
    binning_notes,
    columns_to_scan,
    find_each_grouping,
    identifiers_among,
)
from fairdisc_plugins.tables import (
    Categories,
    Groups,
    Table,
    WeightType,
    as_table,
    choose_coding,
    respelling_notes,
)


@dataclass(frozen=True, eq=False, repr=False)
class ProxyResult(Plottable):
    findings: pd.DataFrame
    """For each column and sensitive group, worst first: the score and its adjusted p-value."""
    near_duplicates: pd.DataFrame
    """The pairs of scanned columns whose corrected Cramér's V is 0.45 or more."""
    groupings: list[Groups]
    rule: Rule
    notes: list[str]

    @cached_property
    def scores(self) -> "pd.Series[float]":
        """Each column's highest score against any sensitive group, highest first."""
        return self.findings.drop_duplicates("column").set_index("column")["value"].rename("score")

    @cached_property
    def proxies(self) -> list[str]:
        """The columns over the threshold and beyond chance, worst first."""
        return list(self.findings.loc[self.rule.fails(self.findings), "column"].unique())

    @property
    def inconclusive(self) -> list[str]:
        """The columns over the threshold but within chance."""
        past = self.scores.index[self.rule.is_past(self.scores)]
        return [column for column in past if column not in self.proxies]

    @property
    def clusters(self) -> list[set[str]]:
        """The sets of near-duplicate columns."""
        return clusters_of(self.near_duplicates)

    def near_duplicates_of(self, column: str) -> list[str]:
        """A column's own near-duplicates, not theirs in turn."""
        pairs = self.near_duplicates[["column_a", "column_b"]].to_numpy()
        return list(pairs[:, ::-1][pairs == column])

    def judge(self) -> Verdict:
        """The verdict of the proxy gate."""
        return self.rule.judge(self.findings, _describe, *self.groupings, subject="column")

    def __repr__(self) -> str:
        sensitive = listing(groups.columns[0] for groups in self.groupings)
        proxies = listing(self.proxies, 20) or "none"
        lines = [f"Proxies for {sensitive} above {self.rule.threshold:g}: {proxies}"]
        lines.append(self.scores.head(20).round(3).rename_axis(None).to_string())
        if self.inconclusive:
            lines.append(f"Inconclusive: {listing(self.inconclusive, 20)}")
        lines += [f"Near-duplicates: {listing(sorted(cluster))}" for cluster in self.clusters[:10]]
        return "\n".join([*lines, *self.notes])


def find_proxies(
    data: Any,
    *,
    sensitive: Columns,
    target: Columns | None = None,
    threshold: float = 0.2,
    allowed: Columns | None = None,
    method: ProxyMethod = "balanced",
    significance: float | None = 0.05,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    group_bins: GroupBins = None,
    near_duplicates: bool = True,
    random_state: int | np.random.RandomState | None = 0,
) -> ProxyResult:
    """Score every other column by how well it stands in for a sensitive one.

    The score is the largest |correlation| that any numeric coding of the column reaches with
    membership of any one sensitive group, corrected for the number of levels.

    Parameters
    ----------
    sensitive
        One column or several. Each is taken alone.
    target, allowed
        Columns that are not scanned.
    threshold, significance
        A proxy scores above the threshold and beyond chance; `significance=None` drops the latter.
    method
        `"balanced"` also takes the correlation with the group and the rest weighted equally, so
        that small groups count. `"cramers_v"` does not. `"pearson"` is the paper's plain |ρ|, on
        numbers and on the sorted positions of labels.
    weights, weight_type, group_bins
        As in `group_discrepancy`.
    near_duplicates
        Whether to look for near-duplicates too, which past 50,000 rows uses a seeded sample.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> find_proxies(load_adult(), sensitive="sex", target="income").proxies
    ['relationship', 'marital-status', 'occupation', 'hours-per-week']
    """
    check_choice("method", method, ProxyMethod)
    rule = Rule(threshold, significance)
    table = as_table(data, weights, weight_type)
    sensitive_columns = table.resolve(sensitive)
    columns = columns_to_scan(
        table, [*sensitive_columns, *table.resolve(target), *table.resolve(allowed)]
    )
    table.prepare(columns, by=sensitive_columns)
    profiles = table.profiles([*columns, *sensitive_columns])[: len(columns)]
    identifiers = identifiers_among(profiles)
    codings = [choose_coding(profile, SCAN_BINS) for profile in profiles]
    groupings = find_each_grouping(table, sensitive_columns, group_bins)

    findings = []
    for groups in groupings:
        names: list[Any] = groups.labels if len(groups) > 2 and method != "pearson" else [None]
        if method == "pearson":
            scores = score_by_pearson(
                table, _by_value(table, groups, group_bins), profiles, codings
            )
        else:
            scores = score_against_groups(table, groups, profiles, codings, method)
        found: dict[str, object] = {
            "column": np.repeat(columns, len(names)),
            "sensitive": groups.columns[0],
            "group": pd.Series(names * len(columns), dtype=object),
            "value": np.concatenate([score.values for score in scores]),
            "p_value": np.concatenate([score.p_values for score in scores]),
        }
        findings.append(pd.DataFrame(found))
    ranked = pd.concat(findings).sort_values(
        ["value", "column"], ascending=[False, True], ignore_index=True
    )
    ranked["p_value"] = np.minimum(ranked["p_value"] * len(ranked), 1.0)

    notes = [note for groups in groupings for note in binning_notes(groups)]
    notes += respelling_notes([*(groups.codings[0] for groups in groupings), *codings])
    if identifiers:
        notes.append(f"Identifiers and free text can show little: {listing(identifiers)}.")
    compared = [
        coding for coding in codings if near_duplicates and coding.column not in identifiers
    ]
    return ProxyResult(
        ranked, find_near_duplicates(table, compared, as_seed(random_state)), groupings, rule, notes
    )


def _by_value(table: Table, groups: Groups, group_bins: GroupBins) -> Groups:
    """Pearson's ρ takes a numeric sensitive column as it is, unless the user cuts it."""
    [profile] = table.profiles(groups.columns)
    if group_bins is None and profile.kind == "number" and profile.is_complete:
        return table.groups([Categories.of(profile)])
    return groups


def _describe(found: Finding) -> str:
    group: str = "" if pd.isna(found["group"]) else f" = {quoted(found['group'])}"
    subject = f"{quoted(found['column'])} for {quoted(found['sensitive'])}{group}"
    return f"the proxy score of {subject} is {found['value']:.3f}"
