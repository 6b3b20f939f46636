"""Read a column of outcomes as favourable or not."""

import string
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairdisc_plugins._utils.arguments import as_list
from fairdisc_plugins._utils.arrays import Flags
from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.tables import Categories, Counts, Table, label_key

MAX_OUTCOMES = 100


@dataclass(frozen=True, eq=False)
class Outcomes:
    coding: Categories
    is_favorable: Flags
    """For each code. Rows with a missing outcome are neither favourable nor unfavourable."""

    @property
    def is_unfavorable(self) -> Flags:
        return ~self.is_favorable & (np.arange(self.coding.n_codes) < self.coding.missing_code)

    def require_unfavorable(self) -> None:
        if not self.is_unfavorable.any():
            raise DataError(
                f"Every outcome in {quoted(self.coding.column)} is favourable, so there is nothing "
                "to compare."
            )

    def split(self, counts: Counts) -> Counts:
        """Merge the last axis, which is by code, into unfavourable and favourable."""
        sides = np.column_stack([self.is_unfavorable, self.is_favorable]).astype(float)
        return counts.map(lambda values: values @ sides)


def read_outcomes(
    table: Table, column: str, favorable_label: Any, *, must_occur: bool = True
) -> Outcomes:
    """`favorable_label` is one label or several, matched as labels are: in any case or type."""
    [profile] = table.profiles([column])
    name = quoted(column)
    if profile.distinct > MAX_OUTCOMES or (profile.kind != "category" and not profile.is_whole):
        raise DataError(
            f"Column {name} must hold a few outcome labels, but it has {profile.distinct:,} values "
            "that look like scores or identifiers. Turn scores into decisions first."
        )
    coding = Categories.of(profile)
    if not coding.levels:
        raise DataError(f"Column {name} has no values.")
    values = f"Its values are {listing(coding.levels, 10)}."
    wanted = [label_key(label) for label in as_list(favorable_label)]
    if not wanted or None in wanted:
        raise DefinitionError(f"Name the favourable label of {name}. {values}")
    keys = [label_key(level) for level in coding.levels]
    is_favorable = np.array([*(key in wanted for key in keys), False, False])
    if must_occur and not is_favorable.any():
        labels = listing(as_list(favorable_label))
        raise DataError(f"The favourable label {labels} matches nothing in {name}. {values}")
    stems = {_stem(key) for key in wanted}
    if twins := [
        x
        for x, key in zip(coding.levels, keys, strict=True)
        if key not in wanted and _stem(key) in stems
    ]:
        raise DataError(
            f"In {name}, {listing(twins)} is nearly the favourable label, but would count as "
            f"unfavourable. Clean the column, or name both as favourable. {values}"
        )
    return Outcomes(coding, is_favorable)


def read_both_outcomes(table: Table, target: str, favorable_label: Any) -> Outcomes:
    """Read a target that must have unfavourable rows as well as favourable ones."""
    names = table.resolve(target)
    if len(names) != 1:
        raise DefinitionError(f"Name one target column; got {target!r}.")
    outcomes = read_outcomes(table, names[0], favorable_label)
    outcomes.require_unfavorable()
    return outcomes


def _stem(key: str | None) -> str | None:
    """A label without spaces, quotes, closing punctuation or a zero fraction."""
    bare = str(key).translate(str.maketrans("", "", string.whitespace + "'\"")).rstrip(".,;!")
    return label_key(bare.removesuffix(".0"))
