"""Runs a wrapper over a stream of inputs, in this process or in several, keeping their order."""

import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Any

from elog.errors import ExtractionError
from elog.result import Result
from elog.sources.inputs import Input
from elog.sources.saved import SavedPages
from elog.wrapper import Wrapper

Record = dict[str, Any]
_BATCH = 8


@dataclass(frozen=True)
class Job:
    """All that a process needs to extract from an input."""

    wrapper: Wrapper
    base_url: str | None = None
    pages: SavedPages | None = None
    recover: bool = True

    def __call__(self, item: Input) -> Result:
        try:
            page = item.read(self.wrapper._extractor.limits)
        except ExtractionError as error:
            return self.wrapper._failed(error, item.name)
        page = page if page.url else replace(page, url=self.base_url)
        result = self.wrapper.extract(page, pages=self.pages, recover=self.recover)
        result.source = item.name
        return result


def run_all(job: Job, inputs: Iterable[Input], processes: int, prepare: Callable[[], Job]) -> Iterator[Record]:
    """`prepare` makes the same job in a worker process, and must pickle."""
    if processes == 1:
        yield from (job(item).to_dict() for item in inputs)
        return
    stream = iter(inputs)
    # Only a few batches are under way at once, so memory does not grow with the number of inputs.
    waiting: deque[tuple[list[Input], Future[list[Record]]]] = deque()
    pool = _pool(processes, prepare)
    try:
        for number in count():
            # Batches start small, so that a few large pages still spread over all processes.
            if batch := list(islice(stream, min(_BATCH, 1 + number // (4 * processes)))):
                waiting.append((batch, _submit(pool, batch)))
            elif not waiting:
                return
            if not batch or len(waiting) > 3 * processes:
                batch, future = waiting.popleft()
                try:
                    yield from future.result()
                except BrokenProcessPool:
                    pool.shutdown()
                    yield from (_alone(job, item, prepare) for item in batch)
                    pool = _pool(processes, prepare)
                    waiting = deque((batch, _submit(pool, batch)) for batch, _ in waiting)
    finally:
        pool.shutdown(cancel_futures=True)


def _submit(pool: ProcessPoolExecutor, batch: list[Input]) -> Future[list[Record]]:
    try:
        return pool.submit(_work, batch)
    except BrokenProcessPool as error:
        failed: Future[list[Record]] = Future()
        failed.set_exception(error)
        return failed


def _alone(job: Job, item: Input, prepare: Callable[[], Job]) -> Record:
    """After a worker died: finds out whether this input was the cause."""
    with _pool(1, prepare) as pool:
        try:
            return pool.submit(_work, [item]).result()[0]
        except BrokenProcessPool:
            error = ExtractionError("the worker process died, perhaps for lack of memory")
            return job.wrapper._failed(error, item.name).to_dict()


def _pool(processes: int, prepare: Callable[[], Job]) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(processes, initializer=_start_worker, initargs=(prepare,))


_worker_job: list[Job] = []


def _start_worker(prepare: Callable[[], Job]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    _worker_job[:] = [prepare()]


def _work(batch: list[Input]) -> list[Record]:
    return [_worker_job[0](item).to_dict() for item in batch]
