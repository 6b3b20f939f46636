"""Some data, opened once for all the gates that check it."""

from functools import cached_property
from typing import Any

from fairdisc_plugins.gates._conditions import Condition, rows_where
from fairdisc_plugins.history import digest_of_rows
from fairdisc_plugins.tables import Table, WeightType, as_table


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
