"""A job's lock. It dies with its process, so a killed runner leaves nothing to wait out or to clean up."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout
from sqlalchemy import Engine, func, select, text

from elog.errors import BusyError as BusyError  # `elog.jobs` exports it
from elog.io.database import explained, reading

_PATIENCE = 1.0
"""Seconds: long enough for a look by `is_locked`, or for the server to notice that a runner has gone."""
_IS_HELD = text(
    "select count(*) from pg_locks where locktype = 'advisory' and granted and objsubid = 1"
    " and (classid::bigint << 32 | objid::bigint) = :key"
    " and database = (select oid from pg_database where datname = current_database())"
)
# A machine that loses power closes no connection, and the server would wait two hours for it.
_KEEP_ALIVE = {"tcp_keepalives_idle": "20", "tcp_keepalives_interval": "5", "tcp_keepalives_count": "4"}


def busy(job: str) -> BusyError:
    return BusyError(f"the job {job} is being run by another process; see `elog job status`")


@contextmanager
def locked(engine: Engine, job: str) -> Iterator[None]:
    if engine.dialect.name == "sqlite":
        try:
            held = _file_lock(engine, job).acquire(_PATIENCE)
        except Timeout:
            raise busy(job) from None
        with held:
            yield
        return
    with explained(engine):
        connection = engine.connect().execution_options(isolation_level="AUTOCOMMIT")
    try:
        with explained(engine):
            connection.execute(select(*(func.set_config(name, value, False) for name, value in _KEEP_ALIVE.items())))
            deadline = time.monotonic() + _PATIENCE
            while not connection.scalar(select(func.pg_try_advisory_lock(_key(job)))):
                if time.monotonic() > deadline:
                    raise busy(job)
                time.sleep(0.05)
        yield
    finally:
        connection.invalidate()  # closed, and not put back in the pool with its lock
        connection.close()


def is_locked(engine: Engine, job: str) -> bool:
    if engine.dialect.name != "sqlite":
        with reading(engine) as connection:
            return bool(connection.scalar(_IS_HELD, {"key": _key(job)}))
    try:
        with _file_lock(engine, job).acquire(0.03, poll_interval=0.01):  # another reader may be looking too
            return False
    except Timeout:
        return True


def _file_lock(engine: Engine, job: str) -> FileLock:
    return FileLock(f"{os.path.realpath(str(engine.url.database))}-{_key(job) % 2**32:08x}.lock")


def _key(job: str) -> int:
    return int.from_bytes(hashlib.sha256(f"elog job {job}".encode()).digest()[:8]) >> 1
