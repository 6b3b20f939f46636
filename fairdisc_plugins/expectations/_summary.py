"""The outcome of a suite, in terms that a pipeline can act on."""

import json
import re
import xml.etree.ElementTree as ET
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self, TypeAlias

from great_expectations.core.expectation_validation_result import ExpectationValidationResult

from fairdisc_plugins._utils.printable import printable
from fairdisc_plugins._utils.wording import counted, short
from fairdisc_plugins.expectations._base import FairnessExpectation
from fairdisc_plugins.expectations._data_docs import reason_alone
from fairdisc_plugins.expectations._details import plain

Status: TypeAlias = Literal["pass", "inconclusive", "fail", "unchecked"]

STATUS_WORDS: dict[Status, str] = {
    "pass": "pass",
    "inconclusive": "inconclusive",
    "fail": "fail",
    "unchecked": "could not check",
}
_MISSING_COLUMN = re.compile(r'Error: The column ".*" in BatchData does not exist\.')
_FIRST_ERROR = re.compile(r"^(?:\w+\.)*(\w+(?:Error|Exception))\b", re.MULTILINE)


@dataclass(frozen=True)
class Check:
    """One expectation's result. It holds no value from any row."""

    type: str
    description: str
    status: Status
    severity: str
    blocks: bool
    """Whether it should stop the pipeline. One that could not check does, whatever its severity."""
    reason: str
    observed_value: Any = None
    advice: str = ""
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, result: ExpectationValidationResult) -> Self:
        expectation = result.expectation
        severity, found = expectation.severity.value, result.result
        is_gate = isinstance(expectation, FairnessExpectation)
        status: Status
        if error := _error_of(result):
            status, reason = "unchecked", error
        elif is_gate:
            details = found["details"]
            status, reason = (
                details["verdict"] if details["checked"] else "unchecked",
                reason_alone(details),
            )
        else:
            status, reason = "pass" if result.success is True else "fail", _built_in_reason(found)
        observed = found.get("observed_value")
        return cls(
            type=expectation.expectation_type,
            description=expectation.description or _describe(expectation),
            status=status,
            severity=severity,
            blocks=status == "unchecked" or (result.success is not True and severity == "critical"),
            reason=reason,
            observed_value=plain(observed) if isinstance(plain(observed), int | float) else None,
            advice=getattr(expectation, "advice", "") if status == "fail" else "",
            details=found.get("details", {}) if is_gate else {},
        )

    @property
    def is_waived(self) -> bool:
        """Whether it failed at a severity that does not block."""
        return self.status == "fail" and not self.blocks

    @property
    def heading(self) -> str:
        """The status, and what was demanded."""
        waived = f" ({self.severity} only)" if self.is_waived else ""
        return f"{STATUS_WORDS[self.status].upper()}{waived}  {self.description}"


@dataclass(frozen=True, repr=False)
class SuiteResult:
    suite: str
    checks: list[Check]
    """In the suite's order."""

    @classmethod
    def not_run(cls, suite: str, reason: str) -> Self:
        check = Check(
            "suite", "The suite and the data can be read.", "unchecked", "critical", True, reason
        )
        return cls(suite, [check])

    @property
    def status(self) -> Status:
        """The worst of the checks, where a failure that does not block counts as a pass."""
        if any(check.status == "unchecked" for check in self.checks):
            return "unchecked"
        if any(check.blocks for check in self.checks):
            return "fail"
        return "inconclusive" if any(c.status == "inconclusive" for c in self.checks) else "pass"

    @property
    def blocks(self) -> bool:
        return self.status in ("fail", "unchecked")

    @property
    def headline(self) -> str:
        """Such as `Suite 'hiring': fail (2 pass, 1 fail).`"""
        kinds = [
            f"{c.severity} only" if c.is_waived else STATUS_WORDS[c.status] for c in self.checks
        ]
        tally = ", ".join(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds))
        return f"Suite '{self.suite}': {STATUS_WORDS[self.status]} ({tally})."

    def __repr__(self) -> str:
        return "\n".join([*(f"{c.heading}\n      {c.reason}" for c in self.checks), self.headline])

    def to_json(self) -> str:
        document = {"suite": self.suite, "status": self.status, "blocks": self.blocks}
        return json.dumps(
            document | {"checks": list(map(asdict, self.checks))}, indent=2, allow_nan=False
        )

    def to_junit(self) -> str:
        """JUnit XML. What neither passed nor blocks is marked as skipped, so that CI shows it."""
        root = ET.Element("testsuite", name=printable(self.suite), tests=str(len(self.checks)))
        for check in self.checks:
            case = ET.SubElement(
                root, "testcase", classname=check.type, name=printable(check.description)
            )
            tag = (
                "error" if check.status == "unchecked" else "failure" if check.blocks else "skipped"
            )
            message = printable(f"{STATUS_WORDS[check.status]} ({check.severity}): {check.reason}")
            if check.status != "pass":
                ET.SubElement(case, tag, message=message)
            ET.SubElement(case, "system-out").text = message
        for name, tag in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
            root.set(name, str(len(root.findall(f"testcase/{tag}"))))
        ET.indent(root)
        document: bytes = ET.tostring(root, encoding="utf-8", xml_declaration=True)
        return document.decode()


def _error_of(result: ExpectationValidationResult) -> str | None:
    """GX files an error under one key of its own, or under each metric that raised."""
    info = result.exception_info or {}
    for entry in [info] if "raised_exception" in info else info.values():
        if entry["raised_exception"]:
            return _without_rows(entry["exception_message"], entry["exception_traceback"])
    return None


def _without_rows(message: str, traceback: str) -> str:
    if _MISSING_COLUMN.fullmatch(message):
        return short(message, 300)
    kind = _FIRST_ERROR.search(traceback or "")
    return (
        f"It raised {kind[1] if kind else 'an error'}, whose message is left out, as it may quote "
        "a row. Run the expectation in Great Expectations to see it."
    )


def _describe(expectation: Any) -> str:
    if isinstance(expectation, FairnessExpectation):
        return expectation.in_words()
    given = expectation.configuration.kwargs.items()
    arguments = ", ".join(f"{name}={short(value)}" for name, value in given if name != "batch_id")
    return f"{expectation.expectation_type}({arguments})"


def _built_in_reason(found: dict[str, Any]) -> str:
    if found.get("unexpected_count") is not None:
        return f"{counted(found['unexpected_count'], 'unexpected value')}."
    observed = plain(found.get("observed_value"))
    return f"The observed value is {observed:g}." if isinstance(observed, int | float) else ""
