"""Points at pages as the studio does, without a browser."""

import elog
from elog.engine.context import Context, entered
from elog.frontends.studio import conditions, corrections, fields, workbench
from elog.frontends.studio.picks import Pick, aim
from elog.frontends.studio.runs import Runner
from elog.frontends.studio.script import WrapperText
from elog.frontends.studio.workbench import Hints, Workbench
from elog.induction.rules.proposals import document_of
from elog.io.inputs.workspace import Workspace
from tests.support import REPO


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
            self.bench.runner, self.bench.hints, self.bench.script, None, [documents.pop(index), *documents]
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
            lambda bench: fields.add_where_possible(
                bench, pick, name, [place] if place else fields.placements(bench, pick)
            )[1]
        )

    def narrow(self, pattern, text, nth=0):
        return self.edit(corrections.narrow, pattern, self.at(text, nth))

    def widen(self, pattern, text, nth=0):
        return self.edit(corrections.widen, pattern, Pick(self.at(text, nth)))

    def offers(self, pattern, text):
        return self.do(
            lambda bench: {one.label: after for one, after in conditions.conditions(bench, pattern, self.at(text))}
        )

    def why(self, text, pattern=None, nth=0):
        return self.do(workbench.why, self.at(text, nth), pattern)
