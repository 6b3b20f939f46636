"""Choose the columns that latent classes are fitted on."""

from collections.abc import Collection

from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.latent import LatentClassModel
from fairdisc_plugins.measures import ProxyResult
from fairdisc_plugins.report._scope import Scope
from fairdisc_plugins.tables import Table

MOST_INDICATORS = 50
MOST_INDICATOR_LEVELS = 100


def check_indicators(table: Table, scope: Scope, indicators: Columns | None) -> list[str]:
    """The indicators that the user named, if they can be indicators."""
    named = table.resolve(indicators)
    if overlap := [column for column in named if column in scope.sensitive]:
        raise DefinitionError(
            f"{listing(overlap)} is sensitive, so as an indicator it would make the groups differ "
            "by definition. Name the sensitive columns and the indicators apart."
        )
    if named:
        LatentClassModel().choose_indicators(table, named, "bins")
    return named


def default_indicators(
    table: Table, features: list[str], scans: Collection[ProxyResult]
) -> list[str]:
    """Features with few enough levels. Of too many, the proxies and an even spread of the rest."""
    proxies = {name for scan in scans for name in scan.proxies}
    copies = _copies(table, next(iter(scans))) if scans else set()
    fit = [
        p.column
        for p in table.profiles([name for name in features if name not in copies])
        if not p.is_identifier and (p.kind != "category" or p.distinct <= MOST_INDICATOR_LEVELS)
    ]
    # Choosing by a score that is within chance would make the groups differ by construction.
    chosen = _spread(sorted(proxies.intersection(fit)), MOST_INDICATORS)
    chosen += _spread(sorted(set(fit) - proxies), MOST_INDICATORS - len(chosen))
    return [column for column in fit if column in chosen]


def _copies(table: Table, scan: ProxyResult) -> set[str]:
    """Columns that only rename another's levels. The classes would do little but find that out."""
    copies = set()
    for pair in scan.near_duplicates.query("v > 0.9999")[["column_a", "column_b"]].to_numpy():
        kept, copy = sorted(table.profiles(pair), key=lambda p: (p.kind != "category", p.column))
        if kept.distinct == copy.distinct <= MOST_INDICATOR_LEVELS and copy.is_categorical:
            copies.add(copy.column)
    return copies


def _spread(names: list[str], most: int) -> list[str]:
    count = min(most, len(names))
    return [names[k * len(names) // count] for k in range(count)]
