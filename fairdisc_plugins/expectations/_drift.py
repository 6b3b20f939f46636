"""The drift gate."""

from typing import Any, ClassVar

from great_expectations.compatibility import pydantic
from great_expectations.core.suite_parameters import is_suite_parameter

from fairdisc_plugins.expectations._base import (
    Details,
    FairnessExpectation,
    Field,
    Number,
    checked_json,
)
from fairdisc_plugins.expectations._details import MOST_COLUMNS, MOST_GROUPS, heat_map, leading
from fairdisc_plugins.expectations._parameter import Parameter
from fairdisc_plugins.measures import Baseline, Verdict, discrepancy_drift
from fairdisc_plugins.tables import Table


class ExpectGroupDiscrepancyDriftToBeBelow(FairnessExpectation):
    """Expect no two groups to have moved apart since a baseline."""

    baseline: str | Parameter = Field(description="A Baseline, or its JSON.")
    threshold: Number = Field(description="The largest rise in any pair's discrepancy allowed.")

    sentence = "No two groups may have moved apart by more than {threshold} since the baseline."
    advice = (
        "Look for a change upstream in the columns and groups named: a new source, form or coding. "
        "If the change is real and accepted, take a new baseline."
    )
    matrix_title = "Change in discrepancy over the latent classes since the baseline"
    bar_charts: ClassVar = {"indicator_rises": "Largest rise on each column alone"}

    @pydantic.validator("baseline", pre=True)
    def _freeze(cls, baseline: Any) -> Any:
        if is_suite_parameter(baseline):
            return baseline
        if isinstance(baseline, str):
            return checked_json(Baseline, baseline)
        return Baseline.read(baseline).to_json()

    def _judge(self, table: Table) -> tuple[Verdict, Details]:
        result = discrepancy_drift(table, baseline=self.baseline)
        unseen = list(result.unseen_levels.items())[:MOST_COLUMNS]
        return result.judge(self.threshold, self.significance), {
            "matrix": heat_map(result.matrix, result.now.sizes),
            "indicator_rises": leading(result.indicators),
            "new_groups": result.new_groups[:MOST_GROUPS],
            "vanished_groups": result.vanished_groups[:MOST_GROUPS],
            "unseen_levels": {column: levels[:5] for column, levels in unseen},
            "notes": result.now.notes,
        }
