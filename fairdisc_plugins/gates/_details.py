"""The small aggregates that go into a result. Each is bounded, whatever the data."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.wording import short

MOST_GROUPS, MOST_COLUMNS = 12, 20
_LONGEST_TEXT = 300

type Details = dict[str, Any]


class Bars(NamedTuple):
    """How an entry of the details, which maps names to numbers, is drawn."""

    title: str
    has_threshold: bool = False
    """Whether its numbers are on the threshold's scale."""
    is_numbered: bool = False
    """Whether its names are numbers, which give the order."""


def plain(value: Any) -> Any:
    """Strict JSON of bounded size: no NumPy types, NaN, infinity, long text or long lists."""
    if isinstance(value, Mapping):
        return {short(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value[:MOST_COLUMNS]]
    if isinstance(value, str):
        return short(value, _LONGEST_TEXT)
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def leading(values: pd.Series[float]) -> dict[str, float]:
    """The first entries of a series that is sorted worst first."""
    return {str(name): round(value, 4) for name, value in values.head(MOST_COLUMNS).items()}


def extremes(values: pd.Series[float]) -> dict[str, float]:
    """By group, highest first; if there are many, only the highest and the lowest."""
    ranked = values.dropna().sort_values(ascending=False, kind="stable")
    half = MOST_GROUPS // 2
    return leading(
        ranked if len(ranked) <= MOST_GROUPS else pd.concat([ranked[:half], ranked[-half:]])
    )


def heat_map(matrix: pd.DataFrame, sizes: pd.Series[float]) -> dict[str, Any]:
    """The matrix, cut to the groups of the worst pairs if there are many."""
    worst = np.argsort(-matrix.to_numpy().max(axis=1), kind="stable")[:MOST_GROUPS]
    kept = np.sort(worst)
    return {
        "n_groups": len(matrix),
        "groups": [short(label) for label in matrix.index[kept]],
        "rows": sizes.iloc[kept].round().astype(int).tolist(),
        "values": matrix.to_numpy()[np.ix_(kept, kept)].round(4).tolist(),
    }
