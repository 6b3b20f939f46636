"""The rates by which a classifier is compared between groups."""

from typing import Literal, NamedTuple

GapMetric = Literal[
    "demographic_parity",
    "equal_opportunity",
    "false_positive_rate",
    "false_negative_rate",
    "precision",
    "false_discovery_rate",
    "equalized_odds",
    "worst",
    "demographic_parity_ratio",
    "equal_opportunity_ratio",
    "false_positive_rate_ratio",
    "false_negative_rate_ratio",
    "precision_ratio",
    "false_discovery_rate_ratio",
    "equalized_odds_ratio",
]

NO, YES, BLANK = range(3)


class Rate(NamedTuple):
    name: str
    given: int | None
    """The outcome or decision of the rows that it is taken over, or None for all rows."""
    of_outcomes: bool = False
    """Whether it counts outcomes, given a decision, and not decisions, given an outcome."""
    of_no: bool = False

    @property
    def among(self) -> str:
        if self.given is None:
            return ""
        subject = "decision" if self.of_outcomes else "true outcome"
        return f"whose {subject} is {'favourable' if self.given else 'unfavourable'}"

    @property
    def event(self) -> str:
        kind = "an unfavourable" if self.of_no else "the favourable"
        return f"have {kind} outcome" if self.of_outcomes else f"get {kind} decision"


RATES = {
    "selection_rate": Rate("selection rate", None),
    "tpr": Rate("true positive rate", YES),
    "tnr": Rate("true negative rate", NO, of_no=True),
    "fpr": Rate("false positive rate", NO),
    "fnr": Rate("false negative rate", YES, of_no=True),
    "precision": Rate("precision", YES, of_outcomes=True),
    "fdr": Rate("false discovery rate", YES, of_outcomes=True, of_no=True),
}
REFUSAL_RATE = Rate("refusal rate", None, of_no=True)
_RATES_OF = {
    "demographic_parity": ["selection_rate"],
    "equal_opportunity": ["tpr"],
    "false_positive_rate": ["fpr"],
    "false_negative_rate": ["fnr"],
    "precision": ["precision"],
    "false_discovery_rate": ["fdr"],
    "equalized_odds": ["tpr", "fpr"],
    "worst": ["selection_rate", "tpr", "fpr"],
}


def rates_in(metric: str) -> list[Rate]:
    return [RATES[name] for name in _RATES_OF[metric.removesuffix("_ratio")]]


def is_ratio(metric: object) -> bool:
    return isinstance(metric, str) and metric.endswith("_ratio")


def needs_target(metric: str) -> bool:
    return any(rate.given is not None for rate in rates_in(metric))
