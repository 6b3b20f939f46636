"""The distances between the rows of any table of shares."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arguments import check_choice
from fairdisc_plugins._utils.arrays import shares_of
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.stats.distances import DISTANCES, Distance


def discrepancy_matrix(shares: Any, *, distance: Distance = "cosine") -> pd.DataFrame:
    """The distance between every two rows of a groups x categories table.

    Rows may be shares, percentages or counts. The groups are named by a pandas frame's index or,
    in any frame, by one leading text column. For `"kl"`, an entry is KL(row, column).

    Examples
    --------
    >>> discrepancy_matrix(pd.DataFrame([[3, 1], [1, 3]], index=["a", "b"])).round(2)
         a    b
    a  0.0  0.4
    b  0.4  0.0
    """
    check_choice("distance", distance, Distance)
    wrapped = nw.from_native(shares, eager_only=True, pass_through=True)
    frame = wrapped.to_pandas() if isinstance(wrapped, nw.DataFrame) else pd.DataFrame(shares)
    if frame.shape[1] > 1 and pd.api.types.is_string_dtype(frame.iloc[:, 0]):
        frame = frame.set_index(frame.columns[0])
    try:
        amounts = frame.to_numpy(dtype=np.float64, na_value=np.nan)
    except TypeError, ValueError:
        raise DataError("The shares must be numbers.") from None
    if amounts.size == 0:
        raise DataError("The table of shares is empty.")
    sound = (np.isfinite(amounts) & (amounts >= 0)).all(axis=1) & amounts.any(axis=1)
    if not sound.all():
        raise DataError(
            f"The shares of {listing(frame.index[~sound])} are negative, missing or all zero."
        )
    rows = shares_of(amounts)
    matrix = np.array([DISTANCES[distance](row, rows) for row in rows])
    np.fill_diagonal(matrix, 0.0)
    return pd.DataFrame(matrix, index=frame.index, columns=frame.index)
