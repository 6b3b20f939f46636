"""Checks that many public functions make of their arguments."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, get_args

from fairdisc_plugins._utils.wording import argument
from fairdisc_plugins.errors import DefinitionError

type Columns = str | int | Iterable[str | int]


def as_list(value: Any) -> list[Any]:
    """Read an argument that takes nothing, one item or several."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def check_choice(name: str, value: object, choices: Any) -> None:
    """Refuse a value outside the `Literal` type `choices`."""
    allowed = get_args(choices)
    if value not in allowed:
        listed = ", ".join(map(repr, allowed))
        raise DefinitionError(f"{argument(name)} must be one of {listed}; got {value!r}.")


def check_number(name: str, value: object, low: float = 0.0, high: float = math.inf) -> float:
    """Refuse anything but a finite number from `low` to `high`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and low <= number <= high:
            return number
    span = f"from {low:g} to {high:g}" if math.isfinite(high) else f"of at least {low:g}"
    raise DefinitionError(f"{argument(name)} must be a finite number {span}; got {value!r}.")


def check_count(name: str, value: object, low: int = 1) -> int:
    """Refuse anything but a whole number of at least `low`."""
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= low:
        return int(value)
    raise DefinitionError(
        f"{argument(name)} must be a whole number of at least {low}; got {value!r}."
    )


def split_names(typed: Iterable[str] | None, columns: Iterable[str] = ()) -> list[str]:
    """Read a repeatable option that also takes `a,b`. A column's own name is never split.

    >>> split_names(["sex, race", "pay, net"], columns=["Pay, net"])
    ['sex', 'race', 'pay, net']
    """
    whole = {column.casefold() for column in columns}
    parts = ([text] if text.casefold() in whole else text.split(",") for text in typed or ())
    return [name.strip() for names in parts for name in names if name.strip()]
