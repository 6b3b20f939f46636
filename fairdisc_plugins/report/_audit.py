"""Run the gates on some data, and gather what explains their verdicts."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from fairdisc_plugins import measures
from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins._utils.wording import argument, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.gates import Gate, audit_gates
from fairdisc_plugins.latent import Settings, fit_classes
from fairdisc_plugins.report._audit_result import Audit
from fairdisc_plugins.report._findings import CHECKS, GATE_OF, Finding
from fairdisc_plugins.report._trade_off import trade_off
from fairdisc_plugins.roles import Scope, choose_scope, default_indicators, is_identifier
from fairdisc_plugins.tables import Table, WeightType, as_table
from fairdisc_plugins.verdicts import Verdict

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
    clusters: str | None = None,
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
    clusters
        The column that names each row's person or household, so that its rows count as one.
    group_bins
        By sensitive column: a number of quantiles, a list of edges, or None for a group for each
        whole number. The default is that of the gates.
    name
        What the report calls the data.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> result = audit(load_adult()[["sex", "relationship", "education"]], sensitive="sex")
    >>> [finding.check for finding in result.findings if finding.status == "fail"]
    ['discrepancy', 'proxies', 'leakage']
    """
    table = as_table(data, weights, weight_type, clusters=clusters)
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
    weight_column = table.resolve(weights)[0] if isinstance(weights, str) else None
    cluster_column = table.resolve(clusters)[0] if clusters is not None else None
    if cluster_column and cluster_column in [*scope.sensitive, *scope.indicators, scope.target]:
        raise DefinitionError(
            f"{quoted(cluster_column)} names the clusters, so it can have no other part."
        )
    shared = {
        "weight_column": weight_column,
        "weight_type": weight_type if weight_column else None,
        "cluster_column": cluster_column,
    }
    run = _Run(table, scope, shared, as_seed(random_state))
    steps: list[Callable[[], None]] = [
        partial(run.check, check, column)
        # The default indicators rest on the proxy scans.
        for check in sorted(CHECKS, key=lambda check: check != "proxies")
        for column in scope.sensitive
    ]
    steps += [partial(run.weigh, column) for column in scope.sensitive]
    # The matrices are too small to gain from threads, which stall badly on a busy machine.
    with threadpool_limits(1, user_api="blas"):
        for step in progress([*steps, run.fit_classes, run.rank], "Auditing"):
            step()
    return Audit(
        name=name,
        n_rows=round(table.groups([]).counts.rows.sum()),
        scope=scope if clusters else _noting_repeats(table, scope),
        indicators=run.indicators,
        gates=[gate for column in scope.sensitive for gate in run.gates(column, run.indicators)],
        findings=sorted(run.findings, key=lambda finding: CHECKS[finding.check].place),
        results=run.results,
        model=run.model,
        ranking=run.ranking,
        svd=run.svd,
        trade_offs=run.trade_offs,
        omitted=run.omitted,
        weights=weight_column,
        weight_type=weight_type,
        is_weighted=weights is not None,
        clusters=cluster_column,
        seed=run.seed,
    )


def _noting_repeats(table: Table, scope: Scope) -> Scope:
    """Rows of one person are not independent, and bounds that take them to be are too narrow."""
    profiles = table.profiles([*scope.features, *scope.left_out])
    repeated = [p.column for p in profiles if is_identifier(p) and p.distinct < 0.9 * p.rows]
    note = (
        f"Values of {listing(repeated)} repeat. If each stands for one person or household, the "
        f"intervals here are too narrow: name that column in {argument('clusters')}."
    )
    return replace(scope, assumptions=[*scope.assumptions, note]) if repeated else scope


class _Run:
    """The steps of one audit. One that the data cannot answer is reported, and the rest go on."""

    def __init__(self, table: Table, scope: Scope, shared: dict[str, Any], seed: int) -> None:
        self.table, self.scope, self.shared, self.seed = table, scope, shared, seed
        self.findings: list[Finding] = []
        self.results: dict[str, dict[str, Any]] = {check: {} for check in CHECKS}
        self.model: Any = None
        self.ranking: Any = None
        self.svd: Any = None
        self.trade_offs: dict[str, Any] = {}
        self.omitted: dict[str, str] = {}

    @cached_property
    def indicators(self) -> list[str]:
        scans = list(self.results["proxies"].values())
        proxies = [name for scan in scans for name in scan.proxies]
        pairs = scans[0].near_duplicates if scans else None
        features = self.scope.features
        return self.scope.indicators or default_indicators(self.table, features, proxies, pairs)

    def gates(self, column: str, indicators: list[str]) -> list[Gate]:
        """Those that have what they need."""
        scope = self.scope
        return audit_gates(
            group_columns=column,
            sensitive_columns=column if scope.features else None,
            target_column=scope.target,
            favorable_label=scope.favorable,
            indicator_columns=indicators,
            allowed_columns=scope.besides(column),
            group_bins=scope.bins_of(column),
            random_state=self.seed,
            **self.shared,
        )

    def check(self, check: str, column: str) -> None:
        kind, is_scan = GATE_OF[check], check == "proxies"
        gates = self.gates(column, [] if is_scan else self.indicators)
        if gate := next((gate for gate in gates if isinstance(gate, kind)), None):
            judged = gate.run(self.table)
            self.findings.append(Finding(check, column, judged.verdict))
            if judged.verdict.outcome != "unchecked":
                result = judged.result
                self.results[check][column] = self._with_pairs(result, gate) if is_scan else result
        elif "favorable_label" not in kind.__fields__:
            verdict = Verdict("unchecked", math.nan, "No other column can be used for this check.")
            self.findings.append(Finding(check, column, verdict))

    def fit_classes(self) -> None:
        """With no groups to compare, the classes still describe the data."""
        if found := list(self.results["discrepancy"].values()):
            self.model = found[0].model
        elif not self.scope.sensitive and self.indicators:
            settings = Settings(random_state=self.seed)
            self.model = fit_classes(self.table, self.indicators, settings).as_model()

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
        features = self.indicators if len(features) > _MOST_MODELLED else features
        if len(self.trade_offs) == _MOST_TRADE_OFFS:
            self.omitted[part] = f"Only the first {_MOST_TRADE_OFFS} sensitive columns get one."
            return
        try:
            self.trade_offs[column] = trade_off(self.table, self.scope, column, features, self.seed)
        except DataError as error:
            self.omitted[part] = str(error)

    def _with_pairs(self, scan: measures.ProxyResult, gate: Any) -> measures.ProxyResult:
        """A gate does not look for near-duplicates. Every scan is of the same columns, so they
        are found once."""
        first = next(iter(self.results["proxies"].values()), None) or measures.find_proxies(
            self.table,
            sensitive=gate.sensitive_columns,
            target=gate.target_column,
            allowed=gate.allowed_columns,
            group_bins=gate.group_bins,
            random_state=self.seed,
        )
        return replace(scan, near_duplicates=first.near_duplicates)
