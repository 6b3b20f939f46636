"""A gate's verdict, as the audit presents it."""

from dataclasses import dataclass

from fairdisc_plugins.gates import Gate, audit_topics
from fairdisc_plugins.verdicts import Status, Verdict

TOPICS = audit_topics()

_ADVICE = {
    "unchecked": "Fix the cause, then audit again. This is not a pass.",
    "inconclusive": "Audit more rows, or merge groups that belong together. This is not a pass.",
}


@dataclass(frozen=True)
class Finding:
    check: str
    """A key of `TOPICS`."""
    sensitive: str
    """A column, a pair such as `sex & race`, or the columns that were searched."""
    verdict: Verdict
    gate: Gate

    @property
    def status(self) -> Status:
        return self.verdict.outcome

    @property
    def value(self) -> float | None:
        """The value that decided the status."""
        return None if self.status == "unchecked" else self.verdict.observed

    @property
    def example(self) -> str:
        """What was found, in everyday words. A pass has nothing to show."""
        return "" if self.status == "pass" else self.verdict.example

    @property
    def evidence(self) -> str:
        """The rest of the gate's reason, with the interval and the threshold."""
        reason = self.verdict.reason
        return reason.replace(f" {self.example}", "", 1) if self.example else reason

    @property
    def summary(self) -> str:
        return f"{self.example} {self.evidence}".strip()

    @property
    def advice(self) -> str:
        return self.gate.advice if self.status == "fail" else _ADVICE.get(self.status, "")
