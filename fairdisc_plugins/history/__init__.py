"""The counts and verdicts of past batches: their store, their pooling and their trend."""

from fairdisc_plugins.history._fingerprint import digest_of_rows, fingerprinted
from fairdisc_plugins.history._keys import batch_key
from fairdisc_plugins.history._plan import Plan
from fairdisc_plugins.history._pooling import OTHER_GROUPS, Counted, Pooling, Run, group_sizes
from fairdisc_plugins.history._series import Record, Series, Subject
from fairdisc_plugins.history._slices import Period, Slices
from fairdisc_plugins.history._store import Store, StoreError
from fairdisc_plugins.history._tally import take_tallies
from fairdisc_plugins.history._trend import Change, History, Trend, read_history

__all__ = [
    "OTHER_GROUPS",
    "Change",
    "Counted",
    "History",
    "Period",
    "Plan",
    "Pooling",
    "Record",
    "Run",
    "Series",
    "Slices",
    "Store",
    "StoreError",
    "Subject",
    "Trend",
    "batch_key",
    "digest_of_rows",
    "fingerprinted",
    "group_sizes",
    "read_history",
    "take_tallies",
]
