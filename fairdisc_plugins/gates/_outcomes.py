"""The gates on outcomes: the labels that a model learns from, and the decisions that it makes."""

from collections.abc import Iterator
from typing import Any, ClassVar

import pandas as pd
from pydantic.v1 import Field

from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.gates._arguments import (
    Labels,
    Name,
    Names,
    Number,
    Parameter,
    is_parameter,
    metric_in_words,
)
from fairdisc_plugins.gates._details import MOST_GROUPS, Bars, Details, extremes, leading
from fairdisc_plugins.gates._gate import Topic
from fairdisc_plugins.gates._grouped import BenchmarkGate
from fairdisc_plugins.measures import (
    GapMetric,
    LabelBias,
    LabelMetric,
    OutcomeRates,
    PredictionGaps,
    label_bias,
    outcome_rates,
    prediction_gaps,
)
from fairdisc_plugins.measures.outcomes._error_rates import is_ratio, needs_target
from fairdisc_plugins.tables import Table
from fairdisc_plugins.verdicts import Verdict


class OutcomeGate(BenchmarkGate):
    favorable_label: Labels | None
    strata_columns: Names | None = Field(
        default=None, description="Legitimate factors, within which the groups are compared."
    )

    def _outcome_arguments(self) -> dict[str, Any]:
        return self._group_arguments() | {
            "favorable_label": self.favorable_label,
            "strata": self.strata_columns,
        }


class LabelGate(OutcomeGate):
    target_column: Name = Field(description="The true outcome.")
    favorable_label: Labels = Field(description="The favourable outcome, or a list of them.")

    advice = (
        "Ask whether the outcome was decided and recorded fairly, as a model trained on it is "
        "likely to repeat the gap. To reweigh the data, run `fairdisc debias` with this suite. To "
        "narrow the gap in a model's decisions, use `DebiasedClassifier`."
    )
    bar_charts: ClassVar = {"rates": Bars("Share of each group with the favourable outcome")}


class ExpectOutcomeRatioToBeAbove(LabelGate):
    """Expect every group to get the favourable outcome nearly as often as the best-off group."""

    threshold: Number = Field(
        default=0.8, description="The smallest ratio of two groups' rates allowed."
    )
    compare_adverse: bool | Parameter = Field(
        default=True,
        description="Whether the adverse outcome is compared too, where it is rare.",
    )

    sentence = (
        "Every group of {group_columns} must have {target_column} = {favorable_label} at least "
        "{threshold} times as often as any other group."
    )
    scale = "1 is the same rate, 0.5 is half as often"
    topics = (
        Topic(
            1,
            "Outcomes",
            "Does every group get the good outcome about as often?",
            "Some groups get the good outcome much less often",
            0.8,
        ),
    )
    threshold_range = (0.0, 1.0)
    is_floor = True

    def measure(self, table: Table) -> OutcomeRates:
        own: dict[str, Any] = {
            "target": self.target_column,
            "compare_adverse": self.compare_adverse,
        }
        return outcome_rates(table, **self._outcome_arguments() | own)

    def details(self, result: OutcomeRates, verdict: Verdict) -> Details:
        return {
            "rates": extremes(result.rates),
            "benchmark": result.benchmark,
            "impact_ratios": _lowest_ratios(result.by_group),
            "left_out": leading(pd.Series(result.left_out, dtype=float)),
            "notes": result.notes,
        }


class ExpectLabelBiasToBeBelow(LabelGate):
    """Expect one of SageMaker Clarify's pre-training bias metrics to be small for every pair."""

    metric: LabelMetric | Parameter = Field(description="The metric.")
    threshold: Number = Field(description="The largest absolute value allowed.")

    sentence = (
        "The label bias metric {metric} for {target_column} may not exceed {threshold} between any "
        "two groups of {group_columns}."
    )
    scale = "0 is no difference"

    def measure(self, table: Table) -> LabelBias:
        return label_bias(table, **self._outcome_arguments(), target=self.target_column)

    def details(self, result: LabelBias, verdict: Verdict) -> Details:
        return {
            "metrics": result.summary().round(4).to_dict(),
            "rates": extremes(result.outcome_rates.rates),
            "notes": result.outcome_rates.notes,
        }

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if self.metric == "CDDL" and not self.strata_columns:
            raise DefinitionError("CDDL compares groups within strata, so give strata_columns.")

    def _unused(self) -> Iterator[tuple[str, str]]:
        yield from super()._unused()
        if self.metric != "CDDL" and not is_parameter(self.metric):
            yield "strata_columns", f"on {self.metric}, as only CDDL compares within strata"


class ExpectPredictionGapToBeBelow(OutcomeGate):
    """Expect a model's selection or error rates to be alike across groups."""

    target_column: Name | None = Field(
        default=None, description="The true outcome, which demographic parity does not need."
    )
    favorable_label: Labels | None = Field(
        default=None,
        description="The favourable outcome, or a list of them. A cutoff with no target "
        "takes none.",
    )
    prediction_column: Name = Field(
        description="The model's decisions, in the target's labels; or with a cutoff, its scores."
    )
    cutoff: Number | None = Field(
        default=None, description="A score at or above it is the favourable decision."
    )
    compare_adverse: bool | Parameter = Field(
        default=True,
        description="Whether the parity ratio compares refusals too, if nearly all are selected.",
    )
    metric: GapMetric | Parameter = Field(description="The rates that are compared.")
    threshold: Number = Field(description="The largest gap allowed or, for a ratio, the smallest.")

    sentence = (
        "The {metric} of {prediction_column} may not {exceed} {threshold} between any two groups "
        "of {group_columns}."
    )
    advice = (
        "To narrow this gap, retrain the model with `DebiasedClassifier`, giving it this threshold "
        "and `confidence=0.95`. Then look at every gap again, as closing one can open another."
    )
    scale = "a gap of 0, or a ratio of 1, is the same rate"
    topics = (
        Topic(
            5,
            "Decisions",
            "Does the model select every group about as often?",
            "The model selects some groups much less often",
            0.8,
            metric="demographic_parity_ratio",
        ),
        Topic(
            6,
            "Errors",
            "Are its true and false positive rates alike in every group?",
            "The model's errors fall unevenly on the groups",
            0.1,
            needs=("target_column",),
            metric="equalized_odds",
        ),
    )
    bar_charts: ClassVar = {
        "selection_rate": Bars("Share of each group given the favourable decision"),
        "tpr": Bars("The same share, among those whose true outcome is favourable"),
        "fpr": Bars("The same share, among those whose true outcome is not"),
    }
    threshold_range = (0.0, 1.0)

    def measure(self, table: Table) -> PredictionGaps:
        columns: dict[str, Any] = {
            "target": self.target_column,
            "prediction": self.prediction_column,
            "compare_adverse": self.compare_adverse,
        }
        return prediction_gaps(table, **self._outcome_arguments() | columns, cutoff=self.cutoff)

    @property
    def is_floor(self) -> bool:  # type: ignore[override]
        return is_ratio(self.metric)

    def details(self, result: PredictionGaps, verdict: Verdict) -> Details:
        rates = result.by_group.reindex(columns=list(self.bar_charts))
        charts = {name: extremes(rates[name]) for name in self.bar_charts}
        return {"gaps": result.summary().round(4).to_dict(), **charts, "notes": result.notes}

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if (
            self.target_column is None
            and not is_parameter(self.metric)
            and needs_target(self.metric)
        ):
            raise DefinitionError(f"{self.metric} compares error rates, so give target_column.")
        if self.favorable_label is None and self._reads_labels:
            raise DefinitionError("Give favorable_label, to say which decision is the good one.")

    def _unused(self) -> Iterator[tuple[str, str]]:
        yield from super()._unused()
        if self.metric != "demographic_parity_ratio" and not is_parameter(self.metric):
            yield "compare_adverse", f"on {self.metric}"
        if not self._reads_labels:
            yield "favorable_label", "with a cutoff and no target_column"

    def _words(self) -> dict[str, str]:
        words = super()._words() | metric_in_words(self.metric, is_ratio=self.is_floor)
        words["prediction_column"] += "" if self.cutoff is None else f", cut at {words['cutoff']},"
        return words

    @property
    def _reads_labels(self) -> bool:
        return self.cutoff is None or self.target_column is not None


def _lowest_ratios(by_group: pd.DataFrame) -> list[dict[Any, Any]]:
    lowest = by_group.sort_values("ratio", kind="stable").head(MOST_GROUPS).round(4)
    return lowest.rename_axis("group").reset_index().to_dict("records")
