"""Choose the columns that a scan looks at, and say what it cannot see in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.roles._hints import holds_codes
from fairdisc_plugins.roles._identifiers import is_identifier, names_a_quantity
from fairdisc_plugins.tables import MAX_COLUMNS, MAX_LEVELS, Profile, Table

SPARSE_ROWS = 10
"""A level with fewer rows tells little alone."""
_END = 0.02


def columns_to_scan(table: Table, left_out: Sequence[str]) -> list[str]:
    columns = [column for column in table.columns if column not in left_out]
    if not columns:
        raise DataError(f"No column is left to scan once {listing(left_out)} are set aside.")
    if len(columns) > MAX_COLUMNS:
        raise DataError(
            f"There are {len(columns):,} columns to scan; the limit is {MAX_COLUMNS:,}."
        )
    return columns


def may_be_codes(profile: Profile) -> bool:
    """A postcode stored as a number has a signal that bins would blend away."""
    if not _has_whole_levels(profile):
        return False
    return profile.distinct <= profile.rows / 2 or (
        holds_codes(profile.column) and not is_identifier(profile)
    )


def may_hide_codes(profile: Profile) -> bool:
    """Whether a pass needs these numbers to be bounded as codes too.

    An amount with thousands of values could then never pass, so thinly spread numbers are spared
    if their name or their shape is an amount's, or if they hardly ever repeat.
    """
    if not _has_whole_levels(profile):
        return False
    if np.median(profile.value_rows) >= SPARSE_ROWS or holds_codes(profile.column):
        return may_be_codes(profile)
    if names_a_quantity(profile.column) or _is_shaped_like_an_amount(profile):
        return False
    repeats = profile.rows - profile.distinct
    return may_be_codes(profile) or (
        repeats * SPARSE_ROWS > profile.distinct and not is_identifier(profile)
    )


def _has_whole_levels(profile: Profile) -> bool:
    return profile.is_complete and 0 < profile.distinct <= MAX_LEVELS and profile.is_whole


def _is_shaped_like_an_amount(profile: Profile) -> bool:
    """An amount thins out at both ends, and two rows are about as often neighbours as equal."""
    is_finite = np.isfinite(profile.values)
    values, rows = profile.values[is_finite], profile.value_rows[is_finite]
    if len(values) < 2:
        return False
    steps = np.diff(values)
    equal, neighbours = rows @ (rows - 1), (rows[1:] * rows[:-1]) @ (steps == steps.min())
    shares = np.cumsum(rows) / rows.sum()
    low, first, third, high = values[np.searchsorted(shares, [_END, 0.25, 0.75, 1 - _END])]
    # At half the density of the middle, an end's rows would stretch this far.
    is_thin = min(low - values[0], values[-1] - high) > 4 * _END * (third - first)
    return bool(is_thin and equal <= 1.25 * neighbours + 3 * np.sqrt(2 * equal))


@dataclass(frozen=True)
class ScanLimits:
    """The columns in which a scan can see little."""

    identifiers: list[str]
    """With free text. A gate may pass these, with a note."""
    nested: list[str]
    """Lists and records, whose contents no scan reads."""
    is_blind: bool
    """Whether every column is an identifier or constant."""

    @classmethod
    def of(cls, profiles: Sequence[Profile]) -> Self:
        """Text whose values were held back is an error unless it is mostly unique, for it could
        be a proxy that goes unseen."""
        texts = [profile for profile in profiles if profile.kind == "category"]
        for profile in texts:
            if not (profile.is_complete or profile.is_identifier):
                raise DataError(
                    f"Column {quoted(profile.column)} has {profile.distinct:,} levels; the limit "
                    f"is {MAX_LEVELS:,}. Merge its levels, or list it as allowed."
                )
        unique = [profile for profile in texts if profile.is_identifier]
        nested = [profile.column for profile in unique if profile.is_nested]
        identifiers = [p.column for p in unique if is_identifier(p) and not p.is_nested]
        # Text with one value and some blanks is a flag.
        n_rows = max(profile.rows for profile in profiles)
        is_blind = all(is_identifier(p) or p.distinct + (0 < p.rows < n_rows) < 2 for p in profiles)
        return cls(identifiers, nested, is_blind)

    @property
    def notes(self) -> list[str]:
        note = f"These look like identifiers or free text: {listing(self.identifiers)}."
        return [*[note] * bool(self.identifiers), *self.faults]

    @property
    def unjudged(self) -> list[str]:
        return ["Every column that was scanned is an identifier or constant."] * self.is_blind

    @property
    def faults(self) -> list[str]:
        return [
            f"{quoted(column)} holds lists or records, which a scan cannot read. Give each part a "
            "column of its own, or list the column as allowed or declared."
            for column in self.nested
        ]
