"""The database that holds a history: a SQLite file, or any that SQLAlchemy reaches."""

import json
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

from fairdisc_plugins._utils.wording import argument
from fairdisc_plugins.errors import DataError, DefinitionError, FairdiscError
from fairdisc_plugins.tables import connection_url, database_file

VERSION = 1
_TABLES = {
    "fairdisc_series": "series VARCHAR(64) NOT NULL PRIMARY KEY, salt VARCHAR(32) NOT NULL, "
    "bins TEXT NOT NULL, about TEXT NOT NULL",
    "fairdisc_batches": "series VARCHAR(64) NOT NULL, batch VARCHAR(200) NOT NULL, "
    "arrived DOUBLE PRECISION NOT NULL, record TEXT NOT NULL, tally TEXT, "
    "PRIMARY KEY (series, batch)",
    "fairdisc_schema": "version INTEGER NOT NULL PRIMARY KEY",
}
_SECONDS_FOR_A_LOCK, _SECONDS_TO_CONNECT = 60, 10

type Execute = Callable[..., list[Any]]


class StoreError(DataError):
    """The history could not be read or written."""


class Row(NamedTuple):
    series: str
    batch: str
    record: str
    tally: str | None


class Store:
    """Use it in a `with` block. Every write is one transaction, and writers take turns.

    A file is opened by the standard library, as SQLAlchemy takes longer to import than a check
    takes to run. The statements are the same.
    """

    def __init__(self, location: Any, *, must_exist: bool = False) -> None:
        self.path: Path | None = None
        self._url, self._must_exist, self._stack = None, must_exist, ExitStack()
        self._secrets: list[str] = []
        is_url = hasattr(location, "drivername") or "://" in str(location)
        if not is_url and (not isinstance(location, str | PathLike) or not str(location).strip()):
            raise DefinitionError(f"{argument('history')} must be a path or a database's URL.")
        if is_url:
            self._url = url = connection_url(location)
            given = [url.password, *(v for k, v in url.query.items() if "p" in k.lower())]
            self._secrets = sorted((x for x in given if x and isinstance(x, str)), key=len)[::-1]
            if url.get_backend_name() == "sqlite":
                location, self._url = database_file(url) or ":memory:", None
        if self._url is None:
            if str(location) == ":memory:":
                raise DefinitionError("A history in memory would be lost at once. Name a file.")
            if ":/" in str(location) and "@" in str(location):
                raise DefinitionError("Write the history's URL as postgresql://user@host/name.")
            self.path = Path(location).expanduser()

    def __enter__(self) -> Self:
        try:
            with self._faults("opened"):
                self._connect()
                self._check_schema()
        except BaseException:
            self._stack.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def series(self, series: str, about: Mapping[str, Any]) -> tuple[str, str]:
        """The salt and the bins of a series, which is begun if need be."""
        query = "SELECT salt, bins FROM fairdisc_series WHERE series = :series"
        if not (found := self._read(query, series=series)):
            with self._writing() as execute:
                if not (found := execute(query, series=series)):
                    found = [(secrets.token_hex(16), "{}")]
                    execute(
                        "INSERT INTO fairdisc_series VALUES (:series, :salt, '{}', :about)",
                        series=series,
                        salt=found[0][0],
                        about=json.dumps(about),
                    )
        return found[0][0], found[0][1]

    def change_bins(self, series: str, old: str, new: str) -> str:
        """The bins that hold now. If another run changed them first, its choice stands."""
        with self._writing() as execute:
            query = "SELECT bins FROM fairdisc_series WHERE series = :series"
            if (now := execute(query, series=series)[0][0]) != old:
                return str(now)
            change = "UPDATE fairdisc_series SET bins = :new WHERE series = :series"
            execute(change, series=series, new=new)
            return new

    def arrivals(self, series: str) -> dict[str, float]:
        query = "SELECT batch, arrived FROM fairdisc_batches WHERE series = :series"
        return dict(self._read(query, series=series))

    def batches(self, series: str, keys: Sequence[str]) -> list[Row]:
        if not (named := {f"k{j}": key for j, key in enumerate(keys)}):
            return []
        query = (
            "SELECT series, batch, record, tally FROM fairdisc_batches WHERE series = :series "
            f"AND batch IN ({', '.join(f':{name}' for name in named)})"
        )
        return [Row(*row) for row in self._read(query, series=series, **named)]

    def put(self, rows: Sequence[Row]) -> None:
        """Add these batches, or replace them, all or none."""
        where = "WHERE series = :series AND batch = :batch"
        with self._writing() as execute:
            arrived = time.time()
            for row in rows:
                key, arrived = {"series": row.series, "batch": row.batch}, arrived + 1e-6
                if execute(f"SELECT 1 FROM fairdisc_batches {where}", **key):
                    change = f"UPDATE fairdisc_batches SET record = :record, tally = :tally {where}"
                    execute(change, **row._asdict())
                else:
                    values = "(:series, :batch, :arrived, :record, :tally)"
                    change = f"INSERT INTO fairdisc_batches VALUES {values}"
                    execute(change, **row._asdict(), arrived=arrived)

    def records(self) -> list[tuple[str, str, str, float, str]]:
        """Every batch's series, what the series is about, its key, its arrival and its record."""
        return self._read(
            "SELECT b.series, s.about, b.batch, b.arrived, b.record FROM fairdisc_batches b "
            "JOIN fairdisc_series s ON s.series = b.series"
        )

    @contextmanager
    def reading(self) -> Iterator[None]:
        """For work on what was read, which a damaged entry would stop."""
        try:
            yield
        except FairdiscError:
            raise
        except LookupError, TypeError, ValueError:
            raise StoreError(f"{self._title} has a damaged entry.") from None

    @property
    def _title(self) -> str:
        if self._url is None:
            return f"The history {self.path}"
        return f"The history at {self._url.host or self._url.get_backend_name()}"

    def _connect(self) -> None:
        connection: Any
        if self.path is not None:
            if not self.path.parent.is_dir() or (self._must_exist and not self.path.exists()):
                missing = "it" if self.path.parent.is_dir() else "its folder"
                raise StoreError(f"{self._title} cannot be opened, as {missing} does not exist.")
            connection = sqlite3.connect(
                self.path, timeout=_SECONDS_FOR_A_LOCK, isolation_level="IMMEDIATE"
            )
            self._stack.enter_context(closing(connection))

            def execute(statement: str, **values: Any) -> list[Any]:
                return list(connection.execute(statement, values))
        else:
            import sqlalchemy as sa

            url = self._url
            assert url is not None
            if "psycopg" in url.drivername and "connect_timeout" not in url.query:
                url = url.update_query_dict({"connect_timeout": str(_SECONDS_TO_CONNECT)})
            engine = sa.create_engine(url, poolclass=sa.NullPool)
            connection = self._stack.enter_context(engine.connect())

            def execute(statement: str, **values: Any) -> list[Any]:
                result = connection.execute(sa.text(statement), values)
                return list(map(tuple, result)) if result.returns_rows else []

        self._connection = connection
        self._execute: Execute = execute

    def _check_schema(self) -> None:
        """Runs that make the tables at once may trip over each other, so a loser looks again."""
        fault: Exception = StoreError(f"{self._title} holds no batches.")
        for _ in range(len(_TABLES) + 1):
            try:
                with self._transaction() as execute:
                    versions = execute("SELECT version FROM fairdisc_schema")
            except Exception:
                versions = []
            if versions and (version := max(versions)[0]) > VERSION:
                raise StoreError(
                    f"{self._title} has format version {version}, which is newer than the version "
                    f"{VERSION} that this release reads. Upgrade fairdisc-plugins."
                )
            if versions:
                return
            if not self._must_exist:
                try:
                    with self._transaction() as execute:
                        for name, columns in _TABLES.items():
                            execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
                        execute("INSERT INTO fairdisc_schema VALUES (:version)", version=VERSION)
                    return
                except Exception as error:
                    fault = error
        raise fault

    def _read(self, query: str, **values: Any) -> list[Any]:
        with self._faults("read"), self._transaction() as execute:
            return execute(query, **values)

    @contextmanager
    def _writing(self) -> Iterator[Execute]:
        with self._faults("written"), self._transaction() as execute:
            # On every database, this holds the other writers back until the end.
            execute("UPDATE fairdisc_schema SET version = version")
            yield execute

    @contextmanager
    def _transaction(self) -> Iterator[Execute]:
        try:
            yield self._execute
            self._connection.commit()
        except BaseException:
            self._connection.rollback()
            raise

    @contextmanager
    def _faults(self, verb: str) -> Iterator[None]:
        try:
            yield
        except FairdiscError:
            raise
        except Exception as error:
            line = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
            for secret in self._secrets:
                line = line.replace(secret, "***")
            raise StoreError(f"{self._title} could not be {verb}: {line[:300]}") from None
