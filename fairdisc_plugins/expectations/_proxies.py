"""The gates on columns that give a sensitive one away, or may be sensitive themselves."""

from typing import ClassVar

from fairdisc_plugins.expectations._base import (
    Details,
    FairnessExpectation,
    Field,
    Name,
    Names,
    Number,
)
from fairdisc_plugins.expectations._details import MOST_COLUMNS, leading
from fairdisc_plugins.expectations._grouped import Labels, SensitiveExpectation
from fairdisc_plugins.expectations._parameter import Parameter
from fairdisc_plugins.measures import (
    ProxyMethod,
    Verdict,
    find_proxies,
    judge_undeclared,
    rank_sensitive_attributes,
    sensitive_leakage,
)
from fairdisc_plugins.tables import Table


class ExpectNoIndirectSensitiveAttributes(SensitiveExpectation):
    """Expect no column to be a proxy for a sensitive one."""

    threshold: Number = Field(description="The largest proxy score allowed, from 0 to 1.")
    method: ProxyMethod | Parameter = Field("balanced", description="How a column is scored.")

    sentence = (
        "No column may stand in for {sensitive_columns} with a proxy score above {threshold}."
    )
    advice = (
        "A model can learn the sensitive column from a proxy. Remove the proxies with "
        "SensitiveAttributeRemover or the fairdisc debias command, or list those that you have "
        "reviewed and need in allowed_columns."
    )
    bar_charts: ClassVar = {
        "scores": "Proxy score of each column, from 0 (unrelated) to 1 (a copy)"
    }
    threshold_range = (0.0, 1.0)

    def _judge(self, table: Table) -> tuple[Verdict, Details]:
        result = find_proxies(
            table,
            **self._scan_arguments(),
            threshold=self.threshold,
            significance=self.significance,
            method=self.method,
            near_duplicates=False,
        )
        return result.judge(), {
            "n_proxies": len(result.proxies),
            "proxies": result.proxies[:MOST_COLUMNS],
            "inconclusive": result.inconclusive[:MOST_COLUMNS],
            "scores": leading(result.scores),
            "notes": result.notes,
        }


class ExpectSensitiveLeakageToBeBelow(SensitiveExpectation):
    """Expect the other columns, all together, not to predict a sensitive one."""

    threshold: Number = Field(description="The largest AUC allowed, from 0.5 (chance) to 1.")
    random_state: int | Parameter = Field(0, description="The seed of the sample and the folds.")

    sentence = (
        "A model of all the other columns may not predict {sensitive_columns} with an AUC above "
        "{threshold}, where 0.5 is guessing."
    )
    advice = (
        "Dropping the sensitive column does not hide it. Remove the columns that carry the leak, "
        "or train with DebiasedClassifier and gate its predictions."
    )
    bar_charts: ClassVar = {"auc_lost": "AUC lost when each column is shuffled"}
    threshold_range = (0.5, 1.0)

    def _judge(self, table: Table) -> tuple[Verdict, Details]:
        result = sensitive_leakage(table, **self._scan_arguments(), random_state=self.random_state)
        details = {
            "interval": result.interval,
            "auc_lost": leading(result.columns),
            "notes": result.notes,
        }
        return result.judge(self.threshold, self.significance), details


class ExpectNoUndeclaredSensitiveAttributes(FairnessExpectation):
    """Expect the columns that rank as most likely sensitive to have been declared."""

    target_column: Name = Field(description="The true outcome.")
    favorable_label: Labels = Field(description="The favourable outcome, or a list of them.")
    declared_columns: Names = Field(description="The columns that a person has reviewed.")
    top_n: int | Parameter = Field(
        3, description="How many of the best candidates must be declared."
    )

    sentence = (
        "The {top_n} columns most likely to be sensitive for {target_column} must be among the "
        "declared ones: {declared_columns}."
    )
    advice = (
        "The ranking is a hint for a person. Decide whether each column named is sensitive, gate "
        "on it if so, and add it to declared_columns either way."
    )
    bar_charts: ClassVar = {"alpha": "Sensitivity score (α) of each candidate"}

    def _judge(self, table: Table) -> tuple[Verdict, Details]:
        declared = table.resolve(self.declared_columns)
        ranking = rank_sensitive_attributes(
            table,
            target=self.target_column,
            favorable_label=self.favorable_label,
            significance=self.significance,
        )
        [target] = table.resolve(self.target_column)
        verdict = judge_undeclared(
            table, ranking, target, self.favorable_label, declared, self.top_n
        )
        return verdict, {"alpha": leading(ranking.loc[ranking["candidate"], "alpha"])}
