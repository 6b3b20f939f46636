"""The gate on representation."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import pandas as pd
from pydantic.v1 import Field

from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.gates._arguments import Number, Parameter, digest, freeze, is_parameter, thaw
from fairdisc_plugins.gates._details import Bars, Details, extremes
from fairdisc_plugins.gates._grouped import GroupsGate
from fairdisc_plugins.measures import Baseline, GroupShares, group_shares
from fairdisc_plugins.measures.shares._expected import read_expected
from fairdisc_plugins.tables import Table
from fairdisc_plugins.verdicts import Verdict


class ExpectGroupSharesToMatch(GroupsGate):
    """Expect every group to have nearly its share of the rows, as stated or as in a baseline."""

    expected: Parameter | dict[str, float] | str = Field(
        description="Each group's share by its label, or a Baseline, or a Baseline's JSON."
    )
    threshold: Number = Field(
        default=0.8, description="The smallest ratio of a share to its expected share allowed."
    )

    sentence = "Every group of {group_columns} must have at least {threshold} times {expected}."
    advice = (
        "Check whether this group's rows were dropped or relabelled upstream, by a filter, a join "
        "or a source that did not arrive. If the population has really changed, update `expected`."
    )
    scale = "1 is the expected share, 0.5 is half of it"
    bar_charts: ClassVar = {
        "shares": Bars("Each group's share of the rows"),
        "expected_shares": Bars("Its expected share"),
    }
    threshold_range = (0.0, 1.0)
    is_floor = True

    def measure(self, table: Table) -> GroupShares:
        due = self.expected
        due = thaw(Baseline.read, due) if isinstance(due, str) else due
        return group_shares(table, **self._group_arguments(), expected=due)

    def details(self, result: GroupShares, verdict: Verdict) -> Details:
        ratios = extremes(result.by_group["ratio"])
        shown = result.by_group.rename(index=str).loc[list(ratios)]
        return {
            "ratios": ratios,
            "shares": extremes(shown["share"]),
            "expected_shares": extremes(shown["expected"]),
            "notes": result.notes,
        }

    def stand_ins(self) -> dict[str, Any]:
        due = self.expected
        return {"expected": digest("baseline", due)} if isinstance(due, str) else {}

    def _restore(self, arguments: dict[str, Any]) -> None:
        if "expected" in arguments:
            arguments = arguments | {"expected": _as_stored(arguments["expected"])}
        super()._restore(arguments)

    def _words(self) -> dict[str, str]:
        words, due = super()._words(), self.expected
        if isinstance(due, str) or (is_parameter(due) and "_with_sha256_" in words["expected"]):
            return words | {"expected": "its share in the baseline"}
        if is_parameter(due):
            return words | {"expected": f"its share in {words['expected']}"}
        each = (f"{100 * share:.3g}% for {quoted(label)}" for label, share in sorted(due.items()))
        return words | {"expected": f"its expected share: {listing(each, 12, quote=False)}"}

    def _unused(self) -> Iterator[tuple[str, str]]:
        yield from super()._unused()
        if isinstance(self.expected, str):
            yield "group_bins", "with a baseline, which has its own"


def _as_stored(expected: Any) -> Any:
    """A suite is JSON, so a label becomes text, and a baseline its JSON."""
    if is_parameter(expected):
        return expected
    if isinstance(expected, str) or (due := read_expected(expected)).sample is not None:
        return freeze(Baseline.read, expected)
    assert isinstance(expected, Mapping | pd.Series)
    shares = (float(share) for _, share in expected.items())
    return dict(zip(map(str, due.labels), shares, strict=True))
