"""Check a discrepancy: against a reference matrix, and against a model's error rates."""

import math
from dataclasses import dataclass
from itertools import permutations
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from fairdisc_plugins._utils.arguments import check_choice, check_count
from fairdisc_plugins._utils.arrays import Floats, Ints, ratio
from fairdisc_plugins._utils.compile import kernel
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures import DiscrepancyResult, PredictionGaps
from fairdisc_plugins.tables import label_key

Rate = Literal["fpr", "fnr", "error", "selection_rate"]

_KINDS = ["pearson", "spearman"]
_VALUES_PER_STEP = 2**24


@dataclass(frozen=True, eq=False, repr=False)
class Agreement:
    """How closely two groups x groups matrices rise and fall together."""

    overall: pd.DataFrame
    """For Pearson and Spearman: the `correlation` over the pairs, its one-sided Mantel `p_value`,
    and the paper's `flattened` correlation, which counts each pair twice and the diagonal too."""
    by_row: pd.DataFrame
    """Each group's correlations, with the diagonal included as in the paper's Table B.1."""
    pairs: pd.DataFrame
    """Both values for each pair of groups, largest discrepancy first."""
    n_orders: int
    """How many orders of the groups the test tried. No p-value can be under 1 / `n_orders`."""
    notes: list[str]

    @property
    def pearson(self) -> float:
        return float(self.overall["correlation"]["pearson"])

    @property
    def spearman(self) -> float:
        return float(self.overall["correlation"]["spearman"])

    @property
    def p_value(self) -> float:
        """The Mantel test's p-value for `pearson`."""
        return float(self.overall["p_value"]["pearson"])

    @property
    def same_widest_pair(self) -> bool:
        """Whether the pair with the largest discrepancy is also furthest apart in the other."""
        other = self.pairs.iloc[:, -1]
        return bool(other.iloc[0] == other.max())

    def __repr__(self) -> str:
        lines = [
            f"Over {counted(len(self.pairs), 'pair')}: Pearson {self.pearson:.3f} "
            f"(Mantel p = {self.p_value:.3g}), Spearman {self.spearman:.3f}",
            self.by_row.round(3).to_string(max_rows=20),
        ]
        return "\n".join([*lines, *self.notes])


def discrepancy_agreement(
    discrepancy: Any,
    *,
    reference: Any,
    n_permutations: int = 9999,
    random_state: int | np.random.RandomState | None = 0,
) -> Agreement:
    """Correlate a discrepancy matrix with a reference, such as one from an official index.

    Pairs that share a group are not independent, so the p-value comes from Mantel's test: the
    share of orders of the groups under which the two matrices agree at least as well. Every order
    is tried if there are at most `n_permutations`.

    Parameters
    ----------
    discrepancy, reference
        Each is a result of `group_discrepancy`, or a square frame or array of distances. Groups
        are matched by label; an array's are taken in the other matrix's order.

    Examples
    --------
    >>> ages = np.array([20, 30, 45, 50, 70])
    >>> apart = abs(ages[:, None] - ages)
    >>> found = discrepancy_agreement(apart, reference=apart**2)
    >>> round(found.spearman, 6), round(found.p_value * 120)
    (1.0, 1)
    """
    first, second = _square("discrepancy", discrepancy), _square("reference", reference)
    if len(first) == len(second):
        if not _is_labelled(reference):
            second = pd.DataFrame(second.to_numpy(), first.index, first.index)
        elif not _is_labelled(discrepancy):
            first = pd.DataFrame(first.to_numpy(), second.index, second.index)
    order = _positions(first.index, second.index, "the discrepancy", "the reference")
    aligned = second.to_numpy()[np.ix_(order, order)]
    return _agreement(first, aligned, "reference", n_permutations, random_state, [])


def error_rate_agreement(
    discrepancy: Any,
    *,
    rates: PredictionGaps | Any,
    rate: Rate = "fpr",
    n_permutations: int = 9999,
    random_state: int | np.random.RandomState | None = 0,
) -> Agreement:
    """Ask whether a model treats groups more differently as their discrepancy grows.

    This is `discrepancy_agreement` with each pair's gap in an error rate as the reference.

    Parameters
    ----------
    rates
        A result of `prediction_gaps`, or a Series or mapping of each group's rate. A group with
        no rate is left out, with a note.
    rate
        Which rate to take from a result of `prediction_gaps`.
    """
    check_choice("rate", rate, Rate)
    matrix, by_group = _square("discrepancy", discrepancy), _rates(rates, rate)
    order = _positions(matrix.index, by_group.index, "the discrepancy", "the rates")
    values = by_group.to_numpy()[order]
    known = np.isfinite(values)
    notes = (
        [] if known.all() else [f"Left out for having no rate: {listing(matrix.index[~known])}."]
    )
    gaps = np.abs(np.subtract.outer(values[known], values[known]))
    return _agreement(matrix.loc[known, known], gaps, "gap", n_permutations, random_state, notes)


def _agreement(
    matrix: pd.DataFrame,
    other: Floats,
    name: str,
    n_permutations: int,
    random_state: int | np.random.RandomState | None,
    notes: list[str],
) -> Agreement:
    check_count("n_permutations", n_permutations)
    own, n_groups = matrix.to_numpy(), len(matrix)
    if n_groups < 3:
        raise DataError(f"A correlation over pairs needs at least 3 groups; got {n_groups}.")
    # A pair has no direction, so an asymmetric distance such as KL counts by its larger side.
    both = [np.maximum(values, values.T) for values in (own, other)]
    upper = np.triu_indices(n_groups, 1)
    for label, values in zip(["discrepancy", name], both, strict=True):
        if np.ptp(values[upper]) == 0:
            raise DataError(f"Every pair has the same {label}, so there is nothing to correlate.")

    orders = _orders(n_groups, n_permutations, as_seed(random_state))
    tests = [_mantel(first, second, orders) for first, second in (both, map(_pair_ranks, both))]
    overall = pd.DataFrame(tests, index=_KINDS, columns=["correlation", "p_value"])
    overall["flattened"] = np.array(_correlations(own.ravel(), other.ravel()))
    by_row = pd.DataFrame(np.transpose(_correlations(own, other)), matrix.index, _KINDS)
    columns = {"group_a": matrix.index[upper[0]], "group_b": matrix.index[upper[1]]}
    pairs = pd.DataFrame({**columns, "discrepancy": both[0][upper], name: both[1][upper]})
    pairs = pairs.sort_values(["discrepancy", name], ascending=False, ignore_index=True)
    if len(orders) < 20:
        notes = [*notes, f"With {len(orders)} orders of the groups, no p-value can reach 0.05."]
    return Agreement(overall, by_row, pairs, len(orders), notes)


def _mantel(first: Floats, second: Floats, orders: Ints) -> tuple[float, float]:
    """The correlation over pairs, and the share of `orders` that reach it. The first order is
    the observed one."""
    rows, columns = np.triu_indices(len(first), 1)
    fixed = first[rows, columns] - first[rows, columns].mean()
    moved = np.ascontiguousarray(second - second[rows, columns].mean())
    fixed /= np.linalg.norm(fixed) * np.linalg.norm(moved[rows, columns])
    batches = np.array_split(orders, -(-len(orders) * len(rows) // _VALUES_PER_STEP))
    found = np.concatenate([_products(fixed, moved, b) for b in progress(batches, "Mantel test")])
    return float(np.clip(found[0], -1, 1)), float(np.mean(found >= found[0] - 1e-12))


@kernel
def _products(pairs: Floats, matrix: Floats, orders: Ints) -> Floats:
    """For each order of the groups, `pairs` times the upper triangle of the reordered matrix."""
    totals = np.zeros(len(orders))
    for k, order in enumerate(orders):
        pair, total = 0, 0.0
        for i in range(len(order)):
            row = matrix[order[i]]
            for j in range(i + 1, len(order)):
                total += pairs[pair] * row[order[j]]
                pair += 1
        totals[k] = total
    return totals


def _orders(n_groups: int, n_permutations: int, seed: int) -> Ints:
    if math.factorial(n_groups) <= n_permutations:
        return np.array(list(permutations(range(n_groups))))
    orders = np.tile(np.arange(n_groups), (n_permutations + 1, 1))
    orders[1:] = np.random.default_rng(seed).permuted(orders[1:], axis=1)
    return orders


def _pair_ranks(matrix: Floats) -> Floats:
    ranks, upper = np.zeros(matrix.shape), np.triu_indices(len(matrix), 1)
    ranks[upper] = _ranks(matrix[upper])
    return ranks + ranks.T


def _ranks(values: Floats) -> Floats:
    # Values that differ only by rounding, such as 0.3 - 0.2 and 0.2 - 0.1, are tied.
    return np.asarray(rankdata((values / np.abs(values).max()).round(12), axis=-1))


def _correlations(first: Floats, second: Floats) -> list[Floats]:
    """Pearson's and Spearman's along the last axis; NaN where one side does not vary."""

    def pearson(x: Floats, y: Floats) -> Floats:
        x, y = x - x.mean(axis=-1, keepdims=True), y - y.mean(axis=-1, keepdims=True)
        spread = np.linalg.norm(x, axis=-1) * np.linalg.norm(y, axis=-1)
        return ratio((x * y).sum(axis=-1), spread, np.nan)

    return [pearson(first, second), pearson(_ranks(first), _ranks(second))]


def _is_labelled(matrix: Any) -> bool:
    return isinstance(matrix, DiscrepancyResult | pd.DataFrame)


def _square(name: str, matrix: Any) -> pd.DataFrame:
    """The matrix as floats, with its columns in the order of its rows."""
    try:
        frame = pd.DataFrame(matrix.matrix if isinstance(matrix, DiscrepancyResult) else matrix)
        frame = frame.astype(float)
    except TypeError, ValueError:
        raise DefinitionError(f"The {name} must be a square matrix of numbers.") from None
    if frame.shape[0] != frame.shape[1]:
        raise DataError(
            f"The {name} must be groups x groups, but its shape is {frame.shape}. For a table of "
            "shares, pass discrepancy_matrix(shares)."
        )
    if not np.isfinite(frame.to_numpy()).all():
        raise DataError(f"The {name} has missing or infinite values.")
    order = _positions(frame.index, frame.columns, f"the {name}'s rows", "its columns")
    frame = frame.iloc[:, order]
    if not np.allclose(np.diagonal(frame), 0):
        raise DataError(f"The {name} must hold distances, but its diagonal is not zero.")
    return frame


def _rates(rates: Any, rate: Rate) -> pd.Series[float]:
    if isinstance(rates, PredictionGaps):
        table = rates.by_group
        return table.assign(fnr=1 - table["tpr"], error=1 - table["accuracy"])[rate]
    try:
        return pd.Series(dict(rates), dtype=float)
    except TypeError, ValueError:
        raise DefinitionError(
            "rates must be a result of prediction_gaps, or map each group to a number."
        ) from None


def _positions(wanted: pd.Index, found: pd.Index, first: str, second: str) -> list[int]:
    """Where each of `wanted` is in `found`, which must hold the same labels."""
    keys = [label_key(label) for label in wanted]
    places = {label_key(label): place for place, label in enumerate(found)}
    if len(set(keys)) < len(keys) or len(places) < len(found):
        raise DataError(f"A group is named twice in {first} or {second}.")
    for labels, others, here, there in (
        (wanted, places, first, second),
        (found, keys, second, first),
    ):
        for label in labels:
            if label_key(label) not in others:
                raise DataError(f"The group {quoted(label)} is in {here}, but not in {there}.")
    return [places[key] for key in keys]
