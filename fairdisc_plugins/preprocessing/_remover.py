"""Remove sensitive columns and their proxies: Algorithm 1 of the removal paper."""

from collections.abc import Collection
from typing import Any, Self

import pandas as pd

from fairdisc_plugins._utils.arguments import Columns, check_count
from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures import (
    ProxyMethod,
    ProxyResult,
    find_proxies,
    rank_sensitive_attributes,
)
from fairdisc_plugins.preprocessing._inputs import (
    ColumnSelector,
    Labels,
    label_array,
    target_columns,
    weighted,
)
from fairdisc_plugins.roles import GroupBins
from fairdisc_plugins.tables import MemoryTable, frame_table


class SensitiveAttributeRemover(ColumnSelector):
    """Drop the sensitive columns, their proxies, and each proxy's own near-duplicates.

    Parameters
    ----------
    sensitive
        Columns or index levels, each taken alone. `"auto"` takes the `top_n` best candidates of
        `rank_sensitive_attributes`, and needs `y`.
    threshold, method, significance, group_bins, random_state
        As in `find_proxies`.
    keep
        Columns that are never removed.
    keep_sensitive
        Leave the sensitive columns in, so that the output can be gated. Do not train on them.
    favorable_label
        For `"auto"`. By default, the label that sorts last.

    Attributes
    ----------
    sensitive_, removed_, kept_
        Lists of columns.
    explanation_
        A frame by removed column, in order of removal: its `role`, `score` and `reason`.
    proxies_
        The result of `find_proxies`.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> SensitiveAttributeRemover("sex").fit(load_adult().drop(columns="income")).removed_
    ['sex', 'relationship', 'marital-status', 'occupation', 'hours-per-week']
    """

    def __init__(
        self,
        sensitive: Columns,
        *,
        threshold: float = 0.2,
        keep: Columns = (),
        keep_sensitive: bool = False,
        method: ProxyMethod = "balanced",
        significance: float | None = 0.05,
        top_n: int = 3,
        favorable_label: Any = None,
        group_bins: GroupBins = None,
        random_state: Any = 0,
    ) -> None:
        self.sensitive = sensitive
        self.threshold = threshold
        self.keep = keep
        self.keep_sensitive = keep_sensitive
        self.method = method
        self.significance = significance
        self.top_n = top_n
        self.favorable_label = favorable_label
        self.group_bins = group_bins
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        frame, table, weights = self._read_training(X, sample_weight)
        target = target_columns(table, y)
        keep = [*table.resolve(self.keep), *target]
        if isinstance(self.sensitive, str) and self.sensitive == "auto":
            sensitive = self._detect(table, y, weights, keep)
        else:
            sensitive = table.resolve(self.sensitive)
        proxies = find_proxies(
            weighted(frame, table, weights),
            sensitive=sensitive,
            target=target,
            threshold=self.threshold,
            method=self.method,
            significance=self.significance,
            group_bins=self.group_bins,
            random_state=self.random_state,
        )
        dropped = [] if self.keep_sensitive else [c for c in sensitive if c in table.columns]
        reasons = dict.fromkeys(dropped, ("sensitive", 1.0, "It is a sensitive column."))
        reasons = {c: reason for c, reason in reasons.items() if c not in keep}
        reasons |= _explain(proxies, keep)
        kept = [column for column in table.columns if column not in reasons]
        if not set(kept) - {*sensitive, *target}:
            raise DataError(
                f"Every column is a proxy for {listing(sensitive)}, or a near-duplicate of one, at "
                f"the threshold of {self.threshold:g}. Raise the threshold, or list some in keep."
            )
        self.sensitive_, self.removed_, self.kept_ = sensitive, list(reasons), kept
        self.proxies_ = proxies
        self.explanation_ = pd.DataFrame(
            list(reasons.values()),
            index=pd.Index(self.removed_, name="column"),
            columns=["role", "score", "reason"],
        )
        return self

    def _detect(self, table: MemoryTable, y: Any, weights: Floats, keep: list[str]) -> list[str]:
        labels = label_array(y, table.n_rows)
        columns = {name: table.column(name).series.array for name in table.columns}
        target = max(columns, key=len) + " outcome"
        outcome = Labels.of(labels, self.favorable_label).is_favorable(labels)
        ranking = rank_sensitive_attributes(
            frame_table(pd.DataFrame({**columns, target: outcome}), weights, whole="frequency"),
            target=target,
            favorable_label=True,
            allowed=keep,
            significance=self.significance,
        )
        if not ranking["candidate"].any():
            raise DataError("sensitive='auto' found no candidate. Name the sensitive columns.")
        return list(ranking.index[ranking["candidate"]][: check_count("top_n", self.top_n)])


def removal_steps(proxies: ProxyResult, keep: Collection[str]) -> list[list[str]]:
    """The proxies, worst first. Each takes its near-duplicates, which would take its place."""
    steps, done = [], set(keep)
    for proxy in proxies.proxies:
        together = [] if proxy in keep else [proxy, *proxies.near_duplicates_of(proxy)]
        if step := [column for column in together if column not in done]:
            steps.append(step)
            done.update(step)
    return steps


def _explain(proxies: ProxyResult, keep: Collection[str]) -> dict[str, tuple[str, float, str]]:
    failed = proxies.findings[proxies.findings["verdict"] == "fail"]
    worst = failed.drop_duplicates("column").set_index("column")
    reasons = {}
    for column in (column for step in removal_steps(proxies, keep) for column in step):
        if column in worst.index:
            score, sensitive = float(worst["value"][column]), worst["sensitive"][column]
            reason = f"Its proxy score for {quoted(sensitive)} is {score:.3f}, above the threshold"
            reasons[column] = "proxy", score, f"{reason} of {proxies.rule.threshold:g}."
        else:
            twins = [c for c in proxies.near_duplicates_of(column) if c in worst.index]
            reason = f"It is a near-duplicate of the proxy {listing(twins)}."
            reasons[column] = "near-duplicate", float(proxies.scores[column]), reason
    return reasons
