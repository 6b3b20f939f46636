"""What `audit` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import escape

from fairdisc_plugins._utils.files import write_text
from fairdisc_plugins._utils.printable import printable
from fairdisc_plugins._utils.wording import argument, counted, listing
from fairdisc_plugins.gates import Gate
from fairdisc_plugins.latent import LatentClassModel
from fairdisc_plugins.measures import (
    DiscrepancyResult,
    LeakageResult,
    OutcomeRates,
    ProxyResult,
    SvdResult,
)
from fairdisc_plugins.report._findings import TOPICS, Finding
from fairdisc_plugins.report._page import render
from fairdisc_plugins.report._trade_off import TradeOff
from fairdisc_plugins.roles import Comparing, Outputs, Scope
from fairdisc_plugins.tables import WeightType
from fairdisc_plugins.verdicts import STATUS_WORDS, Status


@dataclass(eq=False, repr=False)
class Audit:
    """Findings, and the results behind them by sensitive column. It holds no rows."""

    name: str
    n_rows: int
    scope: Scope
    outputs: Outputs
    comparing: Comparing
    weights: str | None
    weight_type: WeightType | None
    is_weighted: bool
    clusters: str | None
    seed: int
    indicators: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    results: dict[str, dict[str, Any]] = field(default_factory=lambda: {c: {} for c in TOPICS})
    """By check, and then by a finding's `sensitive`."""
    model: LatentClassModel | None = None
    ranking: pd.DataFrame | None = None
    svd: SvdResult | None = None
    trade_offs: dict[str, TradeOff] = field(default_factory=dict)
    omitted: dict[str, str] = field(default_factory=dict)
    """The parts of the report that the data could not give, each with the reason."""

    @property
    def gates(self) -> list[Gate]:
        """The gate behind each finding. They make a first suite."""
        return [finding.gate for finding in self.findings]

    @property
    def outcomes(self) -> dict[str, OutcomeRates]:
        return self.results["outcomes"]

    @property
    def discrepancy(self) -> dict[str, DiscrepancyResult]:
        return self.results["discrepancy"]

    @property
    def proxies(self) -> dict[str, ProxyResult]:
        return self.results["proxies"]

    @property
    def leakage(self) -> dict[str, LeakageResult]:
        return self.results["leakage"]

    @property
    def status(self) -> Status:
        """The worst of the findings. An audit that could check nothing has not passed."""
        found = {finding.status for finding in self.findings}
        return next((status for status in STATUS_WORDS if status in found), "unchecked")

    @property
    def headline(self) -> str:
        if not self.scope.sensitive:
            return "Nothing was checked: no sensitive column was named or found."
        if not self.findings:
            return "Nothing was checked: there is no target, and no other column can be used."
        found = [finding.status for finding in self.findings]
        parts = [f"{found.count(s)} {words}" for s, words in STATUS_WORDS.items() if s in found]
        return f"{counted(len(found), 'check')}: {', '.join(parts)}."

    @property
    def concerns(self) -> list[tuple[str, list[Finding]]]:
        """All but the passes, failures first: a title, and one check's findings of one status."""
        return [
            (topic.problem if status == "fail" else topic.question, found)
            for status in ("fail", "unchecked", "inconclusive")
            for check, topic in TOPICS.items()
            if (found := [f for f in self.findings if (f.check, f.status) == (check, status)])
        ]

    @property
    def assumptions(self) -> list[str]:
        """What was chosen for the user, and what a pass does not cover."""
        said = [*self.scope.assumptions, *self.outputs.assumptions]
        made = {finding.check for finding in self.findings}
        if self.comparing.strata:
            within = [f.check for f in self.findings if getattr(f.gate, "strata_columns", None)]
            titles = listing((TOPICS[check].title for check in dict.fromkeys(within)), quote=False)
            said.append(
                f"Groups are compared within {listing(self.comparing.strata)} for {titles}. A "
                "factor that is itself unfair explains a gap away, so read the raw ratios too."
            )
        if made and (unmade := [c for c in ("discrepancy", "proxies", "leakage") if c not in made]):
            checks = listing(unmade, quote=False, last="or")
            said.append(f"No other column can be used, so there is no check of {checks}.")
        if made and not self.comparing.searched and (self.scope.target or self.outputs.decision):
            said.append(
                f"Hidden subgroups were not sought. Name columns in {argument('subgroups')} to "
                "search them with the sensitive ones."
            )
        return said

    @property
    def notes(self) -> list[str]:
        """How values were read."""
        results = [result for found in self.results.values() for result in found.values()]
        notes = [note for result in results for note in result.notes]
        return list(dict.fromkeys([*self.scope.notes, *notes]))

    def to_html(self) -> str:
        """One page that needs no network and runs no script."""
        return render(self)

    def save(self, path: str | Path) -> None:
        write_text(path, self.to_html())

    def lines(self) -> list[tuple[Status | None, int, str]]:
        """The summary, as each line's status, indent and text."""
        lines: list[tuple[Status | None, int, str]] = [
            (None, 0, f"Audit of {self.name}: {counted(self.n_rows, 'row')}. {self.headline}")
        ]
        lines += [(None, 0, text) for text in [*self.assumptions, *self.notes]]
        for title, findings in self.concerns:
            status = findings[0].status
            lines += [(None, 0, ""), (status, 0, f"{STATUS_WORDS[status].upper()}: {title}")]
            lines += [(None, 2, f"{finding.sensitive}: {finding.summary}") for finding in findings]
            lines.append((None, 2, f"What to do: {findings[0].advice}"))
        return [(status, indent, printable(text)) for status, indent, text in lines]

    def __repr__(self) -> str:
        return "\n".join(" " * indent + text for _, indent, text in self.lines())

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 720px; border: 1px solid #ccc"
        return f'<iframe sandbox style="{style}" srcdoc="{escape(self.to_html())}"></iframe>'
