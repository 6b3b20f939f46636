"""Read and write the formats that commands take. Importing this loads pandas and Arrow."""

from fairdisc_plugins.files._databases import database_name, database_path, open_database
from fairdisc_plugins.files._large import is_large, open_large
from fairdisc_plugins.files._read import read
from fairdisc_plugins.files._sheet import Sheet, format_of
from fairdisc_plugins.files._write import (
    cells_for,
    check_writable,
    formula_columns,
    write_frame,
)

__all__ = [
    "Sheet",
    "cells_for",
    "check_writable",
    "database_name",
    "database_path",
    "format_of",
    "formula_columns",
    "is_large",
    "open_database",
    "open_large",
    "read",
    "write_frame",
]
