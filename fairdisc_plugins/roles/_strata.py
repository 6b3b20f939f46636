"""Turn the columns that a user names into strata, within which groups are compared."""

import math
from collections.abc import Sequence

from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.roles._compared_groups import MIN_GROUP_ROWS
from fairdisc_plugins.roles._identifiers import is_identifier
from fairdisc_plugins.tables import Bins, Categories, Coding, Profile, Table, choose_coding

MAX_STRATA = 10_000
_QUANTILES = 5


def choose_strata(
    table: Table, columns: Sequence[str], compared: Sequence[str] = ()
) -> tuple[list[Coding], list[str]]:
    """A coding for each column, and a note for each that is cut into bins."""
    if both := [name for name in columns if name in compared]:
        raise DefinitionError(f"{listing(both)} is compared, so it cannot be a stratum column too.")
    profiles = table.profiles(columns)
    if empty := [profile.column for profile in profiles if not profile.distinct]:
        raise DataError(f"The stratum column {listing(empty)} has no values.")
    codings = list(map(_coding, profiles))
    if math.prod(c.n_codes for c in codings) > MAX_STRATA or any(map(is_identifier, profiles)):
        raise DataError(
            f"{listing(columns)} makes too many strata: they must hold several rows each, and the "
            f"limit is {MAX_STRATA:,}."
        )
    return codings, [
        f"{quoted(coding.column)} is cut into the strata {listing(coding.labels, 12, quote=False)}."
        for coding in codings
        if isinstance(coding, Bins)
    ]


def _coding(profile: Profile) -> Coding:
    """Whole numbers that many rows share may be codes, such as a job's, which bins would blend."""
    is_shared = profile.is_complete and profile.rows >= MIN_GROUP_ROWS * profile.distinct
    is_codes = profile.is_whole and is_shared
    return Categories.of(profile) if is_codes else choose_coding(profile, _QUANTILES)
