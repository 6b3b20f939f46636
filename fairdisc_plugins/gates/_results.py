"""The outcome of a suite, in terms that a pipeline can act on."""

import json
import xml.etree.ElementTree as ET
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from fairdisc_plugins._utils.printable import printable
from fairdisc_plugins.gates._gate import Gate, status_of
from fairdisc_plugins.verdicts import STATUS_WORDS, Status


@dataclass(frozen=True)
class Check:
    """One expectation's result. It names no value that under five rows hold."""

    type: str
    description: str
    """What was demanded. No two checks of a suite have the same, so it serves as a name."""
    status: Status
    severity: str
    blocks: bool
    """Whether it should stop the pipeline. One that could not check does, whatever its severity."""
    reason: str
    observed_value: Any = None
    advice: str = ""
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of_gate(cls, gate: Gate, result: dict[str, Any]) -> Self:
        """`result` is what `Judgement.to_dict` gave."""
        status = status_of(result["details"])
        severity = getattr(gate.severity, "value", gate.severity)
        return cls(
            type=gate.expectation_type,
            description=gate.description or gate.in_words(),
            status=status,
            severity=severity,
            blocks=cls.would_block(status, severity, is_accepted=gate.accepts(status)),
            reason=result["details"]["reason"],
            observed_value=result.get("observed_value"),
            advice=gate.advice if status == "fail" else "",
            details=result["details"],
        )

    @staticmethod
    def would_block(status: Status, severity: str, *, is_accepted: bool) -> bool:
        return status == "unchecked" or (not is_accepted and severity == "critical")

    @property
    def notes(self) -> list[str]:
        """What the gate left out, merged or assumed."""
        return list(self.details.get("notes", []))

    @property
    def is_waived(self) -> bool:
        """Whether it failed at a severity that does not block."""
        return self.status == "fail" and not self.blocks

    @property
    def heading(self) -> str:
        """The status, and what was demanded."""
        remark = f" ({self.severity} only)" if self.is_waived else ""
        if self.status == "inconclusive" and self.blocks:
            remark = " (blocks)"
        return f"{STATUS_WORDS[self.status].upper()}{remark}  {self.description}"


def unexpected_error(kind: str) -> str:
    return f"The check raised {kind}. Its message is left out, as it may quote a row."


@dataclass(frozen=True, repr=False)
class SuiteResult:
    suite: str
    checks: list[Check]
    """In the suite's order."""

    @classmethod
    def not_run(cls, suite: str, reason: str) -> Self:
        check = Check(
            "suite",
            "The suite and data must be readable.",
            "unchecked",
            "critical",
            True,
            reason,
        )
        return cls(suite, [check])

    @classmethod
    def of_batches(cls, results: Mapping[str, Self]) -> Self:
        """Every batch's checks, each under its batch's key."""
        checks = [
            replace(
                check,
                description=f"{key}: {check.description}",
                details={"batch": key} | check.details,
            )
            for key, result in results.items()
            for check in result.checks
        ]
        return cls(next(iter(results.values())).suite, checks)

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
        lines = ("\n      ".join([c.heading, c.reason, *c.notes]) for c in self.checks)
        return "\n".join([*lines, self.headline])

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
            ET.SubElement(case, "system-out").text = "\n".join(
                [message, *map(printable, check.notes)]
            )
        for name, tag in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
            root.set(name, str(len(root.findall(f"testcase/{tag}"))))
        ET.indent(root)
        document: bytes = ET.tostring(root, encoding="utf-8", xml_declaration=True)
        return document.decode()
