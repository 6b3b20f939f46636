"""Choose the favourable label where the user has named none."""

from collections.abc import Sequence
from typing import Any

from fairdisc_plugins._utils.arguments import as_list
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.roles._compared_groups import MIN_GROUP_ROWS
from fairdisc_plugins.roles._outcomes import read_outcomes
from fairdisc_plugins.tables import Categories, Groups, Table, label_key


def choose_favorable(
    table: Table,
    target: str,
    named: Any,
    groupings: Sequence[Groups] = (),
    *,
    either_will_do: bool = False,
) -> tuple[list[Any], list[str]]:
    """The favourable labels for `read_outcomes`, and a note if they are a guess.

    Only one of two labels is ever guessed. Where the rates of `groupings` will be judged by their
    ratio, it is the stricter test, as the other could pass what the right label fails. Elsewhere
    it is the label that sorts last, if that is 1 or True, or if `either_will_do`. In every other
    case there is no label, and `read_outcomes` asks for one.
    """
    if labels := as_list(named):
        return labels, []
    [profile] = table.profiles([target])
    if not profile.is_categorical or len(levels := Categories.of(profile).levels) != 2:
        return [], []
    chosen, is_usual = levels[1], label_key(levels[1]) == "1"
    if groupings:
        coding = read_outcomes(table, target, chosen).coding
        first, last = (_lowest_ratio(table, groupings, coding, code) for code in (0, 1))
        chosen = levels[0] if first < last - 1e-9 else chosen
        return [chosen], [
            f"No favourable label was named, so {quoted(target)} = {quoted(chosen)} is taken as "
            "favourable: of the two labels, it is the stricter test."
        ]
    return [chosen] if is_usual or either_will_do else [], []


def _lowest_ratio(
    table: Table, groupings: Sequence[Groups], coding: Categories, code: int
) -> float:
    """Among groups that are large enough to judge, one label's lowest rate over its highest."""
    ratios = [1.0]
    for groups in groupings:
        known = table.crosstabs(groups, [coding])[0][:, :2]
        rates = known.shares[known.rows.sum(axis=1) >= MIN_GROUP_ROWS, code]
        ratios += [rates.min() / rates.max()] if rates.any() else []
    return min(ratios)
