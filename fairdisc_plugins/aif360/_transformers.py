"""Thin AIF360 adapters over the scikit-learn estimators."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from aif360.algorithms import Transformer
from aif360.algorithms.transformer import NotFittedError
from aif360.decorating_metaclass import dont_decorate

from fairdisc_plugins import preprocessing
from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins.aif360._datasets import Folded, fold, rebuilt
from fairdisc_plugins.errors import DefinitionError


class _Adapter(Transformer):  # type: ignore[misc]
    """AIF360's decorator is kept off `transform`, as it would store the input in the output."""

    _wraps: ClassVar[type]
    _group_parameter: ClassVar[str] = "sensitive"

    def __init__(self, **params: Any) -> None:
        if "favorable_label" in params:
            raise DefinitionError("The dataset says which label is favourable; set it there.")
        self._wraps(**params)  # A misspelt option fails now, not at `fit`.
        super().__init__(**params)

    def fit(self, dataset: Any) -> Self:
        """Learn from a `BinaryLabelDataset`, with its instance weights."""
        self._fit(fold(dataset))
        return self

    @dont_decorate  # type: ignore[untyped-decorator]
    def transform(self, dataset: Any) -> Any:
        """A new dataset, for training or held-out rows. `metadata["fairdisc"]` is a report."""
        if not hasattr(self, "estimator_"):
            raise NotFittedError(f"Fit this {type(self).__name__} before calling transform.")
        return self._transform(fold(dataset))

    @dont_decorate  # type: ignore[untyped-decorator]
    def fit_transform(self, dataset: Any) -> Any:
        self._fit(folded := fold(dataset))
        return self._transform(folded)

    def _fit(self, folded: Folded) -> None:
        (dataset, frame, _), params = folded, dict(self._params)
        if params[self._group_parameter] is None:
            params[self._group_parameter] = list(dataset.protected_attribute_names)
        estimator = self._wraps(**params)
        self.estimator_ = estimator.fit(frame, _outcomes(dataset), dataset.instance_weights)

    def _transform(self, folded: Folded) -> Any:
        (dataset, frame, _), removed = folded, getattr(self.estimator_, "removed_", [])
        if removed:
            self.estimator_.transform(frame)  # Refuses a dataset that lacks a kept column.
        return rebuilt(
            folded,
            removed,
            self._weights(frame, dataset),
            transformer=f"{type(self).__name__}.transform",
            params=dict(self._params),
            fairdisc=self._report(),
        )

    def _weights(self, frame: pd.DataFrame, dataset: Any) -> Floats:
        weights = self.estimator_.weights_for(frame, _outcomes(dataset), dataset.instance_weights)
        return np.asarray(weights)

    @abstractmethod
    def _report(self) -> dict[str, Any]: ...


class SensitiveAttributeRemover(_Adapter):
    """Remove sensitive features and their proxies. `protected_attributes` stays, for metrics.

    `sensitive` is by default the dataset's protected attributes. The options are those of
    `fairdisc_plugins.preprocessing.SensitiveAttributeRemover`; the fitted one is `estimator_`.
    `keep_sensitive=True` suits the algorithms that look for the attribute among the features.
    """

    _wraps = preprocessing.SensitiveAttributeRemover

    def __init__(self, sensitive: Columns | None = None, **options: Any) -> None:
        super().__init__(sensitive=sensitive, **options)

    def _weights(self, frame: pd.DataFrame, dataset: Any) -> Floats:
        return np.asarray(dataset.instance_weights)

    def _report(self) -> dict[str, Any]:
        reasons = self.estimator_.explanation_["reason"].to_dict()
        return {"removed": list(reasons), "reasons": reasons}


class LatentClassReweighing(_Adapter):
    """Change `instance_weights` so that every group has the same class and indicator shares.

    `groups` is by default the dataset's protected attributes. The options are those of
    `fairdisc_plugins.preprocessing.LatentClassReweighing`; the fitted one is `estimator_`.
    """

    _wraps = preprocessing.LatentClassReweighing
    _group_parameter = "groups"

    def __init__(self, groups: Columns | None = None, **options: Any) -> None:
        super().__init__(groups=groups, **options)

    def _report(self) -> dict[str, Any]:
        names = ["discrepancy_before", "discrepancy_after", "effective_sample_size"]
        names += ["n_capped", "missing_classes", "notes"]
        return {name: getattr(self.estimator_, f"{name}_") for name in names}


class TunedDebiaser(_Adapter):
    """Remove features and change `instance_weights`, so that a model trained on both meets a gap.

    `sensitive` is by default the dataset's protected attributes. The options are those of
    `fairdisc_plugins.preprocessing.TunedDebiaser`; the fitted one is `estimator_`.
    """

    _wraps = preprocessing.TunedDebiaser

    def __init__(self, sensitive: Columns | None = None, **options: Any) -> None:
        super().__init__(sensitive=sensitive, **options)

    @dont_decorate  # type: ignore[untyped-decorator]
    def transform(self, dataset: Any, *, reweigh: bool = False) -> Any:
        """Remove the features. The tilt is for training, and would distort metrics on held-out
        rows, so the weights change only with `reweigh=True`, as they do in `fit_transform`."""
        result = super().transform(dataset)
        if not reweigh:
            result.instance_weights = dataset.instance_weights.copy()
        return result

    def _report(self) -> dict[str, Any]:
        fitted = self.estimator_
        return {"removed": fitted.removed_, "best": fitted.best_.to_dict(), "notes": fitted.notes_}


def _outcomes(dataset: Any) -> Ints:
    """One for the dataset's favourable label, whatever that is."""
    return np.asarray(dataset.labels.ravel() == dataset.favorable_label, np.int8)
