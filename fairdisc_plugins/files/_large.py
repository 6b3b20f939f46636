"""Hand DuckDB the files that it counts in less memory than pandas would take."""

import atexit
import glob
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from fairdisc_plugins.files._source import Source
from fairdisc_plugins.files._text import TextFile

MOST_ROWS, MOST_CELLS = 1_000_000, 40_000_000
_BYTES_IN_A_CELL = 4


def take(batches: Iterator[Any]) -> tuple[list[Any], bool]:
    """As many batches as may be held in memory, and whether they are all that there are."""
    taken, n_bytes = [], 0
    for batch in batches:
        taken.append(batch)
        n_bytes += max(batch.nbytes, len(batch) * batch.num_columns * _BYTES_IN_A_CELL)
        if n_bytes > MOST_CELLS * _BYTES_IN_A_CELL:
            return taken, False
    return taken, True


def scan(files: Sequence[str], source: Source, wanted: Sequence[str]) -> Any:
    """Parquet is counted where it is."""
    rows = _connect().read_parquet(
        list(map(glob.escape, files)), union_by_name=True, hive_partitioning=source.path.is_dir()
    )
    return rows.project(", ".join(map(quote_name, wanted)))


def load(first: list[Any], rest: Iterator[Any], file: TextFile) -> Any:
    """DuckDB would parse CSV again for every count, and by rules of its own. So the columns that
    are needed are parsed once, as a small file's are, and go to disk only if they must."""
    connection, names = _connect(), first[0].schema.names
    rows = connection.from_arrow(_as_table(first))
    first.clear()
    if part := take(rest)[0]:
        rows.create("cells")
        rows = connection.table("cells")
    while part:
        connection.from_arrow(_as_table(part)).insert_into("cells")
        part = take(rest)[0]
    pa.default_memory_pool().release_unused()
    kept = (f"#{j + 1} AS {quote_name(x)}" for j, x in enumerate(names) if x not in file.empty)
    return rows.project(", ".join(kept))


def _as_table(batches: list[Any]) -> Any:
    """Each batch keeps its own codes, at the width of the widest."""
    schema = pa.unify_schemas([batch.schema for batch in batches], promote_options="permissive")
    return pa.Table.from_batches(batch.cast(schema) for batch in batches)


def _connect() -> Any:
    """Left alone, DuckDB would spill rows into a hidden folder of the working one."""
    import duckdb

    folder = tempfile.mkdtemp(prefix="fairdisc-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    connection = duckdb.connect(Path(folder, "rows.duckdb"))
    atexit.register(connection.close)
    # It would draw on standard output, which may hold JSON.
    connection.execute("SET enable_progress_bar = false")
    return connection


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
