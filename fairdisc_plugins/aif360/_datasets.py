"""Between AIF360's datasets and frames."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from aif360.datasets import BinaryLabelDataset

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins.errors import DefinitionError


class ReducedDataset(BinaryLabelDataset):  # type: ignore[misc]
    """A dataset that has protected attributes which are not among its features.

    AIF360's own class then fails to print, and puts them back in `convert_to_dataframe`.
    """

    def convert_to_dataframe(self, *args: Any, **options: Any) -> tuple[pd.DataFrame, Any]:
        frame, attributes = super().convert_to_dataframe(*args, **options)
        gone = set(self.protected_attribute_names) - set(self.feature_names)
        return frame.drop(columns=list(gone), errors="ignore"), attributes


class Folded(NamedTuple):
    """A dataset as a frame, and the places of each column's features."""

    dataset: Any
    frame: pd.DataFrame
    places: dict[str, list[int]]


def dataset_to_frame(dataset: Any) -> pd.DataFrame:
    """The features and protected attributes, with one-hot features folded into one column each."""
    return fold(dataset).frame


def fold(dataset: Any) -> Folded:
    """Make one column of each set of `column=level` indicators."""
    if not isinstance(dataset, BinaryLabelDataset):
        raise DefinitionError(
            f"Expected a BinaryLabelDataset; got {type(dataset).__name__}. For frames, use "
            "fairdisc_plugins.preprocessing."
        )
    names, stems = dataset.feature_names, dict[str, list[int]]()
    for j, name in enumerate(names):
        is_level = "=" in name and name not in dataset.protected_attribute_names
        stems.setdefault(name.partition("=")[0] if is_level else name, []).append(j)
    features = dataset.features.T
    columns: dict[str, Any] = {}
    places: dict[str, list[int]] = {}
    for stem, found in stems.items():
        block = features[found]
        if stem in names or (codes := _level_codes(block)) is None:
            columns |= {names[j]: values for j, values in zip(found, block, strict=True)}
            places |= {names[j]: [j] for j in found}
        else:
            levels = pd.Index([names[j].partition("=")[2] for j in found])
            columns[stem], places[stem] = pd.Categorical.from_codes(codes, levels), found
    protected = zip(dataset.protected_attribute_names, dataset.protected_attributes.T, strict=True)
    return Folded(dataset, pd.DataFrame(columns | dict(protected)), places)


def _level_codes(block: Floats) -> Ints | None:
    """From features x rows, each row's level or -1; None if they are not one-hot, scaled or not."""
    is_on = block == 1
    if not (is_on | (block == 0)).all():
        is_on = block > block.min(axis=1, keepdims=True)
        if len(block) == 1 or (is_on & (block < block.max(axis=1, keepdims=True))).any():
            return None
    if np.count_nonzero(is_on) > np.count_nonzero(is_on.any(axis=0)):
        return None
    codes = np.full(block.shape[1], -1, np.int32)
    for level, values in enumerate(block):
        # A scaler moves an indicator's "off" value to zero or below, and "on" above it.
        np.maximum(codes, (values > 0) * np.int32(level + 1) - 1, out=codes)
    return codes


def rebuilt(folded: Folded, removed: Collection[str], weights: Floats, **metadata: Any) -> Any:
    """A new dataset that shares no array with the old, and holds no trace of removed features."""
    dataset = folded.dataset
    gone = {j for column in removed for j in folded.places.get(column, [])}
    kept = [j for j, name in enumerate(dataset.feature_names) if j not in gone]
    names = [dataset.feature_names[j] for j in kept]
    is_whole = set(dataset.protected_attribute_names) <= set(names)
    result = object.__new__(type(dataset) if is_whole else ReducedDataset)
    # The features are the bulk, and selecting the kept ones below makes their copy.
    for field, value in (vars(dataset) | {"features": None}).items():
        setattr(
            result, field, value.copy() if isinstance(value, np.ndarray | list | set) else value
        )
    result.features, result.feature_names = dataset.features[:, kept], names
    result.instance_weights = np.array(weights)
    # AIF360 keeps the source dataset under "previous", and the source frame under "params".
    result.metadata = {**dataset.metadata, "previous": [], **metadata}
    return result
