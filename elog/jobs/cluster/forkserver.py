"""Has local workers forked from one process that has imported what they need, so that each starts at once."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import forkserver, resource_tracker

_AS_DASK_STARTS_WORKERS = {
    "MALLOC_TRIM_THRESHOLD_": "65536",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
is_on = False


@contextmanager
def forked_workers() -> Iterator[None]:
    """For a process that does nothing but run one job: Python has one fork server, which this takes and ends.

    The server makes its imports while the runner makes its own. Only Linux can fork safely after those.
    """
    global is_on
    if sys.platform != "linux":
        yield
        return
    method = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_forkserver_preload(["elog.jobs.cluster.preloaded"])
    with suppress(OSError):  # as where TMPDIR is too long for a socket; workers then start afresh
        _start_server()
        multiprocessing.set_start_method("forkserver", force=True)
        is_on = True
    try:
        yield
    finally:
        is_on = False
        multiprocessing.set_start_method(method, force=True)
        _kill_server()


def _start_server() -> None:
    """With the runner's import path in place of the working folder, and deaf to Ctrl-C, which is for the runner."""
    resource_tracker.ensure_running()  # first, as it unblocks signals
    before, blocked = dict(os.environ), signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    added = _AS_DASK_STARTS_WORKERS | before | {"PYTHONSAFEPATH": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    os.environ.update(added)
    try:
        forkserver.ensure_running()
    finally:
        for name in added.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _kill_server() -> None:
    """It would end by itself, but only after its imports, and would hold standard error open until then."""
    import psutil  # late, so that the server starts sooner

    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if forkserver.__name__ in " ".join(child.cmdline()):
                child.kill()
