"""The gates on columns that give a sensitive one away, or may be sensitive themselves."""

from typing import Any, ClassVar

from pydantic.v1 import Field

from fairdisc_plugins._utils.arguments import check_count
from fairdisc_plugins.gates._arguments import Labels, Name, Names, Number, Parameter, is_parameter
from fairdisc_plugins.gates._details import MOST_COLUMNS, Bars, Details, leading
from fairdisc_plugins.gates._gate import Gate, Topic
from fairdisc_plugins.gates._grouped import BinnedGate
from fairdisc_plugins.measures import (
    LeakageResult,
    ProxyMethod,
    ProxyResult,
    UndeclaredResult,
    find_proxies,
    find_undeclared,
    sensitive_leakage,
)
from fairdisc_plugins.measures.ranking._screen import MIN_RATIO
from fairdisc_plugins.tables import Table
from fairdisc_plugins.verdicts import Verdict


class ScanGate(BinnedGate):
    sensitive_columns: Names = Field(description="The sensitive columns, each taken alone.")
    target_column: Name | None = Field(default=None, description="The label, which is not scanned.")
    allowed_columns: Names | None = Field(
        default=None, description="Other columns that are not scanned."
    )

    reads_every_column = True

    def _scan_arguments(self) -> dict[str, Any]:
        return {
            "sensitive": self.sensitive_columns,
            "target": self.target_column,
            "allowed": self.allowed_columns,
            "group_bins": self.group_bins,
        }


class ExpectNoIndirectSensitiveAttributes(ScanGate):
    """Expect no column to be a proxy for a sensitive one."""

    threshold: Number = Field(description="The largest proxy score allowed, from 0 to 1.")
    method: ProxyMethod | Parameter = Field(
        default="balanced", description="How a column is scored."
    )

    sentence = (
        "No column may stand in for {sensitive_columns} with a proxy score above {threshold}."
    )
    advice = (
        "Dropping the sensitive column is not enough. To deal with its proxies too, run "
        "`fairdisc debias` with this suite, or use `SensitiveAttributeRemover`. If you have "
        "reviewed a proxy and need it, list it in the gate's `allowed_columns`."
    )
    scale = "0 is unrelated, 1 is a copy"
    topics = (
        Topic(
            13,
            "Proxies",
            "Is every other column unrelated to the group?",
            "Other columns stand in for a sensitive one",
            0.2,
        ),
    )
    bar_charts: ClassVar = {"scores": Bars("Proxy score of each column", True)}
    threshold_range = (0.0, 1.0)

    def measure(self, table: Table) -> ProxyResult:
        return find_proxies(
            table,
            **self._scan_arguments(),
            threshold=self.threshold,
            significance=self.significance,
            fail_when=self.fail_when,
            method=self.method,
            near_duplicates=False,
        )

    def details(self, result: ProxyResult, verdict: Verdict) -> Details:
        return {
            "n_proxies": len(result.proxies),
            "proxies": result.proxies[:MOST_COLUMNS],
            "inconclusive": result.inconclusive[:MOST_COLUMNS],
            "scores": leading(result.scores),
            "notes": result.notes,
        }


class ExpectSensitiveLeakageToBeBelow(ScanGate):
    """Expect the other columns, all together, not to predict a sensitive one."""

    threshold: Number = Field(description="The largest AUC allowed, from 0.5 (chance) to 1.")
    random_state: int | Parameter = Field(
        default=0, description="The seed of the sample and the folds."
    )

    sentence = (
        "A model that is trained on all the other columns may not predict {sensitive_columns} with "
        "an AUC above {threshold}, where 0.5 is no better than guessing."
    )
    advice = (
        "Assume that a model can tell the groups apart even if it never sees them. Remove the "
        "columns that carry the leak if you can, and gate the model's decisions by group."
    )
    scale = "0.5 is guessing, 1 is certainty"
    topics = (
        Topic(
            14,
            "Leakage",
            "Is the group hard to guess from all other columns together?",
            "The group can be guessed from the other columns",
            0.7,
        ),
    )
    bar_charts: ClassVar = {"auc_lost": Bars("AUC lost when each column is shuffled")}
    threshold_range = (0.5, 1.0)

    def measure(self, table: Table) -> LeakageResult:
        return sensitive_leakage(table, **self._scan_arguments(), random_state=self.random_state)

    def details(self, result: LeakageResult, verdict: Verdict) -> Details:
        return {
            "interval": [verdict.findings[0][end] for end in ("low", "high")],
            "auc_lost": leading(result.columns),
            "notes": result.notes,
        }


class ExpectNoUndeclaredSensitiveAttributes(Gate):
    """Expect the columns that rank as most likely sensitive to have been declared."""

    target_column: Name = Field(description="The true outcome.")
    favorable_label: Labels = Field(description="The favourable outcome, or a list of them.")
    declared_columns: Names = Field(description="The columns that a person has reviewed.")
    top_n: int | Parameter = Field(
        default=3, description="How many of the best candidates must be declared."
    )

    sentence = (
        "The {top_n} columns most likely to be sensitive for {target_column} must be among the "
        "declared ones: {declared_columns}."
    )
    advice = (
        "The ranking is only a hint, so decide for yourself whether each of these columns is "
        "sensitive. If it is, add gates for it. In either case, add it to `declared_columns`."
    )
    scale = "1 is the same rate as the rest, 2 is twice or half"
    bar_charts: ClassVar = {"alpha": Bars("Sensitivity score (α) of each candidate")}
    reads_every_column = True

    @property
    def limit(self) -> float:
        return MIN_RATIO

    def measure(self, table: Table) -> UndeclaredResult:
        return find_undeclared(
            table,
            target=self.target_column,
            favorable_label=self.favorable_label,
            declared=self.declared_columns,
            top_n=self.top_n,
            significance=self.significance,
            fail_when=self.fail_when,
        )

    def judge(self, result: UndeclaredResult) -> Verdict:
        return result.judge()

    def details(self, result: UndeclaredResult, verdict: Verdict) -> Details:
        ranking = result.ranking
        return {"alpha": leading(ranking.loc[ranking["candidate"], "alpha"]), "notes": result.notes}

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if not is_parameter(self.top_n):
            check_count("top_n", self.top_n)
