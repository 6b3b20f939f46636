"""The gate on a model's scores."""

from collections.abc import Iterator
from typing import ClassVar

from pydantic.v1 import Field

from fairdisc_plugins._utils.arguments import check_number
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.gates._arguments import (
    Labels,
    Name,
    Number,
    Parameter,
    is_parameter,
    metric_in_words,
)
from fairdisc_plugins.gates._details import Bars, Details, extremes
from fairdisc_plugins.gates._gate import Topic
from fairdisc_plugins.gates._grouped import BenchmarkGate
from fairdisc_plugins.measures import ScoreGaps, score_gaps
from fairdisc_plugins.measures.outcomes._error_rates import is_ratio
from fairdisc_plugins.measures.scores._measure import read_range
from fairdisc_plugins.measures.scores._result import NEED_OUTCOMES, JudgedMetric
from fairdisc_plugins.tables import Table
from fairdisc_plugins.verdicts import Verdict


class ExpectScoreGapToBeBelow(BenchmarkGate):
    """Expect a model's scores, or how well they work, to be alike across groups."""

    score_column: Name = Field(description="Higher where the favourable outcome is likelier.")
    target_column: Name | None = Field(
        default=None, description="The true outcome, which AUC and calibration need."
    )
    favorable_label: Labels | None = Field(
        default=None,
        description="The favourable outcome, or a list of them. If null, 1 of the labels 0 and 1.",
    )
    metric: JudgedMetric | Parameter = Field(
        default="scoring_rate", description="What is compared."
    )
    threshold: Number = Field(description="The largest gap allowed or, for a ratio, the smallest.")
    score_range: list[float] | Parameter | None = Field(
        default=None, description="The lowest and the highest score allowed."
    )

    sentence = (
        "The {metric} of {score_column} may not {exceed} {threshold} between any two groups of "
        "{group_columns}."
    )
    advice = (
        "If the gap is in the scoring rate or the mean, look for proxies among the model's "
        "features. If it is in AUC or calibration, check how well the training data covers the "
        "group that is named."
    )
    scale = "a gap of 0, or a ratio of 1, is no difference"
    topics = (
        Topic(
            7,
            "Scores",
            "Does every group score above the median about as often?",
            "Some groups get much lower scores",
            0.8,
            metric="scoring_rate_ratio",
        ),
        Topic(
            8,
            "AUC",
            "Do the scores order every group's outcomes about as well?",
            "The scores work less well for some groups",
            0.05,
            needs=("target_column",),
            metric="auc",
        ),
        Topic(
            9,
            "Calibration",
            "Does a score mean the same chance in every group?",
            "The same score means different chances in different groups",
            0.05,
            needs=("target_column",),
            metric="calibration",
            sources=(("score_column", "chance_column"),),
        ),
    )
    bar_charts: ClassVar = {
        "scoring_rate": Bars("Share of each group that scores above the median"),
        "mean": Bars("Mean score"),
        "auc": Bars("AUC: how well the score orders each group's outcomes"),
        "calibration": Bars("Calibration error: how far outcome rates lie from the scores"),
    }

    def measure(self, table: Table) -> ScoreGaps:
        return score_gaps(
            table,
            **self._group_arguments(),
            score=self.score_column,
            target=self.target_column,
            favorable_label=self.favorable_label,
            score_range=self.score_range,
        )

    @property
    def is_floor(self) -> bool:  # type: ignore[override]
        return is_ratio(self.metric)

    def details(self, result: ScoreGaps, verdict: Verdict) -> Details:
        summary, name = result.summary().round(4), self.metric.removesuffix("_ratio")
        return {
            "gaps": summary["gap"].to_dict(),
            "ratios": summary["ratio"].to_dict(),
            name: extremes(result.by_group[name]),
            "notes": result.notes,
        }

    def _words(self) -> dict[str, str]:
        return super()._words() | metric_in_words(self.metric, is_ratio=self.is_floor)

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if not is_parameter(self.score_range):
            read_range(self.score_range)
        if self.metric in NEED_OUTCOMES and self.target_column is None:
            raise DefinitionError(f"{self.metric} needs the true outcome, so give target_column.")
        if self.metric != "mean" and not any(map(is_parameter, (self.metric, self.threshold))):
            check_number("threshold", self.threshold, 0, 1)

    def _unused(self) -> Iterator[tuple[str, str]]:
        yield from super()._unused()
        if self.target_column is None:
            yield "favorable_label", "without target_column"
