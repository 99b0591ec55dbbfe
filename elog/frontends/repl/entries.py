"""Cuts typed lines into entries: statements, queries, commands and bare paths."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from elog.engine.diagnostics import Source
from elog.engine.dom.paths import CssPath, Path, as_path, compile_path
from elog.engine.regexes import Regex, compile_regex
from elog.engine.syntax.parser import LEXEME, parse_leniently
from elog.engine.syntax.printer import quote
from elog.errors import ElogError
from elog.frontends.repl.fields import FIELD, parse_fields
from elog.frontends.repl.session import MARK, as_rule

Kind = Literal["nothing", "command", "query", "statement", "field", "path"]

_COMMENTS = re.compile(r"(?:\s*%[^\n]*)*\s*")
_STATEMENT = re.compile(
    r"""@|else\s+\w+\s*\(|[\w.]+\s*(?:\((?!\s*(?:\.?/|\w+\(\.?/))|:-|<-|←)|\w+\.\s*(?:%|$)|.*\)\s*:-\s"""
)
_DATA_STEP = r"(?:json|jsonld|microdata|property|split)\(\s*[\"']|(?:appdata|parse)\(\s*\)"
_PATH_TERM = re.compile(rf"(?:css|re)\(\s*[\"']|(?:{_DATA_STEP})(?!.*\)\s*(?:\.\s*$|:-))")
_OPENS_ENTRY = re.compile(
    r"\s*(?:\?-|@[a-z]|:[a-z]+!?(?:\s|$)|(?:\w+\.)+\w+[?*+]?:\s|(?:else[ \t]+)?\w+[ \t]*\([^()\n]*\)\s*(?::-|<-|←))"
)
BARE_COMMANDS = ("help", "quit", "exit")
"""They need no colon."""
_HOLDS_RULES = re.compile(r":replace\s+(?:[\d,-]+\s+|(?!else\s)@?[\w.]+\s+(?=[\w@]))*")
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
    if FIELD.match(text):
        return "field"
    return "statement" if _STATEMENT.match(text) and not _PATH_TERM.match(text) else "path"


def is_complete(entry: str) -> bool:
    """Whether no further line belongs to it. A mistake is complete as soon as its line does not invite another."""
    kind, text = kind_of(entry), without_leading_comments(entry)
    command = _HOLDS_RULES.match(text)
    if command:
        return not text[command.end() :].strip() or is_complete(text[command.end() :])
    if kind == "field":
        tokens = _tokens(text)
        is_open = _depth(tokens, "({[", ")}]") > 0 or tokens[-1][0] in ("else", "/", "=")
        return not is_open or any(token.lastgroup == "unclosed" for token in tokens)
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
    language: Literal["xpath", "css", "re", "route"]
    """A route is what else may follow `=` in a model, such as `jsonld("Product") / json("name")`."""
    text: str

    def __str__(self) -> str:
        if self.language == "route":
            return self.text
        return quote(self.text) if self.language == "xpath" else f"{self.language}({quote(self.text)})"

    def compiled(self) -> Path | Regex:
        if self.language == "re":
            return compile_regex(self.text)
        return compile_path(CssPath, self.text) if self.language == "css" else as_path(self.text)


def is_xpath(path: str) -> bool:
    return _SIGN_OF_XPATH.search(_QUOTED.sub("", path)) is not None


def is_json_path(text: str, *, in_json: bool) -> bool:
    """Whether a bare path is one. From JSON, all are that are not plainly something else."""
    return bool(re.match(r"\$(?:[.\[]|$)", text)) or (in_json and not re.match(r"""[/"']|\./|\w+\(""", text))


def is_written_path(text: str) -> bool:
    """Whether it starts as a path does in a rule or a model, and not bare."""
    return text.startswith(("'", '"')) or _PATH_TERM.match(text) is not None


def _is_route(text: str) -> bool:
    if re.match(_DATA_STEP, text):
        return True
    with suppress(ElogError):
        first, *others = parse_fields(f"x: text = {text}")[0].paths
        return bool(others or first.steps[1:] or first.range) and is_written_path(text)
    return False


def read_selector(text: str, *, in_json: bool = False) -> Selector:
    """From a bare XPath, CSS selector or JSON path, or from a path as a rule or a model has it."""
    if is_json_path(text, in_json=in_json):
        return Selector("route", f"json({quote(text)})")
    if _is_route(text):
        return Selector("route", text)
    written = _AS_IN_A_RULE.fullmatch(text)
    if written:
        return Selector("css" if written[1] == "css" else "re" if written[1] else "xpath", written[3])
    return Selector("xpath" if is_xpath(text) else "css", text)
