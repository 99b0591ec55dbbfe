"""Engines whose transactions behave alike on SQLite and PostgreSQL, and whose errors hold no password."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import SQLAlchemyError

from elog.errors import ElogError
from elog.sources.sql_tables import database_url, without_secrets

_BUSY_SECONDS = 60
_ONLY_READS = "elog_only_reads"


class StorageError(ElogError):
    """A database cannot be opened, read or written."""


def open_engine(database: str | os.PathLike[str], folder: Path = Path()) -> Engine:
    """`database` is a SQLite file, relative to `folder`, or a URL. Nothing connects yet.

    On SQLite, `engine.begin()` takes the write lock at once, so it waits its turn and never fails half-way for being
    second. Use `reading` where nothing is written.
    """
    name = os.fspath(database)
    url = database_url(name) if "://" in name else URL.create("sqlite", database=name)
    try:
        if url.get_backend_name() == "sqlite":
            return _sqlite(url, folder)
        if url.drivername == "postgresql":
            url = url.set(drivername="postgresql+psycopg")
        return create_engine(url, hide_parameters=True, pool_pre_ping=True)
    except ImportError as error:
        advice = 'pip install ".[postgres]"' if url.drivername == "postgresql+psycopg" else str(error)
        raise StorageError(f"{shown(url)}: the database driver is not installed: {advice}") from None
    except (SQLAlchemyError, ValueError, TypeError) as error:
        raise StorageError(f"{shown(url)}: {without_secrets(str(error), url)}") from None


def _sqlite(url: URL, folder: Path) -> Engine:
    if url.database in (None, "", ":memory:"):
        raise StorageError("name a file for the SQLite database")
    url = url.set(database=os.path.abspath(folder / str(url.database)))
    engine = create_engine(url, hide_parameters=True, connect_args={"timeout": _BUSY_SECONDS})

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None  # the driver would begin no transaction for CREATE or SELECT
        _log_ahead(connection)
        connection.execute("PRAGMA foreign_keys = ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql(
            "BEGIN" if connection.get_execution_options().get(_ONLY_READS) else "BEGIN IMMEDIATE"
        )

    return engine


def _log_ahead(connection: sqlite3.Connection) -> None:
    """SQLite does not wait for the lock that the switch to WAL needs, when two processes open a new file."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


@contextmanager
def reading(engine: Engine) -> Iterator[Connection]:
    """A connection that sees one state of the database throughout, and holds up no writer."""
    options = {"isolation_level": "REPEATABLE READ"} if engine.dialect.name == "postgresql" else {_ONLY_READS: True}
    with explained(engine), engine.connect() as connection:
        yield connection.execution_options(**options)


@contextmanager
def explained(engine: Engine) -> Iterator[None]:
    """Turns a database's error into a StorageError. It is not chained, as a traceback might show the password."""
    try:
        yield
    except SQLAlchemyError as error:
        cause = without_secrets(str(getattr(error, "orig", None) or error), engine.url)
        raise StorageError(f"{shown(engine.url)}: {cause.partition(chr(10))[0]}") from None


def shown(url: URL) -> str:
    """A database's name for messages: its file, or its URL without credentials and options."""
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return f"{url.get_backend_name()}://{url.host or ''}{f':{url.port}' if url.port else ''}/{url.database or ''}"
