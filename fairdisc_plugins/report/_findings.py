"""The audit's checks, and their verdicts in plain words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import pandas as pd

from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.measures import (
    DiscrepancyResult,
    LeakageResult,
    OutcomeRates,
    ProxyResult,
    Verdict,
)
from fairdisc_plugins.report._explain import Pair, drivers

Status: TypeAlias = Literal["fail", "unchecked", "inconclusive", "pass"]

STATUS_WORDS: dict[Status, str] = {
    "fail": "Problem",
    "unchecked": "Not checked",
    "inconclusive": "Inconclusive",
    "pass": "Passed",
}
"""From worst to best."""


@dataclass(frozen=True)
class Check:
    name: str
    question: str
    measure: str
    threshold: float
    """Fixed, so that it owes nothing to the data that it judges."""
    limit: str
    problem: str
    advice: str


CHECKS = {
    "outcomes": Check(
        "Outcomes",
        "Does every group get the good outcome about as often?",
        "lowest rate ÷ highest",
        0.8,
        "at least",
        "Some groups get the good outcome much less often",
        "Ask whether the outcome was decided and recorded fairly, as a model trained on it is "
        "likely to repeat the gap. To narrow the gap in a model's decisions, run "
        "`fairdisc debias --method tuned`.",
    ),
    "discrepancy": Check(
        "Discrepancy",
        "Do the groups look alike in the other columns?",
        "0 is alike, 1 is no overlap",
        0.1,
        "at most",
        "The groups look different in the other columns",
        "Find out whether the difference is real or comes from how the data was collected, and "
        "test any model on each group separately. To balance the data, run "
        "`fairdisc debias --method reweigh`.",
    ),
    "proxies": Check(
        "Proxies",
        "Is every other column unrelated to the group?",
        "0 is unrelated, 1 is a copy",
        0.2,
        "at most",
        "Other columns stand in for a sensitive one",
        "Dropping the sensitive column is not enough. Remove its proxies too, with "
        "`fairdisc debias --method remove`, or record why each one is needed.",
    ),
    "leakage": Check(
        "Leakage",
        "Is the group hard to guess from all other columns together?",
        "0.5 is guessing, 1 is certainty",
        0.7,
        "at most",
        "The group can be guessed from the other columns",
        "Assume that a model can tell the groups apart even if it never sees them. Remove the "
        "columns named here if you can, and check the model's decisions by group.",
    ),
}


@dataclass(frozen=True)
class Finding:
    check: str
    """A key of `CHECKS`."""
    sensitive: str
    status: Status
    summary: str
    """In plain words."""
    value: float | None = None
    """The value that decided the status."""
    evidence: str = ""
    """The gate's own sentence, with the threshold and the p-value."""
    pair: Pair | None = None
    """The two groups, if the check compares pairs and did not pass."""

    @property
    def advice(self) -> str:
        return {
            "fail": CHECKS[self.check].advice,
            "unchecked": "Fix the cause, then audit again. This is not a pass.",
            "inconclusive": "Collect more rows for the small groups, or merge groups that belong "
            "together, then audit again. This is not a pass.",
            "pass": "",
        }[self.status]


def judge(check: str, sensitive: str, result: Any) -> Finding:
    is_proxies = isinstance(result, ProxyResult)
    verdict: Verdict = result.judge() if is_proxies else result.judge(CHECKS[check].threshold)
    if verdict.outcome == "pass":
        return Finding(check, sensitive, "pass", verdict.reason, verdict.observed)
    worst = verdict.findings[0]
    summary = _SUMMARIES[check](result, worst)
    if verdict.outcome == "inconclusive":
        summary += " With so few rows, that may be chance."
    pair = (worst["group_a"], worst["group_b"]) if "group_a" in worst else None
    return Finding(check, sensitive, verdict.outcome, summary, worst["value"], verdict.reason, pair)


def _outcomes(result: OutcomeRates, worst: Mapping[str, Any]) -> str:
    rates = dict(zip(result.groups.labels, result.rates, strict=True))
    low, high = sorted([worst["group_a"], worst["group_b"]], key=rates.__getitem__)
    return (
        f"{rates[low]:.1%} of {quoted(low)} get the favourable outcome, against "
        f"{rates[high]:.1%} of {quoted(high)}."
    )


def _discrepancy(result: DiscrepancyResult, worst: Mapping[str, Any]) -> str:
    first, second = pair = worst["group_a"], worst["group_b"]
    found = drivers(result, pair)
    if isinstance(worst["indicator"], str):
        found = found[found["indicator"] == worst["indicator"]]
    top = found.iloc[0]
    return (
        f"{quoted(first)} and {quoted(second)} differ, for example in {quoted(top['indicator'])}: "
        f"it is {quoted(top['level'])} for {top['share_a']:.0%} of {quoted(first)} and "
        f"{top['share_b']:.0%} of {quoted(second)}."
    )


def _proxies(result: ProxyResult, worst: Mapping[str, Any]) -> str:
    columns = result.proxies or result.inconclusive
    verb = "each give" if len(columns) > 1 else "gives"
    return f"{listing(columns, 6)} {verb} a clue to a row's group."


def _leakage(result: LeakageResult, worst: Mapping[str, Any]) -> str:
    rows = (
        "one row from each group"
        if pd.isna(worst["group"])
        else f"one row from {quoted(worst['group'])} and one from the rest"
    )
    is_headline = len(result.columns) and worst["value"] == result.auc
    main = result.columns[result.columns >= result.columns.max() / 5].index[:3]
    source = f", mostly from {listing(main)}" if is_headline else ""
    return f"Shown {rows}, a model tells which is which {worst['value']:.0%} of the time{source}."


_SUMMARIES: dict[str, Any] = {
    "outcomes": _outcomes,
    "discrepancy": _discrepancy,
    "proxies": _proxies,
    "leakage": _leakage,
}
