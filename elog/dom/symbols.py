"""The notation for tokens and their contexts, as in `<th> "Price" </th> [<td.amount>]`."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from elog.regexes import PathError

TEXT, START, END = "#text", "^", "$"
NAME = r"[\w:/-]+"
"""A tag, a class, an id or an attribute's value, as far as a symbol can hold one."""
SYMBOL = rf'</?(?:\*|[\w:-]+)(?:[.#]{NAME}|@[\w-]+(?:={NAME})?)*>|#text|"(?:\\.|[^"\\])*"|\^|\$'
LABEL = r"\w+(?:\+\w+)*"
_SYMBOLS = rf"!?(?:{SYMBOL}|\((?:{SYMBOL})(?:\|(?:{SYMBOL}))*\))|\?"
_ITEM = re.compile(rf"\s*(?:\[({_SYMBOLS})\]|({_SYMBOLS})(?::(!?(?:{LABEL}|\({LABEL}(?:\|{LABEL})*\))))?)(?=\s|\Z)")


class NameSet(NamedTuple):
    """One of some names, or anything but them."""

    names: frozenset[str] = frozenset()
    inverted: bool = True

    @classmethod
    def of(cls, names: Iterable[str], *, inverted: bool = False) -> "NameSet":
        return cls(frozenset(names), inverted)

    def admits(self, name: str) -> bool:
        return (name in self.names) != self.inverted

    def overlaps(self, other: "NameSet") -> bool:
        narrow, wide = (other, self) if self.inverted else (self, other)
        return narrow.inverted or any(map(wide.admits, narrow.names))

    def __str__(self) -> str:
        names = sorted(self.names)
        return "!" * self.inverted + (names[0] if len(names) == 1 else f"({'|'.join(names)})") if names else "?"


ANY = NameSet()


class ContextItem(NamedTuple):
    offset: int
    """From the token in question, which is at 0."""
    symbol: NameSet
    label: NameSet = ANY

    def __str__(self) -> str:
        return f"{self.symbol}{f':{self.label}' * (self.label != ANY)}" if self.offset else f"[{self.symbol}]"


Context = tuple[ContextItem, ...]


@lru_cache(maxsize=1024)
def tag_name(tag: str) -> str:
    """A parser takes a slip such as `<font=red>` for a tag, and a symbol must be able to hold it."""
    return re.sub(r"[^\w:-]", "_", tag)


def caption(text: str) -> str:
    """The symbol of a text that is known by its words."""
    return json.dumps(text, ensure_ascii=False)


def show_context(context: Context) -> str:
    return " ".join(map(str, context))


@lru_cache(maxsize=4096)
def parse_context(source: str) -> Context:
    matches: list[re.Match[str]] = []
    position, end = 0, len(source.rstrip())
    while position < end:
        if (match := _ITEM.match(source, position)) is None:
            rest = source[position:].split()[0]
            raise PathError(f'`{rest}` is not a token; write `<td>`, `</td>`, `#text`, `"Price"`, `?` or `(<a>|<b>)`')
        matches.append(match)
        position = match.end()
    targets = [index for index, match in enumerate(matches) if match[1]]
    if len(targets) != 1:
        raise PathError("a context has one token in square brackets, as in `<tr> [<td>]`")
    return tuple(
        ContextItem(index - targets[0], _choice(match[1] or match[2], SYMBOL), _choice(match[3] or "?", LABEL))
        for index, match in enumerate(matches)
    )


def _choice(text: str, name: str) -> NameSet:
    return ANY if text == "?" else NameSet.of(map(normal, re.findall(name, text)), inverted=text.startswith("!"))


def normal(symbol: str) -> str:
    """One spelling for each symbol."""
    if symbol.startswith('"'):
        try:
            return caption(json.loads(symbol))
        except ValueError:
            raise PathError(f"the text {symbol} has a bad escape; they are those of JSON") from None
    if symbol.startswith("<"):
        tag, *marks = re.split(r"(?=[.#@])", symbol[:-1])
        return tag + "".join(sorted(marks)) + ">"
    return symbol
