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
from fairdisc_plugins.measures import MIN_GROUP_ROWS, GroupBins, find_groups, read_outcomes
from fairdisc_plugins.tables import Groups, MemoryTable, frame_table, label_key

OTHERS = "(others)"


@dataclass(frozen=True, eq=False)
class Rows:
    X: pd.DataFrame
    """The features, and the sensitive columns as their groups' labels."""
    y: Ints
    """1 is favourable."""
    weight: Floats | None
    group: Ints
    position: Ints
    """Each row's place in the user's data."""
    group_position: Ints
    """The place that each row's sensitive values come from."""

    def take(self, rows: Ints) -> Self:
        return type(self)(
            self.X.iloc[rows].reset_index(drop=True),
            self.y[rows],
            None if self.weight is None else self.weight[rows],
            self.group[rows],
            self.position[rows],
            self.group_position[rows],
        )


@dataclass(frozen=True, eq=False)
class Split:
    """All that a method may learn from. The held-out rows are not in it."""

    train: Rows
    sensitive: list[str]
    privileged: int
    """The group that two-group methods set against the rest."""
    seed: int
    dataset: Any = None
    """The user's `BinaryLabelDataset`, in whose terms their Transformers were set up."""

    def unaware(self, rows: Rows) -> pd.DataFrame:
        return rows.X.drop(columns=self.sensitive)


@dataclass(frozen=True, eq=False)
class Task:
    rows: Rows
    sensitive: list[str]
    labels: list[Any]
    """Each group's name."""
    privileged: int | None
    notes: list[str]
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
        whole = frame_table(data)
        table = frame_table(data, weights, "sampling")
        names, targets = table.resolve(sensitive), table.resolve(target)
        if len(targets) != 1 or targets[0] in names:
            raise DefinitionError("Name one target column, which is not a sensitive one.")
        groups = find_groups(table, names, group_bins)
        outcomes = read_outcomes(table, targets[0], favorable_label)
        outcomes.require_unfavorable()
        outcome = table.codes([outcomes.coding])[:, 0]
        columns, notes = _features(table, [*names, *targets, *table.resolve(ignore)])

        group, labels = table.group_of_rows(groups), groups.labels
        parts = np.array(groups.parts, dtype=object)
        if privileged is not None:
            is_chosen = _chosen_groups(groups, privileged)
            labels = [OTHERS, listing(groups.index[is_chosen], quote=False)]
            group, parts = is_chosen[group] + 0, np.array(labels, dtype=object)[:, None]
        X = pd.DataFrame({name: table.column(name).series.array for name in columns})
        for name, part in zip(names, parts.T, strict=True):
            X[name] = part.astype(str)[group]

        weight, position = None, np.arange(whole.n_rows)
        if weights is not None:
            weight = table.counts.weight / table.counts.weight.mean()
            named = isinstance(weights, str)
            given = whole.numbers(whole.resolve(weights))[:, 0] if named else weights  # type: ignore[arg-type]
            position = np.flatnonzero(given)
        rows = Rows(X, outcomes.is_favorable[outcome] + 0, weight, group, position, position)
        known = np.flatnonzero(outcome != outcomes.coding.missing_code)
        if n_unknown := len(X) - len(known):
            notes.append(f"Left out for a missing target: {counted(n_unknown, 'row')}.")
        return cls(rows.take(known), names, labels, None if privileged is None else 1, notes)

    def check_sizes(self, test_size: float) -> list[str]:
        """Refuse splits that could show nothing, and note groups whose gaps are mostly noise."""
        share = min(test_size, 1 - test_size)
        sizes = np.bincount(self.rows.group, minlength=len(self.labels))
        if np.count_nonzero(sizes * share >= 4) < 2 or np.bincount(self.rows.y).min() * share < 4:
            raise DataError(
                "There are too few rows to split: two groups, and both outcomes, each need "
                f"{np.ceil(4 / share):.0f}."
            )
        small = [
            x for x, n in zip(self.labels, sizes, strict=True) if n * test_size < MIN_GROUP_ROWS
        ]
        advice = "so noise widens the gaps; merge groups, or name the privileged one"
        note = f"Under {MIN_GROUP_ROWS} rows of {listing(small)} are held out, {advice}."
        return [note] if small else []

    def split(self, number: int, test_size: float, seed: int) -> tuple[Split, Rows]:
        """The same share of each group and outcome is held out, however small the group."""
        rng = np.random.default_rng([seed, number])
        order = np.lexsort([rng.random(len(self.rows.y)), self.rows.y, self.rows.group])
        is_held = np.diff(np.floor(np.arange(len(order) + 1) * test_size + rng.random())) > 0
        train, test = (self.rows.take(rng.permutation(order[side])) for side in (~is_held, is_held))
        privileged = _best_off(train) if self.privileged is None else self.privileged
        return Split(
            train, self.sensitive, privileged, int(rng.integers(2**31)), self.dataset
        ), test

    def regrouped(self, rows: Rows) -> Rows:
        """The same rows, with the sensitive values dealt out afresh."""
        order = np.random.default_rng(0).permutation(len(rows.y))
        moved = {name: rows.X[name].to_numpy()[order] for name in self.sensitive}
        X, group, position = rows.X.assign(**moved), rows.group[order], rows.position[order]
        return replace(rows, X=X, group=group, group_position=position)


def _features(table: MemoryTable, left_out: list[str]) -> tuple[list[str], list[str]]:
    profiles = table.profiles([name for name in table.columns if name not in left_out])
    identifiers = [profile.column for profile in profiles if profile.is_identifier]
    columns = [p.column for p in profiles if p.column not in identifiers]
    if not columns:
        raise DataError(f"No feature is left once {listing(left_out + identifiers)} are set aside.")
    return columns, [f"Left out as identifiers: {listing(identifiers)}."] * bool(identifiers)


def _chosen_groups(groups: Groups, privileged: Any) -> Any:
    if len(groups.columns) > 1:
        raise DefinitionError("privileged needs a single sensitive column.")
    keys = [label_key(label) for label in groups.labels]
    if strays := [label for label in as_list(privileged) if label_key(label) not in keys]:
        raise DataError(
            f"The privileged group {listing(strays)} is not in {quoted(groups.columns[0])}, "
            f"which holds {listing(groups.labels, 10)}."
        )
    wanted = set(map(label_key, as_list(privileged)))
    is_chosen = np.array([key in wanted for key in keys])
    if is_chosen.all() or not is_chosen.any():
        raise DefinitionError("privileged must name some of the groups, but not all.")
    return is_chosen


def _best_off(rows: Rows) -> int:
    """The group with the highest favourable rate; a tiny one only if there is no other."""
    weight = np.ones(len(rows.y)) if rows.weight is None else rows.weight
    rates = ratio(np.bincount(rows.group, weight * rows.y), np.bincount(rows.group, weight))
    return int(np.lexsort([rates, np.bincount(rows.group) >= MIN_GROUP_ROWS])[-1])
