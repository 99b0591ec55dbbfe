"""The rows of a query, from a SQLite file or through SQLAlchemy."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, quote_plus

from elog.errors import InputError
from elog.text import counted

if TYPE_CHECKING:
    from sqlalchemy import URL

Answer = tuple[list[str], list[tuple[object, ...]]]
"""The names of the columns, and the rows."""


def query_sql(database: str, query: str, folder: Path, width: int | None = None) -> Answer:
    """`database` is a SQLite file, relative to `folder`, or a SQLAlchemy URL. Nothing is committed."""
    if "://" in database:
        return _read_url(database, query, folder, width)
    path = folder / database
    try:
        with closing(open_read_only(path)) as connection:
            cursor = connection.execute(query)
            names = [column[0] for column in cursor.description or ()]
            _check_width(str(path), names, width)
            return names, cursor.fetchall()
    except (sqlite3.Error, ValueError) as error:
        raise InputError(f"{path}: the query failed: {error}") from error


def open_read_only(path: Path) -> sqlite3.Connection:
    if not os.path.isfile(path):
        raise InputError(f"{path}: no such database file")
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    # ATTACH and VACUUM INTO would create files even on a read-only connection.
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    return connection


def _read_url(database: str, query: str, folder: Path, width: int | None) -> Answer:
    try:
        import sqlalchemy
    except ImportError:
        extra = "postgres" if database.startswith("postgres") else "sql"
        raise InputError(f'a database URL needs SQLAlchemy: pip install ".[{extra}]"') from None
    url = database_url(database)
    name = f"{url.get_backend_name()}://{url.host or ''}/{url.database or ''}"
    options: dict[str, Any] = {"poolclass": sqlalchemy.NullPool}
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        options["creator"] = lambda: open_read_only(folder / str(url.database))
    try:
        # Leaving the block rolls the transaction back. Without parameters, % and : in the query stay as they are.
        with sqlalchemy.create_engine(url, **options).connect() as connection:
            result = connection.execution_options(no_parameters=True).exec_driver_sql(query)
            names = list(result.keys()) if result.returns_rows else []
            _check_width(name, names, width)
            return names, [tuple(row) for row in result]
    except ImportError as error:
        advice = ': pip install ".[postgres]"' if error.name == "psycopg" else f" ({error})"
        raise InputError(f"{name}: the database driver is not installed{advice}") from None
    except (sqlalchemy.exc.SQLAlchemyError, ValueError, TypeError, OSError) as error:
        cause = without_secrets(str(getattr(error, "orig", None) or error), url)
        raise InputError(f"{name}: the query failed: {cause}") from None


def database_url(text: str) -> "URL":
    """No error about a URL is chained, as a traceback would show the password."""
    import sqlalchemy

    try:
        url = sqlalchemy.make_url(text)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise InputError("the database URL is not of the form dialect://user:password@host/name") from None
    if "@" in (url.host or "") or (url.password is not None and "@" in (url.database or "")):
        raise InputError("the database URL has a second @; write it as %40 in a password")
    # Left to itself, SQLAlchemy 2.0 chooses psycopg2, which no extra installs.
    return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url


def without_secrets(message: str, url: "URL") -> str:
    secrets = [url.password or ""]
    for key, values in url.normalized_query.items():
        if re.search(r"pass|pwd|secret|token|key|odbc_connect", key, re.IGNORECASE):
            secrets += values
    for secret in filter(None, secrets):
        for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
            message = message.replace(spelling, "***")
    return message.strip()


def _check_width(name: str, columns: list[str], width: int | None) -> None:
    if width is not None and len(columns) != width:
        found = f"{len(columns)} ({', '.join(columns)})" if columns else "none"
        raise InputError(f"{name}: the relation needs {counted(width, 'column')}, but the query gives {found}")
