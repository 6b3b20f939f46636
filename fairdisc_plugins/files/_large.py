"""Hand DuckDB the files that may not fit in memory."""

import atexit
import glob
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from fairdisc_plugins.files._cells import gather
from fairdisc_plugins.files._source import Source
from fairdisc_plugins.files._text import TextFile

MOST_CELLS = 40_000_000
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


def load(batches: Iterator[Any], file: TextFile) -> Any:
    """DuckDB would parse CSV again for every count, and by rules of its own. So the columns that
    are needed are parsed once, as a small file's are, into a table that it keeps compressed."""
    connection = _connect()
    names: list[str] = []
    while part := take(batches)[0]:
        rows = connection.from_arrow(pa.table(gather(part)))
        rows.insert_into("cells") if names else rows.create("cells")
        names = part[0].schema.names
    kept = (f"#{j + 1} AS {quote_name(x)}" for j, x in enumerate(names) if x not in file.empty)
    return connection.table("cells").project(", ".join(kept))


def _connect() -> Any:
    """Left alone, DuckDB would spill rows into a hidden folder of the working one."""
    import duckdb

    folder = tempfile.mkdtemp(prefix="fairdisc-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    connection = duckdb.connect(Path(folder, "rows.duckdb"))
    atexit.register(connection.close)
    return connection


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
