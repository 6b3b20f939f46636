"""Look inside GX's row conditions."""

from collections.abc import Mapping
from typing import Any

from great_expectations.expectations.row_conditions import Condition


def condition_columns(condition: Any) -> list[str]:
    """The columns that a condition names, in its object or its stored form."""
    if isinstance(condition, Condition):
        condition = condition.dict()
    if not isinstance(condition, Mapping):
        return []
    own = [condition[side]["name"] for side in ("column", "other_column") if side in condition]
    return own + [
        name for part in condition.get("conditions", []) for name in condition_columns(part)
    ]
