"""The plot of drift."""

import numpy as np

from fairdisc_plugins.measures.discrepancy._plots import (
    MOST_WITH_VALUES,
    groups_to_draw,
    name_groups,
)
from fairdisc_plugins.measures.drift._result import DriftResult
from fairdisc_plugins.plots import Chart, heat_table


def heatmap(result: DriftResult) -> Chart:
    """Each pair's rise since the baseline."""
    shown = groups_to_draw(result.now)
    rises = result.matrix.iloc[shown, shown].mask(np.eye(len(shown), dtype=bool))
    end = max(float(rises.abs().max().max()), 0.1)
    texts = rises.map("{:+.2f}".format) if len(shown) <= MOST_WITH_VALUES else None
    title = f"Rise in discrepancy by {name_groups(result.now, shown)}"
    return heat_table(rises, title, texts=texts, span=(-end, end))


PLOTS = {DriftResult: {"heatmap": heatmap}}
