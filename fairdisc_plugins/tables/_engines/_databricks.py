"""Databricks SQL, which speaks Spark's dialect through a driver of its own."""

import re
from functools import cached_property

import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins.tables._engines._database import DatabaseEngine
from fairdisc_plugins.tables._engines._dialect import Sql, Storage
from fairdisc_plugins.tables._engines._spark import Spark

_STORAGE: dict[str, Storage] = {
    r"string.*|(var)?char\(.*": "text",
    r"binary|void|variant|time(\(.*)?": "other",
    "boolean": "boolean",
    "(tiny|small|big)?int": "integer",
    "float|double": "float",
    r"decimal\(.*": "decimal",
    "date|timestamp_ntz": "date",
    "timestamp": "instant",
    "interval (day|hour|minute|second).*": "duration",
}


class DatabricksEngine(DatabaseEngine):
    title = "Databricks"
    dialect = Spark()

    def storage(self, position: int) -> Storage:
        name = self._types[position]
        return next((found for key, found in _STORAGE.items() if re.fullmatch(key, name)), "nested")

    def _column(self, position: int) -> Sql:
        column = super()._column(position)
        if not self._types[position].startswith("string collate"):
            return column
        return sa.collate(column, sa.quoted_name("UTF8_BINARY", quote=False))

    @cached_property
    def _types(self) -> list[str]:
        """The driver calls an interval text, and does not say which timestamps have a zone."""
        columns = (DatabaseEngine._column(self, j) for j in range(len(self.names)))
        return self._ask([func.typeof(func.first(column)) for column in columns])
