"""Find proxies: the removal paper's "indirect sensitive attributes"."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, check_choice, check_number
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures._scanned_groups import ScannedGroups, group_in_words
from fairdisc_plugins.measures._scanned_levels import Scanned
from fairdisc_plugins.measures.proxies._near_duplicates import clusters_of, find_near_duplicates
from fairdisc_plugins.measures.proxies._scores import (
    ProxyMethod,
    Score,
    bounds_of,
    score_against_groups,
    score_by_pearson,
)
from fairdisc_plugins.roles import (
    ComparedGroups,
    GroupBins,
    ScanLimits,
    columns_to_scan,
    find_each_grouping,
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
from fairdisc_plugins.verdicts import (
    Comparisons,
    Description,
    Evidence,
    FailWhen,
    Judged,
    Rule,
    Verdict,
    refuse_metric,
)

SCAN_BINS = 10


@dataclass(frozen=True, eq=False, repr=False)
class ProxyResult(Plottable, Judged):
    near_duplicates: pd.DataFrame
    """The pairs of scanned columns whose corrected Cramér's V is 0.45 or more."""
    groupings: list[ComparedGroups]
    rule: Rule
    notes: list[str]
    _scores: list[Score]
    _unjudged: list[str]
    _faults: list[str]
    _is_clustered: bool

    @property
    def default_rule(self) -> Rule:
        return self.rule

    def evidence(self, metric: Any = None) -> Evidence:
        refuse_metric(metric)
        scores = self._scores
        p_values = np.array([score.p_value for score in scores])
        comparisons = Comparisons(
            np.array([score.value for score in scores]),
            np.array([score.is_small for score in scores]),
            partial(bounds_of, scores),
            p_values.take,
            lambda place: _describe(scores[place]),
        )
        unjudged = list(self._unjudged)
        if self.rule.significance is None and (lowered := self._lowered_by_clusters):
            unjudged.append(
                f"Counting clusters may have taken too much off the score of {listing(lowered)}, "
                "which only its bounds can settle. Give a significance."
            )
        return Evidence(
            [comparisons],
            self.groupings,
            subject="column",
            unjudged=unjudged,
            faults=self._faults,
        )

    def _verdict(self, rule: Rule, metric: Any) -> Verdict:
        """Here what is left unjudged depends on the rule."""
        return rule.judge(replace(self, rule=rule).evidence(metric))

    @cached_property
    def findings(self) -> pd.DataFrame:
        """For each column and sensitive group, worst first: the score as `value`, its bounds
        `low` and `high`, its adjusted `p_value` and its `verdict`."""
        found, every = self.rule.assess(self.evidence()), np.arange(len(self._scores))
        high = found.worst_case(every)
        is_bounded = ~found.is_small & (self.rule.significance is not None)
        is_open = found.is_past(np.where(is_bounded, high, found.values))
        if self.rule.significance is None:
            is_open |= np.isin([s.column for s in self._scores], self._lowered_by_clusters)
        names = pd.DataFrame([s[:3] for s in self._scores], columns=Score._fields[:3], dtype=object)
        return names.assign(
            value=found.values,
            low=found.best_case(every),
            high=high,
            p_value=found.p_values(every),
            verdict=np.select([found.fails, is_open], ["fail", "inconclusive"], "pass"),
        )

    @cached_property
    def scores(self) -> pd.Series[float]:
        """Each column's highest score against any sensitive group, highest first."""
        return self.findings.drop_duplicates("column").set_index("column")["value"].rename("score")

    @cached_property
    def proxies(self) -> list[str]:
        """The columns over the threshold and beyond chance, worst first."""
        return self._columns("fail")

    @property
    def inconclusive(self) -> list[str]:
        """The other columns that the bounds do not put within the threshold, worst first."""
        proxies = set(self.proxies)
        return [column for column in self._columns("inconclusive") if column not in proxies]

    @property
    def clusters(self) -> list[set[str]]:
        """The sets of near-duplicate columns."""
        return clusters_of(self.near_duplicates)

    def near_duplicates_of(self, column: str) -> list[str]:
        """A column's own near-duplicates, not theirs in turn."""
        pairs = self.near_duplicates[["column_a", "column_b"]].to_numpy()
        return list(pairs[:, ::-1][pairs == column])

    def __repr__(self) -> str:
        sensitive = listing(groups.columns[0] for groups in self.groupings)
        proxies = listing(self.proxies, 20) or "none"
        lines = [f"Proxies for {sensitive} above {self.rule.threshold:g}: {proxies}"]
        lines.append(self.scores.head(20).round(3).rename_axis(None).to_string())
        if self.inconclusive:
            lines.append(f"Inconclusive: {listing(self.inconclusive, 20)}")
        lines += [f"Near-duplicates: {listing(sorted(cluster))}" for cluster in self.clusters[:10]]
        return "\n".join([*lines, *self.notes])

    @property
    def _lowered_by_clusters(self) -> list[str]:
        """A column that varies within a cluster has less noise than is taken off its score."""
        limit = self.rule.threshold
        lowered = (s for s in self._scores if not s.is_small and s.value <= limit < s.unclustered)
        return list(dict.fromkeys(s.column for s in lowered)) if self._is_clustered else []

    def _columns(self, verdict: str) -> list[str]:
        return list(self.findings.loc[self.findings["verdict"] == verdict, "column"].unique())


def find_proxies(
    data: Any,
    *,
    sensitive: Columns,
    target: Columns | None = None,
    threshold: float = 0.2,
    allowed: Columns | None = None,
    method: ProxyMethod = "balanced",
    significance: float | None = 0.05,
    fail_when: FailWhen = "beyond_chance",
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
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
    threshold, significance, fail_when
        A proxy scores above the threshold and beyond chance; `significance=None` drops the latter.
        With `fail_when="proven"`, its whole interval is above the threshold.
    method
        `"balanced"` also takes the correlation with the group and the rest weighted equally, so
        that small groups count. `"cramers_v"` does not. `"pearson"` is the paper's plain |ρ|, on
        numbers and on the sorted positions of labels.
    weights, weight_type, clusters, group_bins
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
    rule = Rule(check_number("threshold", threshold, 0, 1), significance, fail_when)
    seed, table = as_seed(random_state), as_table(data, weights, weight_type, clusters=clusters)
    names = table.resolve(sensitive)
    columns = columns_to_scan(table, [*names, *table.resolve(target), *table.resolve(allowed)])
    table.prepare(columns, by=names)
    profiles = table.profiles([*columns, *names])[: len(columns)]
    limits = ScanLimits.of(profiles)
    groupings = list(map(ScannedGroups.of, find_each_grouping(table, names, group_bins)))

    codings = [choose_coding(profile, SCAN_BINS) for profile in profiles]
    scanned = list(map(Scanned, profiles, codings, strict=True))
    scores: list[Score] = []
    for groups in groupings:
        if method == "pearson":
            by_value = _by_value(table, groups.found, group_bins)
            scores += score_by_pearson(table, groups, by_value, scanned, seed)
        else:
            scores += score_against_groups(table, groups, scanned, method, seed)
    scores.sort(key=lambda score: (-round(score.value, 9), score.column))

    notes = [note for groups in groupings for note in groups.notes]
    unique = {p.column for p in profiles if p.kind == "category" and p.is_identifier}
    paired = [coding for coding in codings if near_duplicates and coding.column not in unique]
    return ProxyResult(
        find_near_duplicates(table, paired, seed),
        [groups.compared for groups in groupings],
        rule,
        [*notes, *respelling_notes(codings), *limits.notes],
        scores,
        [*limits.unjudged, *(text for groups in groupings for text in groups.unjudged)],
        limits.faults,
        table.is_clustered,
    )


def _by_value(table: Table, groups: Groups, group_bins: GroupBins) -> Groups:
    """Pearson's ρ takes a numeric sensitive column as it is, unless the user cuts it."""
    [profile] = table.profiles(groups.columns)
    if group_bins is None and profile.kind == "number" and profile.is_complete:
        return table.groups([Categories.of(profile)])
    return groups


def _describe(score: Score) -> Description:
    group = score.sensitive if score.group is None else f"{score.sensitive} = {score.group}"
    subject = group_in_words(score.sensitive, score.group)
    return Description(
        f"{score.column} for {group}",
        f"the proxy score of {quoted(score.column)} for {subject}",
        score.example,
        {"column": score.column, "sensitive": score.sensitive, "group": score.group},
    )
