"""Opens a database, SQLite by path or any other by URL, and keeps its tables at the newest schema.

Transactions behave alike on SQLite and PostgreSQL, and errors hold no password.
"""

import os
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from elog.errors import ElogError, UsageError
from elog.io.tables.sql import database_url, without_secrets

try:
    from sqlalchemy import URL, Connection, Engine, column, create_engine, event, func, inspect, select, table
    from sqlalchemy.exc import SQLAlchemyError
except ModuleNotFoundError as error:
    raise UsageError(f'a database needs {error.name}: pip install ".[jobs]"') from None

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
        only_reads = connection.get_execution_options().get(_ONLY_READS)
        connection.exec_driver_sql("BEGIN" if only_reads else "BEGIN IMMEDIATE")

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
def writing(engine: Engine) -> Iterator[Connection]:
    """A transaction, whose errors are StorageErrors."""
    with explained(engine), engine.begin() as connection:
        yield connection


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


def upgrade(engine: Engine, migrations: Path, version_table: str) -> None:
    """Brings a set of tables to its newest schema, all or nothing. Several processes may call it at once.

    `migrations` holds Alembic scripts named like `0001_first_tables.py`, each with those digits as its `revision`.
    Each set of tables has its own `version_table`, so that several can share a database.
    """
    known = sorted(script.name[:4] for script in migrations.glob("[0-9]" * 4 + "_*.py"))
    with reading(engine) as connection:
        if _revision(connection, version_table, known) == known[-1]:
            return  # without the write lock, and without the time that importing Alembic takes
    with writing(engine) as connection:
        if engine.dialect.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(version_table.encode()))))
        _revision(connection, version_table, known)
        _migrate(connection, migrations, version_table)


def _revision(connection: Connection, version_table: str, known: list[str]) -> str | None:
    if not inspect(connection).has_table(version_table):
        return None
    found: str | None = connection.scalar(select(table(version_table, column("version_num"))))
    if found is not None and found not in known:
        raise StorageError(
            f"{shown(connection.engine.url)} has schema {found} in {version_table}, "
            f"and this Elog knows schemas up to {known[-1]}; upgrade Elog"
        )
    return found


def _migrate(connection: Connection, migrations: Path, version_table: str) -> None:
    """With no `alembic.ini` and no `env.py`."""
    try:
        from alembic.operations import Operations
        from alembic.runtime.migration import MigrationContext, MigrationStep
        from alembic.script import ScriptDirectory
    except ImportError:
        raise UsageError('a database needs Alembic: pip install ".[jobs]"') from None
    scripts = ScriptDirectory(migrations, version_locations=[migrations])

    def steps(current: tuple[str, ...], _: Any) -> list[Any]:
        due = reversed(list(scripts.iterate_revisions("head", current, implicit_base=True)))
        return [MigrationStep.upgrade_from_script(scripts.revision_map, script) for script in due]

    options = {"version_table": version_table, "fn": steps, "script": scripts, "transactional_ddl": True}
    context = MigrationContext.configure(connection, opts=options)
    with Operations.context(context):
        context.run_migrations()
