"""Run every measure on some data."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from fairdisc_plugins import measures
from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.latent import LatentClassModel, Settings
from fairdisc_plugins.report._audit_result import Audit
from fairdisc_plugins.report._findings import CHECKS, Finding, judge
from fairdisc_plugins.report._trade_off import trade_off
from fairdisc_plugins.roles import Scope, choose_scope, default_indicators
from fairdisc_plugins.tables import Table, WeightType, as_table

_MOST_PROJECTED, _MOST_MODELLED, _MOST_TRADE_OFFS = 100, 50, 3


def audit(
    data: Any,
    *,
    sensitive: Columns | None = None,
    target: str | None = None,
    favorable_label: Any = None,
    indicators: Columns | None = None,
    ignore: Columns | None = None,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    group_bins: Mapping[str, Any] | None = None,
    name: str = "the data",
    random_state: int | np.random.RandomState | None = 0,
) -> Audit:
    """Check each sensitive column for outcome gaps, discrepancy, proxies and leakage.

    Whatever is not named is chosen, and the result says how. `save` writes its HTML report.

    Parameters
    ----------
    sensitive
        By default, the columns whose names or labels look sensitive, or failing that the top of
        the sensitive ranking. Each is taken alone.
    target, favorable_label
        The outcome, and its favourable label or labels. Of two labels, the default is the one
        whose rates differ more between groups.
    indicators
        The columns that latent classes are fitted on. By default, up to 50 of the others.
    ignore
        Columns to leave out, besides the identifiers, free text and constants that are found.
    weights, weight_type
        As in `group_discrepancy`.
    group_bins
        By sensitive column: a number of quantiles, a list of edges, or None for a group for each
        whole number. The default for a many-valued number is five quantiles.
    name
        What the report calls the data.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> result = audit(load_adult()[["sex", "relationship", "education"]], sensitive="sex")
    >>> [finding.check for finding in result.findings if finding.status == "fail"]
    ['discrepancy', 'proxies', 'leakage']
    """
    table = as_table(data, weights, weight_type)
    scope = choose_scope(
        table,
        sensitive=sensitive,
        target=target,
        favorable_label=favorable_label,
        indicators=indicators,
        ignore=ignore,
        group_bins=group_bins,
        unweighted=as_table(data) if weights is not None and weight_type == "frequency" else None,
        rank=measures.rank_sensitive_attributes,
    )
    if scope.indicators:
        Settings().choose_indicators(table, scope.indicators, "bins")
    run = _Run(table, scope, scope.indicators, as_seed(random_state))
    steps: list[Callable[[], None]] = [
        partial(run.check, check, column)
        for check in ("proxies", "outcomes", "discrepancy", "leakage")
        for column in scope.sensitive
        if check != "outcomes" or scope.target is not None
    ]
    steps += [partial(run.weigh, column) for column in scope.sensitive]
    # The matrices are too small to gain from threads, which stall badly on a busy machine.
    with threadpool_limits(1, user_api="blas"):
        for step in progress([*steps, run.fit_classes, run.rank], "Auditing"):
            step()
    order = list(CHECKS)
    return Audit(
        name=name,
        n_rows=round(table.groups([]).counts.rows.sum()),
        scope=scope,
        indicators=run.indicators(),
        findings=sorted(run.findings, key=lambda finding: order.index(finding.check)),
        **run.results,
        model=run.model,
        ranking=run.ranking,
        svd=run.svd,
        trade_offs=run.trade_offs,
        omitted=run.omitted,
        weights=table.resolve(weights)[0] if isinstance(weights, str) else None,
        weight_type=weight_type,
        is_weighted=weights is not None,
        seed=run.seed,
    )


class _Run:
    """The steps of one audit. One that the data cannot answer is reported, and the rest go on."""

    def __init__(self, table: Table, scope: Scope, indicators: list[str], seed: int) -> None:
        self.table, self.scope, self.seed = table, scope, seed
        self._indicators = indicators
        self.findings: list[Finding] = []
        self.results: dict[str, Any] = {check: {} for check in CHECKS}
        self.model: Any = None
        self.ranking: Any = None
        self.svd: Any = None
        self.trade_offs: dict[str, Any] = {}
        self.omitted: dict[str, str] = {}

    def indicators(self) -> list[str]:
        """Call this only after the proxy scans, on which the default choice rests."""
        scans = list(self.results["proxies"].values())
        proxies = [name for scan in scans for name in scan.proxies]
        self._indicators = self._indicators or default_indicators(
            self.table, self.scope.features, proxies, scans[0].near_duplicates if scans else None
        )
        return self._indicators

    def check(self, check: str, column: str) -> None:
        measure = {
            "outcomes": self._outcomes,
            "discrepancy": self._discrepancy,
            "proxies": self._proxies,
            "leakage": self._leakage,
        }[check]
        try:
            result = measure(column)
            self.findings.append(judge(check, column, result))
            self.results[check][column] = result
        except DataError as error:
            self.findings.append(Finding(check, column, "unchecked", str(error)))

    def fit_classes(self) -> None:
        """With no groups to compare, the classes still describe the data."""
        if found := list(self.results["discrepancy"].values()):
            self.model = found[0].model
        elif not self.scope.sensitive and self.indicators():
            model = LatentClassModel(random_state=self.seed)
            self.model = model.fit_table(self.table, self.indicators())

    def rank(self) -> None:
        scope = self.scope
        if scope.target is None:
            return
        outcome: dict[str, Any] = {"target": scope.target, "favorable_label": scope.favorable}
        try:
            self.ranking = measures.rank_sensitive_attributes(
                self.table, allowed=list(scope.left_out), **outcome
            )
            top = list(self.ranking.index[self.ranking["candidate"]][:3])
            columns = list(dict.fromkeys([*scope.sensitive, *top]))
            unused = [name for name in self.ranking.index[_MOST_PROJECTED:] if name not in columns]
            if columns:
                self.svd = measures.verify_with_svd(
                    self.table,
                    columns=columns,
                    allowed=[*scope.left_out, *unused],
                    random_state=self.seed,
                    **outcome,
                )
        except DataError as error:
            self.omitted["ranking"] = str(error)

    def weigh(self, column: str) -> None:
        if column not in self.results["outcomes"]:
            return
        features, part = self.scope.features, f"trade-off by {quoted(column)}"
        features = self.indicators() if len(features) > _MOST_MODELLED else features
        if len(self.trade_offs) == _MOST_TRADE_OFFS:
            self.omitted[part] = f"Only the first {_MOST_TRADE_OFFS} sensitive columns get one."
            return
        try:
            self.trade_offs[column] = trade_off(self.table, self.scope, column, features, self.seed)
        except DataError as error:
            self.omitted[part] = str(error)

    def _outcomes(self, column: str) -> measures.OutcomeRates:
        return measures.outcome_rates(
            self.table,
            groups=column,
            target=str(self.scope.target),
            favorable_label=self.scope.favorable,
            group_bins=self.scope.bins_of(column),
        )

    def _discrepancy(self, column: str) -> measures.DiscrepancyResult:
        if not self.indicators():
            raise DataError("No other column can serve as an indicator.")
        return measures.group_discrepancy(
            self.table,
            groups=column,
            indicators=self.indicators(),
            group_bins=self.scope.bins_of(column),
            random_state=self.seed,
        )

    def _proxies(self, column: str) -> measures.ProxyResult:
        earlier = next(iter(self.results["proxies"].values()), None)
        found = measures.find_proxies(
            self.table,
            threshold=CHECKS["proxies"].threshold,
            near_duplicates=earlier is None,
            **self._scan(column),
        )
        # Every scan is of the same columns, so they share their near-duplicates.
        return replace(found, near_duplicates=(earlier or found).near_duplicates)

    def _leakage(self, column: str) -> measures.LeakageResult:
        return measures.sensitive_leakage(self.table, **self._scan(column))

    def _scan(self, column: str) -> dict[str, Any]:
        if not self.scope.features:
            raise DataError("There is no other column to scan.")
        return {
            "sensitive": column,
            "target": self.scope.target,
            "allowed": self.scope.besides(column),
            "group_bins": self.scope.bins_of(column),
            "random_state": self.seed,
        }
