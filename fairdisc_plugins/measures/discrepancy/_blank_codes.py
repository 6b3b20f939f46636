"""Find the indicators in which a number such as -999 seems to stand for a blank."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairdisc_plugins._utils.wording import counted, quoted
from fairdisc_plugins.latent import LatentClasses
from fairdisc_plugins.measures.discrepancy._classes import Fitted
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Profile, Table

_NINES = {np.inf, *(10.0**n - 1 for n in range(1, 10))}
_MANY_ROWS, _FEWEST_VALUES = 1 / 4, 4


def find_blank_codes(
    table: Table, columns: Sequence[str], model: Fitted, per_indicator: bool
) -> list[str]:
    """A sentence for each code that could hide a gap.

    Many rows at one code water down a gap among the others. Where the classes take the numbers as
    they are, a few rows far from the rest are enough: they take a class, and the rest look alike.
    """

    def takes_a_class(column: str, code: float, gap: float) -> bool:
        if not isinstance(model, LatentClasses):
            return True
        means = dict(zip(model.scorer_for(table).numbers, model.mixture.means, strict=True))
        return column in means and bool(np.abs(means[column] - code).min() < gap / 2)

    return [
        f"The indicator {quoted(profile.column)} is {code:.0f} in {counted(rows, 'row')}, which "
        "looks like a code for a blank and could hide a gap. Make those values blank."
        for profile in table.profiles(columns)
        for code, rows, gap, is_far in _codes(profile)
        if rows > _MANY_ROWS * profile.rows
        or (is_far and not per_indicator and takes_a_class(profile.column, code, gap))
    ]


def _codes(profile: Profile) -> Iterator[tuple[float, float, float, bool]]:
    """Each end value that looks like a code, its rows, its gap to the rest, and if that is wide."""
    if profile.kind != "number" or len(values := profile.values) < _FEWEST_VALUES:
        return
    for end, nearest in (0, 1), (-1, -2):
        code, rows = float(values[end]), float(profile.value_rows[end])
        gap = abs(code - values[nearest])
        is_code = (abs(code) in _NINES and gap > 1) or (code == -1 and values[nearest] >= 0)
        if is_code and rows >= MIN_NAMED_ROWS:
            yield code, rows, float(gap), bool(gap > values[-2] - values[1])
