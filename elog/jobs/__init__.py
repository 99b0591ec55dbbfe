"""Extraction jobs that survive crashes and scale to a cluster. The names here are the package's public interface."""

from importlib.util import find_spec

from elog.errors import UsageError

if not all(map(find_spec, ("alembic", "cronsim", "cryptography", "distributed", "sqlalchemy", "tomlkit", "tzlocal"))):
    raise UsageError('jobs need Dask and SQLAlchemy: pip install ".[jobs]"')

from elog.jobs.exporting import export
from elog.jobs.job import Job, read_job
from elog.jobs.ledger.locks import BusyError
from elog.jobs.ledger.reading import Ledger
from elog.jobs.ledger.views import Run
from elog.jobs.running import cancel_job, check_job, open_ledger, retry_job, run_job, start_job
from elog.jobs.scheduling import schedule_jobs

__all__ = [
    "BusyError",
    "Job",
    "Ledger",
    "Run",
    "cancel_job",
    "check_job",
    "export",
    "open_ledger",
    "read_job",
    "retry_job",
    "run_job",
    "schedule_jobs",
    "start_job",
]
