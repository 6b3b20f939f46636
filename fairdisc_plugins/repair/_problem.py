"""What is to be repaired: the data, the suite, and how its data gates stand at the start."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.wording import argument, quoted
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.gates import Batch, ExpectGroupSharesToMatch, Gate, Judgement, Suite
from fairdisc_plugins.gates._conditions import read_condition, rows_where
from fairdisc_plugins.preprocessing._raking import effective_rows
from fairdisc_plugins.repair._parts import (
    given_to,
    judges_data,
    model_outputs,
    named_columns,
    spelled,
)
from fairdisc_plugins.roles import ComparedGroups, without_identifiers
from fairdisc_plugins.tables import MemoryTable, frame_table
from fairdisc_plugins.verdicts import Evidence

_POSITION = "fairdisc row position"
_DIGITS = 6


@dataclass(frozen=True, eq=False)
class DataGate:
    """A gate that the repair may serve."""

    place: int
    """In the suite."""
    before: Judgement
    rows: Ints
    """Those that meet its condition."""
    table: MemoryTable
    """The same rows, without weights."""
    own_weights: str | None
    base: Floats
    """Its own weight for every row of the data."""
    is_required: bool

    @property
    def gate(self) -> Gate:
        return self.before.gate

    @cached_property
    def groupings(self) -> Sequence[ComparedGroups]:
        """The groups that it compares. Expected shares are labels, and hold no rows."""
        is_expected = isinstance(self.gate, ExpectGroupSharesToMatch)
        return [] if is_expected else evidence_of(self.before).groupings

    @property
    def judges_sizes(self) -> bool:
        """Whether it is about how many rows each group has."""
        is_imbalance = getattr(self.gate, "metric", None) == "CI"
        return is_imbalance or isinstance(self.gate, ExpectGroupSharesToMatch)

    @property
    def group_columns(self) -> list[str]:
        return self.table.resolve(getattr(self.gate, "group_columns", None))

    def effective_share(self, factors: Floats, rows: Ints | None = None) -> float:
        """What the factors leave of the effective size of its rows, or of some others."""
        rows = self.rows if rows is None else rows
        return effective_rows((self.base * factors)[rows]) / effective_rows(self.base[rows])


def evidence_of(judgement: Judgement) -> Evidence:
    evidence: Evidence = judgement.result.evidence(getattr(judgement.gate, "metric", None))
    return evidence


def _with_columns(frame: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """As `assign`, which warns of a wide frame whose columns were read one by one."""
    if not columns:
        return frame
    joined = pd.concat([frame, pd.DataFrame(columns, index=frame.index)], axis=1)
    joined.attrs = frame.attrs
    return joined


class Problem:
    def __init__(
        self,
        frame: pd.DataFrame,
        suite: Suite,
        *,
        keep: Any,
        predictions: Any,
        blocking_only: bool,
        weight_column: str,
    ) -> None:
        """`suite` has no open parameters."""
        self.frame, self.suite, self.weight_column = frame, suite, weight_column
        self.table, self.items = frame_table(frame), suite.build()
        columns = self.table.columns
        self.outputs = [*model_outputs(self.items, columns), *self.table.resolve(predictions)]
        self.named = named_columns(suite, columns)
        self.kept = {*self.named, *self.table.resolve(predictions), *self.table.resolve(keep)}
        batch, selections = Batch(frame), dict[str, tuple[Ints, MemoryTable]]()
        self.gates: list[DataGate] = []
        self.unchecked: dict[int, Judgement] = {}
        for place, item in enumerate(self.items):
            if not judges_data(item, self.outputs):
                continue
            if (before := item.run(batch)).verdict.outcome == "unchecked":
                self.unchecked[place] = before
                continue
            condition = read_condition(item.row_condition)
            if repr(condition) not in selections:
                selections[repr(condition)] = self._select(condition)
            [own] = self.table.resolve(item.weight_column) or [None]  # type: ignore[list-item]
            is_critical = getattr(item.severity, "value", item.severity) == "critical"
            self.gates.append(
                DataGate(
                    place,
                    before,
                    *selections[repr(condition)],
                    own,
                    self._base(own),
                    is_critical or not blocking_only,
                )
            )

    @cached_property
    def sensitive(self) -> list[str]:
        """The columns that gates take their groups from. A subgroup's may be ordinary features."""
        columns = self.table.columns
        named = given_to(self.items, ("group_columns", "sensitive_columns"), columns)
        searched = given_to(self.items, ("columns",), columns)
        found = [x for gate in self.gates for groups in gate.groupings for x in groups.columns]
        return spelled([*named, *(x for x in found if x not in searched)], columns)

    @cached_property
    def features(self) -> list[str]:
        """The columns that a model could be trained on."""
        columns = self.table.columns
        others = given_to(self.items, ("target_column", "weight_column", "cluster_column"), columns)
        aside = {*others, *self.sensitive, *self.outputs}
        return without_identifiers(self.table, [x for x in columns if x not in aside])[0]

    @cached_property
    def new_weights(self) -> dict[str | None, str]:
        """For each column of weights that a data gate has, or None, the column that replaces it.
        The first is for training, so a gate that has weights comes before one that has none."""
        own = sorted(dict.fromkeys(x.own_weights for x in self.gates), key=lambda x: x is None)
        names = {
            old: self.weight_column + (f"_{k}" if k > 1 else "") for k, old in enumerate(own, 1)
        }
        if taken := spelled(list(names.values()), self.table.columns):
            raise DefinitionError(
                f"The data already has a column {quoted(taken[0])}. Choose another name with "
                f"{argument('weight_column')}."
            )
        return names

    @cached_property
    def base(self) -> Floats:
        """The weights that a model would be trained with, before any repair."""
        return self._base(next((x.own_weights for x in self.gates if x.own_weights), None))

    def weights(self, factors: Floats | None) -> dict[str, Floats]:
        """The new columns, rounded so that any file holds exactly what was judged."""
        if factors is None:
            return {}
        columns = {}
        for old, new in self.new_weights.items():
            base = self._base(old)
            weights = base * factors * (base.sum() / (base @ factors))
            mantissas, exponents = np.frexp(weights)
            unit = 10.0 ** (_DIGITS - np.ceil(exponents * np.log10(2)))
            columns[new] = np.where(mantissas == 0, 0.0, np.round(weights * unit) / unit)
        return columns

    def repaired(self, removed: Sequence[str], weights: dict[str, Floats]) -> pd.DataFrame:
        labels = [label for label in self.frame.columns if str(label) in removed]
        return _with_columns(self.frame.drop(columns=labels), weights)

    def _base(self, column: str | None) -> Floats:
        if column is None:
            return np.ones(self.table.n_rows)
        # A gate has checked the weights of its own rows. No gate reads a bad one elsewhere.
        numbers = self.table.column(column).numbers
        return np.where(np.isfinite(numbers) & (numbers > 0), numbers, 0.0)

    def _select(self, condition: Any) -> tuple[Ints, MemoryTable]:
        everyone = np.arange(self.table.n_rows)
        if condition is None:
            return everyone, self.table
        chosen = rows_where(_with_columns(self.frame, {_POSITION: everyone}), condition)
        return chosen[_POSITION].to_numpy(), frame_table(chosen.drop(columns=_POSITION))
