"""What every gate shares: its common arguments, and the steps from data to a verdict."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

# GX's expectations are models of this kind, so one class serves both, with the same coercions.
from pydantic.v1 import BaseModel, Extra, Field, root_validator

from fairdisc_plugins._utils.arguments import as_list, check_number
from fairdisc_plugins.errors import DefinitionError, FairdiscError
from fairdisc_plugins.gates._arguments import Name, Number, Parameter, in_words, is_parameter
from fairdisc_plugins.gates._batch import Batch
from fairdisc_plugins.gates._conditions import (
    condition_columns,
    condition_in_words,
    read_condition,
)
from fairdisc_plugins.gates._details import Bars, Details, plain
from fairdisc_plugins.tables import Table, WeightType
from fairdisc_plugins.verdicts import FailWhen, Rule, Status, Verdict

Severity = Literal["critical", "warning", "info"]

GATES: dict[str, type[Gate]] = {}
"""Every gate of this package, by its type in a suite. Defining one adds it."""

_NAMES_COLUMNS = re.compile(r"(\w+_)?columns?")


class Topic(NamedTuple):
    """How the audit presents a gate."""

    place: int
    title: str
    question: str
    problem: str
    """The heading of a failure."""
    threshold: float
    """Fixed, so that it owes nothing to the data that it judges."""
    needs: tuple[str, ...] = ()
    """Optional arguments without which the audit cannot run it."""
    metric: str | None = None
    sources: tuple[tuple[str, str], ...] = ()
    """Arguments that it needs, each with the audit's name for what to pass there."""

    @property
    def key(self) -> str:
        return self.title.lower().replace(" ", "-")


class Gate(BaseModel):
    """A gate names its arguments as fields, and says how to `measure` and `judge` a table.

    GX does not save an argument that equals its default, so no default may ever change.
    """

    class Config:
        extra = Extra.forbid
        smart_union = True

    significance: Number | None = Field(
        default=0.05,
        description="The largest chance of a wrong pass, and of failing groups that are equal. "
        "With null, the threshold decides alone.",
    )
    fail_when: FailWhen | Parameter = Field(
        default="beyond_chance",
        description="What a finding past the threshold needs in order to fail: to be beyond "
        "chance, or to be proven, with its whole interval past the threshold.",
    )
    on_inconclusive: Literal["pass", "fail"] | Parameter = Field(
        default="pass", description="Whether a result that is neither a pass nor a failure blocks."
    )
    weight_column: Name | None = Field(default=None, description="The column of row weights.")
    weight_type: WeightType | Parameter | None = Field(
        default=None,
        description="Whether weights count rows or are sampling weights. Whole numbers need it.",
    )
    cluster_column: Name | None = Field(
        default=None,
        description="The person or household of each row, so that its rows count as one.",
    )
    row_condition: Any = None
    severity: Severity = "critical"
    description: str | None = None
    notes: str | list[str] | None = None
    meta: dict[Any, Any] | None = None

    expectation_type: ClassVar[str]
    sentence: ClassVar[str]
    """What the gate demands, in plain words, with its arguments in braces."""
    advice: ClassVar[str]
    """What to do when it fails."""
    scale: ClassVar[str]
    """What the values of its findings mean."""
    is_floor: ClassVar[bool] = False
    """Whether low values are the bad ones."""
    topics: ClassVar[tuple[Topic, ...]] = ()
    """The audit runs this gate for each."""
    glossary: ClassVar[str] = ""
    """Explains a term that its findings use."""
    matrix_title: ClassVar[str] = ""
    bar_charts: ClassVar[dict[str, Bars]] = {}
    """The entries of its details that are drawn."""
    reads_every_column: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "sentence" in vars(cls):
            cls.expectation_type = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()
            if cls.__module__.startswith(f"{__package__}."):
                GATES[cls.expectation_type] = cls

    def __init__(self, **arguments: Any) -> None:
        self._restore(arguments)
        self._refuse_unused()

    @classmethod
    def restored(cls, **arguments: Any) -> Self:
        """A gate from a stored suite. An argument that has no effect must not keep the suite from
        opening, so it is refused only when the gate runs."""
        gate = cls.__new__(cls)
        gate._restore(arguments)
        return gate

    @abstractmethod
    def measure(self, table: Table) -> Any:
        """The measure's result."""

    @abstractmethod
    def judge(self, result: Any) -> Verdict:
        """Raises a `DataError` if the data cannot answer."""

    @abstractmethod
    def details(self, result: Any, verdict: Verdict) -> Details:
        """Small aggregates that explain the verdict."""

    @property
    def limit(self) -> float | None:
        """What its findings are drawn against."""
        return None

    def run(self, data: Any) -> Judgement:
        """Check a `Batch`, or any data that a measure takes. A `Table` is taken as it is, with its
        own rows, weights and clusters. What cannot be checked gives a verdict that says so."""
        result = None
        try:
            self.check_ready()
            result = self.measure(data if isinstance(data, Table) else self.open(data))
            return Judgement(self, self.judge(result), result)
        except FairdiscError as error:
            return Judgement.unchecked(self, str(error), result)

    def check_ready(self) -> None:
        """Raises a `DefinitionError` if its arguments keep it from running."""
        if parameters := [name for name, value in self if is_parameter(value)]:
            raise DefinitionError(f"{parameters[0]} is a suite parameter, and has no value.")
        # A field may have been set since the gate was made.
        self._check_arguments()
        self._refuse_unused()

    def accepts(self, status: Status) -> bool:
        """Whether a verdict lets the data through, before its severity is weighed."""
        return status == "pass" or (status == "inconclusive" and self.on_inconclusive == "pass")

    def needed_columns(self) -> list[str] | None:
        """The only columns that it reads, or None if it may read any."""
        in_condition = condition_columns(read_condition(self.row_condition))
        if self.reads_every_column or in_condition is None:
            return None
        named = [as_list(value) for name, value in self if _NAMES_COLUMNS.fullmatch(name)]
        return [column for columns in [*named, in_condition] for column in columns]

    def in_words(self) -> str:
        """What this gate demands, as a few plain sentences."""
        words = self._words()
        sentences = [self.sentence.format_map(words)]
        if self.weight_column is not None:
            sentences.append(f"Rows are weighted by {words['weight_column']}.")
        if self.cluster_column is not None:
            sentences.append(f"Rows with the same {words['cluster_column']} count as one.")
        if condition := read_condition(self.row_condition):
            sentences.append(f"Only rows where {condition_in_words(condition)} are checked.")
        return " ".join(sentences)

    def stand_ins(self) -> dict[str, Any]:
        """What a result shows in place of each argument that is too large to repeat."""
        return {}

    def _words(self) -> dict[str, str]:
        return {name: in_words(v, "or" if name == "favorable_label" else "and") for name, v in self}

    def _check_arguments(self) -> None:
        """Refuse arguments that are wrong. Any of them may still be a suite parameter."""
        read_condition(self.row_condition)
        if not is_parameter(self.significance):
            Rule(0, self.significance)

    def _unused(self) -> Iterator[tuple[str, str]]:
        """Each argument that would have no effect if it were given, and why."""
        if self.weight_column is None:
            yield "weight_type", "without weight_column"
        if self.significance is None:
            yield "fail_when", "without a significance"

    def _is_given(self, name: str) -> bool:
        value = getattr(self, name)
        return bool(value != self.__fields__[name].default and value not in ([], {}))

    def _refuse_unused(self, *others: tuple[str, str]) -> None:
        candidates = [*self._unused(), *others]
        if unused := [f"{n} has no effect {why}" for n, why in candidates if self._is_given(n)]:
            them = "it" if len(unused) == 1 else "them"
            raise DefinitionError(f"The argument {'; '.join(unused)}. Remove {them}.")

    def _restore(self, arguments: dict[str, Any]) -> None:
        BaseModel.__init__(self, **arguments)
        self._check_arguments()

    def open(self, data: Any) -> Table:
        """The rows that it checks, with their weights and clusters."""
        batch = data if isinstance(data, Batch) else Batch(data)
        condition = read_condition(self.row_condition)
        return batch.table(condition, self.weight_column, self.weight_type, self.cluster_column)

    @root_validator(pre=True)
    def _as_plain_values(cls, values: dict[str, Any]) -> dict[str, Any]:
        arrays = (np.generic, np.ndarray, pd.Index, pd.Series)
        return {k: v.tolist() if isinstance(v, arrays) else v for k, v in values.items()}


class ThresholdGate(Gate):
    """A gate whose measure gives a `Judged` result, which the one rule compares with a limit."""

    threshold: Number

    threshold_range: ClassVar[tuple[float, float]] = (0.0, math.inf)

    @property
    def limit(self) -> float | None:
        return None if is_parameter(self.threshold) else self.threshold

    def judge(self, result: Any) -> Verdict:
        metric = getattr(self, "metric", None)
        verdict: Verdict = result.judge(
            self.threshold, self.significance, metric=metric, fail_when=self.fail_when
        )
        return verdict

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if not is_parameter(self.threshold):
            check_number("threshold", self.threshold, *self.threshold_range)


@dataclass(frozen=True, eq=False)
class Judgement:
    """A gate's verdict on some data, and the measure's result, if it got as far as one."""

    gate: Gate
    verdict: Verdict
    result: Any = None

    @classmethod
    def unchecked(cls, gate: Gate, reason: str, result: Any = None) -> Self:
        return cls(gate, Verdict("unchecked", math.nan, reason), result)

    def to_dict(self) -> dict[str, Any]:
        """The `observed_value` and `details` of a GX result, as strict JSON of bounded size."""
        verdict = self.verdict
        checked = verdict.outcome != "unchecked"
        outcome = verdict.outcome if checked else "fail"
        details = {"verdict": outcome, "checked": checked, "reason": verdict.reason}
        if checked:
            shared = ("n_failed", "n_inconclusive", "rows_needed", "example", "findings")
            details |= plain({name: getattr(verdict, name) for name in shared})
        if checked and self.result is not None:
            details |= plain(self.gate.details(self.result, verdict))
        return {"observed_value": plain(verdict.observed), "details": details}


def status_of(details: Details) -> Status:
    status: Status = details["verdict"] if details["checked"] else "unchecked"
    return status
