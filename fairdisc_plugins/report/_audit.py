"""Run the gates on some data, and gather what explains their verdicts."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairdisc_plugins import measures
from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins._utils.threads import one_blas_thread
from fairdisc_plugins._utils.wording import argument, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.latent import Settings, fit_classes
from fairdisc_plugins.report._audit_result import Audit
from fairdisc_plugins.report._findings import TOPICS, Finding
from fairdisc_plugins.report._plan import plan, refuse_unused
from fairdisc_plugins.report._trade_off import trade_off
from fairdisc_plugins.roles import (
    Scope,
    choose_comparing,
    choose_outputs,
    choose_scope,
    default_indicators,
    is_identifier,
)
from fairdisc_plugins.tables import Table, WeightType, as_table

_MOST_PROJECTED, _MOST_MODELLED, _MOST_TRADE_OFFS = 100, 50, 3

type Step = Callable[[Table, Audit], None]
"""It fills in one part of the audit. If the data cannot answer, it says so and the rest go on."""


def audit(
    data: Any,
    *,
    sensitive: Columns | None = None,
    target: str | None = None,
    favorable_label: Any = None,
    lower_is_better: bool | None = None,
    prediction: str | None = None,
    cutoff: float | None = None,
    score: str | None = None,
    reference: Any = None,
    strata: Columns | None = None,
    min_group_share: float = 0.0,
    exclude_groups: Any = (),
    intersections: bool = False,
    subgroups: Columns | None = None,
    indicators: Columns | None = None,
    ignore: Columns | None = None,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
    group_bins: Mapping[str, Any] | None = None,
    name: str = "the data",
    random_state: int | np.random.RandomState | None = 0,
) -> Audit:
    """Check outcomes, a model's outputs, discrepancy, proxies and leakage by sensitive column.

    Whatever is not named is chosen, and the result says how. `save` writes its HTML report.

    Parameters
    ----------
    sensitive
        By default, the columns whose names or labels look sensitive, or failing that the top of
        the sensitive ranking.
    target, favorable_label
        The outcome, and its favourable label or labels. Of two labels, the default is the one
        whose rates differ more between groups; with a model's outputs there is no default. With
        no label, a target of fractions or of over 20 numbers is an amount, such as pay.
    lower_is_better
        Whether the target is an amount of which less is better, as a price is.
    prediction, cutoff
        A model's decisions in the target's labels, or its estimates of an amount. With a cutoff,
        its scores, which are favourable from there up.
    score
        A model's scores, which are higher where the favourable outcome is likelier.
    reference
        The label of the group that others are measured against, or a label by sensitive column.
    strata, min_group_share, exclude_groups
        As in `outcome_rates`.
    intersections
        Whether outcomes and a model's outputs are also compared by each pair of sensitive columns.
    subgroups
        Columns to search for hidden subgroups, besides the sensitive ones.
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
    outputs = choose_outputs(
        table, target, favorable_label, lower_is_better, prediction, cutoff, score
    )
    scope = choose_scope(
        table,
        sensitive=sensitive,
        target=outputs.outcome,
        favorable_label=favorable_label if outputs.outcome else None,
        outputs=outputs.columns,
        indicators=indicators,
        ignore=ignore,
        group_bins=group_bins,
        unweighted=as_table(data) if weights is not None and weight_type == "frequency" else None,
        rank=measures.rank_sensitive_attributes,
    )
    comparing = choose_comparing(
        table,
        scope,
        reference=reference,
        strata=strata,
        min_group_share=min_group_share,
        exclude_groups=exclude_groups,
        intersections=intersections,
        subgroups=subgroups,
    )
    if scope.indicators:
        Settings().choose_indicators(table, scope.indicators, "bins")
    result = Audit(
        name=name,
        n_rows=round(table.groups([]).counts.rows.sum()),
        scope=scope if clusters else _noting_repeats(table, scope),
        outputs=outputs,
        comparing=comparing,
        weights=table.resolve(weights)[0] if isinstance(weights, str) else None,
        weight_type=weight_type,
        is_weighted=weights is not None,
        clusters=table.resolve(clusters)[0] if clusters else None,
        seed=as_seed(random_state),
    )
    parts = [*scope.sensitive, *scope.indicators, scope.target, *scope.outputs, *comparing.strata]
    if clusters and result.clusters in [*parts, *comparing.searched]:
        raise DefinitionError(f"{quoted(clusters)} names the clusters, so it has no other part.")
    refuse_unused(result)
    # The default indicators rest on the proxy scans, and the other checks on the indicators.
    steps: list[Step] = [partial(_check, "proxies"), _choose_indicators]
    steps += [partial(_check, check) for check in TOPICS if check != "proxies"]
    steps += [*(partial(_weigh, column) for column in scope.sensitive), _fit_classes, _rank]
    with one_blas_thread():
        for step in progress(steps, "Auditing"):
            step(table, result)
    result.findings.sort(key=lambda finding: TOPICS[finding.check].place)
    return result


def _noting_repeats(table: Table, scope: Scope) -> Scope:
    """Rows of one person are not independent, and bounds that take them to be are too narrow."""
    profiles = table.profiles([*scope.features, *scope.left_out])
    repeated = [p.column for p in profiles if is_identifier(p) and p.distinct < 0.9 * p.rows]
    note = (
        f"Values of {listing(repeated)} repeat. If each stands for one person or household, the "
        f"intervals here are too narrow: name that column in {argument('clusters')}."
    )
    return replace(scope, assumptions=[*scope.assumptions, note]) if repeated else scope


def _check(check: str, table: Table, result: Audit) -> None:
    for name, gate in plan(check, result):
        judged = gate.run(table)
        result.findings.append(Finding(check, name, judged.verdict, gate))
        if judged.verdict.outcome != "unchecked":
            result.results[check][name] = judged.result


def _choose_indicators(table: Table, result: Audit) -> None:
    scope, scans, pairs = result.scope, result.proxies, None
    if first := next(iter(scans), None):
        # A gate does not look for near-duplicates. Every scan is of the same columns, so one does.
        pairs = measures.find_proxies(
            table,
            sensitive=first,
            target=scope.target,
            allowed=scope.besides(first),
            group_bins=scope.bins_of(first),
            random_state=result.seed,
        ).near_duplicates
        scans |= {column: replace(scan, near_duplicates=pairs) for column, scan in scans.items()}
    proxies = [name for scan in scans.values() for name in scan.proxies]
    result.indicators = scope.indicators or default_indicators(
        table, scope.features, proxies, pairs
    )


def _fit_classes(table: Table, result: Audit) -> None:
    """With no groups to compare, the classes still describe the data."""
    if found := list(result.discrepancy.values()):
        result.model = found[0].model
    elif not result.scope.sensitive and result.indicators:
        settings = Settings(random_state=result.seed)
        result.model = fit_classes(table, result.indicators, settings).as_model()


def _rank(table: Table, result: Audit) -> None:
    if (scope := result.scope).target is None:
        return
    outcome: dict[str, Any] = {"target": scope.target, "favorable_label": scope.favorable}
    aside = [*scope.left_out, *scope.outputs]
    try:
        ranking = measures.rank_sensitive_attributes(table, allowed=aside, **outcome)
        result.ranking = ranking
        columns = list(dict.fromkeys([*scope.sensitive, *ranking.index[ranking["candidate"]][:3]]))
        unused = [name for name in ranking.index[_MOST_PROJECTED:] if name not in columns]
        outcome |= {"allowed": [*aside, *unused], "random_state": result.seed}
        if columns:
            result.svd = measures.verify_with_svd(table, columns=columns, **outcome)
    except DataError as error:
        result.omitted["ranking"] = str(error)


def _weigh(column: str, table: Table, result: Audit) -> None:
    scope, part = result.scope, f"trade-off by {quoted(column)}"
    features = result.indicators if len(scope.features) > _MOST_MODELLED else scope.features
    if column not in result.outcomes:
        return
    try:
        if len(result.trade_offs) == _MOST_TRADE_OFFS:
            raise DataError(f"Only the first {_MOST_TRADE_OFFS} sensitive columns get this chart.")
        result.trade_offs[column] = trade_off(table, scope, column, features, result.seed)
    except DataError as error:
        result.omitted[part] = str(error)
