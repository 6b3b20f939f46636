"""Arguments that several gates take."""

from typing import Any, TypeAlias

from great_expectations.compatibility import pydantic

from fairdisc_plugins.expectations._base import FairnessExpectation, Field, Name, Names
from fairdisc_plugins.expectations._parameter import Parameter

Label: TypeAlias = (
    pydantic.StrictBool | pydantic.StrictInt | pydantic.StrictFloat | pydantic.StrictStr
)
Labels: TypeAlias = Label | list[Label] | Parameter


class BinnedExpectation(FairnessExpectation):
    group_bins: Any = Field(
        None,
        description="Cuts a numeric group column: a number of quantiles, a list of edges, or "
        "either by column name.",
    )


class GroupsExpectation(BinnedExpectation):
    group_columns: Names = Field(
        description="The groups; several columns mean their intersections."
    )


class OutcomeExpectation(GroupsExpectation):
    target_column: Name = Field(description="The true outcome.")
    favorable_label: Labels = Field(description="The favourable outcome, or a list of them.")

    def _outcome_arguments(self) -> dict[str, Any]:
        return {
            "groups": self.group_columns,
            "target": self.target_column,
            "favorable_label": self.favorable_label,
            "group_bins": self.group_bins,
        }


class SensitiveExpectation(BinnedExpectation):
    sensitive_columns: Names = Field(description="The sensitive columns, each taken alone.")
    target_column: Name | None = Field(None, description="The label, which is not scanned.")
    allowed_columns: Names | None = Field(None, description="Other columns that are not scanned.")

    def _scan_arguments(self) -> dict[str, Any]:
        return {
            "sensitive": self.sensitive_columns,
            "target": self.target_column,
            "allowed": self.allowed_columns,
            "group_bins": self.group_bins,
        }
