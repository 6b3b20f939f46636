"""The compiled loop that compares every pair of columns."""

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.compile import kernel

_LARGEST_TABLE = 2**22


@kernel
def phi_squared_of_pairs(codes: Ints, n_levels: Ints, shares: Floats) -> Floats:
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
