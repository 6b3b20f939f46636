"""Count the groups' levels of each indicator, and find what blanks keep from view."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.latent import Missing
from fairdisc_plugins.measures.discrepancy._comparisons import without_blanks
from fairdisc_plugins.roles import MIN_GROUP_ROWS, ComparedGroups
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Coding, Counts, Groups, Table


@dataclass(frozen=True, eq=False)
class Levels:
    counts: dict[Coding, Counts] = field(default_factory=dict)
    """For each indicator, groups x codes; without the blanks, unless they are a level."""
    left_out: dict[str | None, Counts] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    unjudged: list[str] = field(default_factory=list)
    hidden_from_classes: list[str] = field(default_factory=list)
    """Unjudged too, unless each indicator is compared alone."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class IndicatorRows:
    """The rows that are compared, with their groups as found and as shown."""

    table: Table
    found: Groups
    groups: ComparedGroups
    missing: Missing
    dropped: Counts | None = None
    _counted: dict[Coding, Counts] = field(default_factory=dict)

    @classmethod
    def read(cls, table: Table, everyone: Groups, columns: Sequence[str], missing: Missing) -> Self:
        if missing != "drop":
            return cls(table, everyone, ComparedGroups.of(everyone), missing)
        table = table.complete(columns)
        found = table.groups(everyone.codings)
        places = everyone.locate(found.codes)
        left = np.bincount(places, found.counts.rows, len(everyone))
        is_lost = (everyone.counts.rows >= MIN_GROUP_ROWS) & (left < MIN_NAMED_ROWS)
        if is_lost.any() or len(found) < 2:
            lost = listing(everyone.labels[g] for g in np.flatnonzero(is_lost))
            raise DataError(
                f"Dropping the rows with a blank indicator leaves too few of "
                f"{lost or 'the groups'} to judge."
            )
        groups = ComparedGroups.of(found)
        return cls(
            table, found, groups, missing, groups.merge(everyone.counts[places] - found.counts)
        )

    def count(self, codings: Sequence[Coding]) -> list[Counts]:
        """Groups x each coding's codes. No coding takes a second pass over the rows."""
        if new := [coding for coding in codings if coding not in self._counted]:
            found = map(self.groups.merge, self.table.crosstabs(self.found, new))
            self._counted.update(zip(new, found, strict=True))
        return [self._counted[coding] for coding in codings]

    def count_levels(self, codings: Sequence[Coding]) -> Levels:
        levels = Levels()
        if self.dropped is not None and (n_rows := self.dropped.rows.sum()) > 0.5:
            levels.left_out[None] = self.dropped
            levels.notes.append(f"This leaves out {counted(n_rows, 'row')} with a blank indicator.")
        for coding, counts in zip(codings, self.count(codings), strict=True):
            name = quoted(coding.column)
            known, blank = without_blanks(coding, counts), counts[:, coding.missing_code]
            levels.counts[coding] = counts if self.missing == "level" else known
            if not known.rows.any():
                levels.faults.append(f"The indicator {name} is blank in every row.")
                continue
            if blank.rows.sum() > known.rows.sum():
                levels.hidden_from_classes.append(
                    f"The indicator {name} is mostly blank, so the classes can tell little of it."
                )
            elif (
                known.rows[:, known.rows.sum(axis=0) < MIN_NAMED_ROWS].sum() > known.rows.sum() / 2
            ):
                levels.hidden_from_classes.append(
                    f"Most values of the indicator {name} are too rare for the classes to use."
                )
            if self.missing == "ignore" and blank.rows.any():
                levels.left_out[coding.column] = blank
                is_lost = ~self.groups.is_small & (known.rows.sum(axis=1) < MIN_NAMED_ROWS)
                levels.faults.extend(
                    f"The indicator {name} is blank for all or nearly all of "
                    f"{quoted(self.groups.labels[g])}, so that group cannot be judged on it."
                    for g in np.flatnonzero(is_lost)
                )
            elif 0 < known.rows.sum() < 2 * MIN_NAMED_ROWS <= blank.rows.sum():
                levels.unjudged.append(f"The indicator {name} is blank in nearly every row.")
        return levels
