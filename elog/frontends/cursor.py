"""What surrounds the cursor, for completion in the REPL, the language server and the studio.

It is read from tokens alone, since a statement that is being typed does not parse.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from elog.engine.syntax.parser import LEXEME, RULE_START

Token = re.Match[str]
ARROWS = (":-", "←")
_WORD_SO_FAR = re.compile(r"[@$]?(?:elog\.)?\w*\Z")


@dataclass
class Bracket:
    """One that is open at the cursor."""

    mark: str
    before: list[str]
    """The statement's tokens before it."""
    commas: int = 0
    has_colon: bool = False


@dataclass
class Cursor:
    start: int
    """Of the word that is being typed, or of the string's content."""
    word: str
    inside: str | None = None
    """`comment` or `string`."""
    before: list[str] = field(default_factory=list)
    """The statement's tokens before the word."""
    after: list[str] = field(default_factory=list)
    brackets: list[Bracket] = field(default_factory=list)

    @property
    def previous(self) -> str:
        return self.before[-1] if self.before else ""

    @property
    def directive(self) -> str | None:
        return self.before[0] if self.before and self.before[0].startswith("@") else None

    @property
    def starts_literal(self) -> bool:
        innermost = self.brackets[-1] if self.brackets else None
        in_body = innermost.has_colon if innermost else any(token in ARROWS for token in self.before)
        return in_body and self.previous in (*ARROWS, ",", ":", "not")

    @property
    def starts_step(self) -> bool:
        """Of a path in the model."""
        is_among_fields = self.directive == "@model" and bool(self.brackets) and self.brackets[-1].mark == "{"
        return is_among_fields and self.previous in ("=", "/", "else")

    @property
    def call(self) -> tuple[str, int] | None:
        """The name whose arguments the cursor is among, and the argument's position."""
        if self.brackets and self.brackets[-1].mark == "(" and self.brackets[-1].before:
            return self.brackets[-1].before[-1], self.brackets[-1].commas
        return None

    @property
    def call_is_literal(self) -> bool:
        return self._before_call.starts_literal

    @property
    def call_is_step(self) -> bool:
        return self._before_call.starts_step

    @property
    def _before_call(self) -> "Cursor":
        *outer, innermost = self.brackets
        return Cursor(0, "", before=innermost.before[:-1], brackets=outer)


def cursor_at(text: str, offset: int) -> Cursor:
    line_start = text.rfind("\n", 0, offset) + 1
    word = (_WORD_SO_FAR.search(text, max(line_start, offset - 200), offset) or [""])[0]
    cursor, tokens = Cursor(offset - len(word), word), list(LEXEME.finditer(text))
    for token in tokens:
        if token.lastgroup in ("comment", "string", "unclosed"):
            is_open_ended = token.lastgroup != "string"
            if token.start() < offset < token.end() + is_open_ended:
                kind = "comment" if token.lastgroup == "comment" else "string"
                cursor = Cursor(token.start() + 1, text[token.start() + 1 : offset], kind)
    for statement, end in _statements(text, [token for token in tokens if token.lastgroup != "comment"]):
        if statement[0].start() < cursor.start <= end:
            before = [token for token in statement if token.end() <= cursor.start and token.start() < cursor.start]
            cursor.before = _texts([t for t in before if not (cursor.inside and t.start() == cursor.start - 1)])
            cursor.after = _texts([token for token in statement if token.start() >= offset])
            cursor.brackets = _open_brackets(cursor.before)
    return cursor


def _texts(tokens: list[Token]) -> list[str]:
    texts: list[str] = []
    for token in tokens:
        if token[0] == "-" and token.string[token.start() - 1] == "<" and texts:
            texts[-1] = ":-"
        else:
            texts.append(token[0])
    return texts


def _statements(text: str, tokens: list[Token]) -> Iterator[tuple[list[Token], int]]:
    """Each statement's tokens, and the last offset at which typing would still add to it."""
    current: list[Token] = []
    depth = 0
    for position, token in enumerate(tokens, 1):
        current.append(token)
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        following = tokens[position].start() if position < len(tokens) else len(text)
        line_end = text.find("\n", token.end(), following)
        opening = current[0][0]
        is_block = opening == "@model" and _texts(current[1:2]) != ["from"]
        if token[0] == "." or (opening == "@model" and token[0] == "}" and depth <= 0):
            end = token.start()
        elif line_end >= 0 and opening.startswith("@") and not is_block and depth <= 0:
            end = line_end
        elif position == len(tokens):
            end = following
        elif line_end >= 0 and (text[following] == "@" or RULE_START.match(text, following)):
            end = following - 1
        else:
            continue
        yield current, end
        current, depth = [], 0


def _open_brackets(tokens: list[str]) -> list[Bracket]:
    brackets: list[Bracket] = []
    for position, token in enumerate(tokens):
        if token in ("(", "[", "{"):
            brackets.append(Bracket(token, tokens[:position]))
        elif brackets and token in (")", "]", "}"):
            brackets.pop()
        elif brackets:
            brackets[-1].commas += token == ","
            brackets[-1].has_colon |= token == ":"
    return brackets
