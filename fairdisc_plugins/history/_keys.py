"""The keys of batches, and the order that they put the batches in."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.wording import argument, quoted
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.tables import as_label, label_key
from fairdisc_plugins.verdicts import CHECKS_A_YEAR

LONGEST_KEY = 200
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?")
_AMBIGUOUS_DATE = re.compile(r"\d\d?[/.-]\d\d?[/.-]\d{4}")
_NUMBER, _DIGITS = re.compile(r"-?\d+(\.\d+)?"), re.compile(r"\d+")
_YEAR = 365 * 86_400


def batch_key(batch: object) -> str:
    """One spelling for each key, so that a retry finds its batch.

    >>> batch_key(date(2027, 1, 4)), batch_key("2027-01-04T02:00+02:00"), batch_key(7.0)
    ('2027-01-04', '2027-01-04', '7')
    """
    name = argument("batch")
    if isinstance(batch, np.datetime64):
        batch = pd.Timestamp(batch)
    if not isinstance(batch, str | date | int | float | np.number) or label_key(batch) is None:
        raise DefinitionError(f"{name} must be a date, a number or text; got {batch!r}.")
    key = batch.isoformat() if isinstance(batch, date) else str(as_label(batch))
    if len(key) > LONGEST_KEY:
        raise DefinitionError(f"{name} may have at most {LONGEST_KEY} characters.")
    if _AMBIGUOUS_DATE.search(key):
        raise DefinitionError(
            f"The batch {quoted(key)} cannot be put in order. Write dates as 2027-01-31."
        )
    if _MOMENT.fullmatch(key) and (moment := _moment(key)):
        return moment.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")
    return key


def in_order(arrivals: Mapping[str, float]) -> list[str]:
    """Keys that differ only in their numbers, or that hold dates, go by those. Keys that share no
    such pattern go by when they first came.

    >>> in_order({"run 10": 1, "run 9": 2, "pear": 3, "apple": 4})
    ['run 9', 'run 10', 'pear', 'apple']
    """
    places = {key: _place(key) for key in arrivals}
    first: dict[str, float] = {}
    for key, (pattern, _) in places.items():
        first[pattern] = min(first.get(pattern, np.inf), arrivals[key])
    return sorted(arrivals, key=lambda key: (first[places[key][0]], places[key], arrivals[key]))


def checks_a_year(keys: Sequence[str]) -> float:
    """More than one a day, if these keys are moments that come that often."""
    places = [_place(key) for key in keys]
    if len(places) < 2 or any(pattern != "" for pattern, _ in places):
        return CHECKS_A_YEAR
    step = float(np.median(np.diff([numbers[0] for _, numbers in places])))
    return max(CHECKS_A_YEAR, _YEAR / step) if step > 0 else CHECKS_A_YEAR


@lru_cache(maxsize=20_000)
def _place(key: str) -> tuple[str, tuple[float, ...]]:
    if (found := _MOMENT.search(key)) and (moment := _moment(found[0])):
        return "", (moment.timestamp(),)
    if _NUMBER.fullmatch(key):
        return "0", (float(key),)
    return _DIGITS.sub("0", key), tuple(map(int, _DIGITS.findall(key)))


def _moment(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
