"""What a user can say about how values are written."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairdisc_plugins._utils.arguments import as_list
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.tables._values._patterns import PLAIN, compiled, date_pattern


@dataclass(frozen=True, kw_only=True)
class ValueOptions:
    decimal: str | None = None
    """The decimal mark, for columns whose own values do not settle it."""
    date_format: str | None = None
    """In `strptime` codes."""
    missing: tuple[str, ...] = ()
    """Values that mean missing in every column."""
    text: tuple[str, ...] = ()
    """The exact names of columns that hold labels, whatever they look like."""
    all_text: bool = False
    """Whether the source has no types, as CSV has none. Then a few numbers are numbers, not
    labels, and a column that is nearly all numbers or dates is refused, not read as labels."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise DefinitionError("The decimal mark must be '.' or ','.")
        if self.date_format is not None:
            date_pattern(self.date_format)

    @property
    def missing_numbers(self) -> list[float]:
        """The codes for missing, such as -99, that a column of numbers may hold."""
        return [float(value) for value in self.missing if compiled(PLAIN).match(value)]


@dataclass(frozen=True, eq=False)
class TextData:
    """Any data that a measure takes, with options for reading its text."""

    data: Any
    options: ValueOptions


def unwrap(data: Any) -> tuple[Any, ValueOptions]:
    """The data and its options. A pandas frame may name its columns of labels in its `attrs`."""
    if isinstance(data, TextData):
        return data.data, data.options
    text = data.attrs.get("text_columns", ()) if isinstance(data, pd.DataFrame) else ()
    return data, ValueOptions(text=tuple(map(str, as_list(text))))
