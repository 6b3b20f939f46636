"""The comparisons that a scan makes among the groups of one sensitive column."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.roles import ComparedGroups, binning_notes
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Counts, Groups, Label, respelling_notes

SMALL_GROUPS = "(small groups)"


@dataclass(frozen=True, eq=False)
class ScannedGroups:
    """Each group against the rest. The rest is the other sizeable, named groups, so that neither
    small groups nor rows with no label can blur a difference between those."""

    found: Groups
    compared: ComparedGroups
    own: Flags
    rest: Flags
    """Both are comparisons x the groups that were found."""
    labels: list[Label]
    is_small: Flags

    @classmethod
    def of(cls, found: Groups) -> Self:
        compared = ComparedGroups.of(found)
        own, labels, is_small = (
            np.eye(len(compared), dtype=bool),
            compared.labels,
            compared.is_small,
        )
        # The removers also scan data that is too small for a verdict.
        choices = compared.is_benchmark, ~compared.is_missing, np.ones(len(compared), bool)
        is_rest = next(choice for choice in choices if choice.sum() > 1)
        kept = np.ones(len(compared), bool)
        if is_rest.sum() == 2:
            kept[np.flatnonzero(is_rest)[1]] = False
            is_small = is_small | (is_rest & is_small[is_rest].any())
        # A column may tell small groups from large ones, though none alone has the rows to show it.
        if (together := ~is_rest & ~compared.is_missing).sum() > 1:
            own, labels = np.vstack([own, together]), [*labels, SMALL_GROUPS]
            is_small, kept = np.append(is_small, True), np.append(kept, True)
        own, is_placed = own[kept], compared.places >= 0
        return cls(
            found,
            compared,
            own[:, compared.places] & is_placed,
            (is_rest & ~own)[:, compared.places] & is_placed,
            [label for label, is_kept in zip(labels, kept, strict=True) if is_kept],
            is_small[kept],
        )

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def column(self) -> str:
        return self.found.columns[0]

    @property
    def names(self) -> list[Label | None]:
        """Each comparison's group. With two groups, it is of the column as a whole."""
        return [None] if len(self.compared) == 2 else [*self.labels]

    def split(self, counts: Counts) -> tuple[Counts, Counts]:
        """From counts by the groups that were found, each comparison's two sides."""
        return counts.map(lambda x: self.own @ x), counts.map(lambda x: self.rest @ x)

    def stack(self, values: Floats) -> Floats:
        """From a sum for each group that was found, comparisons x (rest, own)."""
        return np.column_stack([self.rest @ values, self.own @ values])

    def can_be_told(self, counts: Counts) -> Flags:
        """With under five rows on one side, a score would be one of those very people."""
        rows = counts.rows.reshape(len(self.found), -1).sum(axis=1)
        is_whole = self.stack(rows) >= self.stack(self.found.counts.rows) - 1e-6
        return np.asarray(((self.stack(rows) >= MIN_NAMED_ROWS) | is_whole).all(axis=1))

    def only_missing(self) -> Self:
        """The comparison of the rows that have no label, if there is one."""
        kept = self.own[:, self.found.is_missing].any(axis=1) & (self.own.sum(axis=1) == 1)
        labels = [self.labels[k] for k in np.flatnonzero(kept)]
        own, rest, is_small = self.own[kept], self.rest[kept], self.is_small[kept]
        return replace(self, own=own, rest=rest, labels=labels, is_small=is_small)

    @cached_property
    def sides_in_words(self) -> list[tuple[str, str]]:
        return [
            (
                quoted(label),
                quoted(self.found.labels[rest.argmax()]) if rest.sum() == 1 else "the rest",
            )
            for label, rest in zip(self.labels, self.rest, strict=True)
        ]

    @property
    def notes(self) -> list[str]:
        found = self.found
        return [*binning_notes(found), *self.compared.notes, *respelling_notes(found.codings)]

    @property
    def unjudged(self) -> list[str]:
        rows = self.found.counts.rows
        share = rows[self.found.is_missing].sum() / rows.sum()
        sentence = (
            f"{quoted(self.column)} is blank in {share:.0%} of the rows, and nothing shows how "
            "those rows' groups differ."
        )
        return [sentence] if share > 0.5 else []


def group_in_words(sensitive: str, group: Label | None) -> str:
    return quoted(sensitive) if group is None else f"{quoted(sensitive)} = {quoted(group)}"
