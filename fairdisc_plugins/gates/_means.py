"""The gate on continuous outcomes."""

from typing import ClassVar

from pydantic.v1 import Field, StrictBool

from fairdisc_plugins.gates._arguments import Name, Names, Number, Parameter, is_parameter
from fairdisc_plugins.gates._details import Bars, Details, extremes
from fairdisc_plugins.gates._gate import Topic
from fairdisc_plugins.gates._grouped import BenchmarkGate
from fairdisc_plugins.measures import MeanGaps, mean_gaps
from fairdisc_plugins.measures.means._measure import check_direction
from fairdisc_plugins.tables import Table
from fairdisc_plugins.verdicts import Verdict


class ExpectMeanRatioToBeAbove(BenchmarkGate):
    """Expect every group's mean pay, price or error to be nearly as good as any other's."""

    target_column: Name = Field(description="The amount, such as pay or a price.")
    threshold: Number = Field(description="The smallest ratio of two groups' means allowed.")
    prediction_column: Name | None = Field(
        default=None,
        description="A model's estimate of the target. The amount is then its absolute error.",
    )
    lower_is_better: StrictBool | Parameter | None = Field(
        default=None,
        description="Whether the group with the higher mean is the worse off. If null, it is so "
        "only for an error.",
    )
    strata_columns: Names | None = Field(
        default=None, description="Legitimate factors, within which groups are compared."
    )

    sentence = "{demand}"
    advice = (
        "Find out how the amount was set for the group that is named. If a legitimate factor such "
        "as job level explains the gap, name it in `strata_columns`, and check that this factor "
        "is itself decided fairly."
    )
    scale = "1 is the same mean, 0.9 is a tenth worse off"
    topics = (
        Topic(
            2,
            "Means",
            "Is every group's mean amount about as good?",
            "Some groups get a worse amount on average",
            0.95,
            sources=(("target_column", "amount_column"),),
        ),
        Topic(
            3,
            "Estimates",
            "Is the model's mean estimate about as good for every group?",
            "The model estimates a worse amount for some groups",
            0.95,
            sources=(("target_column", "estimate_column"),),
        ),
        Topic(
            4,
            "Accuracy",
            "Are the model's estimates about as close for every group?",
            "The model's estimates are further off for some groups",
            0.8,
            sources=(("target_column", "amount_column"), ("prediction_column", "estimate_column")),
        ),
    )
    bar_charts: ClassVar = {"means": Bars("Each group's mean")}
    threshold_range = (0.0, 1.0)
    is_floor = True

    def measure(self, table: Table) -> MeanGaps:
        return mean_gaps(
            table,
            **self._group_arguments(),
            target=self.target_column,
            prediction=self.prediction_column,
            lower_is_better=self.lower_is_better,
            strata=self.strata_columns,
        )

    def details(self, result: MeanGaps, verdict: Verdict) -> Details:
        names = {"mean": "means", "ratio": "ratios", "raw_ratio": "raw_ratios"}
        table = result.by_group.rename(columns=names)
        shown = table.filter([*names.values(), "explained", "unmatched_rows"])
        columns = {name: extremes(shown[name]) for name in shown.columns}
        return {"benchmark": result.benchmark, **columns, "notes": result.notes}

    def _words(self) -> dict[str, str]:
        words = super()._words()
        amount = f"mean {words['target_column']}"
        if self.prediction_column is not None:
            amount = f"mean absolute error of {words['prediction_column']}"
            amount += f" from {words['target_column']}"
        groups, limit = words["group_columns"], words["threshold"]
        demand = (
            f"Every group of {groups} must have a {amount} of at least {limit} times that of any "
            "other group."
        )
        if self.prediction_column is not None or self.lower_is_better is True:
            demand = (
                f"The lowest {amount} among the groups of {groups} must be at least {limit} times "
                "that of any other group."
            )
        return words | {"demand": demand}

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if not is_parameter(self.lower_is_better):
            check_direction(self.lower_is_better, self.prediction_column is not None)
