"""A batch's counts, in a form that can be stored and added to those of other batches.

A cell is named by one token for each of its columns: a digest of the label, the number of the
bin, or nothing for a blank. So a label that few rows have adds up without being written down.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins.history._plan import Plan
from fairdisc_plugins.tables import (
    MIN_NAMED_ROWS,
    Bins,
    Coding,
    Counts,
    Label,
    Table,
    coding_from_json,
    coding_to_json,
    label_key,
)

ROWS, SUMS, CLASSES, LEVELS = "rows", "sums", "classes", "levels of "


class Part(NamedTuple):
    cells: list[str]
    values: Floats
    """Cells x (rows, Σw, Σw²) x the classes, the powers, or just one."""


@dataclass(frozen=True, eq=False)
class Tally:
    parts: dict[str, Part]
    bins: dict[str, Bins]
    names: dict[str, Label]
    """By token, the labels that at least five rows have."""
    rare_names: dict[str, Label] = field(default_factory=dict)
    """The others, which are never stored."""
    withheld: float = 0.0
    """The rows that were left out, as the sums of so few would give their amounts away."""
    fingerprint: str | None = None

    def to_json(self) -> str:
        def stored(values: Floats) -> Any:
            is_unweighted = (values == values[:, :1]).all()
            return (values[:, :1] if is_unweighted else values).tolist()

        document = {
            "parts": {
                name: [cells, stored(values)] for name, (cells, values) in self.parts.items()
            },
            "bins": {name: coding_to_json(bins) for name, bins in self.bins.items()},
            "names": self.names,
            "withheld": self.withheld,
            "fingerprint": self.fingerprint,
        }
        return json.dumps(document, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        document, parts = json.loads(text), {}
        for name, (cells, stored) in document["parts"].items():
            values = np.array(stored, float) if cells else np.zeros((0, 3, 1))
            parts[name] = Part(cells, values if values.shape[1] == 3 else values.repeat(3, axis=1))
        bins = read_bins(document["bins"])
        rest = {name: document[name] for name in ("names", "withheld", "fingerprint")}
        return cls(parts, bins, **rest)


def read_bins(stored: Mapping[str, Any]) -> dict[str, Bins]:
    codings = {name: coding_from_json(entry) for name, entry in stored.items()}
    return {name: coding for name, coding in codings.items() if isinstance(coding, Bins)}


@lru_cache(maxsize=65_536, typed=True)
def token(salt: str, label: object) -> str:
    if (key := label_key(label)) is None:
        return ""
    text = key.encode(errors="surrogatepass")
    return hashlib.blake2b(text, digest_size=8, key=salt.encode()).hexdigest()


def columns_of(plan: Plan, part: str) -> list[str]:
    if part.startswith(LEVELS):
        return [*plan.groups, part.removeprefix(LEVELS)]
    return list(plan.groups) if part == CLASSES else plan.joint_columns


def take_tallies(
    table: Table,
    plan: Plan,
    codings: Mapping[str, Coding],
    salt: str,
    by: tuple[Coding, Ints] | None = None,
) -> dict[int, Tally]:
    """The tally of the whole table as number 0, or of each slice that has rows.

    `by` is a coding, and the number of the slice that each of its codes belongs to.
    """
    tokens = {name: _tokens(coding, salt) for name, coding in codings.items()}
    for name, outcomes in plan.read_outcomes(table).items():
        # Only its spelling says that "N/A" is a blank, and a rare one's is not kept.
        tokens[name] = np.where(outcomes.is_known, tokens[name], "")
    labels = {
        str(key): label
        for name, coding in codings.items()
        if not isinstance(coding, Bins)
        for key, label in zip(tokens[name], coding.labels, strict=False)
        if key
    }
    parts: dict[int, dict[str, Part]] = {}
    for part, (codes, counts) in _count(table, plan, codings, [by[0]] if by else []).items():
        columns = [tokens[name][codes[:, j]] for j, name in enumerate(columns_of(plan, part))]
        cells = np.array([",".join(row) for row in zip(*columns, strict=True)], object)
        values = np.stack([counts.rows, counts.weight, counts.weight_sq], axis=1)
        values = values.reshape(len(cells), 3, -1)
        slices = by[1][codes[:, -1]] if by else np.zeros(len(cells), np.intp)
        order = np.argsort(slices, kind="stable")
        for chosen in np.split(order, np.flatnonzero(np.diff(slices[order])) + 1):
            distinct, index = np.unique(cells[chosen], return_inverse=True)
            totals = np.zeros((len(distinct), *values.shape[1:]))
            np.add.at(totals, index, values[chosen])
            parts.setdefault(int(slices[chosen[0]]), {})[part] = Part(distinct.tolist(), totals)
    # The name of a column's own spelling may differ between batches.
    bins = {x: Bins(x, c.edges, c.dates) for x, c in codings.items() if isinstance(c, Bins)}
    return {k: _tally(own, bins, labels) for k, own in parts.items()}


def without_rare_sums(tally: Tally) -> Tally:
    """The tally as it may be stored."""
    if SUMS not in tally.parts:
        return tally
    known = tally.parts[SUMS].values[:, 0, 0]
    kept = np.flatnonzero((known == 0) | (known >= MIN_NAMED_ROWS))
    parts = {
        name: Part([x.cells[k] for k in kept], x.values[kept]) for name, x in tally.parts.items()
    }
    withheld = tally.parts[ROWS].values[:, 0].sum() - parts[ROWS].values[:, 0].sum()
    return Tally(parts, tally.bins, tally.names, tally.rare_names, withheld, tally.fingerprint)


def _tokens(coding: Coding, salt: str) -> Any:
    if isinstance(coding, Bins):
        return np.array([*map(str, range(len(coding.labels))), "", ""], object)
    return np.array([*(token(salt, label) for label in coding.labels), "", ""], object)


def _count(
    table: Table, plan: Plan, codings: Mapping[str, Coding], by: Sequence[Coding]
) -> dict[str, tuple[Ints, Counts]]:
    """Each part's codes, with those of `by` last, and its counts."""
    joint = table.groups([*(codings[name] for name in plan.joint_columns), *by])
    found = {ROWS: (joint.codes, joint.counts)}
    if plan.amounts:
        found[SUMS] = joint.codes, table.power_sums(joint, table.resolve(plan.amounts))
    if plan.model:
        if plan.model.settings.missing == "drop":
            table = table.complete(table.resolve(plan.indicators))
            joint = table.groups(joint.codings)
        scorer = plan.model.scorer_for(table)
        found[CLASSES] = joint.codes, table.class_counts(joint, scorer, soft=plan.soft)
        crossed = table.crosstabs(joint, [codings[name] for name in plan.indicators])
        for name, counts in zip(plan.indicators, crossed, strict=True):
            cell, level = np.nonzero(counts.rows)
            codes = np.insert(joint.codes[cell].astype(np.intp), len(plan.groups), level, axis=1)
            found[LEVELS + name] = codes, counts[cell, level]
    return found


def _tally(parts: dict[str, Part], bins: dict[str, Bins], labels: Mapping[str, Label]) -> Tally:
    most: dict[str, float] = {}
    for name, (cells, values) in parts.items():
        rows: dict[tuple[int, str], float] = {}
        for cell, n in zip(cells, values[:, 0, 0].tolist(), strict=True):
            for place in enumerate(cell.split(",") if name not in (SUMS, CLASSES) else ()):
                rows[place] = rows.get(place, 0) + n
        for (_, key), n in rows.items():
            most[key] = max(most.get(key, 0), n)
    names, rare = (
        {key: labels[key] for key, n in most.items() if key in labels and (n < MIN_NAMED_ROWS) == x}
        for x in (False, True)
    )
    return Tally(parts, bins, names, rare)
