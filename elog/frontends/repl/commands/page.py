"""Commands that open the page, try paths on it, and show its tree."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, islice
from pathlib import Path

from rich.text import Text

from elog.engine.compiler.ir import ROOT
from elog.engine.context import Context, entered
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Element, JsonValue, SiblingRun, WebObject, sort_key
from elog.engine.dom.paths import select
from elog.engine.dom.text import is_hidden
from elog.engine.regexes import Regex
from elog.engine.syntax.printer import quote
from elog.engine.values.urls import is_url, without_credentials
from elog.errors import UsageError
from elog.frontends.repl.commands.table import command, is_number, unquoted, words
from elog.frontends.repl.entries import Selector, read_selector
from elog.frontends.repl.json_tree import shape_lines, source_lines
from elog.frontends.repl.screen import QueryAnswer, selector_of, styled
from elog.frontends.repl.shell import Shell, pending_note, why_empty
from elog.induction.rules.embedded_data import DataSource, data_of, data_sources, is_json_page
from elog.text import clean, counted
from elog.wrappers.explain import why_not_path
from elog.wrappers.output.serialization import to_json

_LONGEST_ATTRIBUTES = 70
_ALIKE_SHOWN = 2


@dataclass(frozen=True)
class TreeLine:
    depth: int
    tag: str = ""
    attributes: str = ""
    text: str = ""
    omission: str = ""


@command("open [FILE] [URL]", "file", aliases=("page",))
def open_(shell: Shell, argument: str) -> None:
    """Open a page, and keep the rules; without FILE, read it again.

    A URL alone is fetched. After FILE, it is the page's address, against which its links are resolved.
    """
    opened = shell.session.opened
    if not argument:
        shell.session.require_page()
        assert opened.path
        open_page(shell, opened.path, opened.page.url)
        return
    name, *urls = [argument] if os.path.exists(argument) else words(argument)
    if len(urls) > (not is_url(name)):
        raise UsageError("write :open URL or :open FILE [URL], with quotes around a name that has spaces")
    open_page(shell, name if is_url(name) else Path(os.path.expanduser(name)), *urls)


def open_page(shell: Shell, path: Path | str, url: str | None = None) -> None:
    shell.session.open(path, url)
    shell.answer, shell.table, shell.proposals, shell.suggestions = None, None, (), ()
    doc = shell.session.opened.document
    count = sum(map(doc.is_element, doc.all_nodes()))
    with entered(Context(document=doc)):
        content = "JSON" if is_json_page(doc) else f"{count:,} elements"
    shell.screen.note(f"opened {without_credentials(str(path))}: {content}")
    shell.say_counts()


@command("xpath PATH", "xpath")
def xpath(shell: Shell, path: str) -> None:
    """Try an XPath. You can also type it without the command."""
    try_selector(shell, Selector("xpath", unquoted(path)))


@command("css SELECTOR", "css")
def css_(shell: Shell, selector: str) -> None:
    """Try a CSS selector. You can also type it without the command."""
    try_selector(shell, Selector("css", unquoted(selector)))


@command("re REGEX")
def regex(shell: Shell, pattern: str) -> None:
    """Try a regular expression on the page's text."""
    try_selector(shell, Selector("re", unquoted(pattern)))


@command("in PATTERN PATH", "path")
def within(shell: Shell, argument: str) -> None:
    """Try a path from each instance of a pattern."""
    parts = re.fullmatch(r"([\w.]+)\s+(.+)", argument, re.DOTALL)
    if parts is None:
        raise UsageError("write :in PATTERN PATH")
    shell.session.require_page()
    parent = shell.session.relation(parts[1])
    _try_from(shell, parent, read_selector(parts[2], in_json=shell.session.holds_json(parent)))


def _try_from(shell: Shell, parent: str, selector: Selector) -> None:
    answer = shell.session.under(shell.session.follow(parent, str(selector)), parent)
    shell.show(answer)
    shell.screen.say(counted(len(answer.rows), "match", "matches") + answer.coverage, "bold")
    if not answer.rows:
        shell.screen.explain(why_empty(answer))


def try_selector(shell: Shell, selector: Selector) -> None:
    if selector.language == "route":
        shell.session.require_page()
        _try_from(shell, ROOT, selector)
        return
    found, extraction = _select(shell, selector), shell.session.extraction
    shell.show(QueryAnswer(("X",), [(item,) for item in found], extraction))
    shell.screen.say(counted(len(found), "match", "matches"), "bold")
    if not found:
        with entered(extraction.context):
            path = selector.compiled()
        if not isinstance(path, Regex):
            shell.screen.explain(why_not_path(extraction, path))
        else:
            shell.say_why_not(shell.session.ask(f"?- root(_, S), elog.subtext(S, {selector}, X)."))


def _select(shell: Shell, selector: Selector) -> list[WebObject]:
    doc = shell.session.require_page()
    if selector.language == "route":
        return [item for item in shell.session.reached(ROOT, [selector.text]) if isinstance(item, WebObject)]
    with entered(shell.session.extraction.context):
        return list(select(Element(doc.top, doc), selector.compiled()))


@command("tree [WHAT]", "path", aliases=("t",))
def tree(shell: Shell, what: str) -> None:
    """Show part of the page's tree, or the shape of JSON.

    WHAT is the number of a row in the last table, a pattern, or a path. A terminal gets as much as fits.
    In JSON, the items of a list are shown as one, and so are several values. Alone, it also lists the page's data.
    """
    found = target(shell, what)
    with entered(shell.session.extraction.context):
        held = ((item, data_of(item)) for item in found)
        values = [item.value if data is None and isinstance(item, JsonValue) else data for item, data in held]
        # Among scripts or attributes, those without JSON are of no interest. Among other elements, they may be.
        is_carrier = not isinstance(found[0], Element) or found[0].doc.name(_tops_of(found[0])[0]) == "script"
        if any(value is not None for value in (values if is_carrier else values[:1])):
            _show_shape(shell, values, shell.screen.height)
        else:
            page = [Element(found[0].doc.top, found[0].doc)]
            sources = [] if what else [source for source in data_sources(page) if source.is_worth_listing]
            _show_tree(shell, _first(shell, found, what), shell.screen.height, sources)


@command("html [WHAT]", "path")
def html(shell: Shell, what: str) -> None:
    """Show the markup of a row, a pattern or a path."""
    item = _first(shell, target(shell, what), what)
    markup = "\n".join(map(item.doc.html, _tops_of(item)))
    shell.screen.code(markup.replace("\xa0", "&nbsp;"), "html")


@command("show", aliases=("run", "output"))
def show(shell: Shell, _: str) -> None:
    """Show the output, as `elog run` would give it, and where it violates the model."""
    session, screen = shell.session, shell.screen
    session.require_page()
    records = session.extraction.records
    screen.code(to_json(records.data, indent=True), "json")
    if records.problems:
        screen.warn(f"failure: {counted(len(records.problems), 'problem')}")
    listed = records.problems[: screen.height and 5]
    for problem in listed:
        screen.warn(f"  {problem}")
    if len(listed) < len(records.problems):
        screen.warn("  …")
    shell.warn_of_unloaded(session.extraction)
    for one in session.build.pending:
        screen.warn(pending_note(one))


def target(shell: Shell, what: str) -> list[WebObject]:
    """The parts of the page that a row's number, a pattern or a path stands for. Raises UsageError on none."""
    session = shell.session
    doc = session.require_page()
    if not what:
        body = next((node for node in doc.child_elements(doc.root) if doc.name(node) == "body"), doc.root)
        return [Element(body, doc)]
    if is_number(what):
        answer, index = shell.row(what)
        found = [value for value in answer.rows[index] if isinstance(value, WebObject)][-1:]
    elif session.build.relations(what) and not what.startswith("."):
        values = {row[-1] for row in session.instances(what).rows if row}
        found = sorted((value for value in values if isinstance(value, WebObject)), key=sort_key)
    else:
        selector = read_selector(what, in_json=session.holds_json())
        found = _select(shell, selector)
        if not found and selector.language == "route":
            raise UsageError(f"`{what}` gives nothing; {why_empty(session.follow(ROOT, selector.text)).summary}")
    if not found:
        raise UsageError(f"`{what}` gives no part of the page")
    if len(found) > 1:
        shell.remember(QueryAnswer(("X",), [(item,) for item in found], session.extraction))
    return found


def _first(shell: Shell, found: list[WebObject], what: str) -> WebObject:
    if len(found) > 1:
        shell.screen.note(f"the first of {len(found):,}; write 2 in place of `{what}` for the next")
    return found[0]


def _show_shape(shell: Shell, values: list[object], height: int | None) -> None:
    screen = shell.screen
    with entered(shell.session.extraction.context):
        lines, is_folded = shape_lines(values, height)
    screen.clipped(lines[:height])
    screen.show_rest = partial(_show_shape, shell, values, None)
    if is_folded or len(lines[:height]) < len(lines):
        screen.offer(screen.show_rest, "parts are folded")


def _show_tree(shell: Shell, item: WebObject, height: int | None, sources: Sequence[DataSource] = ()) -> None:
    screen, doc, tops = shell.screen, item.doc, _tops_of(item)
    listed = source_lines(sources, height and height // 4)
    height = height and height - len(listed)
    source_line = doc.line(tops[0])
    screen.say(_trail_of(doc, tops[0]) + (f"  (line {source_line})" if source_line else ""), "dim")
    lines = outline(doc, tops, height)
    if height is None:
        screen.lines([*(_drawn(line, None) for line in lines), *listed])
        return
    screen.clipped(_drawn(line, _LONGEST_ATTRIBUTES) for line in lines[:height])
    screen.clipped(listed)
    screen.show_rest = partial(_show_tree, shell, item, None, sources)
    if len(lines) > height or len(listed) <= len(sources) > 0 or any(line.omission for line in lines):
        screen.offer(screen.show_rest, "parts are folded")


def _drawn(line: TreeLine, room: int | None) -> Text:
    attributes = styled(f" {line.attributes}" if line.attributes else "", "yellow")
    if room and line.text:
        attributes.truncate(room, overflow="ellipsis")
    tag = styled("") + styled(f"<{line.tag}", "cyan") + attributes + styled(">", "cyan") if line.tag else styled("")
    parts = (tag, styled(line.omission, "dim"), styled(line.text))
    return styled("  " * line.depth) + Text(" ").join(part for part in parts if part)


def _tops_of(item: WebObject) -> list[Node]:
    """The nodes to show for an object: itself, or the element that it lies in."""
    doc = item.doc
    if isinstance(item, SiblingRun):
        return [node for node in item.members() if _is_shown(doc, node)]
    if isinstance(item, Element):
        return [doc.root if item.node is doc.top else item.node]
    return [next(item.elements_above(), doc.root)]


def outline(doc: Document, tops: list[Node], height: int | None = None) -> list[TreeLine]:
    """With `height`, the whole if it fits in so many lines. Otherwise what holds most text is unfolded first."""
    whole = list(islice(_lines(doc, tops, None), height and height + 1))
    if height is None or len(whole) <= height:
        return whole
    unfolded: dict[Node, list[Node]] = {}
    weights = dict.fromkeys(filter(doc.is_element, tops), 0)
    room = height - len(tops)
    while weights and room > 0:
        node = max(weights, key=weights.__getitem__)
        del weights[node]
        children = _children(doc, node)
        shown = list(_fold(doc, children))
        if any(map(doc.is_element, children)) and (len(shown) <= room or not unfolded):
            unfolded[node], room = shown, room - len(shown)
            elements = (child for child in shown if not isinstance(child, TreeLine) and doc.is_element(child))
            weights |= {child: 0 if is_hidden(doc, child) else len(Element(child, doc).text) for child in elements}
    return list(_lines(doc, tops, unfolded))


def _lines(doc: Document, tops: list[Node], unfolded: Mapping[Node, list[Node]] | None) -> Iterator[TreeLine]:
    pending: list[tuple[Node, int]] = [(node, 0) for node in reversed(tops)]
    while pending:
        node, depth = pending.pop()
        if isinstance(node, TreeLine):
            yield replace(node, depth=depth)
        elif not doc.is_element(node):
            yield TreeLine(depth, text=clean(doc.data(node)))
        else:
            children = _children(doc, node)
            written = " ".join(f"{key}={quote(clean(value))}" for key, value in doc.attributes(node).items())
            if not any(map(doc.is_element, children)):
                yield TreeLine(depth, doc.name(node), written, clean(doc.raw_text(node)))
            elif unfolded is not None and node not in unfolded:
                yield TreeLine(depth, doc.name(node), written, Element(node, doc).text, "▸")
            else:
                yield TreeLine(depth, doc.name(node), written)
                pending += [(child, depth + 1) for child in reversed(children if unfolded is None else unfolded[node])]


def _fold(doc: Document, children: list[Node]) -> Iterator[Node | TreeLine]:
    """One line stands for the rest of a long run of similar elements."""

    def look_of(node: Node) -> str:
        if not doc.is_element(node):
            return ""
        first_class = "".join(f".{name}" for name in (doc.attribute(node, "class") or "").split()[:1])
        is_unseen = is_hidden(doc, node) or (not doc.is_xml and doc.name(node) in ("link", "meta"))
        return "that are not displayed" if is_unseen else f"<{doc.name(node)}{first_class}>"

    for look, group in groupby(children, look_of):
        alike = list(group)
        if look and len(alike) > _ALIKE_SHOWN + 1:
            alike[_ALIKE_SHOWN:] = [TreeLine(0, omission=f"… {len(alike) - _ALIKE_SHOWN} more {look}")]
        yield from alike


def _children(doc: Document, element: Node) -> list[Node]:
    return [child for child in doc.children(element) if _is_shown(doc, child)]


def _trail_of(doc: Document, node: Node) -> str:
    elements = [element for element in (node, *doc.ancestors(node)) if doc.is_element(element)]
    return " > ".join(selector_of(doc, element) for element in reversed(elements))


def _is_shown(doc: Document, node: Node) -> bool:
    return doc.is_element(node) or (type(node) is doc.text_type and bool(clean(doc.data(node))))
