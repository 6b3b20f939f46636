"""Plots of scores."""

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures.scores._result import ScoreGaps
from fairdisc_plugins.plots import MOST_ROWS, Chart, bars, first_of

_WORDS = {
    "scoring_rate": ("Scoring rate", "Share of the group above the median of all rows", "{:.1%}"),
    "mean": ("Mean score", "Mean of the group's scores", "{:.3g}"),
    "auc": ("AUC", "0.5 is chance, 1 is a perfect order", "{:.3f}"),
    "calibration": ("Calibration error", "Mean distance of outcome rate from score", "{:.3f}"),
}


class _ByGroup:
    def __init__(self, metric: str) -> None:
        self.metric = metric

    def __call__(self, result: ScoreGaps) -> Chart:
        name, label, form = _WORDS[self.metric]
        table = result.by_group.dropna(subset=self.metric)
        if table.empty:
            raise DataError(f"No group has a value of {self.metric} to draw.")
        top = table.nlargest(MOST_ROWS, "rows")[self.metric]
        title = f"{name} by {result.groups.index.name}{first_of(len(top), len(table))}"
        return bars(top.sort_values(ascending=False, kind="stable"), title, label, form=form)


PLOTS = {ScoreGaps: {metric: _ByGroup(metric) for metric in _WORDS}}
