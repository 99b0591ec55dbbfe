"""Cuts typed lines into entries: statements, queries, commands and bare paths."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from elog.engine.diagnostics import Source
from elog.engine.dom.paths import CssPath, Path, as_path, compile_path
from elog.engine.regexes import Regex, compile_regex
from elog.engine.syntax.parser import LEXEME, parse_leniently
from elog.engine.syntax.printer import quote
from elog.frontends.repl.session import MARK, as_rule

Kind = Literal["nothing", "command", "query", "statement", "path"]

_COMMENTS = re.compile(r"(?:\s*%[^\n]*)*\s*")
_STATEMENT = re.compile(r"""@|[\w.]+\s*(?:\((?!\s*(?:\.?/|\w+\(\.?/))|:-|<-|←)|\w+\.\s*(?:%|$)|.*\)\s*:-\s""")
_PATH_TERM = re.compile(r"(?:css|re)\(\s*[\"']")
_OPENS_ENTRY = re.compile(r"\s*(?:\?-|@[a-z]|:[a-z]+!?(?:\s|$)|\w+[ \t]*\([^()\n]*\)\s*(?::-|<-|←))")
BARE_COMMANDS = ("help", "quit", "exit")
"""They need no colon."""
_HOLDS_RULES = re.compile(r":replace\s+(?:[\d,-]+\s+|@?\w+\s+(?=[\w@]))*")
_AS_IN_A_RULE = re.compile(r"""(?:(css|re)\(\s*)?("{3}|'{3}|"|')(.*)\2(?(1)\s*\))""", re.DOTALL)
_QUOTED = re.compile(r""""[^"]*"?|'[^']*'?""")
_SIGN_OF_XPATH = re.compile(r"^\.\.?$|^\(|^[\w-]+\(|@|\[\d|\[\.|\[[\w-]+\(|::(?!text$|attr\()|^[^\[]*/")


def without_leading_comments(text: str) -> str:
    return _COMMENTS.sub("", text, count=1)


def kind_of(entry: str) -> Kind:
    text = without_leading_comments(entry)
    if not text:
        return "nothing"
    if text.startswith(MARK):
        return "query"
    if re.match(r":(?![\w-]+\()|\?\s*$", text):
        return "command"
    return "statement" if _STATEMENT.match(text) and not _PATH_TERM.match(text) else "path"


def is_complete(entry: str) -> bool:
    """Whether no further line belongs to it. A mistake is complete as soon as its line does not invite another."""
    kind, text = kind_of(entry), without_leading_comments(entry)
    command = _HOLDS_RULES.match(text)
    if command:
        return not text[command.end() :].strip() or is_complete(text[command.end() :])
    if kind not in ("statement", "query"):
        return kind != "nothing" or not entry.strip()
    if in_long_string(text):
        return False
    tokens = _tokens(text)
    if tokens[-1][0] == "." or any(token.lastgroup == "unclosed" for token in tokens):
        return True
    if _depth(tokens, "({[", ")}]") > 0 or tokens[-1][0] in (",", ":-", "←"):
        return False
    code = as_rule(text).removesuffix(" .") if kind == "query" else text
    errors = parse_leniently(Source("", code))[1]
    if not errors or errors[0].span.start < errors[0].span.end:
        return True
    return kind == "query" and not parse_leniently(Source("", as_rule(text)))[1]


def in_long_string(text: str) -> bool:
    return any(text.startswith(('"""', "'''"), token.start()) and len(token[0]) < 6 for token in LEXEME.finditer(text))


def open_braces(text: str) -> int:
    return max(0, _depth(_tokens(text), "{", "}"))


def split_entries(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each entry with the number of its first line, as soon as it is complete. Comments stay with what follows."""
    first, entry = 0, ""
    for number, line in enumerate(lines, 1):
        line = line.removeprefix("\ufeff").rstrip("\r\n")
        # An unfinished statement must not take the next entry down with it.
        opens_entry = _OPENS_ENTRY.match(line) or line.rstrip() in BARE_COMMANDS
        if kind_of(entry) != "nothing" and opens_entry and not in_long_string(entry):
            yield from ((first, part) for part in _parts(entry))
            entry = ""
        first = number if kind_of(entry) == "nothing" else first
        entry += line + "\n"
        if is_complete(entry):
            yield from ((first, part) for part in _parts(entry))
            entry = ""
    yield from ((first, part) for part in _parts(entry))


def _parts(entry: str) -> Iterator[str]:
    """One line may hold both statements and queries."""
    while kind_of(entry) in ("statement", "query"):
        is_query, tokens = kind_of(entry) == "query", _tokens(entry)
        starts = (token.start() for before, token in pairwise(tokens) if before[0] == ".")
        cut = next((start for start in starts if is_query or entry.startswith(MARK, start)), None)
        if cut is None or entry[cut - 1] == ".":
            break
        yield entry[:cut].strip()
        entry = entry[cut:]
    if kind_of(entry) != "nothing":
        yield entry.strip()


def _tokens(text: str) -> list[re.Match[str]]:
    return [token for token in LEXEME.finditer(text) if token.lastgroup != "comment"]


def _depth(tokens: list[re.Match[str]], opening: str, closing: str) -> int:
    return sum((token[0] in opening) - (token[0] in closing) for token in tokens if token.lastgroup == "mark")


@dataclass(frozen=True)
class Selector:
    language: Literal["xpath", "css", "re"]
    text: str

    def __str__(self) -> str:
        return quote(self.text) if self.language == "xpath" else f"{self.language}({quote(self.text)})"

    def compiled(self) -> Path | Regex:
        if self.language == "re":
            return compile_regex(self.text)
        return compile_path(CssPath, self.text) if self.language == "css" else as_path(self.text)


def is_xpath(path: str) -> bool:
    return _SIGN_OF_XPATH.search(_QUOTED.sub("", path)) is not None


def read_selector(text: str) -> Selector:
    """From bare XPath or CSS, or from a path as a rule has it."""
    written = _AS_IN_A_RULE.fullmatch(text)
    if written:
        return Selector("css" if written[1] == "css" else "re" if written[1] else "xpath", written[3])
    return Selector("xpath" if is_xpath(text) else "css", text)
