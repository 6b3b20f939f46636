"""Match a batch's groups with a baseline's, and find those that are gone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Ints
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.measures.discrepancy._frozen import SURELY, BlindSpots, highest_share
from fairdisc_plugins.roles import MIN_GROUP_ROWS, ComparedGroups
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Label, label_key


@dataclass(frozen=True, eq=False)
class MatchedGroups:
    before: ComparedGroups
    now: ComparedGroups

    @cached_property
    def places(self) -> Ints:
        """Each of the batch's groups' place in the baseline, or -1."""
        known = {key: place for place, key in enumerate(_keys(self.before))}
        return np.array([known.get(key, -1) for key in _keys(self.now)])

    @property
    def new(self) -> list[Label]:
        return _named(self.now, self.places < 0)

    @property
    def vanished(self) -> list[Label]:
        return _named(self.before, ~np.isin(np.arange(len(self.before)), self.places))

    @property
    def notes(self) -> list[str]:
        changes = {
            "New groups": self.new,
            f"Groups of the baseline that have under {MIN_NAMED_ROWS} rows here": self.vanished,
        }
        return [f"{kind}: {listing(labels)}." for kind, labels in changes.items() if labels]

    def blind_spots(self) -> BlindSpots:
        """The baseline's sizeable groups that are too small to judge in a batch that should hold
        them. The data is at fault where a group's share has surely halved."""
        before, now, is_known = self.before.counts, self.now.counts, self.places >= 0
        rows = np.zeros(len(self.before))
        rows[self.places[is_known]] = now.rows[is_known]
        n_rows, usual = now.rows.sum(), before.rows / before.rows.sum()
        level = SURELY / len(self.before)
        # The batch's rare groups are not told apart, so any absent group may be among them.
        n_rare = float((self.now.places < 0).any() or self.now.is_pool.any())
        most = np.maximum(rows, n_rare * (MIN_NAMED_ROWS - 1)) / n_rows
        most = highest_share(most, now.sum().effective, level)
        least = 1 - highest_share(1 - usual, before.sum().effective, 0.05)
        is_due = (usual * n_rows >= MIN_GROUP_ROWS) | (rows == 0)
        is_short = self.before.is_benchmark & is_due & (rows < MIN_GROUP_ROWS) & (most < least)

        spots = BlindSpots([], [])
        for g in np.flatnonzero(is_short):
            state = f"has only {counted(rows[g], 'row')}" if rows[g] else "is gone or nearly so"
            (spots.faults if most[g] < least[g] / 2 else spots.unjudged).append(
                f"The group {quoted(self.before.labels[g])} {state}, where the baseline would give "
                f"about {counted(usual[g] * n_rows, 'row')}, so it cannot be judged."
            )
        if (self.now.is_benchmark & is_known).sum() < 2 <= self.now.is_benchmark.sum():
            spots.faults.insert(
                0,
                "Drift needs two sizeable groups that the baseline has too, and these are new: "
                f"{listing(self.new)}.",
            )
        return spots


def _keys(groups: ComparedGroups) -> list[tuple[str | None, ...]]:
    return [tuple(map(label_key, parts)) for parts in groups.parts]


def _named(groups: ComparedGroups, is_chosen: Flags) -> list[Label]:
    is_named = ~groups.is_pool & (groups.counts.rows >= MIN_NAMED_ROWS)
    return [groups.labels[g] for g in np.flatnonzero(is_chosen & is_named)]
