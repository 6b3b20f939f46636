"""Write a statement as its database gets it, but for anything that may be private."""

import re
from typing import Any

import sqlalchemy as sa

_WORD = re.compile(r"\*|[A-Za-z_][\w ]*")


class _WithoutValues:
    """Goes before a dialect's compiler. A constant is shown only if it is known to be the plan's
    own: a keyword, a limit, or a `whole` number. A column's integers are typed `BigInteger`."""

    def visit_bindparam(self, bindparam: Any, *_: Any, **__: Any) -> str:
        return str(getattr(bindparam, "_limit_offset_value", "?"))

    def visit_column(self, column: Any, *arguments: Any, **options: Any) -> str:
        is_own = type(column.type) is sa.Integer or _WORD.fullmatch(column.name)
        if column.is_literal and not is_own:
            return "?"
        return str(super().visit_column(column, *arguments, **options))  # type: ignore[misc]

    def visit_true(self, *_: Any, **__: Any) -> str:
        return "?"

    visit_false = visit_true

    def post_process_text(self, text: str) -> str:
        """A user's query, or a table of constants."""
        return text if text == "*" else "..."


def without_values(statement: sa.ClauseElement, dialect: sa.Dialect) -> str:
    compiler = type("Compiler", (_WithoutValues, dialect.statement_compiler), {})
    return "\n".join(map(str.rstrip, str(compiler(dialect, statement)).splitlines()))
