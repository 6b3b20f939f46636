"""The gates on outcomes: the labels that a model learns from, and the decisions that it makes."""

from typing import Any, ClassVar

from great_expectations.compatibility import pydantic

from fairdisc_plugins.expectations._base import Details, Field, Name, Names, Number
from fairdisc_plugins.expectations._details import extremes
from fairdisc_plugins.expectations._grouped import OutcomeExpectation
from fairdisc_plugins.expectations._parameter import Parameter
from fairdisc_plugins.measures import (
    GapMetric,
    LabelMetric,
    Verdict,
    label_bias,
    outcome_rates,
    prediction_gaps,
)
from fairdisc_plugins.tables import Table

_RATES = {"rates": "Share of each group with the favourable outcome"}
_LABEL_ADVICE = (
    "A model trained on these labels will repeat the gap. Find out how the labels were made, and "
    "train with DebiasedClassifier or the weights from the fairdisc debias command."
)


class ExpectOutcomeRatioToBeAbove(OutcomeExpectation):
    """Expect every group to get the favourable outcome nearly as often as the best-off group."""

    threshold: Number = Field(0.8, description="The smallest ratio of two groups' rates allowed.")

    sentence = (
        "Every group of {group_columns} must have {target_column} = {favorable_label} at least "
        "{threshold} times as often as any other."
    )
    advice = _LABEL_ADVICE
    bar_charts: ClassVar = _RATES
    threshold_range = (0.0, 1.0)

    def _judge(self, table: Table) -> tuple[Verdict, Details]:
        result = outcome_rates(table, **self._outcome_arguments())
        details = {"rates": extremes(result.rates), "notes": result.notes}
        return result.judge(self.threshold, self.significance), details


class ExpectLabelBiasToBeBelow(OutcomeExpectation):
    """Expect one of SageMaker Clarify's pre-training bias metrics to be small for every pair."""

    metric: LabelMetric | Parameter = Field(description="The metric.")
    threshold: Number = Field(description="The largest size of the metric allowed.")
    strata_columns: Names | None = Field(None, description="The strata, which CDDL needs.")

    sentence = (
        "The label bias metric {metric} for {target_column} may not pass {threshold} between any "
        "two groups of {group_columns}."
    )
    advice = _LABEL_ADVICE
    bar_charts: ClassVar = _RATES

    @pydantic.root_validator(skip_on_failure=True)
    def _check_strata(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values["metric"] == "CDDL" and not values["strata_columns"]:
            raise ValueError("CDDL compares groups within strata, so give strata_columns.")
        return values

    def _judge(self, table: Table) -> tuple[Verdict, Details]:
        result = label_bias(table, **self._outcome_arguments(), strata=self.strata_columns)
        return result.judge(self.metric, self.threshold, self.significance), {
            "metrics": result.summary().round(4).to_dict(),
            "rates": extremes(result.outcome_rates.rates),
            "notes": result.outcome_rates.notes,
        }


class ExpectPredictionGapToBeBelow(OutcomeExpectation):
    """Expect a model's selection or error rates to be alike across groups."""

    prediction_column: Name = Field(description="The model's decisions, in the target's labels.")
    metric: GapMetric | Parameter = Field(description="The rates that are compared.")
    threshold: Number = Field(description="The largest gap between two groups allowed.")

    sentence = (
        "The {metric} gap of {prediction_column} may not pass {threshold} between any two groups "
        "of {group_columns}."
    )
    advice = (
        "Do not promote this model. Retrain it with DebiasedClassifier, with max_gap a little "
        "under this threshold, and look at every gap: closing one can open another."
    )
    bar_charts: ClassVar = {
        "selection_rate": "Share of each group given the favourable decision",
        "tpr": "The same share, among those whose true outcome is favourable",
        "fpr": "The same share, among those whose true outcome is not",
    }
    threshold_range = (0.0, 1.0)

    def _judge(self, table: Table) -> tuple[Verdict, Details]:
        result = prediction_gaps(
            table, **self._outcome_arguments(), prediction=self.prediction_column
        )
        rates = {name: extremes(result.by_group[name]) for name in self.bar_charts}
        details = {"gaps": result.summary().round(4).to_dict(), **rates, "notes": result.notes}
        return result.judge(self.metric, self.threshold, self.significance), details
