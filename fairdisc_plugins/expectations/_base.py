"""What every gate shares: its common arguments, and the step from a verdict to a GX result."""

import hashlib
import math
from abc import abstractmethod
from functools import lru_cache
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
import pandas as pd
from great_expectations.compatibility import pydantic
from great_expectations.core.suite_parameters import is_suite_parameter
from great_expectations.expectations.expectation import BatchExpectation
from great_expectations.expectations.model_field_types import ConditionParser
from great_expectations.expectations.row_conditions import RowConditionType
from great_expectations.render import LegacyDiagnosticRendererType, LegacyRendererType
from great_expectations.render.components import RenderedStringTemplateContent
from great_expectations.render.renderer.renderer import renderer

from fairdisc_plugins._utils.arguments import as_list, check_number
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import FairdiscError
from fairdisc_plugins.expectations._data_docs import explain, status_words
from fairdisc_plugins.expectations._details import plain
from fairdisc_plugins.expectations._metric import TABLE_METRIC
from fairdisc_plugins.expectations._parameter import Parameter
from fairdisc_plugins.measures import Rule, Verdict
from fairdisc_plugins.tables import Table, WeightType

Field = pydantic.Field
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

    sentence: ClassVar[str]
    """What the gate demands, in plain words, with its arguments in braces."""
    advice: ClassVar[str]
    """What to do when it fails."""
    matrix_title: ClassVar[str] = ""
    bar_charts: ClassVar[dict[str, str]] = {}
    """The entries of `details` that Data Docs draws, and their titles."""
    threshold_range: ClassVar[tuple[float, float]] = (0.0, math.inf)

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
        if "threshold" in known:
            check_number("threshold", known["threshold"], *cls.threshold_range)
        Rule(0, known.get("significance"))
        return values

    @abstractmethod
    def _judge(self, table: Table) -> tuple[Verdict, Details]:
        """The verdict, and small aggregates that explain it. GX has filled in the parameters."""

    def _validate(
        self,
        metrics: dict[str, Any],
        runtime_configuration: dict[str, Any] | None = None,
        execution_engine: Any = None,
    ) -> dict[str, Any]:
        try:
            if isinstance(table := metrics[TABLE_METRIC], FairdiscError):
                raise table
            verdict, details = self._judge(table)
        except FairdiscError as error:
            details = {"verdict": "fail", "checked": False, "reason": f"Could not check. {error}"}
            return {"success": False, "result": {"observed_value": None, "details": details}}
        blocking = {"fail", "inconclusive"} if self.on_inconclusive == "fail" else {"fail"}
        summary = {"verdict": verdict.outcome, "checked": True, "reason": verdict.reason}
        counts = {"n_failed": verdict.n_failed, "n_inconclusive": verdict.n_inconclusive}
        evidence = plain(counts | {"findings": verdict.findings} | details)
        result = {"observed_value": plain(verdict.observed), "details": summary | evidence}
        return {"success": verdict.outcome not in blocking, "result": result}

    def _build_evr(self, raw_response: Any, **kwargs: Any) -> Any:
        result = super()._build_evr(raw_response, **kwargs)
        # A result repeats its arguments, and a frozen model would make it too large to pass on.
        arguments = result.expectation_config.kwargs  # type: ignore[union-attr]
        for name in arguments.keys() & {"model", "baseline"}:
            digest = hashlib.sha256(arguments[name].encode()).hexdigest()[:16]
            arguments[name] = {"$PARAMETER": f"{name}_with_sha256_{digest}"}
        return result

    def in_words(self) -> str:
        """What this expectation demands, as one or two plain sentences."""
        words = {
            name: _as_words(v, "or" if name == "favorable_label" else "and") for name, v in self
        }
        extras = [f"Rows are weighted by {words['weight_column']}."] * (
            self.weight_column is not None
        )
        extras += [f"Only rows where {self.row_condition!r} count."] * (
            self.row_condition is not None
        )
        return " ".join([self.sentence.format_map(words), *extras])

    @classmethod
    @renderer(renderer_type=LegacyRendererType.PRESCRIPTIVE)
    def _prescriptive_renderer(
        cls,
        configuration: Any = None,
        result: Any = None,
        runtime_configuration: Any = None,
        **_: Any,
    ) -> list[RenderedStringTemplateContent]:
        gate = (configuration or result.expectation_config).to_domain_obj()
        # GX escapes a template's parameters, but not the template.
        template = {"template": "$text", "params": {"text": gate.in_words()}}
        return [RenderedStringTemplateContent(string_template=template)]

    @classmethod
    @renderer(renderer_type=LegacyDiagnosticRendererType.UNEXPECTED_TABLE)
    def _diagnostic_unexpected_table_renderer(cls, result: Any = None, **_: Any) -> list[str]:  # type: ignore[override]
        if not (details := result.result.get("details")):
            return []
        threshold = getattr(result.expectation_config.to_domain_obj(), "threshold", None)
        return [explain(cls, details, threshold, blocked=not result.success)]

    @classmethod
    @renderer(renderer_type=LegacyDiagnosticRendererType.OBSERVED_VALUE)
    def _diagnostic_observed_value_renderer(cls, result: Any = None, **_: Any) -> str:  # type: ignore[override]
        if not (details := result.result.get("details")):
            return "--"
        observed = result.result["observed_value"]
        return status_words(details) + ("" if observed is None else f": {observed:.3g}")


@lru_cache(maxsize=8)
def checked_json(kind: Any, text: str) -> str:
    """`text`, if `kind` can read it. GX builds an expectation anew several times in each run."""
    kind.from_json(text)
    return text


def _as_words(value: Any, last: str) -> str:
    if is_suite_parameter(value):
        return f"the parameter {value['$PARAMETER']}"
    if isinstance(value, float):
        return f"{value:g}"
    return (
        str(value) if isinstance(value, int) else listing(as_list(value), 12, last=last) or "none"
    )
