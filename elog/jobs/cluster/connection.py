"""Starts a cluster or joins one, for the length of a run."""

import asyncio
import logging
import signal
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import dask
from distributed import Client, LocalCluster, Security

from elog.errors import ElogError
from elog.io.signals import STOP_SIGNALS
from elog.jobs.bundles import BatchReport
from elog.jobs.cluster import forkserver
from elog.jobs.cluster.gate import STORE_PREFIX, GateKeeper
from elog.jobs.cluster.worker import BundleStore, TaskBatch
from elog.jobs.plan import ClusterSettings
from elog.wrappers.sites.params import plain_name

_LOCAL_CONFIG = {
    # Dask runs a task once more after its worker died. After that the runner looks for the tuple that is to blame.
    "distributed.scheduler.allowed-failures": 1,
    "distributed.scheduler.worker-ttl": "2 minutes",
    # The status servers cannot be switched off, but they can be left with nothing to serve.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # A paused worker would wait for ever, as it holds no data that it could spill. One past its limit is restarted.
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.target": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.low-level-log-length": 100,
    "distributed.admin.system-monitor.log-length": 100,
    "distributed.diagnostics.computations.max-history": 1,
    "distributed.diagnostics.computations.nframes": 0,
}
_LEAVE_THE_TERMINAL_TO_THE_RUNNER = """
import logging, signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
if hasattr(signal, "SIGBREAK"):  # Windows sends it to the runner's whole group
    signal.signal(signal.SIGBREAK, signal.SIG_IGN)
logging.getLogger("distributed").handlers = [logging.NullHandler()]  # `silence_logs` ends before a worker does
"""


class ClusterError(ElogError):
    """The cluster cannot be reached, or cannot run the job."""


@dataclass(frozen=True, slots=True)
class Cluster:
    client: Client
    own: Any
    """The cluster manager, unless the workers are someone else's."""

    @property
    def store(self) -> str:
        return STORE_PREFIX + str(self.client.id)

    def submit(self, batch: TaskBatch, priority: int, resources: Mapping[str, float]) -> "Future[BatchReport]":
        """The result is fetched in Dask's own loop: waiting for one that a dead worker held must block nothing."""
        key = f"elog_{plain_name(batch.source)}-{uuid4().hex}"
        task = self.client.submit(batch, key=key, pure=False, priority=priority, resources=resources or None)

        async def fetch() -> Any:
            try:
                return await self.client.gather(task, asynchronous=True)
            finally:
                task.release()

        return asyncio.run_coroutine_threadsafe(fetch(), self.client.loop.asyncio_loop)  # type: ignore[union-attr]

    def workers(self) -> dict[str, dict[str, Any]]:
        if self.client.status != "running":
            raise ClusterError("the connection to the cluster is lost")
        return dict(self.client.scheduler_info(n_workers=-1)["workers"])

    def scale(self, workers: int) -> None:
        """Through `adapt`, which every cluster manager has, and which retires workers gently and replaces lost ones."""
        if self.own:
            # The plan has waited already. Other managers may take no such options.
            promptly = {"interval": "500ms", "wait_count": 1} if isinstance(self.own, LocalCluster) else {}
            self.own.adapt(minimum=workers, maximum=workers, **promptly)

    def restart(self, address: str) -> None:
        """A worker without a nanny stays as it is."""
        with suppress(ValueError, OSError):
            self.client.restart_workers([address], timeout=30, raise_for_error=False)


@contextmanager
def connected(settings: ClusterSettings, workers: int, store: BundleStore) -> Iterator[Cluster]:
    with ExitStack() as stack:
        # Dask logs each worker that comes and goes. What matters of that is in the ledger.
        for logger in map(logging.getLogger, ("distributed", "tornado", "asyncio")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        try:
            own = None if settings.address else _started(settings, workers, stack)
            client = Client(own or settings.address, security=_security(settings), set_as_default=False, timeout=20)
            stack.callback(client.close)
            client.register_plugin(GateKeeper())
            cluster = Cluster(client, own)
            client.register_plugin(store, name=cluster.store)
        except ElogError:
            raise
        except Exception as error:
            raise ClusterError(f"cannot use {settings.address or 'the cluster'}: {_cause(error)}") from None
        cluster.scale(workers)
        yield cluster


def _started(settings: ClusterSettings, workers: int, stack: ExitStack) -> Any:
    supplier = settings.supplier_class()
    if supplier:
        return stack.enter_context(supplier(**settings.table.table("options").values))
    stack.enter_context(dask.config.set(_LOCAL_CONFIG))
    if forkserver.is_on:
        # None is the process's own start method. Given "forkserver" by name, Dask imports pandas, to preload it.
        stack.enter_context(dask.config.set({"distributed.worker.multiprocessing-method": None}))
    with _signals_deferred():
        local = LocalCluster(
            n_workers=workers,
            threads_per_worker=settings.threads,
            resources=settings.resources,
            memory_limit=settings.table.values.get("memory", 0),
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            security=True,  # keys for this run alone, or any user of the machine could have its workers run code
            silence_logs=logging.CRITICAL + 1,
            preload=[_LEAVE_THE_TERMINAL_TO_THE_RUNNER],
        )
        return stack.enter_context(local)


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Puts off Ctrl-C and SIGTERM: Dask cannot close a half-started cluster. A second Ctrl-C gets through."""
    numbers = (signal.SIGINT, *STOP_SIGNALS) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.getsignal(number) for number in numbers if callable(signal.getsignal(number))}
    caught: list[int] = []

    def put_off(number: int, _: object) -> None:
        caught.append(number)
        if number == signal.SIGINT:
            signal.signal(number, handlers[signal.SIGINT])

    for number in handlers:
        signal.signal(number, put_off)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def _security(settings: ClusterSettings) -> Security | None:
    files = settings.tls_files()
    if not files:
        return None
    own = {"tls_client_cert": files["cert"], "tls_client_key": files.get("key")}
    return Security(require_encryption=True, tls_ca_file=files["ca"], **own)


def _cause(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError):
        return f"{error}; install Elog with its extra `jobs` for the scheduler and for each worker"
    return f"{error} ({error.__cause__})" if error.__cause__ else str(error) or type(error).__name__
