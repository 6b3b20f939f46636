"""From data to counts. This is the only package that knows an engine."""

from fairdisc_plugins._utils.twins import MIN_NAMED_ROWS
from fairdisc_plugins.tables._coding import (
    Bins,
    Categories,
    Coding,
    choose_coding,
    coding_from_json,
    coding_to_json,
    respelling_notes,
)
from fairdisc_plugins.tables._counts import Cells, Counts, Moments
from fairdisc_plugins.tables._faults import engine_errors
from fairdisc_plugins.tables._frames import frame_table
from fairdisc_plugins.tables._groups import Groups, number_combinations, one_row_of_each
from fairdisc_plugins.tables._labels import MISSING, UNSEEN, Label, as_label, label_key
from fairdisc_plugins.tables._memory import MemoryTable, fair_quotas
from fairdisc_plugins.tables._open import as_table, column_names, load_rows
from fairdisc_plugins.tables._powers import BLANK, INFINITE, KNOWN
from fairdisc_plugins.tables._profile import FEW_VALUES, MAX_LEVELS, Profile
from fairdisc_plugins.tables._recording import record_sql, recorded_sql
from fairdisc_plugins.tables._scorer import Scorer
from fairdisc_plugins.tables._source import SqlSource
from fairdisc_plugins.tables._table import (
    MAX_CELLS,
    MAX_COLUMNS,
    Table,
    check_names,
    resolve_name,
)
from fairdisc_plugins.tables._urls import connection_url, database_file, parse_url
from fairdisc_plugins.tables._values import (
    TextColumn,
    TextData,
    ValueOptions,
    decimal_mark,
    is_text,
    read_columns,
)
from fairdisc_plugins.tables._weights import WeightType, summarise_weights

__all__ = [
    "BLANK",
    "FEW_VALUES",
    "INFINITE",
    "KNOWN",
    "MAX_CELLS",
    "MAX_COLUMNS",
    "MAX_LEVELS",
    "MIN_NAMED_ROWS",
    "MISSING",
    "UNSEEN",
    "Bins",
    "Categories",
    "Cells",
    "Coding",
    "Counts",
    "Groups",
    "Label",
    "MemoryTable",
    "Moments",
    "Profile",
    "Scorer",
    "SqlSource",
    "Table",
    "TextColumn",
    "TextData",
    "ValueOptions",
    "WeightType",
    "as_label",
    "as_table",
    "check_names",
    "choose_coding",
    "coding_from_json",
    "coding_to_json",
    "column_names",
    "connection_url",
    "database_file",
    "decimal_mark",
    "engine_errors",
    "fair_quotas",
    "frame_table",
    "is_text",
    "label_key",
    "load_rows",
    "number_combinations",
    "one_row_of_each",
    "parse_url",
    "read_columns",
    "record_sql",
    "recorded_sql",
    "resolve_name",
    "respelling_notes",
    "summarise_weights",
]
