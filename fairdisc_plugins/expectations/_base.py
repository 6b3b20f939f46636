"""Make a GX expectation of a gate."""

import html
from collections.abc import Iterator
from typing import Any, ClassVar

from pydantic.v1 import Field

from fairdisc_plugins.errors import FairdiscError
from fairdisc_plugins.expectations import _internals as inside
from fairdisc_plugins.expectations._data_docs import explain, observed_in_words
from fairdisc_plugins.expectations._history import run_in_checkpoint
from fairdisc_plugins.expectations._metric import BATCH_METRIC
from fairdisc_plugins.gates._gate import Gate, Judgement, status_of


class FairnessExpectation(inside.ExpectationHooks, Gate):  # type: ignore[misc]
    row_condition: inside.RowConditionType = Field(
        default=None, description="Check only the rows that meet it."
    )
    condition_parser: inside.ConditionParser | None = None

    domain_keys: ClassVar[tuple[str, ...]] = ("batch_id", "row_condition", "condition_parser")
    metric_dependencies: ClassVar[tuple[str, ...]] = (BATCH_METRIC,)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # Listed by hand, a forgotten key would silently take its default.
        inherited = {*inside.BatchExpectation.__fields__, *cls.domain_keys}
        cls.success_keys = tuple(name for name in cls.__fields__ if name not in inherited)

    def __init__(self, **arguments: Any) -> None:
        self._restore(arguments)
        if not inside.is_rebuilt(arguments):
            self._refuse_unused(("batch_id", "as the batch is chosen where the suite is run"))

    def result_from(self, metrics: dict[str, Any]) -> dict[str, Any]:
        if isinstance(batch := metrics[BATCH_METRIC], FairdiscError):
            result = Judgement.unchecked(self, str(batch)).to_dict()
        else:
            result = run_in_checkpoint(self, batch)
        return {"success": self.accepts(status_of(result["details"])), "result": result}

    def _unused(self) -> Iterator[tuple[str, str]]:
        yield from super()._unused()
        yield from (
            (name, "on a gate") for name in ("catch_exceptions", "result_format", "windows")
        )
        if self.row_condition is None:
            yield "condition_parser", "without row_condition"

    @classmethod
    @inside.renderer(renderer_type=inside.LegacyRendererType.PRESCRIPTIVE)
    def _prescriptive_renderer(
        cls,
        configuration: Any = None,
        result: Any = None,
        runtime_configuration: Any = None,
        **_: Any,
    ) -> list[Any]:
        gate = (configuration or result.expectation_config).to_domain_obj()
        # No GX release escapes a template, and only later ones escape its parameters.
        template = {"template": html.escape(gate.in_words()).replace("$", "&#36;"), "params": {}}
        return [inside.RenderedStringTemplateContent(string_template=template)]

    @classmethod
    @inside.renderer(renderer_type=inside.LegacyDiagnosticRendererType.UNEXPECTED_TABLE)
    def _diagnostic_unexpected_table_renderer(cls, result: Any = None, **_: Any) -> list[str]:  # type: ignore[override]
        details = result.result.get("details")
        return [explain(result.expectation_config.to_domain_obj(), details)] if details else []

    @classmethod
    @inside.renderer(renderer_type=inside.LegacyDiagnosticRendererType.OBSERVED_VALUE)
    def _diagnostic_observed_value_renderer(cls, result: Any = None, **_: Any) -> str:  # type: ignore[override]
        return observed_in_words(**result.result) if result.result.get("details") else "--"


def as_expectation(gate: type[Gate]) -> Any:
    """The gate's GX class, which has its name, arguments and methods. Making it registers it."""
    namespace = {"__module__": __package__, "__qualname__": gate.__name__, "__doc__": gate.__doc__}
    return type(FairnessExpectation)(gate.__name__, (FairnessExpectation, gate), namespace)  # type: ignore[misc]
