"""The type of an argument that is left to a suite parameter."""

from collections.abc import Callable, Iterator
from typing import Any

KEY = "$PARAMETER"


class Parameter(dict[str, str]):
    """GX's own type is any dict, into which pydantic would turn a mistaken `""` or `[]`."""

    @classmethod
    def __get_validators__(cls) -> Iterator[Callable[[Any], Any]]:
        yield cls._check

    @classmethod
    def __modify_schema__(cls, field_schema: dict[str, Any]) -> None:
        field_schema.update(type="object", properties={KEY: {"type": "string"}}, required=[KEY])

    @staticmethod
    def _check(value: Any) -> dict[str, str]:
        if not (isinstance(value, dict) and isinstance(value.get(KEY), str)):
            raise TypeError("not a suite parameter")
        return value
