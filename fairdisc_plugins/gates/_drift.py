"""The drift gate."""

from typing import Any, ClassVar

from pydantic.v1 import Field, validator

from fairdisc_plugins.gates._arguments import Number, Parameter, digest, freeze, in_words, thaw
from fairdisc_plugins.gates._details import (
    MOST_COLUMNS,
    MOST_GROUPS,
    Bars,
    Details,
    heat_map,
    leading,
)
from fairdisc_plugins.gates._discrepancy import LATENT_CLASS
from fairdisc_plugins.gates._gate import ThresholdGate
from fairdisc_plugins.measures import Baseline, DriftResult, discrepancy_drift
from fairdisc_plugins.tables import Table
from fairdisc_plugins.verdicts import Verdict


class ExpectGroupDiscrepancyDriftToBeBelow(ThresholdGate):
    """Expect no two groups to have moved apart since a baseline."""

    baseline: str | Parameter = Field(description="A Baseline, or its JSON.")
    threshold: Number = Field(description="The largest rise in any pair's discrepancy allowed.")

    sentence = (
        "No two groups{compared} may have moved apart by more than {threshold} since {since}."
    )
    advice = (
        "Look upstream for a change in the columns and groups that are named, such as a new "
        "source, form or coding. If the change is real and you accept it, fit a new baseline."
    )
    scale = "0 is no change, and above 0 is further apart"
    glossary = LATENT_CLASS
    matrix_title = "Change in discrepancy over the latent classes since the baseline"
    bar_charts: ClassVar = {"indicator_rises": Bars("Largest rise on each column alone", True)}

    @validator("baseline", pre=True)
    def _freeze(cls, baseline: Any) -> Any:
        return freeze(Baseline.read, baseline)

    def measure(self, table: Table) -> DriftResult:
        return discrepancy_drift(table, baseline=thaw(Baseline.read, self.baseline))

    def details(self, result: DriftResult, verdict: Verdict) -> Details:
        unseen = list(result.unseen_levels.items())[:MOST_COLUMNS]
        return {
            "matrix": heat_map(result.matrix, result.now.sizes),
            "indicator_rises": leading(result.indicators),
            "new_groups": result.new_groups[:MOST_GROUPS],
            "vanished_groups": result.vanished_groups[:MOST_GROUPS],
            "unseen_levels": {column: levels[:5] for column, levels in unseen},
            "notes": result.notes,
        }

    def needed_columns(self) -> list[str] | None:
        if (named := super().needed_columns()) is None:
            return None
        groups, indicators = self._compared()
        return [*named, *groups, *indicators]

    def stand_ins(self) -> dict[str, Any]:
        if not isinstance(self.baseline, str):
            return {}
        return {
            "baseline": digest("baseline", self.baseline) | {"compared": self._words()["compared"]}
        }

    def _compared(self) -> tuple[list[str], list[str]]:
        baseline = thaw(Baseline.read, self.baseline)
        return list(baseline.result.groups.columns), baseline.classes.columns

    def _words(self) -> dict[str, str]:
        words = super()._words()
        if isinstance(self.baseline, str):
            groups, indicators = map(in_words, self._compared())
            compared = f" of {groups}, compared on {indicators},"
        else:
            compared = self.baseline.get("compared", "")
        since = "the baseline" if compared else f"the baseline in {words['baseline']}"
        return words | {"compared": compared, "since": since}
