"""Find pairs of columns that say nearly the same thing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.compile import kernel
from fairdisc_plugins.stats.contrast import corrected_cramers_v
from fairdisc_plugins.tables import MAX_CELLS, Coding, Table

NEAR_DUPLICATE = 0.45
# Pairs grow as the square of the columns, so a wide table is judged on fewer rows.
_ROW_PAIRS, _FEWEST_ROWS = 200_000_000, 2000
_LARGEST_TABLE = 2**22


def find_near_duplicates(table: Table, codings: Sequence[Coding], seed: int) -> pd.DataFrame:
    """The pairs whose corrected Cramér's V is at least `NEAR_DUPLICATE`, strongest first."""
    columns = np.array([coding.column for coding in codings], dtype=object)
    first, second = np.triu_indices(len(codings), 1)
    size = int(np.clip(_ROW_PAIRS // max(len(first), 1), _FEWEST_ROWS, MAX_CELLS))
    sample = table.sample(list(columns), size, seed)
    factors = [pd.factorize(codes) for codes in sample.codes(codings).T]
    codes = np.array([index for index, _ in factors], np.int32).reshape(len(codings), sample.n_rows)
    n_levels = np.array([len(levels) for _, levels in factors], np.intp)
    phi_squared = _phi_squared(codes, n_levels, sample.counts.shares)
    n = np.round(sample.counts.sum().effective, 6)
    v = corrected_cramers_v(phi_squared, n_levels[first] + 0.0, n_levels[second] + 0.0, n)
    close = np.flatnonzero(v >= NEAR_DUPLICATE)
    close = close[np.argsort(-v[close], kind="stable")]
    pairs = {"column_a": columns[first[close]], "column_b": columns[second[close]], "v": v[close]}
    return pd.DataFrame(pairs)


def clusters_of(pairs: pd.DataFrame) -> list[set[str]]:
    """The sets of columns that the pairs link."""
    index, names = pd.factorize(pairs[["column_a", "column_b"]].to_numpy().ravel())
    links = np.zeros((len(names), len(names)), bool)
    links[index[::2], index[1::2]] = True
    n_clusters, cluster = connected_components(links, directed=False)
    return [set(names[cluster == k]) for k in range(n_clusters)]


@kernel
def _phi_squared(codes: Ints, n_levels: Ints, shares: Floats) -> Floats:
    """φ² = Σ p_ab² / (p_a p_b) - 1 for each pair of columns; 0 if their table is too large."""
    n_columns, n_rows = codes.shape
    most_levels = n_levels.max() if n_columns else 0
    margins = np.zeros((n_columns, most_levels))
    for j in range(n_columns):
        for row in range(n_rows):
            margins[j, codes[j, row]] += shares[row]
    joint = np.zeros(min(most_levels**2, _LARGEST_TABLE))
    result, pair = np.zeros(n_columns * (n_columns - 1) // 2), 0
    for i in range(n_columns):
        for j in range(i + 1, n_columns):
            width = n_levels[j]
            if n_levels[i] * width <= _LARGEST_TABLE:
                for row in range(n_rows):
                    joint[np.uint64(codes[i, row] * width + codes[j, row])] += shares[row]
                # Read and clear the table by its cells or by the rows, whichever are fewer.
                by_cell, total = n_levels[i] * width < n_rows, 0.0
                for k in range(n_levels[i] * width if by_cell else n_rows):
                    a, b = (k // width, k % width) if by_cell else (codes[i, k], codes[j, k])
                    total += joint[a * width + b] ** 2 / (margins[i, a] * margins[j, b])
                    joint[a * width + b] = 0.0
                result[pair] = total - 1
            pair += 1
    return result
