"""Arguments that several gates take."""

from typing import Any

from fairdisc_plugins.expectations._base import FairnessExpectation, Field


class GroupedExpectation(FairnessExpectation):
    group_bins: Any = Field(
        None,
        description="Cuts a numeric group column: a number of quantiles, a list of edges, or "
        "either by column name.",
    )
