"""What may follow the text typed so far.

Unlike the language server's completion, it knows the open page and the `:commands`, and needs no extra.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import starmap
from typing import NamedTuple

from elog.engine.builtins.embedded import json_ld
from elog.engine.compiler.ir import ROOT
from elog.engine.context import entered
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Element
from elog.engine.syntax.parser import DIRECTIVES
from elog.errors import ElogError
from elog.frontends.cursor import cursor_at
from elog.frontends.repl.commands.rules import SELECTORS
from elog.frontends.repl.commands.table import COMMANDS, Completes, built_ins, matching
from elog.frontends.repl.draft import name_of
from elog.frontends.repl.entries import (
    is_json_path,
    is_written_path,
    is_xpath,
    kind_of,
    open_braces,
    without_leading_comments,
)
from elog.frontends.repl.json_keys import keys_after, scopes_at
from elog.frontends.repl.session import Session
from elog.induction.templates import TEMPLATES

_MAX_ITEMS = 300


class CompletionItem(NamedTuple):
    text: str
    typed: str
    """The end of the input that it replaces."""
    about: str = ""


class PageNames:
    """The names that a page uses, with their counts, to complete paths with."""

    def __init__(self, doc: Document) -> None:
        self.tags, self.attributes, self.classes = Counter[str](), Counter[str](), Counter[str]()
        self.classes_by_tag = defaultdict[str, Counter[str]](Counter)
        self.values_by_attribute = defaultdict[str, Counter[str]](Counter)
        for element in filter(doc.is_element, doc.all_nodes()):
            tag, attributes = doc.name(element), doc.attributes(element)
            self.tags[tag] += 1
            for name, value in attributes.items():
                self.attributes[name] += 1
                self.values_by_attribute[name][value] += 1
            for name in attributes.get("class", "").split():
                self.classes[name] += 1
                self.classes_by_tag[tag][name] += 1

    def for_css(self, selector: str) -> tuple[str, Counter[str]]:
        """The unfinished word at the end of a selector, and what may stand there."""
        if match := re.search(r"""\[([\w-]+)[~^$*|]?=\s*["']?([^"'\]]*)$""", selector):
            return match[2], self.values_by_attribute[match[1]]
        if match := re.search(r"(?:\[|::attr\()([\w-]*)$", selector):
            return match[1], self.attributes
        if match := re.search(r"(?<![\w.#-])([\w-]*)(?:[.#][\w-]+)*([.#])([\w-]*)$", selector):
            names = self.classes_by_tag.get(match[1], self.classes)
            return match[3], names if match[2] == "." else self.values_by_attribute["id"]
        match = re.search(r"(?:^|[\s>+~,(])([\w-]*)$", selector)
        return (match[1], self.tags) if match else ("", Counter())

    def for_xpath(self, path: str) -> tuple[str, Counter[str]]:
        if match := re.search(r"""(?:has-class\(|contains\(\s*@class\s*,)\s*["']([\w-]*)$""", path):
            return match[1], self.classes
        if match := re.search(r"""@([\w:-]+)\s*[=,]\s*["']([^"']*)$""", path):
            return match[2], self.values_by_attribute[match[1]]
        if match := re.search(r"@([\w:-]*)$", path):
            return match[1], self.attributes
        match = re.search(r"(?:^|[/\[(|]|::)\s*([\w-]*)$", path)
        return (match[1], self.tags) if match else ("", Counter())


def _names_in(doc: Document) -> PageNames:
    if PageNames not in doc.cache:
        doc.cache[PageNames] = PageNames(doc)
    names: PageNames = doc.cache[PageNames]
    return names


def complete(session: Session, text: str) -> list[CompletionItem]:
    found: dict[str, CompletionItem] = {}
    # Keys come from a run of the rules, which may fail on this page.
    with suppress(ElogError, RecursionError):
        for one in _candidates(session, without_leading_comments(text)):
            if one.text and one.text.isprintable():
                found.setdefault(one.text, one)
    return list(found.values())[:_MAX_ITEMS]


def signature_at(session: Session, text: str) -> str:
    """How to call the built-in whose parentheses are open at the end of the text."""
    name, _ = cursor_at(text, len(text)).call or ("", 0)
    if name in session.build.program.arities and name != "root":
        return ""
    forms = [(usage, doc) for other, usage, doc in built_ins(session.catalog) if other == name and "(" in usage]
    return "  ".join(usage for usage, _ in forms) + "  " + forms[0][1].partition("\n")[0] if forms else ""


def _candidates(session: Session, text: str) -> Iterator[CompletionItem]:
    # `li.` would be a fact if it were finished, but here a class is being asked for.
    kind = "path" if re.fullmatch(r"\w+\.", text) else kind_of(text)
    if re.fullmatch(r":\S*", text):
        yield from _starting(text, ((f":{one.name}", one.summary) for one in COMMANDS.values()))
    elif kind == "command":
        name, argument = re.split(r"\s+", text[1:], maxsplit=1) if " " in text else ("", "")
        found = matching(name)
        if len(found) == 1:
            yield from _argument(session, found[0].completes, argument)
    elif kind == "path":
        if re.fullmatch(r"\w+", text):
            yield from _starting(text, _patterns(session, unwritten=True))
        yield from _starting(text, _inner_fields(session) if "." in text else ())
        yield from _bare_path(session, text)
    else:
        yield from _code(session, text)


def _argument(session: Session, completes: Completes, argument: str) -> Iterator[CompletionItem]:
    word = re.split(r"\s", argument)[-1]
    if completes == "template":
        yield from _starting(word, ((name, "") for name in TEMPLATES))
    elif completes == "file":
        yield from _files(argument.lstrip("\"'"))
    elif completes == "rule":
        code = SELECTORS.sub("", argument, count=1)
        records = argument.removesuffix(code).rpartition(".")[0]
        yield from _code(session, f"{records}.{code}" if kind_of(code) == "field" else code)
    elif completes == "topic":
        yield from _starting(word, ((name, usage) for name, usage, _ in built_ins(session.catalog)))
        yield from _starting(word, [("builtins", ""), *((one.name, one.usage) for one in COMMANDS.values())])
    if completes == "pattern" or (completes == "path" and word == argument):
        yield from _starting(word, _patterns(session))
        yield from _starting(word, _inner_fields(session))
    if completes == "path":
        first, _, rest = argument.partition(" ")
        parents = session.build.relations(first) if word != argument else []
        yield from _bare_path(session, rest.lstrip(), parents[0]) if parents else _bare_path(session, argument)
    elif completes in ("css", "xpath"):
        yield from _path(session, argument, xpath=completes == "xpath")


def _bare_path(session: Session, path: str, parent: str = ROOT) -> Iterator[CompletionItem]:
    if not session.opened.path:
        return
    cursor = cursor_at(path, len(path))
    if is_json_path(path, in_json=session.holds_json(parent)):
        yield from starmap(CompletionItem, keys_after(session, session.reached(parent), path))
    elif not is_written_path(path):
        yield from _path(session, path, xpath=is_xpath(path))
    elif cursor.inside == "string":
        yield from _string(session, path[: cursor.start], cursor.word, parent)


def _code(session: Session, text: str) -> Iterator[CompletionItem]:
    cursor = cursor_at(text, len(text))
    word = cursor.word.removeprefix("elog.")
    if cursor.inside:
        if cursor.inside == "string":
            yield from _string(session, text[: cursor.start], cursor.word)
    elif word.startswith("@"):
        yield from _starting(word, ((directive, "") for directive in DIRECTIVES))
    elif word.startswith("$"):
        yield from _starting(word, ((f"${name}", "") for name in session.build.program.directives.params))
    elif kind_of(text) == "field" or ("@model" in text and open_braces(text)):
        previous = (re.findall(r"\w+|\S", text.removesuffix(word)) or [""])[-1]
        if previous == ":":
            types = session.catalog.types.items()
            yield from _starting(word, ((name, one.doc.partition("\n")[0]) for name, one in types))
            return
        yield from _starting(word, _patterns(session))
        if previous in ("=", "/", "else"):
            yield from _starting(word, (entry[:2] for entry in built_ins(session.catalog) if "(" in entry[1]))
    else:
        yield from _starting(word, _patterns(session, unwritten=True))
        yield from _starting(word, (entry[:2] for entry in built_ins(session.catalog) if "field:" not in entry[1]))


def _string(session: Session, opened: str, content: str, parent: str | None = None) -> Iterator[CompletionItem]:
    """`opened` ends in the string's quote. With `parent`, it is a bare path from that."""
    before, call = opened[:-1], cursor_at(opened, len(opened)).call or ("", 0)
    if call[0].removeprefix("elog.") == "json":
        scopes = scopes_at(session, before, parent) if session.opened.path else []
        yield from starmap(CompletionItem, keys_after(session, scopes, content, "'" if opened[-1] == '"' else '"'))
    elif call[0].removeprefix("elog.") == "jsonld":
        doc = session.opened.document
        with entered(session.extraction.context):
            types = Counter(kind for kind, _ in json_ld(Element(doc.top, doc)))
        yield from _counted(content, types)
    elif re.search(r"(?:@import|\b(?:csv|sql)\()\s*$", before):
        yield from _files(content)
    elif re.search(r"\bsubatt\(\s*\w+\s*,\s*$", before):
        yield from _counted(content, _names_in(session.opened.document).attributes)
    elif not re.search(r"\bre\(\s*$", before):
        yield from _path(session, content, xpath=not re.search(r"\bcss\(\s*$", before))


def _path(session: Session, path: str, *, xpath: bool) -> Iterator[CompletionItem]:
    if session.opened.path:
        names = _names_in(session.opened.document)
        yield from _counted(*(names.for_xpath(path) if xpath else names.for_css(path)))


def _patterns(session: Session, *, unwritten: bool = False) -> Iterator[tuple[str, str]]:
    built = session.build
    fields = {name.rpartition(".")[2] for name in built.fields}
    yield from ((name, "your rule") for name in built.names.values() if "." not in name and name not in fields)
    yield from ((name, "in the model") for name in sorted(fields))
    yield from ((name_of(one.statement), "pending") for one in built.pending if name_of(one.statement)[0] != "@")
    if unwritten:
        needs = (need for one in built.pending for need in one.needs if need.code == "unfilled-field")
        yield from ((re.split(r"\W", need.span.text)[0], "in the model") for need in needs)


def _inner_fields(session: Session) -> Iterator[tuple[str, str]]:
    return ((name, "in the model") for name, _ in session.draft.fields if "." in name)


def _files(typed: str) -> Iterator[CompletionItem]:
    folder, start = os.path.split(typed)
    with suppress(OSError, ValueError), os.scandir(os.path.expanduser(folder) or ".") as listing:
        names = sorted(entry.name + "/" * entry.is_dir() for entry in listing if start or entry.name[0] != ".")
        yield from _starting(start, ((name, "") for name in names))


def _counted(typed: str, names: Counter[str]) -> Iterator[CompletionItem]:
    return _starting(typed, ((name, f"{count:,}×") for name, count in names.most_common()))


def _starting(typed: str, options: Iterable[tuple[str, str]]) -> Iterator[CompletionItem]:
    return (CompletionItem(text, typed, about) for text, about in options if text.startswith(typed))
