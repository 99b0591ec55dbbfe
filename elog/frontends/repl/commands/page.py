"""Commands that open the page and look at it."""

import os
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text

from elog.engine.context import entered
from elog.engine.dom.objects import Element, WebObject, sort_key
from elog.engine.dom.paths import select
from elog.engine.regexes import Regex
from elog.engine.values.urls import is_url, without_credentials
from elog.errors import UsageError
from elog.frontends.repl import feedback
from elog.frontends.repl.commands.table import command, is_number, unquoted, words
from elog.frontends.repl.entries import Selector, read_selector
from elog.frontends.repl.outline import TreeLine, outline, tops_of, trail_of
from elog.frontends.repl.screen import QueryAnswer, styled
from elog.text import counted
from elog.wrappers.explain import why_not_path
from elog.wrappers.output.serialization import to_json

if TYPE_CHECKING:
    from elog.frontends.repl.shell import Shell

_LONGEST_ATTRIBUTES = 70


@command("open [FILE] [URL]", "file", aliases=("page",))
def open_(shell: "Shell", argument: str) -> None:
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


def open_page(shell: "Shell", path: Path | str, url: str | None = None) -> None:
    shell.session.open(path, url)
    shell.answer, shell.table, shell.proposals = None, None, ()
    doc = shell.session.opened.document
    count = sum(map(doc.is_element, doc.all_nodes()))
    shell.screen.note(f"opened {without_credentials(str(path))}: {count:,} elements")
    feedback.say_counts(shell)


@command("xpath PATH", "xpath")
def xpath(shell: "Shell", path: str) -> None:
    """Try an XPath. Typing it bare does the same."""
    _try(shell, Selector("xpath", unquoted(path)))


@command("css SELECTOR", "css")
def css_(shell: "Shell", selector: str) -> None:
    """Try a CSS selector. Typing it bare does the same."""
    _try(shell, Selector("css", unquoted(selector)))


@command("re REGEX")
def regex(shell: "Shell", pattern: str) -> None:
    """Try a regular expression on the page's text."""
    _try(shell, Selector("re", unquoted(pattern)))


@command("in PATTERN PATH", "path")
def within(shell: "Shell", argument: str) -> None:
    """Try a path from each instance of a pattern."""
    parts = re.fullmatch(r"(\w+)\s+(.+)", argument, re.DOTALL)
    if parts is None:
        raise UsageError("write :in PATTERN PATH")
    shell.session.require_page()
    shell.session.instances(parts[1])  # an unknown pattern is reported here, not in a query that nobody typed
    answer = shell.session.ask(f"?- {parts[1]}(S), elog.subelem(S, {read_selector(parts[2])}, X).").under(parts[1])
    shell.show(answer)
    shell.screen.say(_matches(len(answer.rows)) + answer.coverage, "bold")
    if not answer.rows:
        shell.screen.explain(feedback.why_empty(answer))


def try_path(shell: "Shell", text: str) -> None:
    _try(shell, read_selector(text))


def _try(shell: "Shell", selector: Selector) -> None:
    found, extraction = _select(shell, selector), shell.session.extraction
    shell.show(QueryAnswer(("X",), [(item,) for item in found], extraction))
    shell.screen.say(_matches(len(found)), "bold")
    if not found:
        with entered(extraction.context):
            path = selector.compiled()
        if not isinstance(path, Regex):
            shell.screen.explain(why_not_path(extraction, path))
        else:
            feedback.say_why_not(shell, shell.session.ask(f"?- root(_, S), elog.subtext(S, {selector}, X)."))


def _matches(count: int) -> str:
    return f"{count} match{'es' * (count != 1)}"


def _select(shell: "Shell", selector: Selector) -> list[WebObject]:
    doc = shell.session.require_page()
    with entered(shell.session.extraction.context):
        return list(select(Element(doc.top, doc), selector.compiled()))


@command("tree [WHAT]", "path", aliases=("t",))
def tree(shell: "Shell", what: str) -> None:
    """Show part of the page's tree.

    WHAT is the number of a row in the last table, a pattern, or a path. A terminal gets as much as fits.
    """
    _show_tree(shell, _target(shell, what), shell.screen.height)


@command("html [WHAT]", "path")
def html(shell: "Shell", what: str) -> None:
    """Show the markup of the same."""
    item = _target(shell, what)
    markup = "\n".join(map(item.doc.html, tops_of(item)))
    shell.screen.code(markup.replace("\xa0", "&nbsp;"), "html")


@command("show", aliases=("run", "output"))
def show(shell: "Shell", _: str) -> None:
    """Show the output, as `elog run` would give it, and how it breaks the model."""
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
    feedback.warn_of_unloaded(shell, session.extraction)
    for one in session.build.pending:
        screen.warn(feedback.pending_note(one))


def _target(shell: "Shell", what: str) -> WebObject:
    session = shell.session
    doc = session.require_page()
    if not what:
        body = next((node for node in doc.child_elements(doc.root) if doc.name(node) == "body"), doc.root)
        return Element(body, doc)
    if is_number(what):
        answer, index = shell.row(what)
        found = [value for value in answer.rows[index] if isinstance(value, WebObject)][-1:]
    elif what in session.build.program.arities:
        values = {row[-1] for row in session.instances(what).rows if row}
        found = sorted((value for value in values if isinstance(value, WebObject)), key=sort_key)
    else:
        found = _select(shell, read_selector(what))
    if not found:
        raise UsageError(f"`{what}` gives no part of the page")
    if len(found) > 1:
        shell.remember(QueryAnswer(("X",), [(item,) for item in found], session.extraction))
        shell.screen.note(f"the first of {len(found):,}; write 2 in place of `{what}` for the next")
    return found[0]


def _show_tree(shell: "Shell", item: WebObject, height: int | None) -> None:
    screen, doc, tops = shell.screen, item.doc, tops_of(item)
    source_line = doc.line(tops[0])
    screen.say(trail_of(doc, tops[0]) + (f"  (line {source_line})" if source_line else ""), "dim")
    lines = outline(doc, tops, height)
    if height is None:
        screen.lines([_drawn(line, None) for line in lines])
        return
    screen.clipped(_drawn(line, _LONGEST_ATTRIBUTES) for line in lines[:height])
    screen.show_rest = partial(_show_tree, shell, item, None)
    if len(lines) > height or any(line.omission for line in lines):
        screen.offer(screen.show_rest, "parts are folded")


def _drawn(line: TreeLine, room: int | None) -> Text:
    attributes = styled(f" {line.attributes}" if line.attributes else "", "yellow")
    if room and line.text:
        attributes.truncate(room, overflow="ellipsis")
    tag = styled("") + styled(f"<{line.tag}", "cyan") + attributes + styled(">", "cyan") if line.tag else styled("")
    parts = (tag, styled(line.omission, "dim"), styled(line.text))
    return styled("  " * line.depth) + Text(" ").join(part for part in parts if part)
