"""Where data is, the options that say how to read it, and the format that a name stands for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from fairdisc_plugins.errors import DefinitionError

if TYPE_CHECKING:
    from sqlalchemy import URL

Format = Literal["text", "parquet", "json", "excel", "database"]

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_FORMATS: dict[str, Format] = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"], "excel"),
}
_FORMATS_OF_OPTIONS = {
    **dict.fromkeys(["table", "query"], ("database",)),
    **dict.fromkeys(["names", "header", "skip"], ("text", "excel")),
    "sheet": ("excel",),
    "delimiter": ("text",),
    "encoding": ("text", "json"),
}


@dataclass(frozen=True, repr=False)
class Source:
    """A path or a database URL, with the options of docs/files.md."""

    location: str
    table: str | None = None
    query: str | None = None
    sheet: str | None = None
    names: str | None = None
    header: bool | None = None
    skip: int | None = None
    delimiter: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    date_format: str | None = None
    na: Sequence[str] | None = None
    text: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.is_database and (self.table is None) == (self.query is None):
            raise DefinitionError("With a database URL, give either --table or --query.")
        for option, formats in _FORMATS_OF_OPTIONS.items():
            if getattr(self, option) != getattr(Source, option) and self.format not in formats:
                hint = " It needs a database URL, such as sqlite:///people.db." * (
                    "database" in formats
                )
                raise DefinitionError(f"--{option} does not apply to {self.name}.{hint}")
        if self.decimal not in (None, ".", ","):
            raise DefinitionError("--decimal must be '.' or ','.")
        if (self.skip or 0) < 0:
            raise DefinitionError("--skip cannot be negative.")

    @property
    def is_database(self) -> bool:
        return "://" in self.location

    @property
    def format(self) -> Format:
        return "database" if self.is_database else format_of(self.path)

    @property
    def has_value_options(self) -> bool:
        return bool(self.na or self.text or self.decimal or self.date_format)

    @property
    def url(self) -> URL:
        from fairdisc_plugins.tables import parse_url

        url = parse_url(self.location)
        if url.drivername in ("http", "https", "s3", "gs", "ftp", "file"):
            raise DefinitionError(f"{url.drivername}:// is not a database; give a file's path.")
        return url

    @property
    def path(self) -> Path:
        """Absolute, as Arrow and DuckDB would take a leading ~ for a user's home."""
        is_at_home = self.location.startswith(("~/", f"~{os.sep}"))
        return Path(self.location).expanduser() if is_at_home else Path(self.location).absolute()

    @property
    def name(self) -> str:
        """For display, so without a URL's user, password and options."""
        if not self.is_database:
            return self.path.name or self.location
        url = self.url
        shown = url.create(url.drivername, host=url.host, port=url.port, database=url.database)
        return f"{self.table or 'a query'} in {shown}"


def compression_of(path: Path) -> str | None:
    """The codec's name in Arrow."""
    return _CODECS.get(path.suffix.lower())


def extension(path: Path) -> str:
    """The extension under any compression.

    >>> extension(Path("a.b.CSV.gz"))
    '.csv'
    """
    return (path.with_suffix("") if compression_of(path) else path).suffix.lower()


def format_of(path: Path) -> Format:
    return "parquet" if path.is_dir() else _FORMATS.get(extension(path), "text")
