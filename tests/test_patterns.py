"""Before Python 3.11.5, `re` gets `(?:...)*+` wrong: it goes on from wherever the last, failed repetition stopped.

Write `(?>...)*+`, as an atomic group that fails puts the position back. `(?>(?:...)*)` is right too, but takes memory
for each repetition. A possessive repeat of one character, as in `[a-z]*+`, is safe.
"""

import ast
import importlib
import re
from collections.abc import Iterator
from re import _parser
from typing import Any

import pytest

from tests.support import REPO

POSSESSIVE = re.compile(r"[*+?}]\+")
SAFE_TO_REPEAT = (_parser.ATOMIC_GROUP, _parser.LITERAL, _parser.NOT_LITERAL, _parser.ANY, _parser.IN)


def has_unsafe_repeat(node: object) -> bool:
    if isinstance(node, tuple) and node[0] is _parser.POSSESSIVE_REPEAT:
        body = node[1][2]
        if len(body) != 1 or body[0][0] not in SAFE_TO_REPEAT:
            return True
    return isinstance(node, tuple | list | _parser.SubPattern) and any(map(has_unsafe_repeat, node))


def is_unsafe(text: str) -> bool:
    try:
        return bool(POSSESSIVE.search(text)) and has_unsafe_repeat(_parser.parse(text))
    except re.error:
        return False


def texts_in(source: str, names: dict[str, Any]) -> Iterator[str]:
    """A module's constants, and also its literals, since some patterns are only put together in a function."""

    def filled(part: ast.expr) -> str:
        if isinstance(part, ast.Constant):
            return part.value
        value = names.get(ast.unparse(part.value))
        return value if isinstance(value, str) else "(?:unknown)"

    for value in names.values():
        text = value.pattern if isinstance(value, re.Pattern) else value
        if isinstance(text, str):
            yield text
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.JoinedStr):
            yield "".join(map(filled, node.values))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def test_no_pattern_needs_a_later_python() -> None:
    unsafe = set()
    for path in (REPO / "elog").rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        if POSSESSIVE.search(source):
            module = importlib.import_module(".".join(path.relative_to(REPO).with_suffix("").parts))
            unsafe |= {f"{module.__name__}: {text}" for text in texts_in(source, vars(module)) if is_unsafe(text)}
    assert not unsafe, "write (?>...) for the group that is repeated possessively in:\n" + "\n".join(sorted(unsafe))


@pytest.mark.parametrize(
    ("source", "unsafe"),
    [
        ('"(?:ab)*+"', True),
        ('"x|(?=(a|bc){1,2}+)"', True),
        ('"(?>(?:ab)?+c)*+"', True),
        ('def f(end): return f"{PAIR}++{end}"', True),
        ('f"{LETTER}++"', False),
        ('"(?>ab)*+[ab]++.?+"', False),
    ],
)
def test_unsafe_repeats_are_found(source: str, unsafe: bool) -> None:
    assert any(map(is_unsafe, texts_in(source, {"PAIR": "(?:ab)", "LETTER": "[a-z]"}))) == unsafe
