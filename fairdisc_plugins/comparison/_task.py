"""The rows that methods are compared on, and their splits."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, as_list
from fairdisc_plugins._utils.arrays import Floats, Ints, ratio
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures import target_leak_warnings
from fairdisc_plugins.preprocessing import as_sample_weight
from fairdisc_plugins.roles import (
    MIN_GROUP_ROWS,
    GroupBins,
    choose_favorable,
    find_groups,
    is_identifier,
    list_groups,
    read_both_outcomes,
)
from fairdisc_plugins.tables import Groups, MemoryTable, as_table, frame_table, label_key

OTHERS = "(others)"


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows, to train or to test on."""

    X: pd.DataFrame
    """The features, and the sensitive columns as their groups' labels."""
    y: Ints
    """1 is favourable."""
    weight: Floats | None
    group: Ints
    position: Ints
    """Each row's place in the user's data, among the rows that have any weight."""
    group_position: Ints
    """The place that each row's sensitive values come from."""

    def take(self, rows: Ints) -> Self:
        arrays = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, X=self.X.iloc[rows].reset_index(drop=True), **arrays)


@dataclass(frozen=True, eq=False)
class Split:
    """All that a method may learn from. The held-out rows are not in it."""

    train: Examples
    sensitive: list[str]
    privileged: int
    """The group that two-group methods set against the rest."""
    seed: int
    dataset: Any = None
    """The user's `BinaryLabelDataset`, in whose terms their Transformers were set up."""
    selection_rate: float | None = None
    """The share of the held-out rows that will be selected, if that is fixed."""

    def unaware(self, rows: Examples) -> pd.DataFrame:
        return rows.X.drop(columns=self.sensitive)


@dataclass(frozen=True, eq=False)
class Task:
    rows: Examples
    sensitive: list[str]
    labels: list[Any]
    """Each group's name."""
    privileged: int | None
    notes: list[str]
    leaks: list[str]
    """A warning for each feature that gives the target away."""
    dataset: Any = None

    @classmethod
    def read(
        cls,
        data: Any,
        sensitive: Columns | None,
        target: str | None,
        favorable_label: Any,
        privileged: Any,
        ignore: Columns | None,
        weights: str | ArrayLike | None,
        group_bins: GroupBins,
    ) -> Self:
        if sensitive is None or target is None:
            raise DefinitionError("With a frame, name the sensitive and target columns.")
        # The argument is for sampling weights, so whole numbers are not ambiguous here.
        open_table: Any = as_table if isinstance(data, MemoryTable) else frame_table
        table: MemoryTable = open_table(data, weights, whole="sampling")
        names, targets = table.resolve(sensitive), table.resolve(target)
        if len(targets) != 1 or targets[0] in names:
            raise DefinitionError("Name one target column, which is not a sensitive one.")
        groups = find_groups(table, names, group_bins)
        favorable, _ = choose_favorable(table, targets[0], favorable_label)
        outcomes = read_both_outcomes(table, targets[0], favorable)
        outcome = table.codes([outcomes.coding])[:, 0]
        columns, notes = _features(table, [*names, *targets, *table.resolve(ignore)])

        group, labels = table.group_of_rows(groups), groups.labels
        parts = np.array(groups.parts, dtype=object)
        if privileged is not None:
            is_chosen = _chosen_groups(groups, privileged)
            labels = [OTHERS, listing(as_list(privileged), quote=False)]
            group, parts = is_chosen[group] + 0, np.array(labels, dtype=object)[:, None]
        X = pd.DataFrame({name: table.column(name).series.array for name in columns})
        for name, part in zip(names, parts.T, strict=True):
            X[name] = part.astype(str)[group]

        given, position = table.counts.weight, np.arange(table.n_rows)
        weight = as_sample_weight(given) if np.ptp(given) else None
        rows = Examples(X, outcomes.is_favorable[outcome] + 0, weight, group, position, position)
        known = np.flatnonzero(outcomes.is_known[outcome])
        if n_unknown := len(X) - len(known):
            notes.append(f"The target is blank in {counted(n_unknown, 'row')}, which are left out.")
        leaks = target_leak_warnings(table, targets[0], favorable, columns)
        return cls(rows.take(known), names, labels, None if privileged is None else 1, notes, leaks)

    def check_sizes(self, test_size: float) -> list[str]:
        """Refuse splits that could show nothing, and note groups whose gaps are mostly noise."""
        share = min(test_size, 1 - test_size)
        sizes = np.bincount(self.rows.group, minlength=len(self.labels))
        if np.count_nonzero(sizes * share >= 4) < 2 or np.bincount(self.rows.y).min() * share < 4:
            raise DataError(
                "There are too few rows to split: two groups, and both outcomes, each need "
                f"{np.ceil(4 / share):.0f}."
            )
        is_small = sizes * test_size < MIN_GROUP_ROWS
        small = list_groups([self.labels[k] for k in np.flatnonzero(is_small)], sizes[is_small])
        note = (
            f"Fewer than {MIN_GROUP_ROWS} rows are held out in {small}, so noise widens the gaps. "
            "Merge groups, or name the privileged one."
        )
        return [note] if small else []

    def split(self, number: int, test_size: float, seed: int) -> tuple[Split, Examples]:
        """The same share of each group and outcome is held out, however small the group."""
        rng = np.random.default_rng([seed, number])
        order = np.lexsort([rng.random(len(self.rows.y)), self.rows.y, self.rows.group])
        is_held = np.diff(np.floor(np.arange(len(order) + 1) * test_size + rng.random())) > 0
        train, test = (self.rows.take(rng.permutation(order[side])) for side in (~is_held, is_held))
        privileged = _best_off(train) if self.privileged is None else self.privileged
        own_seed = int(rng.integers(2**31))
        return Split(train, self.sensitive, privileged, own_seed, self.dataset), test

    def regrouped(self, rows: Examples) -> Examples:
        """The same rows, with the sensitive values dealt out afresh."""
        order = np.random.default_rng(0).permutation(len(rows.y))
        moved = {name: rows.X[name].to_numpy()[order] for name in self.sensitive}
        X, group, position = rows.X.assign(**moved), rows.group[order], rows.position[order]
        return replace(rows, X=X, group=group, group_position=position)


def _features(table: MemoryTable, left_out: list[str]) -> tuple[list[str], list[str]]:
    profiles = table.profiles([name for name in table.columns if name not in left_out])
    identifiers = [profile.column for profile in profiles if is_identifier(profile)]
    columns = [p.column for p in profiles if p.column not in identifiers]
    if not columns:
        raise DataError(f"No feature is left once {listing(left_out + identifiers)} are set aside.")
    note = f"Identifiers are not features, which leaves out {listing(identifiers)}."
    return columns, [note] if identifiers else []


def _chosen_groups(groups: Groups, privileged: Any) -> Any:
    if len(groups.columns) > 1:
        raise DefinitionError("privileged needs a single sensitive column.")
    keys = [label_key(label) for label in groups.labels]
    if strays := [label for label in as_list(privileged) if label_key(label) not in keys]:
        raise DataError(
            f"The privileged group {listing(strays)} is not in {quoted(groups.columns[0])}, "
            f"which holds {list_groups(groups.labels, groups.counts.rows, 10)}."
        )
    wanted = set(map(label_key, as_list(privileged)))
    is_chosen = np.array([key in wanted for key in keys])
    if is_chosen.all() or not is_chosen.any():
        raise DefinitionError("privileged must name some of the groups, but not all.")
    return is_chosen


def _best_off(rows: Examples) -> int:
    """The group with the highest favourable rate; a tiny one only if there is no other."""
    weight = np.ones(len(rows.y)) if rows.weight is None else rows.weight
    rates = ratio(np.bincount(rows.group, weight * rows.y), np.bincount(rows.group, weight))
    return int(np.lexsort([rates, np.bincount(rows.group) >= MIN_GROUP_ROWS])[-1])
