"""Capuchin (Salimi, Rodriguez, Howe and Suciu 2019): repair the rows that a model learns from."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from fairdisc_plugins._utils.arguments import Columns, check_choice, check_count
from fairdisc_plugins._utils.arrays import Floats, Ints, ratio, shares_of
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.comparison._models import two_labels
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.measures import find_proxies
from fairdisc_plugins.roles import is_identifier
from fairdisc_plugins.tables import MemoryTable, choose_coding, frame_table, number_combinations

Repair = Literal["coupling", "factorization"]


class Capuchin(BaseEstimator):  # type: ignore[misc]
    """Make the label independent of the inadmissible columns in each stratum of the others.

    The repair is exact: where the paper inserts and deletes whole rows, each row here appears
    under both labels, with weights.

    Parameters
    ----------
    sensitive
        One column or several. They are always inadmissible.
    admissible
        The columns through which the sensitive ones may affect the label. All others are
        inadmissible. By default: all but identifiers and the proxies that `find_proxies` reports.
    repair
        In each stratum's table of inadmissible values x labels, `"coupling"` takes the product of
        the margins, and `"factorization"` the nearest table of rank one.
    n_bins
        How many quantile bins a many-valued number makes in the strata. Rows keep their values.

    Attributes
    ----------
    admissible_, inadmissible_
    alone_
        The share of rows that are alone in their stratum, which no repair can change.

    Examples
    --------
    >>> X = pd.DataFrame({"sex": list("ffmm"), "job": list("aaaa")})
    >>> X, y, weights = Capuchin(sensitive="sex").fit_resample(X, [0, 0, 0, 1])
    >>> weights[y == 1].tolist()
    [0.25, 0.25, 0.25, 0.25]
    """

    def __init__(
        self,
        sensitive: Columns,
        *,
        admissible: Columns | None = None,
        repair: Repair = "coupling",
        n_bins: int = 5,
    ) -> None:
        self.sensitive = sensitive
        self.admissible = admissible
        self.repair = repair
        self.n_bins = n_bins

    def fit_resample(
        self, X: pd.DataFrame, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> tuple[pd.DataFrame, Any, Floats]:
        """Return the repaired rows, their labels and their weights."""
        check_choice("repair", self.repair, Repair)
        check_count("n_bins", self.n_bins, low=2)
        if not isinstance(X, pd.DataFrame):
            raise DefinitionError(f"X must be a pandas frame; got {type(X).__name__}.")
        label, classes = two_labels(y, len(X))
        table = frame_table(X, sample_weight, whole="sampling")
        self._choose_columns(table)
        weight = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, float)
        # The table has no rows of zero weight.
        kept = np.flatnonzero(weight)
        label, weight = label[kept], weight[kept]

        stratum = self._number(table, self.admissible_)
        cell = self._number(table, [*self.admissible_, *self.inadmissible_])
        counts = np.bincount(2 * cell + label, weight, 2 * (cell.max() + 1)).reshape(-1, 2) + 0.0
        stratum_of_cell = np.empty(len(counts), np.intp)
        stratum_of_cell[cell] = stratum
        repair = independent_coupling if self.repair == "coupling" else nearest_rank_one
        scale = ratio(repair(counts, stratum_of_cell), counts.sum(axis=1, keepdims=True))
        weights = weight[:, None] * scale[cell]
        self.alone_ = float(np.mean(np.bincount(stratum)[stratum] == 1))
        rows, labels = np.nonzero(weights > 1e-12 * weight[:, None])
        return X.iloc[kept[rows]], classes[labels], weights[rows, labels]

    def _choose_columns(self, table: MemoryTable) -> None:
        sensitive = table.resolve(self.sensitive)
        others = [name for name in table.columns if name not in sensitive]
        if self.admissible is not None:
            self.admissible_ = table.resolve(self.admissible)
            if both := [name for name in self.admissible_ if name in sensitive]:
                raise DefinitionError(f"{listing(both)} cannot be sensitive and admissible.")
        else:
            found = find_proxies(table, sensitive=sensitive, near_duplicates=False).proxies
            self.admissible_ = [
                profile.column
                for profile in table.profiles(others)
                if profile.column not in found and not is_identifier(profile)
            ]
        self.inadmissible_ = [*sensitive, *(x for x in others if x not in self.admissible_)]

    def _number(self, table: MemoryTable, columns: Sequence[str]) -> Ints:
        """Number the combinations of the columns' levels and bins."""
        codings = [choose_coding(profile, self.n_bins) for profile in table.profiles(columns)]
        sizes = [coding.n_codes for coding in codings]
        return number_combinations(zip(table.codes(codings).T, sizes, strict=True), table.n_rows)


def independent_coupling(counts: Floats, stratum: Ints) -> Floats:
    """n'(a, i, y) = n(a, i) n(a, y) / n(a), from cells x labels and each cell's stratum."""
    by_stratum = np.column_stack([np.bincount(stratum, column) for column in counts.T]) + 0.0
    return np.asarray(counts.sum(axis=1, keepdims=True) * shares_of(by_stratum)[stratum])


def nearest_rank_one(counts: Floats, stratum: Ints) -> Floats:
    """M' = M v vᵀ for each stratum's table M, where v is its first right singular vector.

    With two labels v has a closed form. It has no negative entry, so M' is also the best
    non-negative factorisation.
    """
    no, yes = counts.T
    across, apart = np.bincount(stratum, 2 * no * yes), np.bincount(stratum, no**2 - yes**2)
    # In a tie every v is as near as any other, and the even one favours neither label.
    is_tie = np.hypot(across, apart) <= 1e-12 * np.bincount(stratum, no**2 + yes**2)
    angle = np.where(is_tie, np.pi / 4, np.arctan2(across, apart) / 2)
    vectors = np.column_stack([np.cos(angle), np.sin(angle)])[stratum]
    return np.asarray((counts * vectors).sum(axis=1, keepdims=True) * vectors)
