"""Runs a wrapper over a stream of inputs, in this process or in several, keeping their order."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count, islice
from time import process_time
from typing import TYPE_CHECKING, Any

from elog.engine.model import Field
from elog.errors import ExtractionError
from elog.io.http.threads import in_order
from elog.io.inputs.arguments import Input
from elog.io.inputs.saved import SavedPages
from elog.io.web import LazyClient, PageLoader
from elog.wrappers.result import Result
from elog.wrappers.wrapper import Wrapper

if TYPE_CHECKING:
    from concurrent.futures import ProcessPoolExecutor

    from elog.io.http.gate import Gate
    from elog.wrappers.streams import StreamedRecord

Record = dict[str, Any]
_BATCH = 8
_THREADS = 16
_MOST_BY_DEFAULT = 8
_SECONDS_ALONE = 0.25
"""A shorter run is over before workers would have started."""
_MOST_ON_WINDOWS = 61
"""Processes in a pool. Python refuses more there."""


@dataclass(frozen=True)
class BatchSetup:
    """All that a process needs to extract from an input."""

    wrapper: Wrapper
    base_url: str | None = None
    pages: SavedPages | LazyClient | None = None
    recover: bool = True

    def __call__(self, item: Input) -> Result:
        if isinstance(item.origin, str):
            return self.wrapper.crawl(item.origin, self.pages, recover=self.recover)
        try:
            page = item.read(self.wrapper.extractor.limits)
        except ExtractionError as error:
            return self.wrapper.error_result(error, item.name)
        if page.url:  # from an archive: the user has not named its host
            load = PageLoader(self.pages, self.base_url, self.wrapper.extractor.limits)
            return self.wrapper.run(page, item.name, self.wrapper.bind_params(), load, self.recover)
        result = self.wrapper.extract(replace(page, url=self.base_url), pages=self.pages, recover=self.recover)
        result.source = item.name
        return result

    def each(self, item: Input, field: Field) -> "Iterator[StreamedRecord | Result]":
        """The records of a top-level list, and last the input's result without them."""
        wrapper, params = self.wrapper, self.wrapper.bind_params()
        if isinstance(item.origin, str):
            return wrapper.crawl_each(item.origin, self.pages, params, self.recover, field)
        try:
            page = item.read(wrapper.extractor.limits)
        except ExtractionError as error:
            return iter([wrapper.error_result(error, item.name)])
        load = PageLoader(self.pages, self.base_url, wrapper.extractor.limits)
        return wrapper.run_each(
            replace(page, url=page.url or self.base_url), item.name, params, load, self.recover, field
        )


Prepare = Callable[["Gate | None"], BatchSetup]
"""Makes the same job in a worker process, with the gate that all workers share. It must pickle."""


def run_all(
    job: BatchSetup, inputs: Iterable[Input], processes: int | None, prepare: Prepare, *, has_urls: bool = False
) -> Iterator[Record]:
    """With `processes` None, a run that does not end soon spreads over the cores."""
    if processes is None:
        inputs, processes, deadline = iter(inputs), min(_cores(), _MOST_BY_DEFAULT), process_time() + _SECONDS_ALONE
        for item in inputs:
            yield job(item).to_dict()
            if process_time() > deadline:
                break
        # Workers gain nothing on one last input.
        following = list(islice(inputs, 2))
        inputs, processes = chain(following, inputs), processes if following[1:] else 1
    client = job.pages if isinstance(job.pages, LazyClient) and not job.pages.web.offline else None
    if processes == 1:
        threads = max(_THREADS, client.web.concurrency) if client and has_urls else 1
        yield from in_order(lambda item: job(item).to_dict(), inputs, threads)
    elif client and (has_urls or job.wrapper.extractor.follows_links):
        from elog.io.http.gate import shared_gate

        with shared_gate() as gate:
            yield from _in_processes(job, inputs, processes, partial(prepare, gate), gate.vacate)
    else:
        yield from _in_processes(job, inputs, processes, partial(prepare, None), lambda: None)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _in_processes(
    job: BatchSetup,
    inputs: Iterable[Input],
    processes: int,
    prepare: Callable[[], BatchSetup],
    after_death: Callable[[], None],
) -> Iterator[Record]:
    from multiprocessing import active_children

    stream, others = iter(inputs), set(active_children())
    # Only a few batches are under way at once, so memory does not grow with the number of inputs.
    waiting: deque[tuple[list[Input], Future[list[Record]]]] = deque()
    pool = _pool(processes, prepare)
    try:
        for number in count():
            # Batches start small, so that a few large pages still spread over all processes.
            batch = list(islice(stream, min(_BATCH, 1 + number // (4 * processes))))
            if batch:
                waiting.append((batch, _submit(pool, batch)))
            elif not waiting:
                return
            if not batch or len(waiting) > 3 * processes:
                batch, future = waiting.popleft()
                try:
                    yield from future.result()
                except BrokenExecutor:
                    pool.shutdown()
                    after_death()
                    for item in batch:
                        yield _alone(job, item, prepare)
                        after_death()
                    pool = _pool(processes, prepare)
                    waiting = deque((batch, _submit(pool, batch)) for batch, _ in waiting)
    except BaseException:
        # A worker may be in the middle of a long crawl. Before Python 3.14, a pool has no method for this.
        for worker in set(active_children()) - others:
            worker.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _submit(pool: "ProcessPoolExecutor", batch: list[Input]) -> Future[list[Record]]:
    try:
        return pool.submit(_work, batch)
    except BrokenExecutor as error:
        failed: Future[list[Record]] = Future()
        failed.set_exception(error)
        return failed


def _alone(job: BatchSetup, item: Input, prepare: Callable[[], BatchSetup]) -> Record:
    """After a worker died: finds out whether this input was the cause."""
    with _pool(1, prepare) as pool:
        try:
            return pool.submit(_work, [item]).result()[0]
        except BrokenExecutor:
            error = ExtractionError("the worker process died, perhaps for lack of memory")
            return job.wrapper.error_result(error, item.name).to_dict()


def _pool(processes: int, prepare: Callable[[], BatchSetup]) -> "ProcessPoolExecutor":
    from concurrent.futures import ProcessPoolExecutor  # a run in one process starts sooner without it

    size = min(processes, _MOST_ON_WINDOWS) if sys.platform == "win32" else processes
    return ProcessPoolExecutor(size, initializer=_start_worker, initargs=(prepare,))


_worker_job: list[BatchSetup] = []


def _start_worker(prepare: Callable[[], BatchSetup]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    _worker_job[:] = [prepare()]


def _work(batch: list[Input]) -> list[Record]:
    return [_worker_job[0](item).to_dict() for item in batch]
