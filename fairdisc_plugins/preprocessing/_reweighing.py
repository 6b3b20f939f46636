"""Weights that give every group the same latent class shares."""

import copy
import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.frozen import FrozenEstimator

from fairdisc_plugins._utils.arguments import Columns, check_number
from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.latent import LatentClassModel
from fairdisc_plugins.measures import group_discrepancy
from fairdisc_plugins.preprocessing._inputs import (
    FrameEstimator,
    Labels,
    label_array,
    read_weights,
    weighted,
)
from fairdisc_plugins.preprocessing._raking import Margin, Raking, effective_rows, equal_shares
from fairdisc_plugins.roles import MIN_GROUP_ROWS, GroupBins, find_groups, without_identifiers
from fairdisc_plugins.tables import MemoryTable, frame_table

_STILL_APART = 0.05


class LatentClassReweighing(FrameEstimator):
    """Weigh rows so that every group has the same class shares, and the same on each indicator.

    This balances the data. It does not close a classifier's gap: `TunedDebiaser` does that.

    Parameters
    ----------
    groups, group_bins, random_state
        As in `group_discrepancy`. Groups may be index levels.
    indicators
        By default, those of a fitted `model`, or else every other column but identifiers.
    model
        A `LatentClassModel`, which may be in a `FrozenEstimator`, or its JSON. A fitted one is used
        as it is, and stays fitted in a clone.
    rake
        Whether to equalise each indicator too. Equal class shares alone leave them apart.
    by_label
        Whether to equalise the shares of `y` too.
    max_weight
        No row's weight is multiplied by more than this, or divided by more than its square.

    Attributes
    ----------
    model_, indicators_
    discrepancy_before_, discrepancy_after_
        What the discrepancy gate observes under `model_`, without and with the weights.
    effective_sample_size_
        Kish's (Σw)² / Σw².
    n_capped_
        The rows whose weight is held at a limit.
    missing_classes_
        For each group that lacks some class, those classes. No weight can supply them.
    notes_
        Sentences on whatever could not be balanced.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> reweigher = LatentClassReweighing("sex", indicators=["age", "education", "occupation"])
    >>> X, weights = reweigher.fit_transform(load_adult())
    >>> reweigher.discrepancy_after_ < 0.001
    True
    """

    def __init__(
        self,
        groups: Columns,
        *,
        indicators: Columns | None = None,
        model: Any = None,
        rake: bool = True,
        by_label: bool = False,
        max_weight: float = 20.0,
        group_bins: GroupBins = None,
        random_state: Any = 0,
    ) -> None:
        self.groups = groups
        self.indicators = indicators
        self.model = model
        self.rake = rake
        self.by_label = by_label
        self.max_weight = max_weight
        self.group_bins = group_bins
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self.fit_transform(X, y, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> tuple[Any, Floats]:
        """`X` unchanged, and a weight for each row, which includes `sample_weight`."""
        cap = check_number("max_weight", self.max_weight, low=1)
        model = _read_model(self.model)
        frame, table, base = self._read_training(X, sample_weight)
        measured = weighted(frame, table, base)
        options: dict[str, Any] = {"groups": self.groups, "group_bins": self.group_bins}
        before = group_discrepancy(
            measured,
            indicators=self._choose_indicators(table, model),
            model=model,
            random_state=self.random_state,
            **options,
        )
        self.model_ = before.model
        # A result pools the rarest groups, but each of their rows needs a weight too.
        self._groups = find_groups(measured, table.resolve(self.groups), self.group_bins)
        self.indicators_ = table.resolve(self.model_.columns_)
        codings = self.model_.choose_indicators(measured, self.indicators_, "bins").codings
        self._codings = codings if self.rake else ()
        self._labels = Labels.of(y, None) if self.by_label else None

        group, levels = table.group_of_rows(self._groups), self._levels(table, y)
        places, n_groups = _places(group, levels), len(self._groups)
        used, sizeable = base > 0, self._groups.counts.rows >= MIN_GROUP_ROWS
        aim = partial(
            equal_shares,
            totals=np.bincount(group[used], base[used], n_groups) + 0.0,
            sets_target=sizeable | (sizeable.sum() < 2),
        )
        margins = [
            Margin(own[used], (n_groups, size), base[used], aim)
            for own, (_, size) in zip(places, levels, strict=True)
        ]
        self._raking = Raking.fit(margins, cap)
        factors = self._raking.factors(places)
        weights = base * factors

        after = group_discrepancy(
            frame_table(frame, weights, "sampling"), model=self.model_, **options
        )
        self.discrepancy_before_, self.discrepancy_after_ = before.value, after.value
        self.effective_sample_size_ = effective_rows(weights)
        self.n_capped_ = int(np.isclose(factors[used, None], [cap, cap**-2]).any(axis=1).sum())
        lacks = (before.class_counts.rows == 0) & before.class_counts.rows.any(axis=0)
        self.missing_classes_ = {
            label: np.flatnonzero(row).tolist()
            for label, row in zip(before.groups.labels, lacks, strict=True)
            if row.any()
        }
        self.notes_ = [
            f"{quoted(label)} has no row in class {listing(classes, quote=False)}."
            for label, classes in self.missing_classes_.items()
        ]
        if self.n_capped_:
            self.notes_.append(f"The weights of {counted(self.n_capped_, 'row')} are capped.")
        if (left := after.value if self.rake else after.max) > _STILL_APART:
            self.notes_.append(
                f"The groups overlap too little to be balanced: a discrepancy of {left:.3f} is "
                "left. Merge small groups, use fewer indicators, or raise max_weight."
            )
            warnings.warn(self.notes_[-1], stacklevel=2)
        return X, weights

    def weights_for(self, X: Any, y: Any = None, sample_weight: Any = None) -> Floats:
        """Weights for other rows, by the fitted factors. `y` is needed only with `by_label`."""
        frame = self._read(X)
        table = frame_table(frame)
        base = read_weights(frame, table.n_rows, sample_weight)
        group = table.group_of_rows(self._groups)
        if n_new := int(np.count_nonzero((group < 0) & (base > 0))):
            raise DataError(f"The fit never saw the group of {counted(n_new, 'row')}.")
        return base * self._raking.factors(_places(group, self._levels(table, y)))

    def __sklearn_clone__(self) -> Self:
        """A fitted `model` stays fitted, or the clone would weigh by classes of its own."""
        fresh: Self = super().__sklearn_clone__()
        if isinstance(self.model, LatentClassModel) and hasattr(self.model, "fitted_"):
            fresh.model = copy.copy(self.model)
        return fresh

    def _choose_indicators(self, table: MemoryTable, model: Any) -> Columns | None:
        knows_them = isinstance(model, str | dict) or hasattr(model, "columns_")
        if self.indicators is not None or knows_them:
            return self.indicators
        others = [name for name in table.columns if name not in table.resolve(self.groups)]
        return without_identifiers(table, others)[0]

    def _levels(self, table: MemoryTable, y: Any) -> list[tuple[Ints, int]]:
        """For each margin, the rows' levels and how many there can be."""
        scorer = self.model_.scorer_for(table)
        batches = scorer.in_batches(table.codes(scorer.codings), table.numbers(scorer.numbers))
        classes = np.concatenate([scores.argmax(axis=1) for _, scores in batches])
        margins = [(classes, self.model_.n_components_)]
        if self._labels is not None:
            margins.append((self._labels.is_favorable(label_array(y, table.n_rows)) + 0, 2))
        codes = table.codes(self._codings).T
        return margins + [(x, c.n_codes) for x, c in zip(codes, self._codings, strict=True)]


def _read_model(given: Any) -> Any:
    is_frozen = isinstance(given, FrozenEstimator)
    model = given.estimator if is_frozen else given
    if not isinstance(model, LatentClassModel | str | dict | None):
        raise DefinitionError("model must be a LatentClassModel, frozen or not, or its JSON.")
    if not (isinstance(model, LatentClassModel) and hasattr(model, "fitted_")):
        if is_frozen:
            raise DefinitionError("A frozen model must be fitted first.")
        return model
    now, then = vars(model.settings()), vars(model.fitted_.settings)
    if changed := [name for name in now if name != "n_jobs" and now[name] != then[name]]:
        raise DefinitionError(
            f"A fitted model is used as it is, so its new {listing(changed)} would have no effect. "
            "Fit it again, or pass one that is not fitted."
        )
    return model


def _places(group: Ints, levels: list[tuple[Ints, int]]) -> list[Ints]:
    return [np.where(group < 0, -1, group * size + own) for own, size in levels]
