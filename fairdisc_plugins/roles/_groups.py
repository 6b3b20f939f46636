"""Turn the columns that a user names into groups."""

from collections.abc import Mapping, Sequence
from numbers import Integral

from fairdisc_plugins._utils.arguments import as_list, check_count, check_number
from fairdisc_plugins._utils.wording import argument, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.roles._compared_groups import MIN_GROUP_ROWS
from fairdisc_plugins.roles._hints import names_an_age
from fairdisc_plugins.roles._identifiers import is_identifier
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Bins, Categories, Coding, Groups, Profile, Table

type Cuts = int | Sequence[float]
type GroupBins = Cuts | Mapping[str, Cuts | None] | None
"""A number of quantiles or a list of edges, for the numeric group columns or by column.

For one column, None means a group for each value.
"""

MAX_GROUPS = 500
_DEFAULT_QUANTILES = 5
_MOST_IN_SMALL_GROUPS = 0.1


def find_groups(table: Table, columns: Sequence[str], group_bins: GroupBins = None) -> Groups:
    """The intersections of `columns`, of which there must be at least two."""
    if not columns:
        raise DefinitionError("Name at least one group column.")
    cuts = _cuts_by_column(table, table.profiles(columns), group_bins)
    codings = tuple(_group_coding(p, cuts) for p in table.profiles(columns))
    groups = table.remember(("groups", codings), lambda: table.groups(codings))
    if len(groups) > MAX_GROUPS:
        raise DataError(f"{listing(columns)} gives {len(groups):,} groups; {_limit()}")
    if len(groups) < 2:
        name = f", {quoted(groups.labels[0])}," if groups.counts.rows[0] >= MIN_NAMED_ROWS else ","
        raise DataError(
            f"{listing(columns)} holds only one group{name} so there is nothing to compare."
        )
    return groups


def find_each_grouping(table: Table, columns: Sequence[str], group_bins: GroupBins) -> list[Groups]:
    """The groups of each column alone."""
    if not columns:
        raise DefinitionError("Name at least one sensitive column.")
    cuts = _cuts_by_column(table, table.profiles(columns), group_bins)
    return [
        find_groups(table, [column], {column: cuts[column]} if column in cuts else None)
        for column in columns
    ]


def binning_notes(groups: Groups) -> list[str]:
    return [
        f"{quoted(coding.column)} is cut into the groups {listing(coding.labels, 12, quote=False)}."
        for coding in groups.codings
        if isinstance(coding, Bins)
    ]


def _cuts_by_column(
    table: Table, profiles: list[Profile], bins: GroupBins
) -> dict[str, Cuts | None]:
    if bins is None:
        return {}
    columns = [profile.column for profile in profiles]
    if isinstance(bins, Mapping):
        cuts = {table.resolve(name)[0]: value for name, value in bins.items()}
        if strays := cuts.keys() - set(columns):
            raise DefinitionError(
                f"{argument('group_bins')} names {listing(strays)}, which is not a group column."
            )
        return cuts
    # Beside an age, a sex coded 0 and 1 is not the column that the bins were meant for.
    measured = [profile.column for profile in profiles if not profile.is_categorical]
    numeric = [profile.column for profile in profiles if profile.kind != "category"]
    return dict.fromkeys(measured or numeric or columns, bins)


def _group_coding(profile: Profile, cuts_by_column: Mapping[str, Cuts | None]) -> Coding:
    name, cuts = quoted(profile.column), cuts_by_column.get(profile.column)
    if cuts is not None and profile.kind == "category":
        raise DataError(f"{argument('group_bins')} cuts numbers, but {name} holds categories.")
    if isinstance(cuts, int | Integral):
        return Bins.at_quantiles(profile, check_count("group_bins", cuts, low=2))
    if cuts is not None:
        finite = [edge for edge in as_list(cuts) if edge not in (float("inf"), float("-inf"))]
        return Bins.at(profile, [check_number("group_bins", edge, -1e308) for edge in finite])
    if is_identifier(profile):
        raise DataError(
            f"Column {name} looks like an identifier ({profile.distinct:,} distinct values in "
            f"{profile.rows:,.0f} rows), so it cannot define groups."
        )
    if profile.column not in cuts_by_column and _is_cut_by_default(profile):
        return Bins.at_quantiles(profile, _DEFAULT_QUANTILES)
    if not profile.is_complete:
        raise DataError(f"{name} gives {profile.distinct:,} groups; {_limit()}")
    return Categories.of(profile)


def _limit() -> str:
    bins = argument("group_bins")
    return f"the limit is {MAX_GROUPS}. Merge groups, or cut a numeric column with {bins}."


def _is_cut_by_default(profile: Profile) -> bool:
    """Whole numbers may be codes, and bins would then blend unlike groups and hide their gaps.

    An age is no code. It is cut where single years would leave many rows in groups too small to
    stop a pass.
    """
    if profile.is_categorical or not profile.is_whole:
        return not profile.is_categorical
    rows = profile.value_rows
    is_thin = rows[rows < MIN_GROUP_ROWS].sum() > _MOST_IN_SMALL_GROUPS * rows.sum()
    return bool(is_thin) and names_an_age(profile.column)
