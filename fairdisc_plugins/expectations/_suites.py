"""Load a suite file and run it, with no GX project."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import great_expectations as gx
import narwhals as nw
import sqlalchemy as sa
from great_expectations.core.suite_parameters import is_suite_parameter
from great_expectations.data_context.data_context.context_factory import project_manager
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.expectation import Expectation

from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.expectations._conditions import condition_columns
from fairdisc_plugins.expectations._summary import Check, SuiteResult
from fairdisc_plugins.expectations.store import check_buildable
from fairdisc_plugins.tables import SqlSource, as_table, check_names, connection_url, engine_errors


def load_suite(path: str | Path) -> gx.ExpectationSuite:
    """Read a suite in GX's own JSON. Unlike GX, this raises rather than leave anything out."""
    try:
        stored = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise DefinitionError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(stored, dict) or not isinstance(stored.get("expectations"), list):
        raise DefinitionError(f"{path} is not a suite: it has no list of expectations.")
    stored.setdefault("name", Path(path).stem)
    check_buildable(stored)
    known = {"name", "expectations", "suite_parameters", "meta", "notes"}
    return _not_empty(gx.ExpectationSuite(**{key: stored[key] for key in stored.keys() & known}))


def run_suite(
    data: Any,
    suite: gx.ExpectationSuite | Sequence[Expectation] | str | Path,
    *,
    parameters: Mapping[str, Any] | None = None,
) -> SuiteResult:
    """Run a suite, a suite file or a list of expectations in a throwaway GX checkpoint.

    `data` is a frame in memory or a `SqlSource`. GX's built-in expectations run too.
    """
    if isinstance(suite, str | Path):
        suite = load_suite(suite)
    elif not isinstance(suite, gx.ExpectationSuite):
        suite = gx.ExpectationSuite("fairness", [e.configuration for e in suite])
    _not_empty(suite)
    filled = _with_parameters(suite, {**suite.suite_parameters, **(parameters or {})})
    # Opening the data first names a missing table or an empty batch, which built-ins would pass.
    columns = as_table(data).columns
    for expectation in filled.expectations:
        check_names(condition_columns(getattr(expectation, "row_condition", None)), columns)
    context = _scratch_context()
    with (
        engine_errors("Great Expectations"),
        _batches(context, data) as (batches, batch_parameters),
    ):
        filled = context.suites.add(filled)
        definition = gx.ValidationDefinition(name="rows", data=batches, suite=filled)
        definitions = [context.validation_definitions.add(definition)]
        checkpoint = gx.Checkpoint(
            name="gate", validation_definitions=definitions, result_format="BASIC"
        )
        [run] = context.checkpoints.add(checkpoint).run(batch_parameters).run_results.values()
    by_id = {result.expectation_config.id: result for result in run.results}
    return SuiteResult(suite.name, [Check.of(by_id[e.id]) for e in filled.expectations])


def _scratch_context() -> Any:
    """GX's current context, if there is one, stays so."""
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=ProgressBarsConfig(globally=False),
    )
    context = gx.data_context.EphemeralDataContext(config)
    try:
        project_manager.get_current_project()
    except gx.exceptions.DataContextRequiredError:
        project_manager.set_project(context)
    return context


def _not_empty(suite: gx.ExpectationSuite) -> gx.ExpectationSuite:
    if not suite.expectations:
        raise DefinitionError(f"Suite {quoted(suite.name)} is empty, so it would pass any data.")
    return suite


def _with_parameters(suite: gx.ExpectationSuite, parameters: dict[str, Any]) -> gx.ExpectationSuite:
    """A copy with its parameters filled in and checked."""
    configurations = suite.expectation_configurations
    for configuration in configurations:
        try:
            configuration.process_suite_parameters(parameters)
        except gx.exceptions.GreatExpectationsError:
            needed = [
                v["$PARAMETER"] for v in configuration.kwargs.values() if is_suite_parameter(v)
            ]
            raise DefinitionError(f"The suite needs a value for {listing(needed)}.") from None
    entries = [{**c.to_json_dict(), "kwargs": c.kwargs} for c in configurations]
    check_buildable({"name": suite.name, "expectations": entries})
    return gx.ExpectationSuite(suite.name, entries)


@contextmanager
def _batches(context: Any, data: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    """A batch definition for the data, and the parameters that select its batch."""
    if not isinstance(data, SqlSource):
        frame = nw.from_native(data, eager_only=True, pass_through=True)
        if not isinstance(frame, nw.DataFrame):
            raise DefinitionError(
                "run_suite takes a frame in memory or a SqlSource; use a GX checkpoint for Spark."
            )
        asset = context.data_sources.add_pandas("frames").add_dataframe_asset("frame")
        yield asset.add_batch_definition_whole_dataframe("all"), {"dataframe": frame.to_pandas()}
        return
    if not isinstance(data.database, str | sa.URL) or not isinstance(data.table or data.query, str):
        raise DefinitionError(
            "A suite runs on a database URL, with a table's name or a query's text."
        )
    url = connection_url(data.database).render_as_string(hide_password=False)
    source = context.data_sources.add_sql("database", connection_string=url)
    if isinstance(data.table, str):
        # GX's own table asset changes the case of a name, and cannot take one with a quote.
        rows = source.get_engine().dialect.identifier_preparer.format_table(
            sa.table(data.table, schema=data.schema)
        )
    else:
        rows = f"(\n{str(data.query).strip().rstrip(';')}\n) AS batch"
    asset = source.add_query_asset("rows", query=f"SELECT * FROM {rows}")
    try:
        yield asset.add_batch_definition_whole_table("all"), {}
    finally:
        source.get_engine().dispose()
