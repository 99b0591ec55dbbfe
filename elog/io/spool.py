"""Keeps the answers of one run, so that it can be repeated, without keeping them in memory."""

import pickle
import weakref
from threading import Lock
from typing import IO

from elog.engine.page import RawPage, Request
from elog.errors import ExtractionError, InputError

_MOST_IN_MEMORY = 4_000_000


class Spool:
    """Past a few megabytes, pages go to a temporary file that has no name, and ends with the spool."""

    def __init__(self) -> None:
        self._answers: dict[Request, RawPage | ExtractionError | int] = {}
        self._size, self._lock = 0, Lock()
        self._file: IO[bytes] | None = None

    def __contains__(self, request: Request) -> bool:
        return request in self._answers

    def __getitem__(self, request: Request) -> RawPage | ExtractionError:
        answer = self._answers[request]
        if not isinstance(answer, int):
            return answer
        assert self._file is not None
        with self._lock:
            self._file.seek(answer)
            page: RawPage = pickle.load(self._file)
        return page

    def __setitem__(self, request: Request, answer: RawPage | ExtractionError) -> None:
        self._size += len(answer.content) if isinstance(answer, RawPage) else 0
        is_spilled = isinstance(answer, RawPage) and self._size > _MOST_IN_MEMORY
        self._answers[request] = self._write(answer) if is_spilled else answer

    def forget(self, request: Request) -> None:
        self._answers.pop(request, None)

    def _write(self, page: object) -> int:
        from tempfile import TemporaryFile

        try:
            with self._lock:
                if self._file is None:
                    self._file = TemporaryFile(buffering=0)  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                start, rest = self._file.seek(0, 2), memoryview(pickle.dumps(page))
                while rest:
                    rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise InputError(f"cannot keep the pages in the temporary folder: {error.strerror}; set TMPDIR") from None
        return start
