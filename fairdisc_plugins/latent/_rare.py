"""Keep labels and values that could point to one person out of a model's codings."""

import math
from dataclasses import replace

import numpy as np

from fairdisc_plugins.tables import MIN_NAMED_ROWS, Bins, Categories, Profile

RARE = "(rare)"


def without_rare_levels(coding: Categories, profile: Profile) -> Categories:
    """The levels that enough rows have. The others then share the code for unseen values."""
    rows = np.bincount(coding.encode(profile.labels), profile.value_rows, coding.n_codes)
    kept = tuple(
        level for level, n in zip(coding.levels, rows, strict=False) if n >= MIN_NAMED_ROWS
    )
    return Categories(coding.column, kept, tuple(set(coding.respelled).intersection(kept)))


def without_rare_bins(coding: Bins, profile: Profile) -> Bins:
    """Join each bin that has too few rows to its neighbour."""
    rows = np.bincount(coding.encode(profile.values), profile.value_rows, coding.n_codes)
    edges, last_cut = [], 0.0
    for edge, below in zip(coding.edges, np.cumsum(rows), strict=False):
        if min(below - last_cut, rows.sum() - below) >= MIN_NAMED_ROWS:
            edges.append(edge)
            last_cut = below
    return replace(coding, edges=tuple(edges))


def without_rare_edges(coding: Bins, profile: Profile) -> Bins:
    """A quantile is some row's own value. Where few rows share it, cut between it and the next
    value, which moves no row to another bin."""
    edges = list(coding.edges)
    for j, place in enumerate(np.searchsorted(profile.values, edges, "right")):
        if profile.value_rows[place - 1] < MIN_NAMED_ROWS:
            above = min(float(profile.values[place]), edges[j] + max(abs(edges[j]), 1.0))
            edges[j] = _round_between(edges[j], above, coding.dates)
    return replace(coding, edges=tuple(edges))


def _round_between(low: float, high: float, dates: bool) -> float:
    """
    >>> _round_between(51_234, 51_871, False), _round_between(37, 38, False)
    (51600.0, 37.5)
    """
    middle = low / 2 + high / 2
    first = -math.ceil(math.log10(high - low))
    whole_times = [round(middle / step) * step for step in (86_400, 3600, 60)] if dates else []
    choices = [*whole_times, *(round(middle, digits) for digits in range(first, first + 3))]
    return next((float(choice) for choice in choices if low < choice < high), low)
