"""Know a batch that comes again under another key, so that its evidence is not doubled."""

import hashlib
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from fairdisc_plugins.history._tally import Tally
from fairdisc_plugins.tables._values import unwrap

_FEWEST_ROWS, _MOST_ROWS = 16, 2000
_UNLIKELY = 1e6


def digest_of_rows(data: Any) -> bytes | None:
    """None if the rows are not in memory, or are so few that others could match them by chance."""
    frame = nw.from_native(unwrap(data)[0], eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return None
    hashes = pd.util.hash_pandas_object(frame.head(_MOST_ROWS).to_pandas().astype(str), index=False)
    # Rows that are all unlike are the same rows in any order. Others may only have like counts.
    is_told_apart = hashes.is_unique and len(frame.columns) > 2
    if len(frame) < _FEWEST_ROWS and not (is_told_apart and len(frame) > 4):
        return None
    return (np.sort(hashes) if is_told_apart else hashes.to_numpy()).tobytes()


def fingerprinted(tally: Tally, rows: bytes | None, salt: str, n_group_columns: int) -> Tally:
    """Counts alone tell a copy only where chance could hardly repeat them."""
    if _ways(tally, n_group_columns) > np.log(_UNLIKELY):
        rows = b""
    if rows is None:
        return tally
    digest = hashlib.blake2b(rows, digest_size=12, key=salt.encode())
    for name, (cells, values) in sorted(tally.parts.items()):
        digest.update(repr((name, cells)).encode() + values.astype(np.float32).tobytes())
    return replace(tally, fingerprint=digest.hexdigest())


def _ways(tally: Tally, n_group_columns: int) -> float:
    """The log of about how many tallies chance gives, if the groups' sizes are fixed by design."""
    found = [0.0]
    for cells, values in tally.parts.values():
        by_group: dict[tuple[str, ...], list[float]] = {}
        for cell, rows in zip(cells, values[:, 0, 0].tolist(), strict=True):
            by_group.setdefault(tuple(cell.split(",")[:n_group_columns]), []).append(rows)
        free = [n for counts in by_group.values() for n in sorted(counts)[:-1]]
        found.append(float(np.log1p(np.maximum(free, 0)).sum() / 2))
    return max(found)
