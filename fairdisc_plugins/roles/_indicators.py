"""Choose the columns that latent classes are fitted on."""

from collections.abc import Collection

import pandas as pd

from fairdisc_plugins.roles._identifiers import without_identifiers
from fairdisc_plugins.tables import Table

MOST_INDICATORS = 50
MOST_INDICATOR_LEVELS = 100


def default_indicators(
    table: Table,
    features: list[str],
    proxies: Collection[str],
    near_duplicates: pd.DataFrame | None,
) -> list[str]:
    """Features with few enough levels. Of too many, the proxies and an even spread of the rest.

    The last two arguments are what `find_proxies` found.
    """
    copies = set() if near_duplicates is None else _copies(table, near_duplicates)
    kept, _ = without_identifiers(table, [name for name in features if name not in copies])
    fit = [
        p.column
        for p in table.profiles(kept)
        if p.kind != "category" or p.distinct <= MOST_INDICATOR_LEVELS
    ]
    # Choosing by a score that is within chance would make the groups differ by construction.
    chosen = _spread(sorted(set(fit) & set(proxies)), MOST_INDICATORS)
    chosen += _spread(sorted(set(fit) - set(proxies)), MOST_INDICATORS - len(chosen))
    return [column for column in fit if column in chosen]


def _copies(table: Table, near_duplicates: pd.DataFrame) -> set[str]:
    """Columns that only rename another's levels. The classes would do little but find that out."""
    copies = set()
    for pair in near_duplicates.query("v > 0.9999")[["column_a", "column_b"]].to_numpy():
        kept, copy = sorted(table.profiles(pair), key=lambda p: (p.kind != "category", p.column))
        if kept.distinct == copy.distinct <= MOST_INDICATOR_LEVELS and copy.is_categorical:
            copies.add(copy.column)
    return copies


def _spread(names: list[str], most: int) -> list[str]:
    count = min(most, len(names))
    return [names[k * len(names) // count] for k in range(count)]
