"""The rules being written, as source text, so that comments survive and messages cite the lines that `:list` shows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from elog.diagnostics import ProgramError, Source, did_you_mean
from elog.errors import UsageError
from elog.syntax import ast
from elog.syntax.parser import parse, parse_leniently

NAME = "<repl>"
_COMMENTS_ABOVE = re.compile(r"(?:^[ \t]*%[^\n]*\n)*[ \t]*\Z", re.MULTILINE)
_REST_OF_LINE = re.compile(r"[ \t]*(?:%[^\n]*)?(\n?)")


@dataclass(frozen=True)
class Draft:
    """Always free of syntax errors. The files that it names are relative to the working folder."""

    text: str = ""
    file: Path | None = None
    """Where it was loaded from or last saved."""

    @cached_property
    def source(self) -> Source:
        return Source(NAME, self.text)

    @cached_property
    def module(self) -> ast.Module:
        module, errors = parse_leniently(self.source)
        if errors:
            raise ProgramError(errors)
        return module

    @property
    def statements(self) -> tuple[ast.Statement, ...]:
        return self.module.statements

    def adding(self, text: str) -> "Draft":
        """A directive that can stand only once takes the place of the earlier one."""
        added = self._with(self.text + text.strip() + "\n")
        new = added.statements[len(self.statements) :]
        settings = {_setting(node) for node in new} - {None}
        outdated = [node for node in added.statements[: len(self.statements)] if _setting(node) in settings]
        return self.replacing(outdated, text) if len(new) == len(outdated) == 1 else added.dropping(outdated)

    def replacing(self, statements: Sequence[ast.Statement], text: str) -> "Draft":
        """`text` stands where the first of them did."""
        parse(text, "<input>")
        first, rest = statements[0].span, self.dropping(statements[1:]).text
        after = rest[first.end :]
        # A comment at the end of the new text must not swallow what follows on the line.
        gap = "\n" if "%" in text.strip().rpartition("\n")[2] and not after.startswith("\n") else ""
        return self._with(rest[: first.start] + text.strip() + gap + after)

    def dropping(self, statements: Sequence[ast.Statement]) -> "Draft":
        """The comments beside and right above a statement go with it, but not one that heads the file."""
        text = self.text
        for node in sorted(statements, key=lambda node: -node.span.start):
            above, rest = _COMMENTS_ABOVE.search(text, 0, node.span.start), _REST_OF_LINE.match(text, node.span.end)
            assert above and rest
            start = above.start() or text.rfind("\n", 0, node.span.start) + 1
            shares_line = start > 0 and text[start - 1] != "\n"
            text = text[:start] + (rest[1] if shares_line else "") + text[rest.end() :]
        return self._with(text)

    def select(self, selector: str) -> list[ast.Statement]:
        """By lines (`3`, `3-5`), by a predicate's name, or by a directive (`@model`); in source order."""
        chosen = {id(node) for word in selector.replace(",", " ").split() for node in self._select(word)}
        return [node for node in self.statements if id(node) in chosen]

    def _select(self, word: str) -> list[ast.Statement]:
        if bounds := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", word):
            first, last = int(bounds[1]), int(bounds[2] or bounds[1])
            found = [node for node in self.statements if lines_of(node)[0] <= last and first <= lines_of(node)[-1]]
            if not found:
                raise UsageError(f"no statement stands on line {word}; :list shows the numbers")
        elif not (found := [node for node in self.statements if name_of(node) == word]):
            hint = did_you_mean(word, map(name_of, self.statements)) or ":list shows what there is"
            raise UsageError(f"no statement is named `{word}`; {hint}")
        return found

    def _with(self, text: str) -> "Draft":
        return self if text == self.text else replace(self, text=text)  # which spares a parse


def name_of(node: ast.Statement) -> str:
    if isinstance(node, ast.Rule):
        return node.head.name
    return f"@{type(node).__name__.lower()}"


def lines_of(node: ast.Node) -> range:
    first = node.span.line
    return range(first, first + node.span.text.count("\n") + 1)


def _setting(node: ast.Statement) -> str | None:
    match node:
        case ast.Model() | ast.Locale():
            return name_of(node)
        case ast.Param(name) | ast.Relation(name) | ast.Namespace(name):
            return f"{name_of(node)} {name}"
    return None
