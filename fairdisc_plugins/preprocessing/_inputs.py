"""How the estimators read their frames, labels and weights, and hand columns back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins._utils.estimators import as_named_frame, is_array, record_columns
from fairdisc_plugins._utils.wording import argument, counted, listing
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.roles import choose_favorable, read_outcomes
from fairdisc_plugins.tables import MemoryTable, frame_table, resolve_name


class FrameEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator that takes raw frames, with text and missing values."""

    _compares_groups = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _read_training(self, X: Any, sample_weight: Any) -> tuple[Any, MemoryTable, Floats]:
        """The frame, a table of all its rows without weights, and the rows' weights."""
        frame = as_named_frame(self, X)
        table = frame_table(frame)
        if self._compares_groups and table.n_rows == 1:
            raise DataError("X holds only one sample, so there are no groups to compare.")
        if self._compares_groups and is_array(X) and len(table.columns) == 1:
            raise DataError("X has n_features=1, but needs a sensitive column and another.")
        record_columns(self, table.columns, X)
        self._columns = table.columns
        return frame, table, read_weights(frame, table.n_rows, sample_weight)

    def _read(self, X: Any) -> Any:
        check_is_fitted(self)
        return as_named_frame(self, X, self._columns)


class ColumnSelector(TransformerMixin, FrameEstimator):  # type: ignore[misc]
    """An estimator whose `transform` keeps the columns in `kept_`."""

    kept_: list[str]
    sensitive_: list[str]

    def transform(self, X: Any) -> Any:
        """The kept columns, in the same kind of frame. It needs no other, nor a sensitive one."""
        frame = self._read(X)
        present = {str(name).strip().casefold() for name in _column_labels(frame)}
        wanted = [
            name
            for name in self.kept_
            if name not in self.sensitive_ or name.strip().casefold() in present
        ]
        kept = select(frame, wanted)
        return kept.to_numpy() if is_array(X) else kept

    def get_support(self) -> Flags:
        """For each column seen in `fit`, whether it is kept."""
        check_is_fitted(self)
        return np.isin(self._columns, self.kept_)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        support = self.get_support()
        fitted = getattr(self, "feature_names_in_", None)
        if input_features is None:
            input_features = [f"x{j}" for j in range(len(support))] if fitted is None else fitted
        if fitted is not None and not np.array_equal(fitted, input_features):
            raise DataError("input_features is not equal to feature_names_in_.")
        if len(input_features) != len(support):
            raise DataError(f"input_features should have length equal to {len(support)}.")
        return np.asarray(input_features, dtype=object)[support]


@dataclass(frozen=True, eq=False)
class Labels:
    classes: NDArray[Any]
    """The unfavourable label, then the favourable one."""

    @classmethod
    def of(cls, y: Any, favorable_label: Any, *, either_will_do: bool = True) -> Self:
        """The default `favorable_label` is that of `choose_favorable`."""
        values = label_array(y)
        if (kind := type_of_target(values, "y", raise_unknown=True)) == "continuous":
            raise DataError(
                "Unknown label type: y is continuous. Turn scores into decisions first."
            )
        classes = np.unique(values)
        if kind != "binary":
            raise DataError(
                f"Only binary classification is supported. y holds {len(classes):,} labels."
            )
        if len(classes) < 2:
            raise DataError(f"y needs two labels, but holds one class: {listing(classes)}.")
        table = frame_table(pd.DataFrame({"y": classes}))
        labels, _ = choose_favorable(table, "y", favorable_label, either_will_do=either_will_do)
        if not labels:
            raise DefinitionError(f"Name {argument('favorable_label')}: one of {listing(classes)}.")
        outcomes = read_outcomes(table, "y", labels)
        flags = outcomes.is_favorable[table.codes([outcomes.coding])[:, 0]]
        if flags.all():
            raise DataError(f"Both labels of y count as favourable: {listing(classes)}.")
        return cls(classes[np.argsort(flags)])

    def is_favorable(self, y: Any) -> Flags:
        values = label_array(y)
        if not (known := np.isin(values, self.classes)).all():
            raise DataError(
                f"The fit never saw the label of {counted(int((~known).sum()), 'row')} of y."
            )
        return np.asarray(values == self.classes[1])


def label_array(y: Any, n_rows: int | None = None) -> NDArray[Any]:
    if y is None:
        raise DataError("This requires y to be passed, but the target y is None.")
    values = np.asarray(column_or_1d(np.asarray(y), warn=True))
    if pd.isna(values).any():
        raise DataError("Input y contains NaN: drop the rows that have no label.")
    if n_rows is not None and len(values) != n_rows:
        raise DataError(f"X has {n_rows:,} rows, but y has {len(values):,} labels.")
    return values


def read_weights(frame: Any, n_rows: int, sample_weight: Any) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, str):
        raise DataError("sample_weight must be an array: take its column out of X and pass that.")
    frame_table(frame, sample_weight, "sampling")
    return np.array(sample_weight, dtype=np.float64)


def weighted(frame: Any, table: MemoryTable, weights: Floats) -> MemoryTable:
    """The table to measure on. Whole weights count rows, as elsewhere in scikit-learn."""
    return table if (weights == 1).all() else frame_table(frame, weights, whole="frequency")


def as_sample_weight(weights: Floats) -> Floats:
    """Sampling weights, scaled to a mean of one so that no estimator takes them for counts."""
    return np.asarray(weights / weights[weights > 0].mean())


def on_scale_of_rows(weights: Floats) -> Floats:
    """Counts as they are, and other weights with a mean of one. A model is regularised against
    the total weight, so weights that sum to one would leave it nothing to learn from."""
    return weights if (weights == np.floor(weights)).all() else as_sample_weight(weights)


def _column_labels(frame: Any) -> list[Any]:
    is_pandas = isinstance(frame, pd.DataFrame)
    return list((frame if is_pandas else nw.from_native(frame, eager_only=True)).columns)


def select(frame: Any, columns: Sequence[str]) -> Any:
    names = {str(name): name for name in _column_labels(frame)}
    chosen = [names[c if c in names else resolve_name(c, list(names))] for c in columns]
    if isinstance(frame, pd.DataFrame):
        return frame.loc[:, chosen]
    return nw.from_native(frame, eager_only=True)[:, chosen].to_native()


def take(frame: Any, rows: Ints) -> Any:
    if isinstance(frame, pd.DataFrame | np.ndarray):
        return frame.take(rows, axis=0)
    return nw.from_native(frame, eager_only=True)[rows].to_native()


def target_columns(table: MemoryTable, y: Any) -> list[str]:
    """The column of X that y is, if the user left it in."""
    name = str(getattr(y, "name", None))
    is_same = name in table.columns and np.array_equal(table.column(name).series, np.asarray(y))
    return [name] if is_same else []
