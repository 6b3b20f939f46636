"""A database with no file of its own. It gets portable SQL, and is trusted only as it is tested."""

import math

import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._engines._database import DatabaseEngine
from fairdisc_plugins.tables._engines._dialect import Storage, whole
from fairdisc_plugins.tables._engines._portable import Portable
from fairdisc_plugins.tables._source import SqlSource

_ODD_TEXT = "é'\\男"


class UnknownEngine(DatabaseEngine):
    title = "The database"
    dialect = Portable()

    def __init__(self, database: sa.Engine | sa.Connection, source: SqlSource) -> None:
        super().__init__(database, source)
        self._storage: dict[int, Storage] = {}

    def storage(self, position: int) -> Storage:
        if not self._storage:
            self._check_answers()
        if position not in self._storage:
            # Drivers put booleans among the numbers and times among the dates.
            text = getattr(self._database.dialect.loaded_dbapi, "STRING", ...)
            is_text = self._type_codes[position] == text
            found = "other" if is_text else self._storage_of_values(position)
            if found == "other":
                self._check_collation(position)
            self._storage[position] = found
        return self._storage[position]

    def _check_answers(self) -> None:
        """Rounded numbers would get the wrong level, and mangled labels would run together."""
        number, text = math.nextafter(1, 2), self.dialect.text(_ODD_TEXT)
        double = sa.cast(self.dialect.number(number), sa.Double)
        if self._ask([func.count(), double, self.dialect.as_text(text)]) != [0, number, _ODD_TEXT]:
            raise DataError(
                f"The {self._database.dialect.name} database or its driver changes numbers or "
                "text on their way, so its answers cannot be trusted. Check an export of the data."
            )

    def _check_collation(self, position: int) -> None:
        column = func.max(self.dialect.as_text(self._column(position)))
        is_same = func.coalesce(column, self.dialect.text("e")) == self.dialect.text("é")
        if self._ask([sa.case((is_same, whole(1)), else_=whole(0))]) != [0]:
            raise DataError(
                f"Column {quoted(self.names[position])} has a collation that ignores accents, so "
                "two groups could be counted as one. Give it a binary collation in the query."
            )
