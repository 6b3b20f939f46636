"""Choose the columns that a scan looks at."""

from collections.abc import Sequence

from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables import MAX_COLUMNS, MAX_LEVELS, Profile, Table


def columns_to_scan(table: Table, left_out: Sequence[str]) -> list[str]:
    columns = [column for column in table.columns if column not in left_out]
    if not columns:
        raise DataError(f"No column is left to scan once {listing(left_out)} are set aside.")
    if len(columns) > MAX_COLUMNS:
        raise DataError(
            f"There are {len(columns):,} columns to scan; the limit is {MAX_COLUMNS:,}."
        )
    return columns


def identifiers_among(profiles: Sequence[Profile]) -> list[str]:
    """The identifiers and free text. Any other column whose values were held back is an error,
    for it could be a proxy that goes unseen."""
    for profile in profiles:
        if profile.kind == "category" and not (profile.is_complete or profile.is_identifier):
            raise DataError(
                f"Column {quoted(profile.column)} has {profile.distinct:,} levels; the limit is "
                f"{MAX_LEVELS:,}. Merge its levels, or list it as allowed."
            )
    return [p.column for p in profiles if p.kind == "category" and p.is_identifier]
