"""The type of an argument that is left to a suite parameter."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

KEY = "$PARAMETER"


class _Parameter(dict[str, str]):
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


if TYPE_CHECKING:
    # A gate never meets one: GX puts the value in its place before it validates.
    Parameter: TypeAlias = Any
else:
    Parameter = _Parameter
