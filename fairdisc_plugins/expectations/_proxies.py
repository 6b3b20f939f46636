"""The proxy gate."""

from typing import Any

from fairdisc_plugins.expectations._base import Details, Field, Name, Names, Number, Parameter
from fairdisc_plugins.expectations._details import MOST_COLUMNS, leading
from fairdisc_plugins.expectations._grouped import GroupedExpectation
from fairdisc_plugins.measures import ProxyMethod, Verdict, find_proxies
from fairdisc_plugins.tables import Table


class ExpectNoIndirectSensitiveAttributes(GroupedExpectation):
    """Expect no column to be a proxy for a sensitive one."""

    sensitive_columns: Names = Field(description="The sensitive columns, each taken alone.")
    threshold: Number = Field(description="The largest proxy score allowed, from 0 to 1.")
    target_column: Name | None = Field(None, description="The label, which is never a proxy.")
    allowed_columns: Names | None = Field(None, description="Columns that are not scanned.")
    method: ProxyMethod | Parameter = Field("balanced", description="The score.")

    def _judge(self, table: Table, args: Any) -> tuple[Verdict, Details]:
        result = find_proxies(
            table,
            sensitive=args.sensitive_columns,
            target=args.target_column,
            threshold=args.threshold,
            allowed=args.allowed_columns,
            method=args.method,
            significance=args.significance,
            group_bins=args.group_bins,
            near_duplicates=False,
        )
        return result.judge(), {
            "n_proxies": len(result.proxies),
            "proxies": result.proxies[:MOST_COLUMNS],
            "inconclusive": result.inconclusive[:MOST_COLUMNS],
            "scores": leading(result.scores),
            "notes": result.notes[:MOST_COLUMNS],
        }
