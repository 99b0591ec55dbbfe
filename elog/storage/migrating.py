"""Runs Alembic migrations from a folder in the package, with no `alembic.ini` and no `env.py`."""

import zlib
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, column, func, inspect, select, table

from elog.errors import UsageError
from elog.storage.engines import StorageError, explained, reading, shown


def upgrade(engine: Engine, migrations: Path, version_table: str) -> None:
    """Brings a set of tables to its newest schema, all or nothing. Several processes may call it at once.

    `migrations` holds Alembic scripts named like `0001_first_tables.py`, each with those digits as its `revision`.
    Each set of tables has its own `version_table`, so that several can share a database.
    """
    known = sorted(script.name[:4] for script in migrations.glob("[0-9]" * 4 + "_*.py"))
    with reading(engine) as connection:
        if _revision(connection, version_table, known) == known[-1]:
            return  # without the write lock, and without the time that importing Alembic takes
    with explained(engine), engine.begin() as connection:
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
