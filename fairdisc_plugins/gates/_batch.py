"""Some data, opened once for all the gates that check it."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fairdisc_plugins.gates._conditions import Condition, rows_where
from fairdisc_plugins.history import digest_of_rows
from fairdisc_plugins.tables import Table, WeightType, as_table

if TYPE_CHECKING:
    from fairdisc_plugins.gates._gate import Gate

_NOT_COUNTED = dict.fromkeys(["row_condition", "weight_column", "cluster_column"])


class Batch:
    """Gates with the same rows, weights and clusters get one table, and so share the counts and
    fits that it remembers."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self._tables: dict[str, Table] = {}

    @cached_property
    def digest(self) -> bytes | None:
        """By which a history knows the same rows under another key."""
        return digest_of_rows(self.data)

    def count_together(self, gates: Iterable[Gate]) -> None:
        """Count for all these gates in one scan of each table that several of them read.

        A fault is left for the gate that it concerns, which meets it again and reports it.
        """
        wanted: dict[Table, list[list[str]]] = {}
        for gate in gates:
            with suppress(Exception):
                if columns := gate.copy(update=_NOT_COUNTED).needed_columns():
                    names = (table := gate.open(self)).resolve(columns)
                    wanted.setdefault(table, []).append(names)
        for table, column_sets in wanted.items():
            if len(column_sets) > 1:
                with suppress(Exception):
                    table.count_together(column_sets)

    def table(
        self,
        condition: Condition | None = None,
        weights: str | None = None,
        weight_type: WeightType | None = None,
        clusters: str | None = None,
    ) -> Table:
        key = repr((condition, weights, weight_type, clusters))
        if key not in self._tables:
            rows = rows_where(self.data, condition)
            self._tables[key] = as_table(rows, weights, weight_type, clusters=clusters)
        return self._tables[key]
