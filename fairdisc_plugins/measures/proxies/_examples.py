"""Put a proxy into everyday words."""

from collections.abc import Sequence

import numpy as np

from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.measures._scanned_groups import ScannedGroups
from fairdisc_plugins.measures._scanned_levels import LevelTable
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Bins


def examples_of(groups: ScannedGroups, tables: Sequence[LevelTable]) -> list[str]:
    """For each comparison, a sentence on the level whose shares differ most.

    A bin is told by its rank, with those below it, as its edge may be one person's value.
    """
    examples, widest = [""] * len(groups), np.zeros(len(groups))
    for table in tables:
        p, q = (side.shares for side in groups.split(table.counts))
        total, n_bins = table.counts.sum(axis=0), 0
        if isinstance(table.coding, Bins):
            n_bins = table.coding.missing_code
            p[:, :n_bins], q[:, :n_bins] = p[:, :n_bins].cumsum(1), q[:, :n_bins].cumsum(1)
        is_named = np.minimum(total.rows, total.effective) >= MIN_NAMED_ROWS - 1e-9
        is_named[max(n_bins - 1, 0) : n_bins] = False
        gaps = np.abs(p - q).round(9) * is_named * groups.can_be_told(table.counts)[:, None]
        for k in np.flatnonzero(gaps.max(axis=1) > widest):
            level = int(gaps[k].argmax())
            if level < n_bins:
                lowest = total.weight[: level + 1].sum() / total.weight[:n_bins].sum()
                phrase = f"is among the lowest {lowest:.0%} of its values"
            else:
                phrase = table.phrase(level)
            own, rest = groups.sides_in_words[k]
            widest[k], examples[k] = (
                gaps[k, level],
                (
                    f"{'Where it is filled in, ' * table.is_filled}"
                    f"{quoted(table.coding.column)} {phrase} for {p[k, level]:.0%} of {own} and "
                    f"{q[k, level]:.0%} of {rest}."
                ),
            )
    return examples
