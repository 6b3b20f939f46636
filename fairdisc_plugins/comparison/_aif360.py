"""Run any AIF360 Transformer as a method, and read a `BinaryLabelDataset` as a task."""

import copy
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import fmin_l_bfgs_b

from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.extras import import_extra
from fairdisc_plugins.comparison._runs import Predictions, Prepared
from fairdisc_plugins.comparison._task import Examples, Split, Task
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.preprocessing import FrameEncoder
from fairdisc_plugins.roles import GroupBins

LFR_ROWS = 1000
"""LFR takes numerical gradients, so its time is 5,000 passes over the rows that it is fitted on."""

_LABEL = "(label)"


def algorithms() -> Any:
    # AIF360 logs about TensorFlow on import, and would give a root logger that has no handler one.
    handler = logging.NullHandler()
    logging.root.addHandler(handler)
    try:
        return import_extra("aif360.algorithms.preprocessing", "compare")
    finally:
        logging.root.removeHandler(handler)


def is_dataset(data: object) -> bool:
    return _is_instance(data, "aif360.datasets", "BinaryLabelDataset")


def is_transformer(method: object) -> bool:
    return _is_instance(method, "aif360.algorithms", "Transformer")


def read_dataset(
    dataset: Any,
    sensitive: Columns | None,
    privileged: Any,
    ignore: Columns | None,
    group_bins: GroupBins,
) -> Task:
    from fairdisc_plugins.aif360 import dataset_to_frame

    frame = dataset_to_frame(dataset).assign(**{_LABEL: dataset.labels[:, 0]})
    sensitive = dataset.protected_attribute_names if sensitive is None else sensitive
    weights = dataset.instance_weights if np.ptp(dataset.instance_weights) else None
    task = Task.read(
        frame, sensitive, _LABEL, dataset.favorable_label, privileged, ignore, weights, group_bins
    )
    if not dataset.instance_weights.all():
        dataset = dataset.subset(np.flatnonzero(dataset.instance_weights))
    return replace(task, dataset=dataset)


def reweighing(split: Split) -> Prepared:
    return _apply(algorithms().Reweighing(*_sides(split)), split, _encoded(split))


def disparate_impact_remover(split: Split, repair_level: float) -> Prepared:
    return _apply(algorithms().DisparateImpactRemover(repair_level), split, _encoded(split))


def lfr(split: Split, **settings: float) -> Prepared:
    method = algorithms().LFR(*_sides(split), seed=split.seed, **settings)
    dataset_of = _encoded(split)

    def unaware(rows: Examples) -> Any:
        dataset = dataset_of(rows)
        return _with_features(dataset, ~_is_sensitive(dataset, split))

    prepared = _apply(method, split, unaware, LFR_ROWS)
    size = min(LFR_ROWS, len(split.train.y))
    return replace(prepared, note=f"It was fitted on {size:,} of the training rows.")


def users_transformer(transformer: Any, split: Split) -> Prepared:
    dataset_of = _encoded(split) if split.dataset is None else partial(_subset, split)
    return _apply(copy.deepcopy(transformer), split, dataset_of)


def _apply(
    method: Any, split: Split, dataset_of: Callable[[Examples], Any], most_rows: int | None = None
) -> Prepared:
    train, before = split.train, dataset_of(split.train)

    def features(dataset: Any) -> pd.DataFrame:
        frame = pd.DataFrame(dataset.features, columns=dataset.feature_names)
        return frame.drop(columns=frame.columns[_is_sensitive(dataset, split)])

    if _defines(method, "predict") and not _defines(method, "transform"):
        method.fit(before)

        def predict(rows: Examples) -> Predictions:
            predicted = method.predict(dataset_of(rows))
            decisions = (predicted.labels[:, 0] == before.favorable_label) + 0
            # A method that gives no scores leaves the dataset's own, which are all alike.
            has_scores = np.ptp(predicted.scores) > 0
            return Predictions(decisions, predicted.scores[:, 0] if has_scores else decisions + 0.0)

        note = "It trains its own model, so its scores are the same in each table."
        return Prepared(train.X, train.y, None, split.unaware, note, predict)

    with _lfr_mended():
        if most_rows is None:
            after = method.fit_transform(before.copy(deepcopy=True))
        else:
            after = method.fit(before.subset(range(min(most_rows, len(train.y))))).transform(before)
    y = (after.labels[:, 0] == after.favorable_label) + 0
    if isinstance(method, algorithms().LFR):
        y = train.y  # LFR overwrites the labels with its own predictions.
    weight = after.instance_weights if np.ptp(after.instance_weights) else None
    if features(after).equals(features(before)):
        return Prepared(split.unaware(train), y, weight, split.unaware)
    if _defines(method, "transform"):
        return Prepared(
            features(after), y, weight, lambda rows: features(method.transform(dataset_of(rows)))
        )
    if not isinstance(method, algorithms().DisparateImpactRemover):
        raise DefinitionError(
            f"{type(method).__name__} changes the features but has no transform, so it cannot be "
            "applied to held-out rows without being fitted on them."
        )
    repair = _learn_repair(before, after, method.sensitive_attribute)
    return Prepared(features(after), y, weight, lambda rows: features(repair(dataset_of(rows))))


@contextmanager
def _lfr_mended() -> Iterator[None]:
    """AIF360's LFR passes its optimiser `disp`, which SciPy no longer takes."""

    def minimise(*arguments: Any, disp: object = None, **options: Any) -> Any:
        return fmin_l_bfgs_b(*arguments, **options)

    module = vars(sys.modules[algorithms().LFR.__module__])
    original, module["optim"] = module["optim"], SimpleNamespace(fmin_l_bfgs_b=minimise)
    try:
        yield
    finally:
        module["optim"] = original


def _learn_repair(before: Any, after: Any, attribute: str) -> Callable[[Any], Any]:
    """DisparateImpactRemover maps each column's values within each group, but has no `transform`.
    New rows get the map that it made of the training rows, with straight lines between values."""
    side = before.feature_names.index(attribute)
    maps: list[tuple[float, int, Floats, Floats]] = []
    for group in np.unique(before.features[:, side]):
        old, new = (data.features[before.features[:, side] == group] for data in (before, after))
        for j in range(old.shape[1]):
            values, index, counts = np.unique(old[:, j], return_inverse=True, return_counts=True)
            # The first row stands for all if they agree, as a mean would bring in rounding.
            first = new[np.unique(index, return_index=True)[1], j]
            maps.append(
                (group, j, values, first + np.bincount(index, new[:, j] - first[index]) / counts)
            )

    def repair(dataset: Any) -> Any:
        repaired = dataset.copy()
        repaired.features = dataset.features.copy()
        for group, j, values, targets in maps:
            rows = dataset.features[:, side] == group
            repaired.features[rows, j] = np.interp(dataset.features[rows, j], values, targets)
        return repaired

    return repair


def _encoded(split: Split) -> Callable[[Examples], Any]:
    """Datasets of one-hot levels and standardised numbers, where 1 is privileged or favourable."""
    fitted, name = FrameEncoder().fit(split.unaware(split.train)), _attribute(split)
    dataset_type = import_extra("aif360.datasets", "compare").BinaryLabelDataset

    def dataset_of(rows: Examples) -> Any:
        frame = pd.DataFrame(
            fitted.transform(split.unaware(rows)), columns=fitted.get_feature_names_out()
        )
        dataset = dataset_type(
            df=frame.assign(**{name: rows.group == split.privileged, _LABEL: rows.y}),
            label_names=[_LABEL],
            protected_attribute_names=[name],
            privileged_protected_attributes=[np.ones(1)],
            unprivileged_protected_attributes=[np.zeros(1)],
        )
        if rows.weight is not None:
            dataset.instance_weights = rows.weight
        return dataset

    return dataset_of


def _subset(split: Split, rows: Examples) -> Any:
    """Some rows of the user's dataset, with the labels and sensitive values that `rows` has."""
    whole = split.dataset
    dataset, names = whole.subset(rows.position), tuple(rows.X.columns)
    # The metadata that AIF360 keeps by itself holds every row, the held-out ones too.
    dataset.metadata = whole.metadata | {"params": {}, "previous": []}
    dataset.labels = np.where(rows.y, whole.favorable_label, whole.unfavorable_label)[:, None]
    dataset.scores = rows.y[:, None] + 0.0
    is_sensitive = _is_sensitive(whole, split)
    dataset.features[:, is_sensitive] = whole.features[:, is_sensitive][rows.group_position]
    is_named = np.isin(whole.protected_attribute_names, split.sensitive)
    dataset.protected_attributes[:, is_named] = whole.protected_attributes[:, is_named][
        rows.group_position
    ]
    return _with_features(dataset, _belongs(dataset, names))


def _with_features(dataset: Any, is_kept: Any) -> Any:
    dataset.features = dataset.features[:, is_kept]
    dataset.feature_names = np.array(dataset.feature_names)[is_kept].tolist()
    return dataset


def _is_sensitive(dataset: Any, split: Split) -> Any:
    return _belongs(dataset, (*split.sensitive, _attribute(split)))


def _belongs(dataset: Any, columns: tuple[str, ...]) -> Any:
    """Which features are one of `columns`, or a level of one."""
    prefixes = tuple(f"{name}=" for name in columns)
    return np.array([x in columns or x.startswith(prefixes) for x in dataset.feature_names], bool)


def _attribute(split: Split) -> str:
    return " & ".join(split.sensitive)


def _sides(split: Split) -> list[list[dict[str, int]]]:
    return [[{_attribute(split): side}] for side in (0, 1)]


def _defines(method: Any, name: str) -> bool:
    """Whether the class has its own `name`, in place of the base's, which only raises."""
    base = sys.modules["aif360.algorithms"].Transformer
    own = (kind for kind in type(method).__mro__ if kind not in base.__mro__)
    return any(name in vars(kind) for kind in own)


def _is_instance(value: object, module: str, name: str) -> bool:
    # Nobody has an instance without having imported its module, which takes seconds.
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))
