"""All that we use of GX beyond its public API. If a release has moved any of it, importing this
raises, so that no suite runs or is saved without its gates."""

import functools
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import great_expectations as gx

from fairdisc_plugins.errors import DefinitionError

__all__ = [
    "BatchExpectation", "ConditionParser", "ExpectationConfiguration", "ExpectationsStore",
    "LegacyDiagnosticRendererType", "LegacyRendererType", "PandasExecutionEngine",
    "RenderedStringTemplateContent", "RowConditionType", "SparkDFExecutionEngine",
    "SqlAlchemyExecutionEngine", "SuiteValidator", "TableMetricProvider", "metric_value",
    "parse_suite_parameter", "registered_types", "renderer",
]  # fmt: skip


def _unsupported(cause: object) -> DefinitionError:
    return DefinitionError(
        f"Great Expectations {gx.__version__} has changed a part that the fairness gates rely on "
        f"({cause}). Upgrade fairdisc-plugins, or install an earlier great-expectations. "
        "`fairdisc check` and `run_suite` need neither for a suite of gates alone."
    )


try:
    from great_expectations.core.batch import Batch
    from great_expectations.core.batch_spec import RuntimeQueryBatchSpec
    from great_expectations.core.suite_parameters import parse_suite_parameter
    from great_expectations.data_context.store import ExpectationsStore, TupleFilesystemStoreBackend
    from great_expectations.execution_engine import (
        PandasExecutionEngine,
        SparkDFExecutionEngine,
        SqlAlchemyExecutionEngine,
    )
    from great_expectations.expectations.expectation import BatchExpectation
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
    from great_expectations.expectations.metrics.metric_provider import metric_value
    from great_expectations.expectations.metrics.table_metric_provider import TableMetricProvider
    from great_expectations.expectations.model_field_types import ConditionParser
    from great_expectations.expectations.registry import (
        list_registered_expectation_implementations as registered_types,
    )
    from great_expectations.expectations.row_conditions import RowConditionType
    from great_expectations.render import LegacyDiagnosticRendererType, LegacyRendererType
    from great_expectations.render.components import RenderedStringTemplateContent
    from great_expectations.render.renderer.renderer import renderer
    from great_expectations.validator.v1_validator import Validator as SuiteValidator
    from great_expectations.validator.validator import Validator

    # Overriding or wrapping a name that GX no longer has would fail in silence.
    _NEEDED = (
        *(BatchExpectation._validate, BatchExpectation._build_evr, gx.ExpectationSuite._store),
        *(ExpectationsStore.serialize, ExpectationsStore.deserialize),
        *(SuiteValidator.validate_expectation_suite, ExpectationsStore.data_context),
        *(Validator._determine_progress_bars, Validator.graph_validate),
        SqlAlchemyExecutionEngine._build_selectable_from_batch_spec,
    )
except (AttributeError, ImportError) as error:
    raise _unsupported(error) from error


class ExpectationHooks(BatchExpectation):
    """Passes the private methods that GX calls on to a gate."""

    def _validate(self, metrics: Any, runtime_configuration: Any = None, *_: Any, **__: Any) -> Any:
        return self.result_from(metrics)  # type: ignore[attr-defined]

    def _build_evr(self, raw_response: Any, **kwargs: Any) -> Any:
        result: Any = super()._build_evr(raw_response, **kwargs)
        result.expectation_config.kwargs.update(self.stand_ins())  # type: ignore[attr-defined]
        return result

    @classmethod
    def is_abstract(cls) -> bool:
        return not hasattr(cls, "sentence")


def is_rebuilt(arguments: Mapping[str, Any]) -> bool:
    """Whether GX is building an expectation from its stored form, and not a user."""
    return "rendered_content" in arguments


def wrap(owner: type, name: str, before: Callable[..., None]) -> None:
    """Call `before` with the instance and the first argument, ahead of each call of a method."""
    method = getattr(owner, name)

    @functools.wraps(method)
    def wrapped(self: Any, *args: Any, **kwargs: Any) -> Any:
        before(self, [*args, *kwargs.values()][0])
        return method(self, *args, **kwargs)

    setattr(owner, name, wrapped)


def around_validation(manager: Callable[..., Any]) -> None:
    """Validate each suite within `manager(suite, parameters, identify)`, where `identify` gives the
    name of the batch's asset and the batch's own identifiers."""
    method = SuiteValidator.validate_expectation_suite

    @functools.wraps(method)
    def wrapped(self: Any, expectation_suite: Any, expectation_parameters: Any = None) -> Any:
        def identify() -> tuple[str, dict[str, Any]]:
            batch = self._wrapped_validator.active_batch_definition
            return batch.data_asset_name, dict(batch.batch_identifiers)

        with manager(expectation_suite, expectation_parameters or {}, identify):
            return method(self, expectation_suite, expectation_parameters)

    SuiteValidator.validate_expectation_suite = wrapped  # type: ignore[method-assign]


def context_of(store: ExpectationsStore) -> Any:
    """The context that a store belongs to, or None."""
    return store.data_context


def is_on_disk(store: ExpectationsStore) -> bool:
    return isinstance(store.store_backend, TupleFilesystemStoreBackend)


def store_of(suite: gx.ExpectationSuite) -> ExpectationsStore:
    return suite._store


def check_store_calls() -> None:
    """The guard needs every suite that is written or read to pass through these two methods."""
    calls = set()

    class Watched(ExpectationsStore):
        def serialize(self, value: Any) -> Any:
            calls.add("serialize")
            return super().serialize(value)  # type: ignore[no-untyped-call]

        def deserialize(self, value: Any) -> Any:
            calls.add("deserialize")
            return super().deserialize(value)  # type: ignore[no-untyped-call]

    store = Watched()
    store.add(key := store.get_key(name="probe", id=None), gx.ExpectationSuite("probe"))
    store.get(key)
    if len(calls) < 2:
        raise _unsupported("its store reads or writes suites in a new way")


def batch_spec(engine: Any, batch_id: str | None) -> Mapping[str, Any]:
    batches = engine.batch_manager
    return batches.batch_cache[batch_id or batches.active_batch_id].batch_spec or {}


def selectable(engine: SqlAlchemyExecutionEngine, spec: Any) -> Any:
    """A batch's rows, before GX turns their statement into text and back."""
    return engine._build_selectable_from_batch_spec(spec)


def persists(engine: SparkDFExecutionEngine) -> bool:
    return bool(engine._persist)


def validate(engine: Any, rows: Any, expectations: Sequence[Any]) -> list[Any]:
    """Each expectation's result on a frame or a query's text. It needs no context."""

    class Quiet(Validator):
        def _determine_progress_bars(self) -> bool:
            return False

    if isinstance(engine, SqlAlchemyExecutionEngine):
        rows, _ = engine.get_batch_data_and_markers(RuntimeQueryBatchSpec(query=rows))
    configurations = [expectation.configuration for expectation in expectations]
    for configuration in configurations:
        configuration.id = str(uuid.uuid4())
    validator = Quiet(engine, batches=[Batch(data=rows)])
    results: Any = validator.graph_validate(configurations, {"result_format": "BASIC"})
    by_id = {result.expectation_config.id: result for result in results}
    return [by_id[configuration.id] for configuration in configurations]
