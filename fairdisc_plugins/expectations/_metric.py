"""The one GX metric: the batch's rows.

GX computes it once for a suite, so the gates get the same `Batch`, and share its counts and fits.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from fairdisc_plugins.errors import FairdiscError
from fairdisc_plugins.expectations import _internals as inside
from fairdisc_plugins.gates import Batch, Gate
from fairdisc_plugins.tables import SqlSource, engine_errors

BATCH_METRIC = "table.fairdisc_batch"

_GATES: ContextVar[tuple[Gate, ...]] = ContextVar("gates", default=())


@contextmanager
def counting_together(suite: Any, *_: Any) -> Iterator[None]:
    """GX runs gates one by one, so the batch must learn of them all beforehand."""
    token = _GATES.set(tuple(item for item in suite.expectations if isinstance(item, Gate)))
    try:
        yield
    finally:
        _GATES.reset(token)


def _opened(
    read: Callable[[Any, dict[str, Any]], Any],
    execution_engine: Any,
    metric_domain_kwargs: dict[str, Any],
    **_: Any,
) -> Batch | FairdiscError:
    """A fault is returned, as GX would retry a metric that raises and then hide the message."""
    try:
        with engine_errors("Great Expectations", secrets=()):
            batch = Batch(read(execution_engine, metric_domain_kwargs))
    except FairdiscError as error:
        return error
    batch.count_together(_GATES.get())
    return batch


def _database_rows(engine: Any, domain: dict[str, Any]) -> SqlSource:
    """GX compiles a query asset's text twice, which turns `:word` into NULL and may double `%`,
    so such a query is taken from the asset. A colon that was escaped for GX stays a colon."""
    spec = inside.batch_spec(engine, domain["batch_id"])
    if not re.search("[:%]", query := spec.get("query") or ""):
        return SqlSource(engine.engine, query=engine.get_domain_records(domain))
    escaped = re.sub(r"\\*:", r"\\:", query.strip().rstrip(";"))
    whole = f"SELECT * FROM ({escaped}\n) fairdisc_query"
    return SqlSource(engine.engine, query=inside.selectable(engine, {**spec, "query": whole}))


def _spark_rows(engine: Any, domain: dict[str, Any]) -> Any:
    """GX persists each batch and never lets go, and Spark finds cached rows by their path. A file
    that was rewritten since an earlier validation would be judged on its old rows."""
    frame = engine.get_domain_records(domain)
    if inside.persists(engine):
        frame.unpersist(blocking=True)
    if path := inside.batch_spec(engine, domain["batch_id"]).get("path"):
        try:
            engine.spark.catalog.refreshByPath(str(path))
        except Exception as error:
            # Databricks' serverless compute refuses every cache call, and so has nothing stale.
            if "NOT_SUPPORTED_WITH_SERVERLESS" not in str(error):
                raise
    return frame


class FairdiscBatch(inside.TableMetricProvider):
    metric_name = BATCH_METRIC
    domain_keys = ("batch_id",)

    @inside.metric_value(engine=inside.PandasExecutionEngine)
    def _pandas(cls, **arguments: Any) -> Batch | FairdiscError:
        return _opened(lambda engine, domain: engine.get_domain_records(domain), **arguments)

    @inside.metric_value(engine=inside.SqlAlchemyExecutionEngine)
    def _sqlalchemy(cls, **arguments: Any) -> Batch | FairdiscError:
        return _opened(_database_rows, **arguments)

    @inside.metric_value(engine=inside.SparkDFExecutionEngine)
    def _spark(cls, **arguments: Any) -> Batch | FairdiscError:
        return _opened(_spark_rows, **arguments)
