"""Between AIF360's datasets and frames."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from aif360.datasets import BinaryLabelDataset

from fairdisc_plugins._arrays import Floats
from fairdisc_plugins.errors import DefinitionError


class ReducedDataset(BinaryLabelDataset):  # type: ignore[misc]
    """A dataset that has protected attributes which are not among its features.

    AIF360's own class then fails to print, and puts them back in `convert_to_dataframe`.
    """

    def convert_to_dataframe(self, *args: Any, **options: Any) -> tuple[pd.DataFrame, Any]:
        frame, attributes = super().convert_to_dataframe(*args, **options)
        gone = set(self.protected_attribute_names) - set(self.feature_names)
        return frame.drop(columns=list(gone), errors="ignore"), attributes


def features_by_column(dataset: Any) -> dict[str, list[int]]:
    """The places of each column's features. `column=level` indicators make one column."""
    if not isinstance(dataset, BinaryLabelDataset):
        raise DefinitionError(
            f"Expected a BinaryLabelDataset; got {type(dataset).__name__}. For frames, use "
            "fairdisc_plugins.preprocessing."
        )
    names, stems = dataset.feature_names, dict[str, list[int]]()
    for j, name in enumerate(names):
        is_level = "=" in name and name not in dataset.protected_attribute_names
        stems.setdefault(name.partition("=")[0] if is_level else name, []).append(j)
    columns: dict[str, list[int]] = {}
    for stem, places in stems.items():
        block = dataset.features[:, places]
        is_one_hot = ((block == 0) | (block == 1)).all() and block.sum(axis=1).max(initial=0) <= 1
        is_scaled_one_hot = not is_one_hot and len(places) > 1 and _are_indicators(block)
        if stem not in names and (is_one_hot or is_scaled_one_hot):
            columns[stem] = places
        else:
            columns |= {names[j]: [j] for j in places}
    return columns


def _are_indicators(block: Floats) -> bool:
    """Whether these are one-hot features that a scaler has been through."""
    is_high = block > block.min(axis=0)
    return bool((~is_high | (block == block.max(axis=0))).all() and is_high.sum(axis=1).max() <= 1)


def dataset_to_frame(dataset: Any) -> pd.DataFrame:
    """The features and protected attributes, with one-hot features folded into one column each."""
    columns: dict[str, Any] = {}
    for column, places in features_by_column(dataset).items():
        block, names = dataset.features[:, places], [dataset.feature_names[j] for j in places]
        if names == [column]:
            columns[column] = block[:, 0]
        else:
            levels = [name.partition("=")[2] for name in names]
            # A scaler moves an indicator's "off" value to zero or below, and "on" above it.
            codes = np.where(block.max(axis=1) > 0, block.argmax(axis=1), -1)
            columns[column] = pd.Categorical.from_codes(codes, pd.Index(levels))
    protected = zip(dataset.protected_attribute_names, dataset.protected_attributes.T, strict=True)
    return pd.DataFrame(columns | dict(protected))


def rebuilt(dataset: Any, removed: Collection[str], weights: Floats, **metadata: Any) -> Any:
    """A new dataset that shares no array with the old, and holds no trace of removed features."""
    columns = features_by_column(dataset)
    gone = {j for column in removed for j in columns.get(column, [])}
    kept = [j for j, name in enumerate(dataset.feature_names) if j not in gone]
    names = [dataset.feature_names[j] for j in kept]
    is_whole = set(dataset.protected_attribute_names) <= set(names)
    result = object.__new__(type(dataset) if is_whole else ReducedDataset)
    for field, value in vars(dataset).items():
        setattr(
            result, field, value.copy() if isinstance(value, np.ndarray | list | set) else value
        )
    result.features, result.feature_names = dataset.features[:, kept], names
    result.instance_weights = np.array(weights)
    # AIF360 keeps the source dataset under "previous", and the source frame under "params".
    result.metadata = {**dataset.metadata, "previous": [], **metadata}
    return result
