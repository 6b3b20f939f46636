"""Leakage: how well all the other columns together give a sensitive one away."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from fairdisc_plugins._utils.arguments import Columns, check_count, check_number
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures._released_rule import MIN_GROUP_ROWS, Finding, Rule, Verdict
from fairdisc_plugins.measures.leakage._model import MANY_LEVELS, Attack, attack_folds
from fairdisc_plugins.measures.leakage._sample import Rows
from fairdisc_plugins.measures.proxies._scores import may_be_codes
from fairdisc_plugins.roles import (
    GroupBins,
    binning_notes,
    columns_to_scan,
    find_each_grouping,
    identifiers_among,
)
from fairdisc_plugins.stats.auc import Auc
from fairdisc_plugins.tables import Categories, Counts, Groups, Table, WeightType, as_table

_MOST_VALUES, _FEWEST_ROWS = 2_000_000, 2000
_UNKNOWN = Auc(0.5, 1.0, 1.0)


@dataclass(frozen=True, eq=False, repr=False)
class LeakageResult(Plottable):
    findings: pd.DataFrame
    """For each sensitive column and group, worst first: its `rows`, the AUC as `value`, a 95%
    interval from `low` to `high`, and a `p_value` that is adjusted for all the findings."""
    columns: "pd.Series[float]"
    """The columns that carry the leak which `auc` reports, by the AUC lost when each is shuffled.
    It is empty if chance explains that leak."""
    groupings: list[Groups]
    notes: list[str]

    @property
    def auc(self) -> float:
        """The highest AUC. A group of under 30 rows counts only if it is beyond chance."""
        return float(self._headline["value"])

    @property
    def interval(self) -> tuple[float, float]:
        return float(self._headline["low"]), float(self._headline["high"])

    @property
    def p_value(self) -> float:
        return float(self._headline["p_value"])

    def judge(self, threshold: float, significance: float | None = 0.05) -> Verdict:
        """The verdict of the leakage gate."""
        if check_number("threshold", threshold, 0, 1) < 0.5:
            raise DefinitionError(
                f"threshold is an AUC, which is 0.5 when nothing leaks; got {threshold!r}."
            )
        return Rule(threshold, significance).judge(
            self.findings, self._describe, *self.groupings, subject="sensitive"
        )

    def __repr__(self) -> str:
        low, high = self.interval
        lines = [
            f"Leakage of {_subject(self._headline)}: AUC {self.auc:.3f} ({low:.3f} to {high:.3f})"
        ]
        if len(self.columns):
            carriers = ", ".join(f"{k} {v:.3f}" for k, v in self.columns.head(8).items())
            lines.append(f"AUC lost without each column: {carriers}")
        if len(self.findings) > 1:
            lines.append(self.findings.round(3).to_string(index=False, max_rows=20))
        return "\n".join([*lines, *self.notes])

    @cached_property
    def _headline(self) -> Finding:
        return self.findings.loc[_headline_of(self.findings)].to_dict()

    def _describe(self, found: Finding) -> str:
        is_headline = _subject(found) == _subject(self._headline) and len(self.columns)
        source = f", mostly from {listing(self.columns.index[:3])}," if is_headline else ""
        return f"the AUC of predicting {_subject(found)}{source} is {found['value']:.3f}"


class _Leak(NamedTuple):
    auc: Auc
    n_tests: int
    source: list[Attack] | str
    """The models that found it, or the one column that did."""


def sensitive_leakage(
    data: Any,
    *,
    sensitive: Columns,
    target: Columns | None = None,
    allowed: Columns | None = None,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    group_bins: GroupBins = None,
    max_rows: int = 20_000,
    random_state: int | np.random.RandomState | None = 0,
) -> LeakageResult:
    """The held-out AUC of a boosted model that predicts each sensitive group from other columns.

    0.5 is chance. It catches what no single column shows, such as an XOR pair.

    Parameters
    ----------
    sensitive
        One column or several. Each is taken alone, and each of its groups against the rest.
    target, allowed
        Columns that the model may not use.
    weights, weight_type, group_bins
        As in `group_discrepancy`.
    max_rows
        Past this many rows, or fewer with over 100 columns, the model uses a seeded sample that
        keeps small groups whole. Many-level columns are then also scored alone, on every row.

    Examples
    --------
    >>> a, b = np.random.default_rng(0).integers(2, size=(2, 1000))
    >>> sensitive_leakage(pd.DataFrame({"a": a, "b": b, "s": a ^ b}), sensitive="s").auc
    1.0
    """
    check_count("max_rows", max_rows, low=100)
    seed, table = as_seed(random_state), as_table(data, weights, weight_type)
    names = table.resolve(sensitive)
    groupings = find_each_grouping(table, names, group_bins)
    columns = sorted(
        columns_to_scan(table, [*names, *table.resolve(target), *table.resolve(allowed)])
    )
    identifiers_among(table.profiles(columns))
    size = min(max_rows, max(_MOST_VALUES // len(columns), _FEWEST_ROWS))

    records, leaks = [], []
    # These fits are too small to gain from OpenMP, and it stalls badly on a busy machine.
    with threadpool_limits(1, user_api="openmp"):
        for groups in groupings:
            for k, leak in enumerate(_leaks(table, columns, groups, size, seed)):
                leaks.append(leak)
                records.append(_record(groups, k, leak))
        findings = pd.DataFrame(records, dtype=object).astype(
            dict.fromkeys(["rows", "value", "low", "high", "p_value"], float)
        )
        findings["p_value"] = np.minimum(findings["p_value"] * len(findings), 1.0)
        findings = findings.sort_values("value", ascending=False, kind="stable")
        worst = _headline_of(findings)
        is_real = findings["p_value"][worst] <= 0.05
        carriers = _carriers(leaks[worst], columns) if is_real else {}

    notes = [note for groups in groupings for note in binning_notes(groups)]
    if groupings[0].counts.rows.sum() > size:
        notes.append(f"The model used a sample of about {size:,} rows.")
    drops = pd.Series(carriers, dtype=float, name="auc_lost").rename_axis("column")
    drops = drops[drops > 0].sort_values(ascending=False, kind="stable")
    return LeakageResult(findings.reset_index(drop=True), drops, groupings, notes)


def _leaks(
    table: Table, columns: Sequence[str], groups: Groups, size: int, seed: int
) -> Iterator[_Leak]:
    """Each group against the rest; with two groups, the second adds nothing."""
    rows = Rows.draw(table, columns, groups, size, seed)
    # A sample holds too few rows of each postcode to learn from, but the engine has counted all.
    fine = [
        Categories.of(p)
        for p in (table.profiles(columns) if groups.counts.rows.sum() > size else [])
        if p.distinct > MANY_LEVELS and (p.is_complete if p.kind == "category" else may_be_codes(p))
    ]
    compared = range(len(groups) if len(groups) > 2 else 1)
    crosstabs = table.crosstabs(groups, fine) if fine else []
    totals = [counts.sum(axis=0) for counts in crosstabs]
    for k in progress(compared, f"Predicting {groups.columns[0]}"):
        attacks = attack_folds(rows, k, seed)
        boosted = Auc.mean([attack.auc for attack in attacks]) if attacks else _UNKNOWN
        found = [_Leak(boosted, 1 + len(fine), attacks)]
        for coding, counts, total in zip(fine, crosstabs, totals, strict=True):
            found.append(_Leak(_lookup_auc(counts[k], total), 1 + len(fine), coding.column))
        yield max(found, key=lambda leak: leak.auc.value)


def _lookup_auc(own: Counts, total: Counts) -> Auc:
    """The AUC of scoring each row by the group's share of the *other* rows at its level."""
    prior = own.weight.sum() / total.weight.sum()
    rest_weight = np.maximum(total.weight - own.weight, 0.0)
    rest_rows, unit = total.rows - own.rows, total.weight.sum() / total.rows.sum()
    scores, weights, squares = [], [], []
    for is_own, rows, weight, square in [
        (1, own.rows, own.weight, own.weight_sq),
        (0, rest_rows, rest_weight, np.maximum(total.weight_sq - own.weight_sq, 0.0)),
    ]:
        held = rows > 1e-9
        one = weight[held] / np.maximum(rows[held], 1)
        share = (own.weight[held] - is_own * one + prior * unit) / (total.weight[held] - one + unit)
        scores.append(share.round(9))
        weights.append(weight[held])
        squares.append(square[held])
    return Auc.of(scores, weights, squares)


def _record(groups: Groups, k: int, leak: _Leak) -> dict[str, Any]:
    low, high = leak.auc.interval
    is_pair = len(groups) == 2
    return {
        "sensitive": groups.columns[0],
        "group": None if is_pair else groups.labels[k],
        "rows": groups.counts.rows.min() if is_pair else groups.counts.rows[k],
        "value": round(leak.auc.value, 12),
        "low": low,
        "high": high,
        "p_value": leak.auc.p_value * leak.n_tests,
    }


def _carriers(leak: _Leak, columns: Sequence[str]) -> dict[str, float]:
    if isinstance(leak.source, str):
        return {leak.source: leak.auc.value - 0.5}
    drops = np.mean([attack.drops() for attack in leak.source], axis=0)
    return dict(zip(columns, drops.tolist(), strict=True))


def _headline_of(findings: pd.DataFrame) -> int:
    counts = (findings["rows"] >= MIN_GROUP_ROWS) | (findings["p_value"] <= 0.05)
    return cast(int, counts.idxmax())


def _subject(found: Finding) -> str:
    group: str = "" if pd.isna(found["group"]) else f" = {quoted(found['group'])}"
    return f"{quoted(found['sensitive'])}{group}"
