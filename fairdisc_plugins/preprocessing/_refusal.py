"""Say what can be reached when no useful model meets the goal."""

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.wording import argument
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.preprocessing._search import Search


class UnreachableGapError(DataError):
    """Nothing but a near-constant classifier met the goal."""

    frontier: pd.DataFrame
    reachable: float
    """The smallest gap, or largest ratio, that a useful classifier reached, with the room that the
    search leaves for chance. It is NaN if there was no such classifier."""


def unreachable(search: Search) -> UnreachableGapError:
    goal, useful = search.yardstick.goal, search.useful
    if useful:
        closest = min(useful, key=lambda point: point.excess / (point.allowance or 1))
        if goal.is_ratio:
            reachable = goal.min_ratio - closest.excess / closest.allowance * (1 - goal.min_ratio)
            reached = f"largest ratio reached is {max(np.floor(reachable * 1000), 0) / 1000:.3f}"
            advice = "Lower min_ratio"
        else:
            reachable = goal.max_gap + closest.excess
            reached = f"smallest gap reached is {np.ceil(reachable * 1000) / 1000:.3f}"
            advice = f"Raise {argument('max_gap')}"
        chance = " with room for chance" if goal.confidence else ""
        message = (
            f"No model that was tried meets the {goal} without being near-constant. The "
            f"{reached}{chance}, at an accuracy of {closest.scores['accuracy']:.3f}. {advice}, "
            f"{'train on more rows, ' if goal.confidence else ''}or merge small groups."
        )
    else:
        reachable = np.nan
        message = f"Every model tried is near-constant, so meeting the {goal} means nothing."
    error = UnreachableGapError(message)
    error.frontier, error.reachable = search.frontier(), float(reachable)
    return error
