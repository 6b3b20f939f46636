"""Read a history back: each gate's batches in order, and when its changes began."""

import json
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.wording import counted
from fairdisc_plugins.history._keys import in_order
from fairdisc_plugins.history._series import Record
from fairdisc_plugins.history._store import VERSION, Store, StoreError
from fairdisc_plugins.verdicts import STATUS_WORDS, WINDOWS


class Change(NamedTuple):
    """A stretch of failures."""

    began: str
    """The batch at which the values most likely changed. It is an estimate."""
    first_failed: str
    last_failed: str
    recovered: str | None
    """The first batch after it that could be checked, if there is one."""


@dataclass(frozen=True, eq=False)
class Trend:
    """One series."""

    series: str
    suite: str
    type: str
    records: dict[str, Record]
    """By batch, oldest first."""

    @property
    def latest(self) -> Record:
        return next(reversed(self.records.values()))

    @cached_property
    def changes(self) -> list[Change]:
        keys, records = list(self.records), list(self.records.values())
        stretches: list[list[int]] = []
        has_passed = True
        for k, record in enumerate(records):
            # A pause between failures is no recovery, unless the gate passed in it.
            if record.status == "fail" and has_passed:
                stretches.append([k, k])
            elif record.status == "fail":
                stretches[-1][1] = k
            has_passed = record.status == "pass" or (has_passed and record.status != "fail")
        changes, start = [], 0
        for first, last in stretches:
            start = max(start, first - WINDOWS[-1])
            stretch = records[start : min(last, first + WINDOWS[3]) + 1]
            window = records[first].first_batch
            began = _split(stretch, first - start)
            after = (
                keys[k] for k in range(last + 1, len(keys)) if records[k].status != "unchecked"
            )
            onset = window or keys[first] if began is None else keys[start + began]
            changes.append(Change(onset, keys[first], keys[last], next(after, None)))
            start = last + 1
        return changes


@dataclass(frozen=True, eq=False, repr=False)
class History:
    trends: list[Trend]

    def to_frame(self) -> pd.DataFrame:
        """A row for each gate and batch."""
        rows = [
            {"series": x.series, "suite": x.suite, "type": x.type, "batch": key}
            | vars(record)
            | {"change_began": key in began}
            for x in self.trends
            for began in [{change.began for change in x.changes}]
            for key, record in x.records.items()
        ]
        numbers = [field.name for field in fields(Record) if field.type == float | None]
        return pd.DataFrame(rows).astype(dict.fromkeys(numbers, float))

    def to_json(self) -> str:
        series = [
            {
                "series": trend.series,
                "suite": trend.suite,
                "type": trend.type,
                "changes": [change._asdict() for change in trend.changes],
                "batches": [{"batch": key} | asdict(x) for key, x in trend.records.items()],
            }
            for trend in self.trends
        ]
        document = {"format": "fairdisc-history", "version": VERSION, "series": series}
        return json.dumps(document, indent=2, allow_nan=False)

    def __repr__(self) -> str:
        return "\n".join(
            f"{STATUS_WORDS[x.latest.status].upper()}  {x.latest.description} "
            f"({counted(len(x.records), 'batch', 'batches')}, to {next(reversed(x.records))})"
            for x in self.trends
        )


def read_history(history: Any) -> History:
    """Every gate's batches in a store, which is named by a path or a SQLAlchemy URL."""
    with Store(history, must_exist=True) as store, store.reading():
        found: dict[tuple[str, str], dict[str, tuple[float, str]]] = {}
        for series, about, batch, arrived, record in sorted(store.records(), key=lambda x: x[3]):
            found.setdefault((series, about), {})[batch] = arrived, record
        if not found:
            raise StoreError("The history holds no batches.")
        trends = []
        for (series, about), batches in found.items():
            keys = in_order({key: arrived for key, (arrived, _) in batches.items()})
            records = {key: Record(**json.loads(batches[key][1])) for key in keys}
            trends.append(Trend(series[:12], **json.loads(about), records=records))
    return History(trends)


def _split(records: list[Record], latest: int) -> int | None:
    """The place, at most `latest`, at which a step for the worse best fits the batches' own
    values; None if no step stands out from their noise."""
    places = np.array([k for k, record in enumerate(records) if record.own_value is not None])
    if len(places) < 3:
        return None
    values = np.array([records[k].own_value for k in places], float)
    values *= -1 if records[latest].is_floor else 1
    n, before = len(values), np.arange(1, len(values))
    steps = -np.cumsum(values - values.mean())[:-1] * np.sqrt(n / (before * (n - before)))
    steps[places[1:] > latest] = -np.inf
    noise = np.median(np.abs(np.diff(values))) / 0.95
    return int(places[1:][steps.argmax()]) if steps.max() > 3 * noise else None
