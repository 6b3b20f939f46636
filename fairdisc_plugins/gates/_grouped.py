"""Arguments that several gates take."""

from typing import Any

from pydantic.v1 import Field

from fairdisc_plugins._utils.arguments import as_list
from fairdisc_plugins.gates._arguments import (
    Label,
    Labels,
    Names,
    Number,
    Parameter,
    in_words,
    is_parameter,
)
from fairdisc_plugins.gates._gate import ThresholdGate
from fairdisc_plugins.roles import GroupChoice
from fairdisc_plugins.tables import MISSING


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


class BenchmarkGate(GroupsGate):
    """A gate that measures each group against the best-off one, or against a named one."""

    reference_group: Labels | None = Field(
        default=None,
        description="The group that the others are measured against; the best-off if null. For "
        "intersections, its label in each column.",
    )
    min_group_share: Number = Field(
        default=0.0, description="Groups with a smaller share of the rows are left out, and named."
    )
    exclude_groups: Label | list[Label | None] | Parameter | None = Field(
        default=None, description="Labels to leave out, where null is the missing label."
    )

    def in_words(self) -> str:
        words, sentences = self._words(), [super().in_words()]
        if self.reference_group is not None:
            sentences.append(f"The benchmark is {words['reference_group']}.")
        if getattr(self, "strata_columns", None):
            sentences.append(f"Groups are compared within {words['strata_columns']}.")
        if self.min_group_share:
            sentences.append(f"Groups with a share under {words['min_group_share']} are left out.")
        if named := as_list(self.exclude_groups):
            labels = [MISSING if label is None else label for label in named]
            shown = self.exclude_groups if is_parameter(self.exclude_groups) else labels
            sentences.append(f"It leaves out {in_words(shown)}.")
        return " ".join(sentences)

    def _group_arguments(self) -> dict[str, Any]:
        return super()._group_arguments() | {
            "reference": self.reference_group,
            "min_group_share": self.min_group_share,
            "exclude_groups": self.exclude_groups,
        }

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if not is_parameter(self.min_group_share):
            GroupChoice(min_group_share=self.min_group_share)
