"""The methods of `fairdisc debias`: from a pre-processor to the columns to drop and the weights."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Flags, Floats
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.cli._options import read_labels
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.gates import ExpectMaxGroupDiscrepancyToBeBelow
from fairdisc_plugins.measures import find_proxies
from fairdisc_plugins.preprocessing import (
    CutoffWarning,
    LatentClassReweighing,
    SensitiveAttributeRemover,
    TunedDebiaser,
    as_sample_weight,
)
from fairdisc_plugins.preprocessing._raking import effective_rows
from fairdisc_plugins.roles import Scope, choose_scope, default_indicators, read_outcomes
from fairdisc_plugins.tables import MemoryTable, WeightType, frame_table, summarise_weights

_FORMAT, _VERSION = "fairdisc-changes", 1
_APART, _HARDLY_LESS = 0.1, 0.9
_MEASURES = {
    "accuracy": "Held-out accuracy of a linear model",
    "demographic_parity": "Its gap in selection",
    "tpr_gap": "Its gap in true positives",
    "tnr_gap": "Its gap in true negatives",
}


@dataclass(frozen=True, eq=False)
class Job:
    frame: pd.DataFrame
    table: MemoryTable
    scope: Scope
    keep: list[str]
    weights: Floats | None
    seed: int

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        *,
        target: str | None,
        favorable: list[str] | None,
        keep: list[str],
        ignore: list[str],
        weights: str | None,
        weight_type: WeightType | None,
        seed: int,
        **roles: Any,
    ) -> Self:
        table, base = frame_table(frame), None
        if weights is not None:
            [name] = table.resolve(weights)
            base = table.column(name).numbers
            if summarise_weights(base).reading(quoted(name), weight_type) == "sampling":
                base = as_sample_weight(base)
            ignore = [*ignore, weights]
        labels = read_labels(favorable, table, target)
        scope = choose_scope(table, target=target, favorable_label=labels, ignore=ignore, **roles)
        if not scope.features:
            raise DataError("There is nothing to fix: no other column holds usable values.")
        return cls(frame, table, scope, table.resolve(keep), base, seed)

    @property
    def inputs(self) -> pd.DataFrame:
        """What a pre-processor sees. Identifiers and the target pass by it."""
        return self.frame[[*self.scope.sensitive, *self.scope.features]]

    @property
    def shared(self) -> dict[str, Any]:
        return {"group_bins": self.scope.group_bins or None}

    def outcomes(self) -> tuple[Flags, Flags]:
        """For each row, whether its outcome is favourable, and whether it has one."""
        outcomes = read_outcomes(self.table, str(self.scope.target), self.scope.favorable)
        codes = self.table.codes([outcomes.coding])[:, 0]
        return outcomes.is_favorable[codes], outcomes.is_known[codes]

    @property
    def kept_features(self) -> list[str]:
        return [name for name in self.keep if name in self.scope.features]


@dataclass(frozen=True, eq=False)
class Fix:
    settings: dict[str, Any]
    removed: dict[str, str] = field(default_factory=dict)
    """Each column, with the reason."""
    weights: Floats | None = None
    effects: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Each measure, before and after."""
    notes: list[str] = field(default_factory=list)

    @property
    def effective_rows(self) -> int | None:
        return None if self.weights is None else round(effective_rows(self.weights))

    def keeping(self, columns: list[str]) -> Self:
        if not (kept := [name for name in columns if name in self.removed]):
            return self
        removed = {name: why for name, why in self.removed.items() if name not in kept}
        note = f"Kept {listing(kept)} so that you can check the result. Do not train on those."
        return replace(self, removed=removed, notes=[*self.notes, note])

    def record(self, job: Job, weight_column: str) -> dict[str, Any]:
        """Aggregates only, as plain values."""
        scope, weights = job.scope, self.weights
        return {
            "format": _FORMAT,
            "version": _VERSION,
            "rows": len(job.frame),
            "sensitive": scope.sensitive,
            "group_bins": scope.group_bins,
            "target": scope.target,
            "favorable": scope.favorable,
            "settings": self.settings | {"keep": job.keep, "seed": job.seed},
            "removed": self.removed,
            "copied_unexamined": list(scope.left_out),
            "weights": None if weights is None else _summary(weights, weight_column),
            "effects": {
                name: {"before": _plain(before), "after": _plain(after)}
                for name, (before, after) in self.effects.items()
            },
            "notes": self.notes,
        }


def remove(job: Job, threshold: float = 0.2) -> Fix:
    remover = SensitiveAttributeRemover(
        job.scope.sensitive, threshold=threshold, keep=job.kept_features, **job.shared
    )
    remover.fit(job.inputs, sample_weight=job.weights)
    if set(remover.kept_) <= set(job.scope.sensitive):
        raise DataError("Every other column is a proxy. Raise --threshold, or name some in --keep.")
    reasons = {name: str(remover.explanation_["reason"][name]) for name in remover.removed_}
    return Fix({"threshold": threshold}, reasons, notes=job.scope.notes)


def reweigh(job: Job, by_label: bool = False) -> Fix:
    scope, indicators = job.scope, job.scope.indicators
    if not indicators:
        scan = find_proxies(job.inputs, sensitive=scope.sensitive, **job.shared)
        indicators = default_indicators(
            job.table, scope.features, scan.proxies, scan.near_duplicates
        )
    if not indicators:
        raise DataError("No column can serve as an indicator. Name some with --indicators.")
    reweigher = LatentClassReweighing(
        scope.sensitive,
        indicators=indicators,
        by_label=by_label,
        random_state=job.seed,
        **job.shared,
    )
    inputs = job.frame[[*scope.sensitive, *indicators]]
    is_favorable = None
    if by_label:
        is_favorable, is_known = job.outcomes()
        if not is_known.all():
            raise DataError(f"--by-label needs {quoted(scope.target)} in every row.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups overlap")  # It is among the notes.
        _, weights = reweigher.fit_transform(inputs, is_favorable, sample_weight=job.weights)
    before, after = reweigher.discrepancy_before_, reweigher.discrepancy_after_
    if after > _APART and (after > _HARDLY_LESS * before or _fails(job, reweigher, weights)):
        raise DataError(
            f"The groups overlap too little for weights to balance them: the discrepancy is "
            f"{before:.3f} before and {after:.3f} after, and should be at most {_APART}. Choose "
            "other --indicators, drop the proxies with --method remove, or merge small groups."
        )
    return Fix(
        {"indicators": indicators, "by_label": by_label},
        weights=np.asarray(weights, float),
        effects={"Discrepancy": (before, after)},
        notes=list(dict.fromkeys([*scope.notes, *reweigher.notes_])),
    )


def tuned(job: Job, **given: Any) -> Fix:
    goal = {} if "min_ratio" in given else {"max_gap": 0.05}
    settings: dict[str, Any] = goal | {"metric": "demographic_parity"} | given
    scope = job.scope
    is_favorable, is_known = job.outcomes()
    weights = np.ones(len(is_known)) if job.weights is None else job.weights.copy()
    debiaser = TunedDebiaser(
        scope.sensitive,
        **settings,
        favorable_label=True,
        keep=job.kept_features,
        random_state=job.seed,
        **job.shared,
    )
    with warnings.catch_warnings(action="ignore", category=CutoffWarning):  # It is among the notes.
        _, weights[is_known] = debiaser.fit_transform(
            job.inputs[is_known], is_favorable[is_known], sample_weight=weights[is_known]
        )
    notes = [*scope.assumptions, *scope.notes, *debiaser.notes_]
    if n_unknown := int((~is_known).sum()):
        notes.append(
            f"The weights are left alone for {counted(n_unknown, 'row')} with no "
            f"{quoted(scope.target)}."
        )
    first, best = debiaser.frontier_.iloc[0], debiaser.best_
    reasons = dict.fromkeys(debiaser.removed_, "The most accurate model within the gap omits it.")
    return Fix(
        settings | {"strength": float(best["strength"])},
        reasons | dict.fromkeys(scope.sensitive, "It is sensitive."),
        weights,
        {text: (first[name], best[name]) for name, text in _MEASURES.items()},
        notes,
    )


FIXES: dict[str, Callable[..., Fix]] = {"remove": remove, "reweigh": reweigh, "tuned": tuned}


def _fails(job: Job, reweigher: LatentClassReweighing, weights: Floats) -> bool:
    """Whether the weighted groups are still apart beyond chance, as a tiny one alone is not."""
    gate = ExpectMaxGroupDiscrepancyToBeBelow(
        group_columns=job.scope.sensitive, model=reweigher.model_, threshold=_APART, **job.shared
    )
    return gate.run(frame_table(job.frame, weights, "sampling")).verdict.outcome == "fail"


def _summary(weights: Floats, column: str) -> dict[str, Any]:
    return {
        "column": column,
        "smallest": float(weights.min()),
        "largest": float(weights.max()),
        "n_zero": int((weights == 0).sum()),
        "effective_rows": round(effective_rows(weights)),
    }


def _plain(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
