"""A document as a sequence of tags and texts, and the notation for contexts, as in `<th> "Price" </th> [<td.amount>]`.

A Stream holds only the tokens that one wrapper cares about, as symbols, indexed so that a context is matched everywhere
at once. Tokens holds them all, as web objects, for rules that walk them one at a time.
"""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Element, TextNode, WebObject
from elog.engine.dom.text import is_hidden_by_markup, positions_of
from elog.engine.regexes import PathError
from elog.text import clean

TEXT, START, END = "#text", "^", "$"
NAME = r"[\w:/-]+"
"""A tag, a class, an id or an attribute's value, as far as a symbol can hold one."""
SYMBOL = rf'</?(?:\*|[\w:-]+)(?:[.#]{NAME}|@[\w-]+(?:={NAME})?)*>|#text|"(?:\\.|[^"\\])*"|\^|\$'
LABEL = r"\w+(?:\+\w+)*"
_SYMBOLS = rf"!?(?:{SYMBOL}|\((?:{SYMBOL})(?:\|(?:{SYMBOL}))*\))|\?"
_ITEM = re.compile(rf"\s*(?:\[({_SYMBOLS})\]|({_SYMBOLS})(?::(!?(?:{LABEL}|\({LABEL}(?:\|{LABEL})*\))))?)(?=\s|\Z)")
_ENTRY = re.compile(rf"\s*(?:\[({SYMBOL})\]|({SYMBOL}))")
_VOID = frozenset("area base br col embed hr img input link meta param source track wbr".split())  # noqa: SIM905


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
        if not names:
            return "?"
        choice = names[0] if len(names) == 1 else f"({'|'.join(names)})"
        return f"!{choice}" if self.inverted else choice


ANY = NameSet()


class ContextItem(NamedTuple):
    offset: int
    """From the token in question, which is at 0."""
    symbol: NameSet
    label: NameSet = ANY

    def __str__(self) -> str:
        if not self.offset:
            return f"[{self.symbol}]"
        return str(self.symbol) if self.label == ANY else f"{self.symbol}:{self.label}"


TokenContext = tuple[ContextItem, ...]


@lru_cache(maxsize=1024)
def tag_name(tag: str) -> str:
    """A parser takes a slip such as `<font=red>` for a tag, and a symbol must be able to hold it."""
    return re.sub(r"[^\w:-]", "_", tag)


def caption(text: str) -> str:
    """The symbol of a text that is known by its words."""
    return json.dumps(text, ensure_ascii=False)


def show_context(context: TokenContext) -> str:
    return " ".join(map(str, context))


def _scan(pattern: re.Pattern[str], source: str, complaint: str) -> Iterator[re.Match[str]]:
    position, end = 0, len(source.rstrip())
    while position < end:
        match = pattern.match(source, position)
        if match is None:
            raise PathError(f"`{source[position:].split()[0]}` {complaint}")
        yield match
        position = match.end()


@lru_cache(maxsize=4096)
def parse_context(source: str) -> TokenContext:
    complaint = 'is not a token; write `<td>`, `</td>`, `#text`, `"Price"`, `?` or `(<a>|<b>)`'
    matches = list(_scan(_ITEM, source, complaint))
    targets = [index for index, match in enumerate(matches) if match[1]]
    if len(targets) != 1:
        raise PathError("a context has one token in square brackets, as in `<tr> [<td>]`")
    return tuple(
        ContextItem(index - targets[0], _choice(match[1] or match[2], SYMBOL), _choice(match[3] or "?", LABEL))
        for index, match in enumerate(matches)
    )


def _choice(text: str, name: str) -> NameSet:
    return ANY if text == "?" else NameSet.of(map(_normalize, re.findall(name, text)), inverted=text.startswith("!"))


def _normalize(symbol: str) -> str:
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


class Tokenizer:
    """Which tags and texts are tokens, what they are called, and which of them get labels."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.kept: set[str] = set()
        self.slots: set[str] = set()
        self.captions: dict[str, str] = {}
        self.marks: dict[str, dict[str, set[str]]] = {}
        """For a tag and an attribute: the values that become part of the token's name."""
        complaint = 'does not belong in a tokenizer; write `<td>`, `[<td>]`, `<p.price>` or `"Price"`'
        for entry in _scan(_ENTRY, source, complaint):
            self._add(_normalize(entry[1] or entry[2]), is_slot=bool(entry[1]))

    def __str__(self) -> str:
        return self.source

    def _add(self, symbol: str, *, is_slot: bool) -> None:
        if symbol.startswith('"'):
            self.captions[json.loads(symbol)] = symbol
            return
        tag, marks = _parts(symbol)
        if is_slot:
            self.slots.add(tag)
        for name, value in marks:
            self.marks.setdefault(tag, {}).setdefault(name, set()).add(value)
        if not marks:
            self.kept.add(symbol)

    def makes(self, symbol: str) -> bool:
        if symbol.startswith('"'):
            return symbol in self.captions.values()
        if symbol in (START, END, TEXT):
            return symbol != TEXT or TEXT in self.kept
        tag, marks = _parts(symbol)
        if marks:
            return all(value in self.marks.get(tag.lstrip("/"), {}).get(name, ()) for name, value in marks)
        return symbol in self.kept or ("</*>" if tag.startswith("/") else "<*>") in self.kept

    def labels(self, symbol: str) -> bool:
        """Whether a token of this name takes labels."""
        return _parts(symbol)[0] in self.slots

    def name(self, doc: Document, element: Node, tag: str) -> str:
        """Without its angle brackets."""
        found: list[str] = []
        for name, values in self.marks[tag].items():
            value = doc.attribute(element, name)
            if value and name == "class":
                found += ("." + word for word in values.intersection(value.split()))
            elif value is not None and "" in values:
                found.append(f"@{name}")
            elif value in values:
                found.append(f"#{value}" if name == "id" else f"@{name}={value}")
        return tag + "".join(sorted(found))


def _parts(symbol: str) -> tuple[str, list[tuple[str, str]]]:
    """The tag, and each mark's attribute and value."""
    if not symbol.startswith("<"):
        return TEXT, []
    tag, *marks = re.split(r"(?=[.#@])", symbol[1:-1])
    pairs = (({".": "class=", "#": "id=", "@": ""}[mark[0]] + mark[1:]).partition("=") for mark in marks)
    return tag, [(name, value) for name, _, value in pairs]


compile_tokenizer = lru_cache(maxsize=64)(Tokenizer)


class Stream:
    """A start tag stands for its element, and a text for its text node."""

    def __init__(self, scope: Element, tokenizer: Tokenizer) -> None:
        self.doc, self._made_from = scope.doc, (scope, tokenizer.source)
        self.symbols: list[str] = [START]
        self.slots: dict[int, WebObject] = {}
        """The tokens that get labels, by their position."""
        self._walk(scope.node, tokenizer)
        self.symbols.append(END)
        self.position = {item: position for position, item in self.slots.items()}
        self._places: dict[str, list[int]] = {}
        for position, symbol in enumerate(self.symbols):
            self._places.setdefault(symbol, []).append(position)
        self._masks: dict[str, int] = {}
        self._slot_mask = _mask(list(self.slots))

    def __str__(self) -> str:
        return f"{len(self.symbols) - 2} tokens"

    def __eq__(self, other: object) -> bool:
        """An explanation runs the rules again, and must meet the same facts."""
        return isinstance(other, Stream) and self._made_from == other._made_from

    def __hash__(self) -> int:
        return hash(self._made_from)

    def _walk(self, top: Node, tokenizer: Tokenizer) -> None:
        doc, symbols, slots, kept, captions = self.doc, self.symbols, self.slots, tokenizer.kept, tokenizer.captions
        text_type, children, marks = doc.text_type, doc.children, tokenizer.marks
        all_starts, all_ends = "<*>" in kept, "</*>" in kept
        texts, text_slots = TEXT in kept, TEXT in tokenizer.slots
        above: list[tuple[Iterator[Node], str | None, bool]] = []
        siblings, hidden = children(top), False
        while True:
            for node in siblings:
                if type(node) is text_type:
                    data = "" if hidden else node.data
                    text = "" if not data or data.isspace() else clean(data)
                    if not text:
                        continue
                    if text_slots:
                        slots[len(symbols)] = TextNode(node, doc)
                    if texts or text in captions:
                        symbols.append(captions.get(text, TEXT))
                elif doc.is_element(node):
                    tag = tag_name(doc.name(node))
                    name = tokenizer.name(doc, node, tag) if tag in marks else tag
                    if all_starts or name != tag or f"<{tag}>" in kept:
                        if tag in tokenizer.slots:
                            slots[len(symbols)] = Element(node, doc)
                        symbols.append(f"<{name}>")
                    has_end = (all_ends or name != tag or f"</{tag}>" in kept) and (doc.is_xml or tag not in _VOID)
                    above.append((siblings, f"</{name}>" if has_end else None, hidden))
                    siblings, hidden = children(node), hidden or is_hidden_by_markup(doc, node)
                    break
            else:
                if not above:
                    return
                siblings, end, hidden = above.pop()
                if end:
                    symbols.append(end)

    def matching(self, context: TokenContext) -> list[WebObject]:
        found = self._slot_mask
        for item in context:
            if found and item.symbol.names:
                places = 0
                for name in item.symbol.names:
                    places |= self._positions_with(name, item.offset)
                found &= ~places if item.symbol.inverted else places
        bits = f"{found:b}"[::-1]
        position, matches = -1, []
        while (position := bits.find("1", position + 1)) >= 0:
            matches.append(self.slots[position])
        return matches

    def _positions_with(self, name: str, offset: int) -> int:
        """The positions that have this symbol at this offset."""
        if name == START:
            return (1 << max(0, 1 - offset)) - 1
        if name == END:
            return -1 << max(0, len(self.symbols) - 1 - offset)
        if name not in self._masks:
            self._masks[name] = _mask(self._places.get(name, []))
        return self._masks[name] >> offset if offset >= 0 else self._masks[name] << -offset


def _mask(positions: list[int]) -> int:
    """By way of bytes, as setting one bit at a time would take quadratic time."""
    bits = bytearray(positions[-1] // 8 + 1 if positions else 0)
    for position in positions:
        bits[position >> 3] |= 1 << (position & 7)
    return int.from_bytes(bits, "little")


class _TokenFields(NamedTuple):
    node: Node
    doc: Document
    name: str
    number: int


class Token(WebObject, _TokenFields):
    """A start tag (named `<td>`), an end tag (`</td>`) or a visible, non-blank text node (`#text`)."""

    __slots__ = ()
    kind = "token"

    @property
    def raw(self) -> str:
        return self.doc.data(self.node) if self.name == "#text" else ""

    def element(self) -> Node | None:
        return None if self.name == "#text" else self.node

    def extent(self) -> tuple[int, int]:
        start, end = positions_of(self.doc).start(self.node), positions_of(self.doc).end(self.node)
        if self.name == "#text":
            return start, end
        if self.name[1] != "/":
            return start, start + 1
        # End tags that meet take the last points of their last node, the innermost first.
        point = end - 1 - sum(1 for _ in self.doc.ancestors(self.node))
        return point, point + 1

    def read(self) -> tuple[str, list[Node], int]:
        return self.text, [self.node] if self.name == "#text" else [], 0

    def __repr__(self) -> str:
        return super().__repr__() if self.name == "#text" else f"<token {self.name}>"


class Tokens:
    def __init__(self, doc: Document) -> None:
        self.all: list[Token] = []
        self._first: dict[Node, int] = {doc.top: 0}
        self._past: dict[Node, int] = {}
        above: list[tuple[Node, Iterator[Node], bool]] = [(doc.top, doc.children(doc.top), False)]
        while above:
            parent, siblings, hidden = above[-1]
            for node in siblings:
                self._first[node] = len(self.all)
                if doc.is_element(node):
                    self.all.append(Token(node, doc, f"<{doc.name(node)}>", len(self.all)))
                    above.append((node, doc.children(node), hidden or is_hidden_by_markup(doc, node)))
                    break
                if type(node) is doc.text_type and not hidden and clean(node.data):
                    self.all.append(Token(node, doc, "#text", len(self.all)))
                self._past[node] = len(self.all)
            else:
                above.pop()
                if above and (doc.is_xml or doc.name(parent) not in _VOID):
                    self.all.append(Token(parent, doc, f"</{doc.name(parent)}>", len(self.all)))
                self._past[parent] = len(self.all)

    def between(self, first: Node, last: Node) -> list[Token]:
        return self.all[self._first[first] : self._past[last]]
