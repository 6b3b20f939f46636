"""One gate's batches in a store."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fairdisc_plugins.history._keys import checks_a_year, in_order
from fairdisc_plugins.history._plan import Plan
from fairdisc_plugins.history._pooling import Past
from fairdisc_plugins.history._store import Row, Store
from fairdisc_plugins.history._tally import Tally, read_bins
from fairdisc_plugins.tables import Bins, Coding, Table, coding_to_json
from fairdisc_plugins.verdicts import WINDOWS, Status

_FOR_THE_PACE = 24


class Subject(NamedTuple):
    """What makes a series. A gate for which any of it changes begins a new one."""

    suite: str
    type: str
    arguments: Mapping[str, Any]
    """Those that bear on what is measured."""
    number: int = 0
    """Among the gates of the suite that measure the same."""

    @property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(self, sort_keys=True, default=str).encode()).hexdigest()


@dataclass(frozen=True)
class Record:
    """What a gate said of one batch. Like a result, it names nothing that under five rows have."""

    description: str
    status: Status
    blocks: bool
    reason: str
    threshold: float | None = None
    is_floor: bool = False
    value: float | None = None
    """With `low` and `high`, of the finding that the reason is about."""
    low: float | None = None
    high: float | None = None
    first_batch: str | None = None
    """The first of the `n_batches` that the verdict rests on."""
    n_batches: int = 1
    own_value: float | None = None
    """With `own_low` and `own_high`, of this batch alone."""
    own_low: float | None = None
    own_high: float | None = None
    rows: float | None = None
    shares: dict[str, float] = field(default_factory=dict)
    not_pooled: str = ""
    """Why the gate is not pooled, if it is not."""


class Series:
    """New batches count at once for those that follow them, and are stored with `rows`."""

    def __init__(self, store: Store, subject: Subject, keys: Sequence[str]) -> None:
        """`keys` are those of the batches that are about to be judged."""
        self._store, self._key = store, subject.key
        about = {"suite": subject.suite, "type": subject.type}
        self.salt, self._bins = store.series(self._key, about)
        arrivals = store.arrivals(self._key)
        last = max(arrivals.values(), default=0.0)
        self._order = in_order({key: last + 1 + k for k, key in enumerate(keys)} | arrivals)
        self._places = {key: k for k, key in enumerate(self._order)}
        self._kept: dict[str, tuple[str, Tally | None]] = {}
        self.rows: list[Row] = []

    def codings(self, plan: Plan, table: Table) -> dict[str, Coding]:
        with self._store.reading():
            usual = read_bins(json.loads(self._bins))
        codings = plan.codings(table, usual)
        own = {x: codings[x] for x in [*plan.groups, *plan.strata]}
        bins = usual | {x: Bins(x, c.edges, c.dates) for x, c in own.items() if isinstance(c, Bins)}
        if bins == usual:
            return codings
        new = json.dumps({name: coding_to_json(coding) for name, coding in bins.items()})
        self._bins = self._store.change_bins(self._key, self._bins, new)
        return codings if self._bins == new else self.codings(plan, table)

    def before(self, key: str) -> Past:
        place = self._places[key]
        keys = self._order[max(place - WINDOWS[-1] + 1, 0) : place][::-1]
        with self._store.reading():
            for row in self._store.batches(self._key, [x for x in keys if x not in self._kept]):
                self._kept[row.batch] = (
                    row.record,
                    Tally.from_json(row.tally) if row.tally else None,
                )
            batches = [(x, tally) for x in keys if (tally := self._kept[x][1])]
            last = Record(**json.loads(self._kept[batches[0][0]][0])) if batches else None
        n_failing = last.n_batches if last and last.status == "fail" else 0
        looks = checks_a_year(self._order[max(place - _FOR_THE_PACE, 0) : place + 1])
        return Past(batches, looks, {x for x, _ in batches[:n_failing]})

    def add(self, key: str, record: Record, tally: Tally | None) -> None:
        text = json.dumps({k: None if _is_unknown(v) else v for k, v in vars(record).items()})
        self._kept[key] = text, tally
        self.rows.append(Row(self._key, key, text, tally.to_json() if tally else None))


def _is_unknown(value: object) -> bool:
    return isinstance(value, float) and not math.isfinite(value)
