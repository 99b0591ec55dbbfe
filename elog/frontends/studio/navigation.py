"""Marking a link as the way to the next page, or to a record's own page."""

from elog.engine.compiler.ir import ROOT
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Element
from elog.engine.page import Request
from elog.errors import UsageError
from elog.frontends.studio import fields
from elog.frontends.studio.generator import Match, Scopes
from elog.frontends.studio.guesses import Guess
from elog.frontends.studio.picks import Pick, attribute_of, host
from elog.frontends.studio.search import RuleSearch
from elog.frontends.studio.workbench import Workbench
from elog.induction.rules.outline import Outline
from elog.induction.rules.readings import Reading

_HREF = "href"


def link_at(bench: Workbench, node: int) -> tuple[int, Request]:
    """The link that a node is or lies in, and what it asks for."""
    page = bench.page
    Pick(node).text(page)
    link = next((one for one in (node, *page.ancestors(node)) if page.attributes[one].get(_HREF)), None)
    if link is None:
        raise UsageError("this is no link")
    request = bench.run.extraction.documents.note_link(Pick(link, _HREF).object(page))
    if request is None or page.attributes[link][_HREF].startswith("#"):
        raise UsageError("this link leads to no other page; one that a script handles needs a flow")
    if "://" not in request.url:
        raise UsageError("this link is relative, and the page has no address; open the page by its address")
    return link, request


def with_next_link(bench: Workbench, link: int, target: Document) -> tuple[Workbench, str]:
    """The records of the page that it leads to, `target`, join this one's. Also gives the link's pattern."""
    page, run = bench.page, bench.run
    if not run.slots:
        raise UsageError("name a value first, so that the next pages have something to give")
    if run.top != ROOT:
        raise UsageError("only the wrapper's first page can have a next one")
    known = min(run.next_links, default=None)
    name, reading = known or fields.free_name(bench, "next"), Reading(page.tag[link], _HREF)
    # A pager that stands above and below the list has the link twice.
    link = _links(page, page.text(link), page.attributes[link][_HREF])[0] if page.tag[link] == "a" else link
    scopes = Scopes([*run.instances(ROOT), Element(target.top, target)], "next")
    guess = Guess(dict.fromkeys(_onward(scopes, link), reading))
    bodies = RuleSearch(scopes, {(0, link): reading}, single=True).best([guess])
    assert bodies, "a position always gives one node"
    if known:
        bench.check_correctable(name)
        bench = bench.rewritten(name, bodies)
    else:
        rules = bench.generate_rules(name, ROOT, bodies, single=True)
        bench = bench.of(bench.script.with_rules([*rules, f"{ROOT}(U, D) :- {name}(U), getDocument(U, D)."]))
    bench.hints.feedback[page, name] = {link: reading}
    return bench, name


def _links(page: Outline, text: str, address: str | None = None) -> list[int]:
    links = (node for node in page.by_tag.get("a", ()) if page.attributes[node].get(_HREF))
    return [node for node in links if page.text(node) == text and address in (None, page.attributes[node][_HREF])]


def _onward(scopes: Scopes, link: int) -> list[Match]:
    """The same link on the next page. In a row of page numbers, that is the next number."""
    page, following = (region.page for region in scopes.regions)
    text = page.text(link)
    found = _links(following, str(int(text) + 1) if text.isdecimal() and len(text) < 9 else text)
    # An arrow may have no text, like the one that leads back.
    found = [node for node in found if text or following.classes(node) == page.classes(link)]
    return [(1, node) for node in (found[:1] if text else found[-1:])]


def with_detail_link(bench: Workbench, link: int) -> tuple[Workbench, str]:
    """Each record's like link is followed, and what is then marked there joins the record."""
    name = _link_field(bench, link)
    if name is None:
        name, pick = fields.free_name(bench, "link"), Pick(link, _HREF)
        places = fields.placements(bench, pick) if bench.run.slots else [fields.Placement("all")]
        _, bench = fields.add_where_possible(bench, pick, name, places, "url")
    if bench.run.field(name).repeats and len(bench.nodes(name)) > 1:
        bench, _ = fields.with_records(bench, name, link, "")
    if any(bench.run.parent(loader) == name for loader in bench.run.loaders):
        return bench, name
    rule = f"{fields.free_name(bench, 'detail')}(S, D) :- {name}(S, U), getDocument(U, D)."
    return bench.of(bench.script.with_rules([rule])), name


def _link_field(bench: Workbench, link: int) -> str | None:
    for pattern in bench.run.slots:
        if any(attribute_of(value) == _HREF and host(value) == link for value in bench.run.instances(pattern)):
            return pattern
    return None
