"""Files that may not fit in memory are left on disk, for DuckDB to count."""

import glob
import shutil
import tempfile
import weakref
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.cli._sources import Source
from fairdisc_plugins.cli._terminal import tell
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.files._read import open_parquet, reading_errors, text_parts
from fairdisc_plugins.files._sheet import compression_of, format_of
from fairdisc_plugins.tables import SqlSource

LARGE_BYTES = 500_000_000
PART_BYTES = 64_000_000
_COMPRESSION, _BYTES_IN_A_CELL = 5, 5


def is_large(source: Source) -> bool:
    """Whether it holds as much as `LARGE_BYTES` of CSV would."""
    path = source.path
    if format_of(path) == "text" and path.is_file():
        return path.stat().st_size * (_COMPRESSION if compression_of(path) else 1) > LARGE_BYTES
    if format_of(path) != "parquet" or not path.exists() or source.na or source.text:
        return False
    with reading_errors(source):
        dataset = open_parquet(source)
        return bool(dataset.count_rows() * len(dataset.schema) * _BYTES_IN_A_CELL > LARGE_BYTES)


def open_large(source: Source) -> SqlSource:
    """A view of Parquet files. CSV is first copied to some, which last as long as the view."""
    import duckdb

    folder = Path(tempfile.mkdtemp(prefix="fairdisc-"))
    data = SqlSource(f"duckdb:///{folder / 'view.duckdb'}", table="data")
    weakref.finalize(data, shutil.rmtree, folder, ignore_errors=True)
    is_parquet = format_of(source.path) == "parquet"
    with reading_errors(source):
        files = open_parquet(source).files if is_parquet else _copy_to_parquet(source, folder)
    with duckdb.connect(folder / "view.duckdb") as connection:
        rows = connection.read_parquet(
            [glob.escape(str(Path(file).resolve())) for file in files],
            union_by_name=True,
            hive_partitioning=is_parquet and source.path.is_dir(),
        )
        index = [name for name in rows.columns if name.startswith("__index_level_")]
        rows.select(duckdb.StarExpression(exclude=index)).create_view("data")
    return data


def _copy_to_parquet(source: Source, folder: Path) -> list[str]:
    files: list[str] = []
    kinds: dict[str, set[str]] = {}
    n_rows, notes, marks = 0, [], set()
    try:
        for part in progress(text_parts(source, PART_BYTES), f"Reading {source.name}"):
            filled = part.frame.count() > 0
            table = pa.Table.from_pandas(part.frame, preserve_index=False)
            for place, name in enumerate(table.column_names):
                if filled[name]:
                    kinds.setdefault(name, set()).add(part.frame[name].dtype.kind.replace("i", "f"))
                else:
                    table = table.set_column(place, name, pa.nulls(len(table)))
            files.append(str(folder / f"{len(files)}.parquet"))
            pq.write_table(table, files[-1])
            n_rows, notes = n_rows + len(table), part.notes
            marks.add(part.decimal)
    except DataError as error:
        if n_rows and "in data row" in str(error):
            raise DataError(f"{error} Rows are counted from data row {n_rows + 1:,}.") from None
        raise
    if len(marks) > 1:
        raise DataError(f"Parts of {source.name} differ in their decimal mark. Pass --decimal.")
    # Numbers in one part and labels in another are all labels, as they are in a small file.
    if mixed := [name for name, found in kinds.items() if len(found) > 1]:
        return _copy_to_parquet(replace(source, text=[*(source.text or ()), *mixed]), folder)
    for note in notes:
        tell(f"Note: {note}")
    return files
