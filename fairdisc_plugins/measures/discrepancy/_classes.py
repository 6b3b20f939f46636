"""Get the classes for a discrepancy: choose the model, fit it if need be, and count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fairdisc_plugins import latent
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.latent import LatentClasses, Settings
from fairdisc_plugins.measures.discrepancy._clusterer import Clusterer
from fairdisc_plugins.tables import MAX_CELLS, Coding, Counts, Groups, Table

Fitted = LatentClasses | Clusterer


@dataclass(frozen=True)
class ClassModel:
    """What the user passed as `model=`, with the options that were given beside it."""

    model: Any
    """Fitted classes or another library's clusterer; None if our own are still to be fitted."""
    settings: Settings
    is_fitted: bool
    options: Mapping[str, Any]

    @classmethod
    def of(cls, model: Any, random_state: Any, **options: Any) -> ClassModel:
        given = {name: value for name, value in options.items() if value is not None}
        if isinstance(model, str | Mapping):
            model = LatentClasses.from_json(model)
        elif not isinstance(model, Fitted | None) and isinstance(model, latent.LatentClassModel):
            if not _is_fitted(model):
                return cls(None, replace(model.settings(), **given), False, given)
            model = model.fitted_
        is_ours, is_fitted = isinstance(model, LatentClasses), _is_fitted(model)
        if is_fitted and (unused := given.keys() - (set() if is_ours else {"missing"})):
            raise DefinitionError(
                f"A fitted model is used as it is, so {listing(unused)} cannot be set."
            )
        if model is not None and "n_components" in given:
            raise DefinitionError("Set the class count on the model itself, not by n_components.")
        if is_ours:
            return cls(model, model.settings, True, given)
        return cls(model, Settings(random_state=as_seed(random_state), **given), is_fitted, given)

    @property
    def columns(self) -> list[str] | None:
        """The indicators that a fitted model needs, where it knows them."""
        if isinstance(self.model, Fitted):
            return self.model.columns
        names = getattr(self.model, "feature_names_in_", None)
        return None if names is None else list(names)

    def fit(self, table: Table, columns: Sequence[str]) -> Fitted:
        settings = self.settings
        if isinstance(self.model, Fitted):
            return self.model
        if self.model is None:
            key = ("fit", frozenset(columns), repr(settings))
            return table.remember(key, lambda: latent.fit_classes(table, columns, settings))
        clusterer = Clusterer(self.model, columns)
        if self.is_fitted:
            return clusterer
        continuous, seed = self.options.get("continuous"), as_seed(settings.random_state)
        return clusterer.fit(table, continuous, settings.n_bins, settings.missing, seed)

    def level_codings(self, table: Table, columns: Sequence[str]) -> tuple[Coding, ...]:
        """Levels for comparing each indicator alone. They come from this table, not from a fitted
        model, so that a gap in levels which the model never saw still shows."""
        return self.settings.choose_indicators(table, columns, "bins").codings


def count_classes(model: Fitted, table: Table, groups: Groups, soft: bool) -> Counts:
    if isinstance(model, Clusterer):
        return model.class_counts(table, groups, soft=soft)
    return table.class_counts(groups, model.scorer_for(table), soft=soft)


def count_at_each_size(
    model: LatentClasses, table: Table, groups: Groups, soft: bool, ordered: bool = False
) -> dict[int, Counts]:
    """Groups x classes at each other count that the fit tried; on a sample, if it used one.

    If `ordered`, each count's classes lie along their main axis.
    """
    others = {k: mixture for k, mixture in model.candidates.items() if k != model.n_classes}
    if others and model.sampled:
        columns = [*groups.columns, *model.columns]
        table = table.sample(columns, MAX_CELLS, as_seed(model.settings.random_state), groups)
    counts = {k: table.class_counts(groups, other.scorer, soft=soft) for k, other in others.items()}
    return {k: counts[k][:, others[k].main_axis_order()] for k in counts} if ordered else counts


def unseen_notes(model: LatentClasses, table: Table) -> list[str]:
    return [
        f"{quoted(column)} has {counted(n_unseen, 'row')} at levels that the model never saw."
        for column, n_unseen in model.count_unseen(table).items()
    ]


def _is_fitted(model: Any) -> bool:
    if isinstance(model, Fitted | None):
        return model is not None
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except AttributeError, NotFittedError, TypeError:
        return False
    return True
