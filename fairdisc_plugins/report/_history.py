"""A history as one page. Its charts are SVG that Jinja fills in, so all text in them is escaped."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.wording import short
from fairdisc_plugins.history import OTHER_GROUPS, History, Trend, read_history
from fairdisc_plugins.report._page import _templates

_LEFT, _RIGHT, _TOP, _BOTTOM = 56.0, 1000.0, 22.0, 232.0
_MOST_TICKS, _MOST_BARS, _MOST_LISTED = 6, 60, 30
_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#6d5700", "#7b61a8", "#d55e00")
_GREY = "#b8bfc7"


def history_page(history: Any) -> str:
    """One offline page of a `History`, or of the store at a path or a URL."""
    found = history if isinstance(history, History) else read_history(history)
    charts = [_Chart(trend) for trend in found.trends]
    return _templates().get_template("history.html").render(charts=charts)


class _Chart:
    """Where each mark of a trend goes. Batches are evenly spaced, in the order of their keys."""

    left, right, top, bottom = _LEFT, _RIGHT, _TOP, _BOTTOM

    def __init__(self, trend: Trend) -> None:
        self.trend, self.keys = trend, list(trend.records)
        self.records = list(trend.records.values())
        self.step = (_RIGHT - _LEFT) / len(self.keys)
        self.x = {key: round(_LEFT + (k + 0.5) * self.step, 1) for k, key in enumerate(self.keys)}
        self.is_sparse = len(self.keys) <= _MOST_BARS
        self.listed = list(trend.records.items())[::-1][:_MOST_LISTED]
        self.is_pooled = any(record.n_batches > 1 for record in self.records)

    @cached_property
    def ticks(self) -> Floats:
        """The range holds every value and threshold. A wide interval is cut off at its edge."""
        values = self._read("value", "own_value", "threshold")
        bounds = self._read("low", "high")
        ends = [*values[np.isfinite(values)]]
        if np.isfinite(bounds).any():
            ends += [*np.nanpercentile(bounds, [2, 98])]
        low, high = min(ends, default=0.0), max(ends, default=1.0)
        ticks = (
            np.asarray(
                MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, max(high, low + 0.01))
            ).round(10)
            + 0.0
        )
        return np.asarray(ticks)

    def y(self, value: float) -> float:
        return round(float(np.interp(value, self.ticks[[0, -1]], [_BOTTOM, _TOP])), 1)

    @property
    def key_ticks(self) -> list[tuple[float, str, str]]:
        places = np.unique(np.linspace(0, len(self.keys) - 1, _MOST_TICKS).round().astype(int))
        ticks = [(self.x[self.keys[k]], short(self.keys[k], 19)) for k in places]
        return [
            (x, text, "end" if x > _RIGHT - 60 else "start" if x < _LEFT + 20 else "middle")
            for x, text in ticks
        ]

    def steps(self, name: str) -> str:
        """A line that is level over each batch, and broken where a batch has no value."""
        return " ".join(f"M{self._outline(run, name)}" for run in self._runs(name))

    @property
    def band(self) -> str:
        return " ".join(
            f"M{self._outline(run, 'high')} {self._outline(run, 'low', backwards=True)}Z"
            for run in self._runs("low", "high")
        )

    @property
    def statuses(self) -> list[tuple[float, float, str, str]]:
        """Each run of one verdict: its left edge, its width, the verdict and its batches."""
        found = []
        for status, run in groupby(enumerate(self.keys), lambda x: self.records[x[0]].status):
            places, keys = zip(*run, strict=True)
            span = keys[0] if len(keys) == 1 else f"{keys[0]} to {keys[-1]}"
            left, width = _LEFT + places[0] * self.step, len(places) * self.step
            found.append((round(left, 1), round(max(width, 1.5), 1), status, span))
        # A lone failure among a thousand batches must not be painted over.
        return sorted(found, key=lambda run: run[2] in ("fail", "unchecked"))

    @cached_property
    def shares(self) -> list[tuple[str, str, str]]:
        """Each group's name, colour and area, in a chart that is 100 high."""
        totals: dict[str, float] = {}
        for record in self.records:
            for name, share in record.shares.items():
                totals[name] = totals.get(name, 0) + share
        names = sorted(totals.keys() - {OTHER_GROUPS}, key=lambda x: (-totals[x], x))[
            : len(_COLORS)
        ]
        layers = np.array([[x.shares.get(name, 0) for x in self.records] for name in names])
        layers = layers.reshape(len(names), len(self.records))
        rest = [bool(record.shares) for record in self.records] - layers.sum(axis=0)
        named = list(zip(names, _COLORS, layers, strict=False))
        named += [(OTHER_GROUPS, _GREY, rest)] * bool(rest.max() > 1e-9)
        found, floor, places = [], np.zeros(len(self.records)), range(len(self.records))
        for name, color, layer in named:
            upper, lower = (self._points(places, 104 - 100 * x) for x in (floor + layer, floor))
            found.append((name, color, f"M{' '.join(upper + lower[::-1])}Z"))
            floor = floor + layer
        return found

    def _read(self, *names: str) -> Floats:
        return np.array([[getattr(x, name) for x in self.records] for name in names], float)

    def _runs(self, *names: str) -> list[list[int]]:
        is_known = np.asarray(np.isfinite(self._read(*names)).all(axis=0))
        # Values from windows of quite unlike lengths are not joined, as the step is no change.
        lengths = self._read("n_batches")[0]
        stretch = np.cumsum(np.abs(np.diff(lengths, prepend=1)) > 1)
        runs = groupby(range(len(self.records)), lambda k: (is_known[k], stretch[k]))
        return [list(run) for (known, _), run in runs if known]

    def _outline(self, run: Sequence[int], name: str, *, backwards: bool = False) -> str:
        points = self._points(run, [self.y(getattr(self.records[k], name)) for k in run])
        return " ".join(points[::-1] if backwards else points)

    def _points(self, places: Sequence[int], heights: Any) -> list[str]:
        return [
            f"{_LEFT + (k + side) * self.step:.1f},{y:.1f}"
            for k, y in zip(places, heights, strict=True)
            for side in (0, 1)
        ]
