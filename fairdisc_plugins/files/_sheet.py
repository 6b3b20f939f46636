"""What a reader returns, and the formats that a file's name can stand for."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

import pandas as pd
import pyarrow as pa

Format: TypeAlias = Literal["text", "parquet", "json", "excel"]

COMPRESSED = (".gz", ".bz2", ".zst")
_FORMATS: dict[str, Format] = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"], "excel"),
}


@dataclass(frozen=True, eq=False)
class Sheet:
    frame: pd.DataFrame
    """The values as they are measured: numbers and dates as such, and labels trimmed."""
    cells: pd.DataFrame
    """The same rows as they are stored, to be written again."""
    notes: list[str] = field(default_factory=list)
    delimiter: str | None = None
    """Set if the cells are the text of a CSV file."""
    decimal: str = "."


def extension(path: Path) -> str:
    """The extension under any compression.

    >>> extension(Path("a.b.CSV.gz"))
    '.csv'
    """
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).suffix.lower()


def format_of(path: Path) -> Format:
    return "parquet" if path.is_dir() else _FORMATS.get(extension(path), "text")


def compression_of(path: Path) -> str | None:
    """The codec's name in Arrow."""
    return {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(path.suffix.lower())


def as_arrow(cells: "pd.Series[Any]", *, nested: bool = False) -> Any:
    """A column of one type. Mixed values become text, as do lists and records unless `nested`."""
    try:
        column = pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        column = None
    if column is None or (pa.types.is_nested(column.type) and not nested):
        column = pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
