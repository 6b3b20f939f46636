"""The removal paper's check of a sensitive column: project the data with and without it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigh

from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.arrays import Flags, Floats, ratio, row_batches, shares_of
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures.ranking._screen import read_target
from fairdisc_plugins.roles import LevelFeatures, columns_to_scan, fit_features
from fairdisc_plugins.tables import (
    MAX_CELLS,
    MIN_NAMED_ROWS,
    Counts,
    MemoryTable,
    WeightType,
    as_table,
)

MAX_FEATURES = 2000
_MOST_LEVELS = 50
_MOST_VALUES = 20_000_000
_FINEST_GRID, _ROWS_A_CELL = 40, 10
_ROWS_AT_ONCE = 4096
_DENSE_FEATURES = 300
"""Past this, Lanczos iteration is quicker than a direct solver."""


@dataclass(frozen=True, eq=False)
class Projection:
    """The rows on the first two singular vectors, as a grid of shares."""

    x_edges: Floats
    y_edges: Floats
    shares: Floats
    """(Unfavourable, favourable) x x-bins x y-bins. Each outcome's grid sums to one, over
    the cells that hold five or more of its rows; the others are empty."""
    centres: Floats
    """(Unfavourable, favourable) x (x, y)."""
    explained: float
    """The share of the variance that the plane holds."""
    separation: float
    """The Mahalanobis distance between the two centres, in within-outcome deviations."""


@dataclass(frozen=True, eq=False, repr=False)
class SvdResult(Plottable):
    target: str
    original: Projection
    without: dict[str, Projection]
    """For each column checked, the projection of all the others."""

    @property
    def separation(self) -> float:
        return self.original.separation

    @cached_property
    def changes(self) -> pd.DataFrame:
        """By column, largest change first: the separation without it, and how far that moved."""
        after = pd.Series({name: found.separation for name, found in self.without.items()})
        change = after - self.separation
        columns = {"separation": after, "change": change}
        frame = pd.DataFrame(columns).assign(relative_change=ratio(change, self.separation))
        return frame.rename_axis("column").sort_values("change", key=lambda c: -c.abs())

    def __repr__(self) -> str:
        return (
            f"Separation of {quoted(self.target)} on two singular vectors: {self.separation:.3f}. "
            f"Without each column:\n{self.changes.round(3).to_string(max_rows=40)}"
        )


def verify_with_svd(
    data: Any,
    *,
    columns: Columns,
    target: str,
    favorable_label: Any = None,
    allowed: Columns | None = None,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
    random_state: int | np.random.RandomState | None = 0,
) -> SvdResult:
    """Project the data on two singular vectors, with every column and without each of `columns`.

    Numbers are standardised, and each level of a category is an indicator divided by the root of
    its share. The target, the `allowed` columns and identifiers are not projected. Past 50,000
    rows, or fewer if the table is wide, a seeded sample is used.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> result = verify_with_svd(
    ...     load_adult(), columns=["sex", "race"], target="income", favorable_label=">50K"
    ... )
    >>> sorted(result.without)
    ['race', 'sex']
    """
    table = as_table(data, weights, weight_type, clusters=clusters)
    outcomes = read_target(table, target, favorable_label)
    target, checked = outcomes.coding.column, table.resolve(columns)
    left_out = [target, *table.resolve(allowed)]
    if not checked or set(checked) & set(left_out):
        raise DefinitionError("Name columns to check, other than the target and the allowed ones.")
    names = sorted({*columns_to_scan(table, left_out), *checked})
    profiles = [p for p in table.profiles(names) if not p.is_identifier]
    if identifiers := set(checked) - {p.column for p in profiles}:
        raise DataError(f"{listing(identifiers)} looks like an identifier, so it is not projected.")
    width = sum(min(p.distinct, _MOST_LEVELS) if p.kind == "category" else 1 for p in profiles)
    if width > MAX_FEATURES:
        raise DataError(
            f"The columns make {width:,} features; the limit is {MAX_FEATURES:,}. List some as "
            "allowed."
        )
    names, size = [p.column for p in profiles], min(MAX_CELLS, _MOST_VALUES // max(width, 1))
    by_outcome = table.groups([outcomes.coding])
    sample = table.sample([*names, target], size, as_seed(random_state), by_outcome)
    sample = sample.complete([target])
    is_favorable = outcomes.is_favorable[sample.codes([outcomes.coding])[:, 0]]
    if np.bincount(is_favorable, sample.counts.rows, 2).min() < MIN_NAMED_ROWS:
        raise DataError(
            f"A projection needs {MIN_NAMED_ROWS} rows of each outcome of {quoted(target)}."
        )

    features, owner = _standardised(sample, names)
    covariance = _covariance(features, sample.counts.shares)

    def project(dropped: str | None) -> Projection:
        kept = (owner != dropped) & (covariance.diagonal() > 0)
        if not kept.any():
            raise DataError("The projection needs at least two columns that vary.")
        return _project(features, covariance, kept, sample.counts, is_favorable)

    without = {name: project(name) for name in progress(checked, "Projecting")}
    return SvdResult(target, project(None), without)


def _standardised(sample: MemoryTable, names: list[str]) -> tuple[Floats, NDArray[np.str_]]:
    """Centred features x rows, and each feature's column. A missing number takes the mean."""
    found, shares = [fit_features(sample, x, _MOST_LEVELS) for x in names], sample.counts.shares
    widths = [len(each.names) if isinstance(each, LevelFeatures) else 1 for each in found]
    features = np.empty((sum(widths), sample.n_rows))
    for each, block in zip(found, np.split(features, np.cumsum(widths)[:-1]), strict=True):
        block[:] = each.encode(sample)[: len(block)]
        if isinstance(each, LevelFeatures):
            sizes = (block @ shares)[:, None]
            block -= sizes
            block *= ratio(len(block) > 1, np.sqrt(sizes))
    return features, np.repeat(names, widths)


def _covariance(features: Floats, shares: Floats) -> Floats:
    covariance = np.zeros((len(features), len(features)))
    for rows in row_batches(len(shares), _ROWS_AT_ONCE):
        # NumPy does half the work for a product of an array with its own transpose.
        scaled = features[:, rows] * np.sqrt(shares[rows])
        covariance += scaled @ scaled.T
    return covariance


def _two_largest(covariance: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues, ascending, and their vectors."""
    if (size := len(covariance)) > _DENSE_FEATURES:
        from scipy.sparse.linalg import eigsh

        return eigsh(covariance, 2, which="LA", v0=np.random.default_rng(0).normal(size=size))
    return eigh(covariance, subset_by_index=[max(size - 2, 0), size - 1])


def _project(
    features: Floats, covariance: Floats, kept: Flags, counts: Counts, is_favorable: Flags
) -> Projection:
    # The covariance's eigenvectors are the right singular vectors, and one covariance serves all.
    part, shares = covariance[np.ix_(kept, kept)], counts.shares
    variances, vectors = _two_largest(part)
    axes = np.zeros((2, len(features)))
    axes[: len(variances), kept] = (vectors * (variances > 1e-9)).T[::-1]
    points = axes @ features
    sides = shares_of(np.array([~is_favorable, is_favorable]) * shares)
    # A singular vector's sign is arbitrary: the favourable outcome goes up and to the right.
    points *= np.where(points @ sides[1] < 0, -1.0, 1.0)[:, None]
    centres = sides @ points.T
    residuals = points - centres[is_favorable.astype(int)].T
    within, apart = (residuals * shares) @ residuals.T + 1e-9 * np.eye(2), centres[1] - centres[0]

    edges, grids = _grids(points, counts, is_favorable)
    return Projection(
        x_edges=edges[0],
        y_edges=edges[1],
        shares=grids,
        centres=centres,
        explained=float(variances.sum() / part.trace()),
        separation=float(np.sqrt(apart @ np.linalg.solve(within, apart))),
    )


def _grids(points: Floats, counts: Counts, is_favorable: Flags) -> tuple[list[Floats], Floats]:
    """The edges and each outcome's shares, none of which shows where one person lies."""
    sides, shares = np.array([~is_favorable, is_favorable]), counts.shares
    ends = np.quantile(points, [0.005, 0.995], axis=1, weights=shares, method="inverted_cdf")
    step = np.sqrt(points**2 @ shares) / 4 + 1e-6
    lows, highs = (np.floor(ends[0] / step - 1e-6) * step), (np.ceil(ends[1] / step + 1e-6) * step)
    size = int(np.clip(np.sqrt((sides @ counts.rows).min() / _ROWS_A_CELL), 3, _FINEST_GRID))
    edges = [np.linspace(low, high, size + 1) for low, high in zip(lows, highs, strict=True)]
    x, y = ((points.T - lows) * (size / (highs - lows))).T.clip(0, size - 1).astype(np.intp)
    cells = counts.gather((is_favorable * size + x) * size + y, (2, size, size))
    weights = cells.weight * (cells.rows >= MIN_NAMED_ROWS)
    return edges, ratio(weights, weights.sum(axis=(1, 2), keepdims=True))
