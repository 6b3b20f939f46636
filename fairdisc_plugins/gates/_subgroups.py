"""The gate on subgroups that no single column reveals."""

from pydantic.v1 import Field

from fairdisc_plugins.gates._arguments import Labels, Name, Names, Number, is_parameter
from fairdisc_plugins.gates._details import Details
from fairdisc_plugins.gates._gate import Topic
from fairdisc_plugins.gates._grouped import BinnedGate
from fairdisc_plugins.measures import SubgroupSearch, SubgroupVerdict, find_subgroups
from fairdisc_plugins.measures.subgroups._measure import check_columns, check_min_share
from fairdisc_plugins.tables import Table
from fairdisc_plugins.verdicts import Verdict


class ExpectNoDisadvantagedSubgroups(BinnedGate):
    """Expect no combination of up to three column values to fare much worse than the rest."""

    columns: Names = Field(description="The columns whose values define the subgroups.")
    target_column: Name = Field(description="The outcome, or a model's decision.")
    favorable_label: Labels = Field(description="The favourable outcome, or a list of them.")
    threshold: Number = Field(
        default=0.8, description="The smallest ratio of a subgroup's rate to the rest's allowed."
    )
    min_share: Number = Field(
        default=0.05,
        description="A pass vouches for the subgroups that hold this share of the rows. Smaller "
        "ones can still fail.",
    )

    sentence = (
        "Every subgroup that is defined by up to three of {columns} must have {target_column} = "
        "{favorable_label} at least {threshold} times as often as the other rows. A pass covers "
        "the subgroups whose share of the rows is at least {min_share}."
    )
    advice = (
        "Ask how the outcome was decided for the first subgroup, and whether a legitimate factor "
        "accounts for its gap. Then check again, as a large gap can mask a smaller one."
    )
    scale = "1 is at least the rest's rate, 0.5 is half as often"
    topics = (
        Topic(
            10,
            "Subgroups",
            "Does every mix of values get the good outcome about as often as the rest?",
            "A subgroup gets the good outcome much less often",
            0.8,
        ),
        Topic(
            11,
            "Subgroup decisions",
            "Does the model select every mix of values about as often as the rest?",
            "The model selects a subgroup much less often",
            0.8,
            sources=(("target_column", "decision_column"),),
        ),
    )
    glossary = (
        "A subgroup is the rows that share up to three values or ranges. Where many fail, the few "
        "that best explain the others are named. Tests allow for the whole search."
    )
    threshold_range = (0.0, 1.0)
    is_floor = True

    def measure(self, table: Table) -> SubgroupSearch:
        return find_subgroups(
            table,
            columns=self.columns,
            target=self.target_column,
            favorable_label=self.favorable_label,
            min_share=self.min_share,
            group_bins=self.group_bins,
        )

    def details(self, result: SubgroupSearch, verdict: Verdict) -> Details:
        assert isinstance(verdict, SubgroupVerdict)
        counts = ("n_searched", "n_covered", "n_unnamed")
        return {name: getattr(verdict, name) for name in counts} | {"notes": result.notes}

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if not is_parameter(self.columns):
            check_columns(self.columns)
        if not is_parameter(self.min_share):
            check_min_share(self.min_share)
