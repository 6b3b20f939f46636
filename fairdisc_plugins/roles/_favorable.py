"""Choose the favourable label where the user has named none."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fairdisc_plugins._utils.arguments import as_list
from fairdisc_plugins._utils.arrays import Floats, ratio
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.roles._compared_groups import MIN_GROUP_ROWS
from fairdisc_plugins.roles._outcomes import read_outcomes
from fairdisc_plugins.tables import Counts, Groups, Table, label_key


def choose_favorable(
    table: Table,
    target: str,
    named: Any,
    groupings: Sequence[Groups] = (),
    *,
    either_will_do: bool = False,
) -> tuple[list[Any], list[str]]:
    """The favourable labels for `read_outcomes`, and a note if they are a guess.

    Of two labels it is the one that sorts last, if that is 1 or True, or if `either_will_do`. Given
    `groupings`, whose rates will be judged by their ratio, it is the stricter test, as the other
    could pass what the right label fails. Otherwise there is none, and `read_outcomes` asks.
    """
    if labels := as_list(named):
        return labels, []
    outcomes = read_outcomes(table, target, 1, must_occur=False)
    codes = np.flatnonzero(outcomes.is_known)
    levels = [outcomes.coding.labels[code] for code in codes]
    if len(levels) == 2 and groupings:
        tables = [table.crosstabs(groups, [outcomes.coding])[0][:, codes] for groups in groupings]
        first, last = np.min([_ratios(counts) for counts in tables], axis=0)
        chosen = levels[0] if first < last - 1e-9 else levels[1]
        return [chosen], [
            f"No favourable label was named, so {quoted(target)} = {quoted(chosen)} is taken as "
            "favourable: of the two labels, it is the stricter test."
        ]
    if len(levels) == 2 and (either_will_do or label_key(levels[1]) == "1"):
        return levels[1:], []
    return [1] if set(map(label_key, levels)) <= {"0", "1"} else [], []


def _ratios(counts: Counts) -> Floats:
    """Each label's lowest rate over its highest, among groups that are large enough to judge."""
    rates = counts.shares[counts.rows.sum(axis=1) >= MIN_GROUP_ROWS]
    return ratio(rates.min(axis=0, initial=1), rates.max(axis=0, initial=0), 1.0)
