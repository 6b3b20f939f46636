"""What every gate shares: its common arguments, and the step from a verdict to a GX result."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal, TypeAlias, TypedDict

import numpy as np
import pandas as pd
from great_expectations.compatibility import pydantic
from great_expectations.core.suite_parameters import is_suite_parameter
from great_expectations.expectations.expectation import BatchExpectation
from great_expectations.expectations.model_field_types import ConditionParser
from great_expectations.expectations.row_conditions import RowConditionType

from fairdisc_plugins.errors import FairdiscError
from fairdisc_plugins.expectations._details import plain
from fairdisc_plugins.expectations._metric import TABLE_METRIC
from fairdisc_plugins.measures import Rule, Verdict
from fairdisc_plugins.tables import Table, WeightType

Field = pydantic.Field
Parameter = TypedDict("Parameter", {"$PARAMETER": str})
Names: TypeAlias = str | list[str] | Parameter
Name: TypeAlias = str | Parameter
Number: TypeAlias = float | Parameter
Details: TypeAlias = dict[str, Any]


class FairnessExpectation(BatchExpectation):
    """A gate names its arguments as fields, and implements `_judge`.

    GX does not save an argument that equals its default, so no default may ever change.
    """

    significance: Number | None = Field(
        0.05,
        description="The largest chance of a false alarm over all the gate's comparisons. With "
        "null, the threshold decides alone.",
    )
    on_inconclusive: Literal["pass", "fail"] | Parameter = Field(
        "pass", description="Whether a finding past the threshold but within chance blocks."
    )
    weight_column: Name | None = Field(None, description="The column of row weights.")
    weight_type: WeightType | Parameter | None = Field(
        None,
        description="Whether weights count rows or are sampling weights. Whole numbers need it.",
    )
    row_condition: RowConditionType = Field(None, description="Check only the rows that meet it.")
    condition_parser: ConditionParser | None = None

    domain_keys: ClassVar[tuple[str, ...]] = ("batch_id", "row_condition", "condition_parser")
    metric_dependencies: ClassVar[tuple[str, ...]] = (TABLE_METRIC,)

    def __init_subclass__(cls) -> None:
        # Listed by hand, a forgotten key would silently take its default.
        inherited = {*BatchExpectation.__fields__, *cls.domain_keys}
        cls.success_keys = tuple(name for name in cls.__fields__ if name not in inherited)

    @pydantic.root_validator(pre=True)
    def _as_plain_values(cls, values: dict[str, Any]) -> dict[str, Any]:
        arrays = (np.generic, np.ndarray, pd.Index, pd.Series)
        return {k: v.tolist() if isinstance(v, arrays) else v for k, v in values.items()}

    @pydantic.root_validator(skip_on_failure=True)
    def _check_rule(cls, values: dict[str, Any]) -> dict[str, Any]:
        known = {name: value for name, value in values.items() if not is_suite_parameter(value)}
        Rule(known.get("threshold", 0), known.get("significance"))
        return values

    @abstractmethod
    def _judge(self, table: Table, args: Any) -> tuple[Verdict, Details]:
        """The verdict, and small aggregates that explain it.

        `args` is this expectation once GX has filled in its suite parameters.
        """

    def _validate(
        self,
        metrics: dict[str, Any],
        runtime_configuration: dict[str, Any] | None = None,
        execution_engine: Any = None,
    ) -> dict[str, Any]:
        try:
            if isinstance(table := metrics[TABLE_METRIC], FairdiscError):
                raise table
            verdict, details = self._judge(table, self)
        except FairdiscError as error:
            details = {"verdict": "fail", "checked": False, "reason": f"Could not check. {error}"}
            return {"success": False, "result": {"observed_value": None, "details": details}}
        blocking = {"fail", "inconclusive"} if self.on_inconclusive == "fail" else {"fail"}
        summary = {
            "verdict": verdict.outcome,
            "checked": True,
            "reason": verdict.reason,
            "n_failed": verdict.n_failed,
            "n_inconclusive": verdict.n_inconclusive,
            "findings": verdict.findings,
        }
        result = {"observed_value": verdict.observed, "details": summary | details}
        return {"success": verdict.outcome not in blocking, "result": plain(result)}
