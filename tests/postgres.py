"""A throw-away PostgreSQL server on loopback, for the tests that take the fixture `database`."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import URL, NullPool, create_engine
from sqlalchemy.exc import OperationalError

MISSING = "PostgreSQL is not installed; on Debian or Ubuntu: apt-get install postgresql"


def programs():
    """Debian keeps the server's programs off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb")]
    return Path(found[0]).resolve().parent if found[0] else pytest.skip(MISSING)


def execute(url, statement):
    engine = create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT", poolclass=NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql(statement)


@contextmanager
def running_server():
    bin_folder, password = programs(), secrets.token_hex(8)
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(prefix="elog-postgres-") as folder:
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        quietly = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        setup = "-D data -U elog --auth scram-sha-256 --pwfile password --encoding UTF8 --no-locale --no-sync"
        subprocess.run([bin_folder / "initdb", *setup.split()], check=True, **quietly)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        flags = ["-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with subprocess.Popen([bin_folder / "postgres", *flags], stderr=subprocess.DEVNULL, **quietly) as server:
            try:
                yield _answering(URL.create("postgresql", "elog", password, "127.0.0.1", port, "postgres"), server)
            finally:
                server.send_signal(signal.SIGQUIT)


def _answering(url, server):
    deadline = time.monotonic() + 60
    while True:
        try:
            execute(url, "select 1")
            return url
        except OperationalError:
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def new_database(server):
    execute(server, f"create database {(name := 'test_' + secrets.token_hex(6))}")
    return server.set(database=name).render_as_string(hide_password=False)
