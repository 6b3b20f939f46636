"""A MySQL or MariaDB server of our own, on loopback and in a temporary folder."""

import getpass
import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import sqlalchemy as sa

from tests.engines.postgres import PASSWORD

_PROGRAMS = {"mysql": "mysqld", "mariadb": "mariadbd"}
_SET_UP = f"""
FLUSH PRIVILEGES;
CREATE DATABASE hr CHARACTER SET utf8mb4;
CREATE USER gate@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';
GRANT ALL ON *.* TO gate@'127.0.0.1';
"""


def program(kind="mysql"):
    """The server on the path. MariaDB may install itself under MySQL's name too."""
    name = _PROGRAMS[kind]
    found = (Path(folder, name) for folder in [*os.get_exec_path(), "/usr/sbin"])
    return next((path for path in found if path.exists() and path.resolve().name == name), None)


@contextmanager
def running_mysql(kind="mysql"):
    """Yield the URL of a new server's empty database."""
    with tempfile.TemporaryDirectory(prefix="fairdisc-mysql-") as folder:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        Path(folder, "set-up").write_text(_SET_UP)
        where = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        options = [
            *("--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"),
            *(f"--init-file={folder}/set-up", f"--log-error={folder}/log", f"--tmpdir={folder}"),
            *("--skip-name-resolve", "--skip-log-bin", "--innodb-flush-log-at-trx-commit=0"),
            # A zone other than UTC shows any date that is read through it.
            *("--local-infile", "--default-time-zone=-07:00", "--loose-mysqlx=OFF"),
        ]
        install = [program(kind), *where, "--initialize-insecure"]
        if kind == "mariadb":
            install = ["mariadb-install-db", *where, "--skip-test-db", "--skip-name-resolve"]
        subprocess.run(install, check=True, capture_output=True)
        url = f"{kind}+pymysql://gate:{PASSWORD}@127.0.0.1:{port}/hr"
        with subprocess.Popen(
            [program(kind), *where, *options], stderr=subprocess.DEVNULL
        ) as server:
            try:
                _wait_for(url, server, Path(folder, "log"))
                yield url
            finally:
                server.kill()


def _wait_for(url, server, log):
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    for _ in range(600):
        with suppress(sa.exc.OperationalError), engine.connect():
            return
        if server.poll() is not None:
            break
        time.sleep(0.2)
    raise RuntimeError(f"The server did not start:\n{log.read_text()}")


def mysql_or_skip(kind):
    pytest.importorskip("pymysql")
    if program(kind) is None:
        pytest.skip(f"{_PROGRAMS[kind]} is not on the path")
    return running_mysql(kind)
