"""Points at pages as the studio does, without a browser."""

from support import REPO

import elog
from elog.ambient import Context, entered
from elog.authoring import asking, correcting, naming
from elog.authoring import correcting as conditions
from elog.authoring.bench import Hints, Workbench
from elog.authoring.picks import Pick, aim
from elog.authoring.runs import Runner
from elog.authoring.script import WrapperText
from elog.searching import document_of
from elog.sources.workspace import Workspace


class Hand:
    def __init__(self, *pages, text=""):
        self.pages = pages
        self.bench = Workbench(
            Runner(Workspace(REPO / "examples")), Hints(), WrapperText(text), None, [*map(document_of, pages)]
        )

    @property
    def text(self):
        return self.bench.script.text

    def data(self, page=None):
        """From the text alone, as `elog run` gives it."""
        result = elog.compile(self.text).extract(page or self.pages[0])
        assert result.status == "success", (result, self.text)
        return result.data

    def at(self, text, nth=0):
        page = self.bench.page
        return [aim(page, node) for node in page.texts if page.text(node) == text][nth]

    def turn_to(self, index):
        documents = list(self.bench.documents)
        self.bench = Workbench(
            self.bench.runner, self.bench.memory, self.bench.script, None, [documents.pop(index), *documents]
        )
        return self

    def do(self, gesture, *arguments):
        with entered(Context(document=self.bench.documents[0])):
            return gesture(self.bench, *arguments)

    def edit(self, gesture, *arguments):
        self.bench = self.bench.of(self.do(gesture, *arguments).script.laid_out_like(self.bench.script))
        return self

    def name(self, text, name, nth=0, place=None, **pick):
        pick = Pick(self.at(text, nth), **pick)
        return self.edit(
            lambda bench: naming.tried(bench, pick, name, [place] if place else naming.placements(bench, pick))[1]
        )

    def narrow(self, pattern, text, nth=0):
        return self.edit(correcting.narrow, pattern, self.at(text, nth))

    def widen(self, pattern, text, nth=0):
        return self.edit(correcting.widen, pattern, Pick(self.at(text, nth)))

    def offers(self, pattern, text):
        return self.do(
            lambda bench: {one.label: after for one, after in conditions.conditions(bench, pattern, self.at(text))}
        )

    def why(self, text, pattern=None, nth=0):
        return self.do(asking.why, self.at(text, nth), pattern)
