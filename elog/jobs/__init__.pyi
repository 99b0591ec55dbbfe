# The package's public interface, which `__init__.py` reads.
import elog.errors

from .deliveries import export
from .job import Job, read_job
from .ledger.reader import Ledger, Run
from .runner import cancel_job, check_job, open_ledger, retry_job, run_job, start_job
from .scheduler import schedule_jobs

BusyError = elog.errors.BusyError  # assigned, as lazy_loader takes no import from outside the package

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
