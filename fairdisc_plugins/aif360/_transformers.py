"""Thin AIF360 adapters over the scikit-learn estimators."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from aif360.algorithms import Transformer
from aif360.algorithms.transformer import NotFittedError
from aif360.decorating_metaclass import dont_decorate

from fairdisc_plugins import preprocessing
from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins.aif360._datasets import Folded, fold, rebuilt
from fairdisc_plugins.aif360._sides import NEITHER, Sides
from fairdisc_plugins.errors import DefinitionError


class _Rows(NamedTuple):
    """What an estimator is given of a dataset."""

    X: pd.DataFrame
    y: Ints
    weights: Floats


class _Adapter(Transformer):  # type: ignore[misc]
    """AIF360's decorator is kept off `transform`, as it would store the input in the output."""

    _wraps: ClassVar[type]
    _group_parameter: ClassVar[str] = "sensitive"
    _learns_from_neither: ClassVar[bool] = False

    def __init__(
        self, *, privileged_groups: Any = None, unprivileged_groups: Any = None, **options: Any
    ) -> None:
        if "favorable_label" in options:
            raise DefinitionError("The dataset says which label is favourable; set it there.")
        self._wraps(**options)  # A misspelt option fails now, not at `fit`.
        self.privileged_groups, self.unprivileged_groups = privileged_groups, unprivileged_groups
        self._options, self._sides = options, None
        if privileged_groups is not None or unprivileged_groups is not None:
            self._sides = Sides(privileged_groups, unprivileged_groups)
            for name in (self._group_parameter, "exclude_groups"):
                if options.get(name) is not None:
                    raise DefinitionError(
                        f"Give either {name}, or privileged_groups and unprivileged_groups, but "
                        "not both."
                    )
        super().__init__(
            **options, privileged_groups=privileged_groups, unprivileged_groups=unprivileged_groups
        )

    def fit(self, dataset: Any) -> Self:
        """Learn from a `BinaryLabelDataset`, with its instance weights."""
        self._fit(fold(dataset))
        return self

    @dont_decorate  # type: ignore[untyped-decorator]
    def transform(self, dataset: Any) -> Any:
        """A new dataset, for training or held-out rows. `metadata["fairdisc"]` is a report."""
        return self._transform(self._fold_if_fitted(dataset), reweigh=False)

    @dont_decorate  # type: ignore[untyped-decorator]
    def fit_transform(self, dataset: Any) -> Any:
        self._fit(folded := fold(dataset))
        return self._transform(folded, reweigh=hasattr(self.estimator_, "weights_for"))

    def _fit(self, folded: Folded) -> None:
        options, (rows, _) = dict(self._options), self._rows(folded, is_training=True)
        if self._sides is not None:
            options[self._group_parameter] = self._sides.attributes
            if (rows.X[self._sides.attributes[0]] == NEITHER).any():
                options["exclude_groups"] = NEITHER
        elif options[self._group_parameter] is None:
            options[self._group_parameter] = list(folded.dataset.protected_attribute_names)
        self.estimator_ = self._wraps(**options).fit(*rows)
        self._fitted_on = _fingerprint(folded)

    def _fold_if_fitted(self, dataset: Any) -> Folded:
        if not hasattr(self, "estimator_"):
            raise NotFittedError(f"Fit this {type(self).__name__} before calling transform.")
        return fold(dataset)

    def _transform(self, folded: Folded, *, reweigh: bool) -> Any:
        if removed := getattr(self.estimator_, "removed_", []):
            self.estimator_.transform(folded.frame)  # Refuses a dataset that lacks a kept column.
        weights = np.array(folded.dataset.instance_weights, float)
        if reweigh:
            rows, is_used = self._rows(folded)
            if is_used.any():
                weights[is_used] = self.estimator_.weights_for(*rows)
        return rebuilt(
            folded,
            removed,
            weights,
            transformer=f"{type(self).__name__}.transform",
            params=dict(self._params),
            fairdisc=self._report() | {"reweighed": reweigh},
        )

    def _rows(self, folded: Folded, *, is_training: bool = False) -> tuple[_Rows, Flags]:
        """The rows that the estimator deals with, and where they are in the dataset."""
        dataset, frame, _ = folded
        is_used = np.ones(len(frame), bool)
        if self._sides is not None:
            side = self._sides.of_rows(dataset, needs_both=is_training)
            # Each attribute keeps its name, so that the estimator can remove or keep it.
            frame = frame.assign(**dict.fromkeys(self._sides.attributes, side))
            is_used = (side != NEITHER).to_numpy() | self._learns_from_neither
        y, weights = _outcomes(dataset), dataset.instance_weights
        return _Rows(frame[is_used], y[is_used], weights[is_used]), is_used

    @abstractmethod
    def _report(self) -> dict[str, Any]: ...


class _Reweigher(_Adapter):
    @dont_decorate  # type: ignore[untyped-decorator]
    def transform(self, dataset: Any, *, reweigh: bool | None = None) -> Any:
        """A new dataset. `metadata["fairdisc"]` is a report.

        AIF360's metrics use the weights, so new ones would distort every figure on held-out rows.
        By default they change only for the dataset that was fitted on, in any order of its rows.
        """
        folded = self._fold_if_fitted(dataset)
        if reweigh is None:
            reweigh = _fingerprint(folded) == self._fitted_on
        return self._transform(folded, reweigh=reweigh)


class SensitiveAttributeRemover(_Adapter):
    """Remove sensitive features and their proxies. `protected_attributes` stays, for metrics.

    Name the groups by `sensitive`, which is by default the dataset's protected attributes, or by
    AIF360's `privileged_groups` and `unprivileged_groups`. The other options are those of
    `fairdisc_plugins.preprocessing.SensitiveAttributeRemover`; the fitted one is `estimator_`.
    `keep_sensitive=True` suits the algorithms that look for the attribute among the features.
    """

    _wraps = preprocessing.SensitiveAttributeRemover

    def __init__(self, sensitive: Columns | None = None, **options: Any) -> None:
        super().__init__(sensitive=sensitive, **options)

    def _report(self) -> dict[str, Any]:
        reasons = self.estimator_.explanation_["reason"].to_dict()
        return {"removed": list(reasons), "reasons": reasons}


class LatentClassReweighing(_Reweigher):
    """Change `instance_weights` so that every group has the same class and indicator shares.

    Name the groups by `groups`, which is by default the dataset's protected attributes, or by
    AIF360's `privileged_groups` and `unprivileged_groups`; rows in neither keep their weights. The
    other options are those of `fairdisc_plugins.preprocessing.LatentClassReweighing`; the fitted
    one is `estimator_`.
    """

    _wraps = preprocessing.LatentClassReweighing
    _group_parameter = "groups"

    def __init__(self, groups: Columns | None = None, **options: Any) -> None:
        super().__init__(groups=groups, **options)

    def _report(self) -> dict[str, Any]:
        names = ["discrepancy_before", "discrepancy_after", "effective_sample_size"]
        names += ["n_capped", "missing_classes", "notes"]
        return {name: getattr(self.estimator_, f"{name}_") for name in names}


class TunedDebiaser(_Reweigher):
    """Remove features and change `instance_weights`, so that a model trained on both meets a gap.

    Name the groups by `sensitive`, which is by default the dataset's protected attributes, or by
    AIF360's `privileged_groups` and `unprivileged_groups`. The other options are those of
    `fairdisc_plugins.preprocessing.TunedDebiaser`; the fitted one is `estimator_`.
    """

    _wraps = preprocessing.TunedDebiaser
    # The user's model will train on those rows too, so a gap that was tuned without them would
    # not hold.
    _learns_from_neither = True

    def __init__(self, sensitive: Columns | None = None, **options: Any) -> None:
        super().__init__(sensitive=sensitive, **options)

    def _report(self) -> dict[str, Any]:
        fitted = self.estimator_
        return {"removed": fitted.removed_, "best": fitted.best_.to_dict(), "notes": fitted.notes_}


def _outcomes(dataset: Any) -> Ints:
    """One for the dataset's favourable label, whatever that is."""
    return np.asarray(dataset.labels.ravel() == dataset.favorable_label, np.int8)


def _fingerprint(folded: Folded) -> int:
    """One number for the rows, labels and weights, whatever their order."""
    dataset, frame, _ = folded
    features = pd.util.hash_pandas_object(frame, index=False)
    rows = pd.DataFrame({"x": features, "y": _outcomes(dataset), "w": dataset.instance_weights})
    return int(pd.util.hash_pandas_object(rows, index=False).to_numpy().sum())
