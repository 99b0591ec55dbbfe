"""What may follow the text typed so far."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from elog.engine.dom.document import Document
from elog.engine.syntax.parser import DIRECTIVES, LEXEME
from elog.frontends.repl.commands.general import built_ins
from elog.frontends.repl.commands.table import COMMANDS, Completes, matching
from elog.frontends.repl.draft import name_of
from elog.frontends.repl.entries import is_xpath, kind_of, open_braces, without_leading_comments
from elog.frontends.repl.session import Session

# The names that a page uses, to complete paths with.


_TAG_START = r"(?:^|[/\[(|]|::)\s*"


@dataclass
class PageNames:
    tags: Counter[str] = field(default_factory=Counter)
    classes: Counter[str] = field(default_factory=Counter)
    classes_by_tag: dict[str, Counter[str]] = field(default_factory=dict)
    values: dict[str, Counter[str]] = field(default_factory=dict)
    """Of each attribute."""

    @property
    def attributes(self) -> Counter[str]:
        return Counter({name: values.total() for name, values in self.values.items()})

    def for_css(self, selector: str) -> tuple[str, Counter[str]]:
        """The unfinished word at the end of a selector, and what may stand there."""
        if match := re.search(r"""\[([\w-]+)[~^$*|]?=\s*["']?([^"'\]]*)$""", selector):
            return match[2], self.values.get(match[1], Counter())
        if match := re.search(r"(?:\[|::attr\()([\w-]*)$", selector):
            return match[1], self.attributes
        if match := re.search(r"(?<![\w.#-])([\w-]*)(?:[.#][\w-]+)*([.#])([\w-]*)$", selector):
            names = self.classes_by_tag.get(match[1], self.classes)
            return match[3], names if match[2] == "." else self.values.get("id", Counter())
        match = re.search(r"(?:^|[\s>+~,(])([\w-]*)$", selector)
        return (match[1], self.tags) if match else ("", Counter())

    def for_xpath(self, path: str) -> tuple[str, Counter[str]]:
        if match := re.search(r"""(?:has-class\(|contains\(\s*@class\s*,)\s*["']([\w-]*)$""", path):
            return match[1], self.classes
        if match := re.search(r"""@([\w:-]+)\s*[=,]\s*["']([^"']*)$""", path):
            return match[2], self.values.get(match[1], Counter())
        if match := re.search(r"@([\w:-]*)$", path):
            return match[1], self.attributes
        match = re.search(rf"{_TAG_START}([\w-]*)$", path)
        return (match[1], self.tags) if match else ("", Counter())


def vocabulary_of(doc: Document) -> PageNames:
    if PageNames not in doc.cache:
        found = PageNames()
        for element in filter(doc.is_element, doc.all_nodes()):
            tag, attributes = doc.name(element), doc.attributes(element)
            found.tags[tag] += 1
            for name, value in attributes.items():
                found.values.setdefault(name, Counter())[value] += 1
            if classes := attributes.get("class", "").split():
                found.classes.update(classes)
                found.classes_by_tag.setdefault(tag, Counter()).update(classes)
        doc.cache[PageNames] = found
    vocabulary: PageNames = doc.cache[PageNames]
    return vocabulary


# What may follow the text typed so far.


_MOST = 300


class CompletionItem(NamedTuple):
    text: str
    typed: str
    """The end of the input that it replaces."""
    about: str = ""


def complete(session: Session, text: str) -> list[CompletionItem]:
    found: dict[str, CompletionItem] = {}
    for one in _candidates(session, without_leading_comments(text)):
        if one.text and one.text.isprintable():
            found.setdefault(one.text, one)
    return list(found.values())[:_MOST]


def signature_at(session: Session, text: str) -> str:
    """How to call the built-in whose parentheses are open at the end of the text."""
    open_calls, previous = [], ""
    for token in LEXEME.finditer(text):
        if token[0] == "(":
            open_calls.append(previous)
        elif token[0] == ")" and open_calls:
            open_calls.pop()
        previous = token[0]
    if not open_calls or (open_calls[-1] in session.build.program.arities and open_calls[-1] != "root"):
        return ""
    forms = [entry[1:] for entry in built_ins(session.catalog) if entry[0] == open_calls[-1] and "(" in entry[1]]
    return "  ".join(usage for usage, _ in forms) + "  " + forms[0][1].partition("\n")[0] if forms else ""


def _candidates(session: Session, text: str) -> Iterator[CompletionItem]:
    # `li.` would be a fact if it were finished, but here a class is being asked for.
    kind = "path" if re.fullmatch(r"\w+\.", text) else kind_of(text)
    if re.fullmatch(r":\S*", text):
        yield from _starting(text, ((f":{one.name}", one.summary) for one in COMMANDS.values()))
    elif kind == "command":
        name, argument = re.split(r"\s+", text[1:], maxsplit=1) if " " in text else ("", "")
        if len(found := matching(name)) == 1:
            yield from _argument(session, found[0].completes, argument)
    elif kind == "path" and not re.match(r"""["']|(?:css|re)\(""", text):
        if re.fullmatch(r"\w+", text):
            yield from _starting(text, _patterns(session, unwritten=True))
        yield from _path(session, text, xpath=is_xpath(text))
    else:
        yield from _code(session, text)


def _argument(session: Session, completes: Completes, argument: str) -> Iterator[CompletionItem]:
    word = re.split(r"\s", argument)[-1]
    if completes == "file":
        yield from _files(argument.lstrip("\"'"))
    elif completes == "rule":
        yield from _code(session, argument)
    elif completes == "topic":
        yield from _starting(word, ((name, usage) for name, usage, _ in built_ins(session.catalog)))
        yield from _starting(word, [("builtins", ""), *((one.name, one.usage) for one in COMMANDS.values())])
    if completes == "pattern" or (completes == "path" and word == argument):
        yield from _starting(word, _patterns(session))
    if completes == "path":
        first, _, rest = argument.partition(" ")
        path = rest if first in session.build.program.arities and word != argument else argument
        yield from _path(session, path, xpath=is_xpath(path))
    elif completes in ("css", "xpath"):
        yield from _path(session, argument, xpath=completes == "xpath")


def _code(session: Session, text: str) -> Iterator[CompletionItem]:
    tokens = list(LEXEME.finditer(text))
    if tokens and tokens[-1].lastgroup == "comment" and tokens[-1].end() == len(text):
        return
    if tokens and tokens[-1].lastgroup == "unclosed":
        yield from _string(session, text[: tokens[-1].start()], tokens[-1][0][1:])
        return
    word = re.split(r"[^\w@$]", text)[-1]
    if word.startswith("@"):
        yield from _starting(word, ((directive, "") for directive in DIRECTIVES))
    elif word.startswith("$"):
        yield from _starting(word, ((f"${name}", "") for name in session.build.program.directives.params))
    elif "@model" in text and open_braces(text):
        is_type = text.removesuffix(word).rstrip().endswith(":")
        types = ((name, one.doc.partition("\n")[0]) for name, one in session.catalog.types.items())
        yield from _starting(word, types if is_type else _patterns(session))
    else:
        yield from _starting(word, _patterns(session, unwritten=True))
        yield from _starting(word, (entry[:2] for entry in built_ins(session.catalog) if "field:" not in entry[1]))


def _string(session: Session, before: str, content: str) -> Iterator[CompletionItem]:
    if re.search(r"(?:@import|\b(?:csv|sql)\()\s*$", before):
        yield from _files(content)
    elif re.search(r"\bsubatt\(\s*\w+\s*,\s*$", before):
        yield from _counted(content, vocabulary_of(session.opened.document).attributes)
    elif not re.search(r"\bre\(\s*$", before):
        yield from _path(session, content, xpath=not re.search(r"\bcss\(\s*$", before))


def _path(session: Session, path: str, *, xpath: bool) -> Iterator[CompletionItem]:
    if session.opened.path:
        vocabulary = vocabulary_of(session.opened.document)
        yield from _counted(*(vocabulary.for_xpath(path) if xpath else vocabulary.for_css(path)))


def _patterns(session: Session, *, unwritten: bool = False) -> Iterator[tuple[str, str]]:
    built = session.build
    yield from ((name, "your rule") for name in built.program.arities if name != "root")
    yield from ((name_of(one.statement), "pending") for one in built.pending if name_of(one.statement)[0] != "@")
    if unwritten:
        needs = (need for one in built.pending for need in one.needs if need.code == "unfilled-field")
        yield from ((re.split(r"\W", need.span.text)[0], "in the model") for need in needs)


def _files(typed: str) -> Iterator[CompletionItem]:
    folder, start = os.path.split(typed)
    with suppress(OSError, ValueError), os.scandir(os.path.expanduser(folder) or ".") as listing:
        names = sorted(entry.name + "/" * entry.is_dir() for entry in listing if start or entry.name[0] != ".")
        yield from _starting(start, ((name, "") for name in names))


def _counted(typed: str, names: Counter[str]) -> Iterator[CompletionItem]:
    return _starting(typed, ((name, f"{count:,}×") for name, count in names.most_common()))


def _starting(typed: str, options: Iterable[tuple[str, str]]) -> Iterator[CompletionItem]:
    return (CompletionItem(text, typed, about) for text, about in options if text.startswith(typed))
