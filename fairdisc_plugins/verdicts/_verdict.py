"""What a gate concludes, and the one set of words for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal["pass", "inconclusive", "fail", "unchecked"]
type Finding = Mapping[str, Any]
"""`label`, `value`, `low`, `high`, `p_value` and `verdict`, with the names of what is compared."""

STATUS_WORDS: dict[Status, str] = {
    "unchecked": "could not check",
    "fail": "fail",
    "inconclusive": "inconclusive",
    "pass": "pass",
}
"""From worst to best."""


@dataclass(frozen=True)
class Verdict:
    """The observed value, the reason and the first finding are all about the same comparison."""

    outcome: Status
    """Where the data cannot answer, `judge` raises a `DataError` and gives no verdict."""
    observed: float
    reason: str
    """Whole sentences, which do not repeat the outcome."""
    findings: list[Finding] = field(default_factory=list)
    """The first few: failures by the strength of their evidence, then the rest by their value."""
    n_failed: int = 0
    n_inconclusive: int = 0
    example: str = ""
    """The first finding in everyday words, which the reason also holds unless it passed."""
    rows_needed: int | None = None
    """For an inconclusive verdict, about how many rows in all would decide it."""
