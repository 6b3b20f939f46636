"""The types of the gates' arguments. Any of them may be left to a suite parameter."""

import hashlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from pydantic.v1 import StrictBool, StrictFloat, StrictInt, StrictStr

from fairdisc_plugins._utils.arguments import as_list
from fairdisc_plugins._utils.wording import listing

PARAMETER = "$PARAMETER"


def is_parameter(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get(PARAMETER), str)


class _Parameter(dict[str, str]):
    """GX's own type is any dict, into which pydantic would turn a mistaken `""` or `[]`."""

    @classmethod
    def __get_validators__(cls) -> Iterator[Callable[[Any], Any]]:
        yield cls._check

    @classmethod
    def __modify_schema__(cls, field_schema: dict[str, Any]) -> None:
        properties = {PARAMETER: {"type": "string"}}
        field_schema.update(type="object", properties=properties, required=[PARAMETER])

    @staticmethod
    def _check(value: Any) -> Any:
        if not is_parameter(value):
            raise TypeError("not a suite parameter")
        return value


if TYPE_CHECKING:
    # A measure never meets one, as its value is put in its place first.
    type Parameter = Any
else:
    Parameter = _Parameter

# These are evaluated by pydantic, whose first version cannot read a `type` statement.
Name = str | Parameter
Names = str | list[str] | Parameter
Number = float | Parameter
Label = StrictBool | StrictInt | StrictFloat | StrictStr
Labels = Label | list[Label] | Parameter


def freeze(read: Callable[[Any], Any], value: Any) -> Any:
    """A model or a baseline, in any form that `read` takes, as the JSON that a suite holds."""
    if value is None or is_parameter(value):
        return value
    if not isinstance(value, str):
        return read(value).to_json()
    thaw(read, value)
    return value


@lru_cache(maxsize=8)
def thaw[Stored](read: Callable[[Any], Stored], text: str) -> Stored:
    """Remembered, as GX builds an expectation anew several times in each run."""
    return read(text)


def digest(name: str, text: str) -> dict[str, Any]:
    """What stands for a frozen argument in a result, which it would make too large to pass on."""
    return {PARAMETER: f"{name}_with_sha256_{hashlib.sha256(text.encode()).hexdigest()[:16]}"}


def in_words(value: Any, last: str = "and") -> str:
    """
    >>> in_words(["a", "b"], "or"), in_words(0.50), in_words({"$PARAMETER": "limit"})
    ("'a' or 'b'", '0.5', 'the parameter limit')
    """
    if is_parameter(value):
        return f"the parameter {value[PARAMETER]}"
    if isinstance(value, float):
        return f"{value:g}"
    if isinstance(value, int):
        return str(value)
    return listing(as_list(value), 12, last=last) or "none"


def metric_in_words(metric: Any, *, is_ratio: bool) -> dict[str, str]:
    """The words for a metric, and for the side of the threshold that it must stay off.

    >>> metric_in_words("equalized_odds", is_ratio=False)
    {'metric': 'equalized odds gap', 'exceed': 'exceed'}
    """
    if is_parameter(metric):
        name = in_words(metric)
    else:
        name = {"auc": "AUC"}.get(metric, metric.replace("_", " "))
    if is_ratio:
        return {"metric": name, "exceed": "fall below"}
    return {"metric": f"{name} gap", "exceed": "exceed"}
