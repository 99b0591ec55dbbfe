"""What the studio's calls share. A wrapper's text is not part of it: the browser sends that with each call."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from elog.ambient import Context, entered
from elog.authoring.bench import Hints, Workbench
from elog.authoring.pages import OpenPages
from elog.authoring.runs import Runner
from elog.authoring.script import WrapperText
from elog.diagnostics import Source
from elog.errors import UsageError
from elog.ui.sections import Site


@dataclass(frozen=True, slots=True)
class Work:
    """A wrapper as it stands in the editor, and the ids of the open pages. The one in view comes first."""

    text: str
    file: str | None = None
    pages: tuple[str, ...] = ()


class Desk:
    def __init__(self, site: Site) -> None:
        self.workspace = site.workspace
        self.runner = Runner(site.workspace, site.registries)
        self.pages = OpenPages(site.workspace)
        self.memory = Hints()
        self.lock = threading.Lock()
        """Held while a document is in use, since each has caches."""

    def source(self, work: Work) -> Source:
        return self.runner.source(work.text, work.file)

    @contextmanager
    def bench(self, work: Work) -> Iterator[Workbench]:
        if not (documents := [self.pages[page].document for page in work.pages]):
            raise UsageError("open a page first")
        with self.lock, entered(Context(document=documents[0])):
            bench = Workbench(self.runner, self.memory, WrapperText(self.source(work).text), work.file, documents)
            bench.check()
            yield bench
