"""The one rule by which every gate turns findings into a verdict."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arguments import check_number
from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.tables import Groups

Outcome: TypeAlias = Literal["pass", "fail", "inconclusive"]
Finding: TypeAlias = Mapping[Any, Any]

MIN_GROUP_ROWS = 30
_FINDINGS_KEPT = 10


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    observed: float
    """The worst value found, whether or not chance explains it."""
    reason: str
    findings: list[Finding] = field(default_factory=list)
    """The first few findings past the threshold, those beyond chance first."""
    n_failed: int = 0
    n_inconclusive: int = 0


@dataclass(frozen=True)
class Rule:
    """A finding fails if it is past the threshold *and* more than chance gives.

    One that is past the threshold but within chance is inconclusive. With `significance=None`
    the threshold decides alone. `is_floor` makes values under the threshold the faults.
    """

    threshold: float
    significance: float | None = 0.05
    is_floor: bool = False

    def __post_init__(self) -> None:
        check_number("threshold", self.threshold)
        if (
            self.significance is not None
            and check_number("significance", self.significance, 0, 1) == 0
        ):
            raise DefinitionError("significance must be above 0, or no finding could ever fail.")

    def is_past(self, values: Any) -> Any:
        # Rounding must not push a value that equals the threshold over it.
        return (self.threshold - values if self.is_floor else values - self.threshold) > 1e-12

    def to_report(self, values: Floats) -> Ints:
        """The places of the values past the threshold, which need a test, and of the worst."""
        worst = values.argmin() if self.is_floor else values.argmax()
        return np.union1d(np.flatnonzero(self.is_past(values)), [worst])

    def fails(self, findings: pd.DataFrame) -> "pd.Series[bool]":
        """`findings` has a `value` and a `p_value` that is adjusted for all the comparisons."""
        past: pd.Series[bool] = self.is_past(findings["value"])
        return (
            past if self.significance is None else past & ~(findings["p_value"] > self.significance)
        )

    def judge(
        self,
        findings: pd.DataFrame,
        describe: Callable[[Finding], str],
        *groupings: Groups,
        subject: str | None = None,
    ) -> Verdict:
        """Judge the findings, which `describe` puts into a clause that ends with the value.

        The gate must have been able to look: each of `groupings` needs two sizeable groups.
        Where several findings fail, the reason lists their `subject` column, if one is named.
        """
        for groups in groupings:
            require_two_sizeable(groups)
        if findings.empty or findings["value"].isna().any():
            raise DataError("There was nothing to compare.")
        ranked = findings.sort_values("value", ascending=self.is_floor, kind="stable")
        failed = self.fails(ranked)
        past = pd.concat([ranked[failed], ranked[self.is_past(ranked["value"]) & ~failed]])
        n_failed, observed = int(failed.sum()), float(ranked["value"].iloc[0])
        kept: list[Finding] = [
            finding | {"verdict": "fail" if place < n_failed else "inconclusive"}
            for place, finding in enumerate(past.head(_FINDINGS_KEPT).to_dict("records"))
        ]
        beyond, within = ("below", "at or above") if self.is_floor else ("above", "within")
        limit = f"the threshold of {self.threshold:g}"
        if not kept:
            worst = describe(ranked.iloc[:1].to_dict("records")[0])
            reason = f"At worst, {worst}, {within} {limit}{_small_groups(groupings)}."
            return Verdict("pass", observed, reason)

        lead = f"{describe(kept[0])}, {beyond} {limit}"
        chance = _p_value(kept[0]["p_value"])
        if not n_failed:
            reason = f"Inconclusive: {lead} but within chance ({chance}){_small_groups(groupings)}."
            return Verdict("inconclusive", observed, reason, kept, 0, len(past))
        if self.significance is not None:
            lead += f" and beyond chance ({chance})"
        if subject and (
            others := [
                name
                for name in past[subject].iloc[:n_failed].dropna().unique()
                if name != kept[0][subject]
            ]
        ):
            lead += f"; also failing: {listing(others)}"
        elif n_failed > 1:
            lead += f"; in all, {n_failed:,} comparisons fail"
        return Verdict(
            "fail", observed, f"{lead[0].upper()}{lead[1:]}.", kept, n_failed, len(past) - n_failed
        )


def require_two_sizeable(groups: Groups) -> None:
    n_sizeable = int(((groups.counts.rows >= MIN_GROUP_ROWS) & ~groups.is_missing).sum())
    if n_sizeable < 2:
        raise DataError(
            f"A verdict needs two groups of at least {MIN_GROUP_ROWS} rows, missing values aside, "
            f"and {listing(groups.columns)} has {'only one' if n_sizeable else 'none'} among "
            f"{counted(len(groups), 'group')}."
        )


def _p_value(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def _small_groups(groupings: tuple[Groups, ...]) -> str:
    small = [
        f"{quoted(label)} ({counted(rows, 'row')})"
        for groups in groupings
        for label, rows in zip(groups.labels, groups.counts.rows, strict=True)
        if rows < MIN_GROUP_ROWS
    ]
    return f"; little can be told about {listing(small, 3, quote=False)}" if small else ""
