"""A baseline for drift: a frozen model, and each group's class and indicator counts."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fairdisc_plugins._utils.arguments import check_choice
from fairdisc_plugins._utils.arrays import Ints
from fairdisc_plugins._utils.stored import reading, require
from fairdisc_plugins._utils.wording import counted, listing
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.latent import LatentClasses
from fairdisc_plugins.measures.discrepancy._measure import group_discrepancy
from fairdisc_plugins.measures.discrepancy._result import Assignment, DiscrepancyResult
from fairdisc_plugins.measures.drift._rare import merge_levels, without_rare_labels
from fairdisc_plugins.roles import ComparedGroups
from fairdisc_plugins.stats.distances import Distance
from fairdisc_plugins.tables import (
    Categories,
    Coding,
    Counts,
    Groups,
    coding_from_json,
    coding_to_json,
)

_FORMAT, _VERSION = "fairdisc-baseline", 2


@dataclass(frozen=True, eq=False, repr=False)
class Baseline:
    """A discrepancy result that can be stored, and that later batches are compared with.

    It names no group or level that under five rows have.
    """

    result: DiscrepancyResult

    def __post_init__(self) -> None:
        _ = self.classes
        object.__setattr__(self, "result", without_rare_labels(self.result))

    @property
    def classes(self) -> LatentClasses:
        if not isinstance(self.result.fitted, LatentClasses):
            raise DefinitionError("A baseline needs a LatentClassModel, which can be stored.")
        return self.result.fitted

    @classmethod
    def fit(cls, data: Any, **options: Any) -> Self:
        """Take a baseline of some data. The arguments are those of `group_discrepancy`."""
        return cls(group_discrepancy(data, **options))

    @classmethod
    def read(cls, baseline: Baseline | DiscrepancyResult | str | Mapping[str, Any]) -> Baseline:
        """Accept a baseline in any of its forms."""
        if isinstance(baseline, DiscrepancyResult):
            return cls(baseline)
        return baseline if isinstance(baseline, Baseline) else cls.from_json(baseline)

    def to_json(self) -> str:
        result = self.result
        document = {
            "format": _FORMAT,
            "version": _VERSION,
            "model": self.classes.to_dict(),
            "distance": result.distance,
            "assignment": result.assignment,
            "group_columns": [coding_to_json(coding) for coding in result.groups.codings],
            "group_codes": result.groups.codes.tolist(),
            "class_order": result.class_names,
            "class_counts": _counts_to_json(result.class_counts),
            "indicators": [
                coding_to_json(coding) | {"counts": _counts_to_json(counts)}
                for coding, counts in result.level_counts.items()
            ],
        }
        if None in result.left_out:
            document["dropped"] = _counts_to_json(result.left_out[None])
        return json.dumps(document, allow_nan=False, separators=(",", ":"))

    @classmethod
    def from_json(cls, stored: str | Mapping[str, Any]) -> Self:
        with reading(stored, _FORMAT, _VERSION) as document:
            model = LatentClasses.from_json(document["model"])
            check_choice("distance", document["distance"], Distance)
            check_choice("assignment", document["assignment"], Assignment)
            codings = tuple(map(coding_from_json, document["group_columns"]))
            codes = np.array(document["group_codes"], np.intp)
            sound = codes.ndim == 2 and codes.shape[1] == len(codings) > 0
            sound = sound and ((codes >= 0) & (codes <= [c.unseen_code for c in codings])).all()
            require(
                sound and len(np.unique(codes, axis=0)) == len(codes) > 1, "its groups are wrong"
            )
            order = [int(k) for k in document["class_order"]]
            require(
                sorted(order) == list(range(model.n_classes)), "its classes are not the model's"
            )
            classes = _counts_from_json(document["class_counts"], (len(codes), len(order)))
            require(classes.weight.any(axis=1).all(), "a group has no rows")
            levels: dict[Coding, Counts] = {}
            for entry in document["indicators"]:
                coding = coding_from_json(entry)
                counts = _counts_from_json(entry["counts"], (len(codes), coding.n_codes))
                merged, places = _merged(coding)
                levels[merged] = merge_levels(counts, places, merged.n_codes)
            columns = sorted(coding.column for coding in levels)
            require(columns in ([], sorted(model.columns)), "its indicators are not the model's")
            groups, merge = _compared_groups(codings, codes, classes)
            left_out: dict[str | None, Counts] = {}
            if "dropped" in document:
                left_out[None] = merge(_counts_from_json(document["dropped"], (len(codes),)))
            result = DiscrepancyResult(
                groups=groups,
                class_counts=merge(classes),
                class_names=order,
                level_counts={coding: merge(counts) for coding, counts in levels.items()},
                left_out=left_out,
                distance=document["distance"],
                assignment=document["assignment"],
                fitted=model,
            )
        return cls(result)

    def __repr__(self) -> str:
        groups = self.result.groups
        return (
            f"Baseline of {counted(groups.counts.rows.sum(), 'row')} in {len(groups)} groups of "
            f"{listing(groups.columns)}, with a discrepancy of {self.result.value:.3f}"
        )


def _merged(coding: Coding) -> tuple[Coding, Ints]:
    """With the labels that only version 1 told apart as one, and each old code's new one."""
    return (
        coding.merged() if isinstance(coding, Categories) else (coding, np.arange(coding.n_codes))
    )


def _compared_groups(
    codings: tuple[Coding, ...], codes: Ints, classes: Counts
) -> tuple[ComparedGroups, Callable[[Counts], Counts]]:
    """The groups, and what turns stored counts into theirs. Version 1 may hold rare groups, and
    groups whose labels now count as one."""
    codings, new_codes = zip(*map(_merged, codings), strict=True)
    codes = np.column_stack([new[old] for new, old in zip(new_codes, codes.T, strict=True)])
    distinct, places = np.unique(codes, axis=0, return_inverse=True)
    members = np.arange(len(distinct))[:, None] == places.ravel()

    def joined(counts: Counts) -> Counts:
        return counts.map(lambda values: members @ values)

    sizes = joined(classes.sum(axis=1))
    # Soft classes share each row, and their sum must not fall just short of a limit.
    groups = ComparedGroups.of(Groups(codings, distinct, replace(sizes, rows=sizes.rows.round(6))))
    return groups, lambda counts: groups.merge(joined(counts))


def _counts_to_json(counts: Counts) -> dict[str, Any]:
    """Weights are stored only where they are not just the rows."""
    stored = {"rows": counts.rows.tolist()}
    if not np.array_equal([counts.rows] * 2, [counts.weight, counts.weight_sq]):
        stored |= {"weight": counts.weight.tolist(), "weight_sq": counts.weight_sq.tolist()}
    return stored


def _counts_from_json(stored: Mapping[str, Any], shape: tuple[int, ...]) -> Counts:
    keys = ("rows", "weight", "weight_sq") if len(stored) > 1 else ("rows",)
    arrays = np.array([stored[key] for key in keys], float)
    require(arrays.shape[1:] == shape, "a table of counts has the wrong shape")
    require((np.isfinite(arrays) & (arrays >= 0)).all(), "a count is negative or not a number")
    return Counts(*arrays) if len(keys) > 1 else Counts.of_rows(arrays[0])
