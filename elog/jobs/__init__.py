"""Extraction jobs that survive crashes and scale to a cluster."""

from importlib.util import find_spec

import lazy_loader

from elog.errors import BusyError, UsageError

if not all(map(find_spec, ("alembic", "cronsim", "cryptography", "distributed", "sqlalchemy", "tomlkit", "tzlocal"))):
    raise UsageError('jobs need Dask and SQLAlchemy: pip install ".[jobs]"')

# On demand: a worker needs no ledger.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ += ["BusyError"]
