"""Opens a database, SQLite by path or any other by URL, and keeps its tables at the newest schema."""

from elog.errors import UsageError

try:
    from elog.storage.engines import StorageError, explained, open_engine, reading, shown
except ModuleNotFoundError as error:
    raise UsageError(f'a database needs {error.name}: pip install ".[jobs]"') from None
from elog.storage.engines import upgrade

__all__ = ["StorageError", "explained", "open_engine", "reading", "shown", "upgrade"]
