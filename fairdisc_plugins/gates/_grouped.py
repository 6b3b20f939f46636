"""Arguments that several gates take."""

from typing import Any

from pydantic.v1 import Field

from fairdisc_plugins.gates._arguments import Names
from fairdisc_plugins.gates._gate import ThresholdGate


class BinnedGate(ThresholdGate):
    group_bins: Any = Field(
        default=None,
        description="Cuts a numeric group column: a number of quantiles, a list of edges, or "
        "either by column name.",
    )


class GroupsGate(BinnedGate):
    group_columns: Names = Field(
        description="The groups; several columns mean their intersections."
    )

    def _group_arguments(self) -> dict[str, Any]:
        return {"groups": self.group_columns, "group_bins": self.group_bins}
