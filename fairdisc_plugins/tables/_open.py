"""Choose the engine for some data."""

from typing import Any

from numpy.typing import ArrayLike

from fairdisc_plugins._arguments import check_choice
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.tables._frames import frame_table
from fairdisc_plugins.tables._table import Table, WeightType


def as_table(
    data: Any,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    whole: WeightType | None = None,
) -> Table:
    """Open `data` for counting. A table is returned as it is, with what it remembers.

    Whole-number weights with no `weight_type` are refused as ambiguous, unless `whole` names one.
    """
    if weight_type is not None:
        check_choice("weight_type", weight_type, WeightType)
    if isinstance(data, Table):
        if weights is not None:
            raise DefinitionError("A table takes its weights when it is opened.")
        return data
    return frame_table(data, weights, weight_type, whole)
