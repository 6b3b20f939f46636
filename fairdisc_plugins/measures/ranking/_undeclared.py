"""The verdict on columns that look sensitive but that nobody has declared."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from fairdisc_plugins._utils.arguments import check_count
from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures._released_rule import MIN_GROUP_ROWS, Finding, Verdict
from fairdisc_plugins.measures.ranking._measure import MIN_RATIO
from fairdisc_plugins.roles import read_outcomes
from fairdisc_plugins.tables import Table


def judge_undeclared(
    table: Table,
    ranking: pd.DataFrame,
    target: str,
    favorable_label: Any,
    declared: Sequence[str],
    top_n: int,
) -> Verdict:
    """Fail if one of the `top_n` candidates is not declared; what is observed is how many are not.

    Where candidates are fewer, a column that missed the screen only by chance is inconclusive.
    """
    check_count("top_n", top_n)
    outcomes = read_outcomes(table, target, favorable_label)
    [counts] = table.crosstabs(table.groups([]), [outcomes.coding])
    if outcomes.split(counts).rows.min() < MIN_GROUP_ROWS:
        raise DataError(
            f"A verdict needs {MIN_GROUP_ROWS} rows of each outcome of {quoted(target)}."
        )
    top = ranking[ranking["candidate"] | (ranking["ratio"] >= MIN_RATIO)].head(top_n)
    undeclared = top.drop(index=list(declared), errors="ignore")
    failed = undeclared.index[undeclared["candidate"]]
    findings: list[Finding] = [
        {"column": column, "value": row["alpha"], "ratio": row["ratio"], "p_value": row["p_value"]}
        | {"verdict": "fail" if row["candidate"] else "inconclusive"}
        for column, row in undeclared.head(10).iterrows()
    ]
    ranked = f"among the {top_n} columns most likely to be sensitive for {quoted(target)}"
    n_failed, n_inconclusive = len(failed), len(undeclared) - len(failed)
    if n_failed:
        reason = f"Not declared, but {ranked}: {listing(failed)}."
        return Verdict("fail", n_failed, reason, findings, n_failed, n_inconclusive)
    if n_inconclusive:
        names = listing(undeclared.index)
        reason = f"Inconclusive: not declared and {ranked}, but within chance: {names}."
        return Verdict("inconclusive", 0, reason, findings, 0, n_inconclusive)
    return Verdict("pass", 0, f"Nothing undeclared is {ranked}.")
