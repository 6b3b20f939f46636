"""The shares that a user expects: stated, or those of a baseline."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arguments import as_list
from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.wording import argument, quoted
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.measures.discrepancy._result import DiscrepancyResult
from fairdisc_plugins.measures.drift._baseline import Baseline
from fairdisc_plugins.tables import Coding, Counts, Label, as_label, label_key

_ROUNDING = 0.02
"""How far from one the stated shares may add up."""


@dataclass(frozen=True, eq=False)
class Expected:
    labels: list[Label]
    shares: Floats
    """Among the rows that have a label."""
    sample: Counts | None = None
    """A baseline's groups x (the other rows, the group's own)."""
    unlabelled_share: float = 0.0
    codings: tuple[Coding, ...] = ()


def read_expected(expected: Any) -> Expected:
    is_stored = isinstance(expected, Mapping) and expected.get("format") == "fairdisc-baseline"
    if is_stored or isinstance(expected, Baseline | DiscrepancyResult | str):
        return _of_baseline(Baseline.read(expected).result)
    if not isinstance(expected, Mapping | pd.Series):
        raise DefinitionError(
            f"{argument('expected')} must map each group to its share, or be a Baseline."
        )
    labels, shares = [], {}
    for name, share in expected.items():
        parts = as_list(name)
        if not parts or None in map(label_key, parts):
            raise DefinitionError(
                "The missing label cannot have an expected share: shares are among the rows that "
                "have a label."
            )
        label = (
            as_label(parts[0]) if len(parts) == 1 else " & ".join(map(str, map(as_label, parts)))
        )
        if isinstance(share, bool) or not (
            isinstance(share, Real) and 0 <= float(share) < math.inf
        ):
            raise DefinitionError(
                f"The expected share of {quoted(label)} must be from 0 to 1; got {share!r}."
            )
        if group_key(label) in shares:
            raise DefinitionError(f"{quoted(label)} is expected twice, in one spelling or another.")
        labels.append(label)
        shares[group_key(label)] = float(share)
    values = np.array(list(shares.values()))
    if abs(values.sum() - 1) > _ROUNDING + 1e-9:
        raise DefinitionError(
            f"The expected shares must add up to 1, and add up to {values.sum():g}. Give every "
            "group, each as a fraction."
        )
    if np.count_nonzero(values) < 2:
        raise DefinitionError("At least two groups must have an expected share above 0.")
    return Expected(labels, values / values.sum())


def group_key(label: Label) -> tuple[str | None, ...]:
    """What two spellings of a group, or of an intersection such as `Black & Female`, share."""
    return tuple(map(label_key, str(label).split(" & ")))


def own_and_rest(counts: Counts, total: Counts) -> Counts:
    """Groups x (the other rows, the group's own)."""
    return (total - counts)[:, None].beside(counts[:, None])


def _of_baseline(result: DiscrepancyResult) -> Expected:
    groups, counts = result.groups, result.class_counts.sum(axis=1)
    if None in result.left_out:
        counts += result.left_out[None]
    named = np.flatnonzero(~groups.is_missing & ~groups.is_pool)
    sample = own_and_rest(counts[named], counts[~groups.is_missing].sum())
    unlabelled = float(counts.shares[groups.is_missing].sum())
    labels = [groups.labels[g] for g in named]
    return Expected(labels, sample.shares[:, 1], sample, unlabelled, groups.codings)
