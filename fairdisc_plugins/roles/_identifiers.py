"""Tell the columns that name rows or people from those that describe them.

The two mistakes are not alike. A row number that is kept adds noise, but a trait that is left out
may be the one that the groups differ on, and then a gate passes wrongly. So a column is an
identifier only on strong evidence, and a name that says "amount" or "place" outweighs its values.
"""

import math
import re
from collections.abc import Sequence

from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.tables import FEW_VALUES, Profile, Table

_PLACES = (
    "zip|zipcode|zcta|postcode|postal|fips|tract|geoid|lsoa|area|district|county|city|region|"
    "school|branch|store|site|hospital|clinic"
)
_QUANTITIES = (
    "amount|amt|salary|wage|wages|pay|income|price|cost|balance|value|total|sum|score|points|rank|"
    "position|age|year|years|days|hours|minutes|seconds|duration|count|quantity|qty|size|weight|"
    "wgt|wt|fnlwgt"
)
_PEOPLE_AND_ROWS = (
    "person|patient|pat|customer|cust|client|user|member|employee|emp|applicant|candidate|student|"
    "subject|participant|respondent|resp|borrower|defendant|household|hh|account|acct|"
    "row|record|encounter|application|transaction"
)
_KEYS = "id|key|nbr|uid|uuid|guid|pk|identifier"
_NUMBERS = "number|num|no|nr|index|idx|serial|seq"
"""Weaker than `_KEYS`, as `employee_number` may also be how many employees there are."""


def is_identifier(profile: Profile) -> bool:
    """Whether the column may never be a group, a stratum or an indicator."""
    name = _words(profile.column)
    if profile.kind == "category":
        is_place = profile.is_complete and re.search(rf"\b({_PLACES})\b", name)
        return _names_people(name, profile) or (profile.is_identifier and not is_place)
    if not profile.is_whole or profile.distinct <= FEW_VALUES:
        return False
    if _names_people(name, profile):
        return True
    if re.search(rf"\b({_PLACES})\b", name):
        return False
    if re.search(rf"\b({_KEYS})$|^id\b", name) and profile.distinct > profile.rows / 2:
        return True
    return _rarely_ties(profile) and not names_a_quantity(profile.column)


def names_a_quantity(column: str) -> bool:
    return re.search(rf"\b({_QUANTITIES})\b", _words(column)) is not None


def without_identifiers(table: Table, columns: Sequence[str]) -> tuple[list[str], list[str]]:
    """The columns that can be indicators by default, and a note on the others if there are any."""
    found = [profile.column for profile in table.profiles(columns) if is_identifier(profile)]
    notes = [f"Identifiers are not indicators, which leaves out {listing(found, len(found))}."]
    return [column for column in columns if column not in found], notes if found else []


def _words(name: str) -> str:
    """
    >>> _words("PatientID_2"), _words("patient-nbr")
    ('patient id', 'patient nbr')
    """
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()


def _names_people(name: str, profile: Profile) -> bool:
    """Whether the name says whose row this is. One person may have any number of rows."""
    if profile.distinct <= FEW_VALUES:
        return False
    whose = rf"\b({_PEOPLE_AND_ROWS}) ?"
    if re.search(rf"{whose}({_KEYS})$|\b(ssn|mrn)$", name):
        return True
    if profile.kind == "category" and re.search(r"\be ?mail( address)?$", name):
        return True
    # A count has a common value, which a person's number has not.
    is_spread = profile.value_rows.max(initial=0) <= max(2, 0.02 * profile.rows)
    return bool(is_spread and re.search(rf"{whose}({_NUMBERS})$", name))


def _rarely_ties(profile: Profile) -> bool:
    """Whether whole numbers repeat far less than any measurement that is packed so densely would.

    Even draws over the range tie least of all, so they are the yardstick.
    """
    span = float(profile.values[-1]) - float(profile.values[0]) + 1
    expected = profile.rows + span * math.expm1(-profile.rows / span)
    repeats = profile.rows - profile.distinct
    return profile.is_identifier or (expected > 30 and repeats < expected / 4)
