"""AIF360's `privileged_groups` and `unprivileged_groups`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Flags
from fairdisc_plugins._utils.wording import counted, listing
from fairdisc_plugins.errors import DataError, DefinitionError

type Conditions = Sequence[Mapping[str, float]]
"""A row belongs if it has every value of any one mapping."""

NEITHER = "neither"


@dataclass(frozen=True)
class Sides:
    privileged: Conditions
    unprivileged: Conditions

    def __post_init__(self) -> None:
        for side, conditions in vars(self).items():
            if conditions is None:
                raise DefinitionError("Give both privileged_groups and unprivileged_groups.")
            if not isinstance(conditions, list | tuple) or not _are_conditions(conditions):
                raise DefinitionError(
                    f"{side}_groups must be a list of mappings from protected attributes to their "
                    f"numeric codes, such as [{{'sex': 1}}]; got {conditions!r}."
                )

    @property
    def attributes(self) -> list[str]:
        return list(dict.fromkeys(x for one in (*self.privileged, *self.unprivileged) for x in one))

    def of_rows(self, dataset: Any, *, needs_both: bool = False) -> pd.Series[str]:
        """Each row's side, which is "privileged", "unprivileged" or "neither"."""
        if strays := [x for x in self.attributes if x not in dataset.protected_attribute_names]:
            raise DataError(
                f"The dataset has no protected attribute {listing(strays)}. It has "
                f"{listing(dataset.protected_attribute_names)}."
            )
        rows = {side: _matches(dataset, conditions) for side, conditions in vars(self).items()}
        if n_both := int(np.count_nonzero(rows["privileged"] & rows["unprivileged"])):
            raise DataError(
                "privileged_groups and unprivileged_groups must not overlap, but they share "
                f"{counted(n_both, 'row')}."
            )
        for side, is_in in rows.items():
            if needs_both and not is_in.any():
                raise DataError(f"No row of the dataset is in {side}_groups. Check its codes.")
        return pd.Series(np.select(list(rows.values()), list(rows), NEITHER))


def _are_conditions(conditions: Sequence[Any]) -> bool:
    return bool(conditions) and all(
        isinstance(one, Mapping) and one and all(isinstance(x, Real) for x in one.values())
        for one in conditions
    )


def _matches(dataset: Any, conditions: Conditions) -> Flags:
    # AIF360's own function is in `aif360.metrics`, whose import takes over the root logger.
    columns = dict(
        zip(dataset.protected_attribute_names, dataset.protected_attributes.T, strict=True)
    )
    each = [np.all([columns[name] == x for name, x in one.items()], axis=0) for one in conditions]
    return np.asarray(np.any(each, axis=0))
