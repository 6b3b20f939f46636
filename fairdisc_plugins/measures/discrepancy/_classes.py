"""Get the classes for a discrepancy: choose the model, fit it if need be, and count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.latent import LatentClassModel
from fairdisc_plugins.measures.discrepancy._clusterer import Clusterer
from fairdisc_plugins.tables import MAX_CELLS, Coding, Counts, Groups, Table


@dataclass(frozen=True)
class ClassModel:
    """What the user passed as `model=`, with the options that were given beside it."""

    model: Any
    settings: LatentClassModel
    """Says how columns are read. It is the model itself, if that is one of ours."""
    is_fitted: bool
    options: Mapping[str, Any]

    @classmethod
    def of(cls, model: Any, random_state: Any, **options: Any) -> "ClassModel":
        given = {name: value for name, value in options.items() if value is not None}
        if isinstance(model, str | Mapping):
            model = LatentClassModel.from_json(model)
        is_ours, is_fitted = isinstance(model, LatentClassModel), _is_fitted(model)
        if is_fitted and (unused := given.keys() - (set() if is_ours else {"missing"})):
            raise DefinitionError(
                f"A fitted model is used as it is, so {listing(unused)} cannot be set."
            )
        if model is not None and not is_ours and "n_components" in given:
            raise DefinitionError("Set the class count on the model itself, not by n_components.")
        if is_ours:
            settings = model if is_fitted else clone(model).set_params(**given)
        else:
            settings = LatentClassModel(random_state=as_seed(random_state), **given)
        settings.check_parameters()
        return cls(settings if is_ours or model is None else model, settings, is_fitted, given)

    @property
    def columns(self) -> list[str] | None:
        """The indicators that a fitted model needs, where it knows them."""
        names = getattr(self.model, "columns_", getattr(self.model, "feature_names_in_", None))
        return None if names is None else list(names)

    def fit(self, table: Table, columns: Sequence[str]) -> LatentClassModel | Clusterer:
        settings = self.settings
        if isinstance(self.model, LatentClassModel | Clusterer):
            if self.is_fitted:
                return self.model
            key = ("fit", frozenset(columns), repr(settings.get_params()))
            return table.remember(key, lambda: settings.fit_table(table, columns))
        clusterer = Clusterer(self.model, columns)
        if self.is_fitted:
            return clusterer
        continuous, seed = self.options.get("continuous"), as_seed(settings.random_state)
        return clusterer.fit(table, continuous, settings.n_bins, settings.missing, seed)

    def level_codings(self, table: Table, columns: Sequence[str]) -> tuple[Coding, ...]:
        """Levels for comparing each indicator alone. They come from this table, not from a fitted
        model, so that a gap in levels which the model never saw still shows."""
        return self.settings.choose_indicators(table, columns, "bins").codings


def count_classes(
    model: LatentClassModel | Clusterer, table: Table, groups: Groups, soft: bool
) -> Counts:
    if isinstance(model, Clusterer):
        return model.class_counts(table, groups, soft=soft)
    return table.class_counts(groups, model.scorer_for(table), soft=soft)


def count_at_each_size(
    model: LatentClassModel, table: Table, groups: Groups, soft: bool
) -> dict[int, Counts]:
    """Groups x classes at each other count that the fit tried; on a sample, if it used one."""
    others = {k: scorer for k, scorer in model.candidates_.items() if k != model.n_components_}
    if others and model.sampled_:
        columns = [*groups.columns, *model.columns_]
        table = table.sample(columns, MAX_CELLS, as_seed(model.random_state), groups)
    return {k: table.class_counts(groups, scorer, soft=soft) for k, scorer in others.items()}


def unseen_notes(model: LatentClassModel, table: Table, per_indicator: bool) -> list[str]:
    """Count what a frozen model cannot read, and refuse if that leaves a column unchecked."""
    unseen = model.count_unseen(table)
    if unseen and not per_indicator:
        n_rows = table.groups([]).counts.rows.sum()
        if blind := [column for column, n_unseen in unseen.items() if n_unseen > n_rows / 2]:
            raise DataError(f"Most rows of {listing(blind)} have levels that the model never saw.")
    return [
        f"{quoted(column)} has {counted(n_unseen, 'row')} at levels that the model never saw."
        for column, n_unseen in unseen.items()
    ]


def main_axis_order(profiles: pd.DataFrame) -> list[int]:
    """The classes along the first principal axis of their profiles, so that like lies by like."""
    traits = profiles.to_numpy().T
    traits = traits - traits.mean(axis=0)
    traits /= np.maximum(np.abs(traits).max(axis=0), 1.0)
    position = np.linalg.svd(traits, full_matrices=False)[0][:, 0]
    return [int(k) for k in np.argsort(position * np.copysign(1, -position[0]), kind="stable")]


def _is_fitted(model: Any) -> bool:
    if isinstance(model, Clusterer):
        return True
    try:
        check_is_fitted(model)
    except (AttributeError, NotFittedError, TypeError):
        return False
    return True
