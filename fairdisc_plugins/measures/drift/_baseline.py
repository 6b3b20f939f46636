"""A baseline for drift: a frozen model, and each group's class and indicator counts."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fairdisc_plugins._utils.arguments import check_choice
from fairdisc_plugins._utils.stored import reading, require
from fairdisc_plugins._utils.wording import counted, listing
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.latent import LatentClasses
from fairdisc_plugins.measures.discrepancy._measure import group_discrepancy
from fairdisc_plugins.measures.discrepancy._result import Assignment, DiscrepancyResult
from fairdisc_plugins.roles import ComparedGroups
from fairdisc_plugins.stats.distances import Distance
from fairdisc_plugins.tables import Coding, Counts, coding_from_json, coding_to_json

_FORMAT, _VERSION = "fairdisc-baseline", 1


@dataclass(frozen=True, eq=False, repr=False)
class Baseline:
    """A discrepancy result that can be stored, and that later batches are compared with."""

    result: DiscrepancyResult

    def __post_init__(self) -> None:
        _ = self.classes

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
    def read(cls, baseline: "Baseline | DiscrepancyResult | str | Mapping[str, Any]") -> "Baseline":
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
                levels[coding] = _counts_from_json(entry["counts"], (len(codes), coding.n_codes))
            columns = sorted(coding.column for coding in levels)
            require(columns in ([], sorted(model.columns)), "its indicators are not the model's")
            result = DiscrepancyResult(
                groups=ComparedGroups(codings, codes, classes.sum(axis=1)),
                class_counts=classes,
                class_names=order,
                level_counts=levels,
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


def _counts_to_json(counts: Counts) -> dict[str, Any]:
    """Weights are stored only where they are not just the rows."""
    stored = {"rows": counts.rows.tolist()}
    if not np.array_equal([counts.rows] * 2, [counts.weight, counts.weight_sq]):
        stored |= {"weight": counts.weight.tolist(), "weight_sq": counts.weight_sq.tolist()}
    return stored


def _counts_from_json(stored: Mapping[str, Any], shape: tuple[int, int]) -> Counts:
    keys = ("rows", "weight", "weight_sq") if len(stored) > 1 else ("rows",)
    arrays = np.array([stored[key] for key in keys], float)
    require(arrays.shape[1:] == shape, "a table of counts has the wrong shape")
    require((np.isfinite(arrays) & (arrays >= 0)).all(), "a count is negative or not a number")
    return Counts(*arrays) if len(keys) > 1 else Counts.of_rows(arrays[0])
