"""Plots, and the audit with its HTML page."""

from fairdisc_plugins.report._plot import plot
from fairdisc_plugins.report._style import COLORS, new_axes, short_labels, styled, to_svg

__all__ = ["COLORS", "new_axes", "plot", "short_labels", "styled", "to_svg"]
