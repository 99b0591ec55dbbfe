"""All output. A terminal gets colour and what fits in it; a pipe gets plain text, and all of it."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from typing import TextIO

from pygments.lexer import Lexer
from rich.cells import cell_len
from rich.console import Console
from rich.syntax import Syntax
from rich.text import Text

from elog.engine.compiler.emitter import Fact
from elog.engine.compiler.ir import ROOT
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Attribute, Element, SiblingRun, WebObject, sort_key, text_of
from elog.engine.syntax.highlight import ElogLexer
from elog.terminal import printable
from elog.wrappers.explain import Explanation
from elog.wrappers.extraction import Extraction

_CLASSES_SHOWN = 2
_GAP = "  "
_WIDEST_PADDING = 60


@dataclass(frozen=True)
class QueryAnswer:
    columns: tuple[str, ...]
    rows: list[Fact]
    """In document order."""
    extraction: Extraction
    relation: str | None = None
    """The relation in `extraction` that the rows are facts of."""
    parents: Mapping[object, str] | None = None
    """Short names, such as `book 3`, for the values of the first column. If there are none, it is left out."""

    @classmethod
    def of(cls, extraction: Extraction, relation: str, columns: Iterable[str]) -> "QueryAnswer":
        facts = extraction.database.facts(relation)
        return cls(tuple(columns), sorted(facts, key=lambda fact: tuple(map(sort_key, fact))), extraction, relation)

    @property
    def headings(self) -> tuple[str, ...]:
        return self.columns[self.parents == {} :]

    def described(self, row: Fact) -> list[tuple[str, str]]:
        if self.parents is None or (self.parents and row[0] not in self.parents):
            return [describe(value) for value in row]
        return [*([(self.parents[row[0]], "")] if self.parents else []), *map(describe, row[1:])]

    def under(self, parent: str, name: str) -> "QueryAnswer":
        """The same, with its first column seen as instances of a pattern."""
        instances = sorted({fact[-1] for fact in self.extraction.database.facts(parent)}, key=sort_key)
        if parent == ROOT and len(instances) == 1 and all(row[0] == instances[0] for row in self.rows):
            return replace(self, parents={})
        return replace(self, parents={item: f"{name} {n}" for n, item in enumerate(instances, 1)} or None)

    @property
    def coverage(self) -> str:
        """Under how many parents there are rows: the quickest sign of a rule that misses some."""
        if not self.parents:
            return ""
        name = next(iter(self.parents.values())).partition(" ")[0]
        return f" in {len(self.parents.keys() & {row[0] for row in self.rows})} of {len(self.parents)} `{name}`"


def describe(value: object) -> tuple[str, str]:
    """What kind of thing a value is, and its text. A plain string is in quotes, which tells it from a number."""
    if not isinstance(value, WebObject):
        return "", f'"{_one_line(value)}"' if isinstance(value, str) else text_of(value)
    doc, node = value.doc, value.node
    if isinstance(value, Element):
        if node is doc.top:
            return "<document>", doc.url or ""
        kind = f"<{selector_of(doc, node)}>"
    elif isinstance(value, SiblingRun):
        kind = f"<{doc.name(node)}>…" + (f"<{doc.name(value.last)}>" if doc.is_element(value.last) else "")
    else:
        kind = f"@{value.key}" if isinstance(value, Attribute) else ""
    return _one_line(kind), _one_line(value.text)


def selector_of(doc: Document, element: Node) -> str:
    identifier, classes = doc.attribute(element, "id"), (doc.attribute(element, "class") or "").split()
    return doc.name(element) + (f"#{identifier}" if identifier else "".join(f".{c}" for c in classes[:_CLASSES_SHOWN]))


def _one_line(text: str) -> str:
    return re.sub(r"[\n\r\t]", lambda match: repr(match[0])[1:-1], text)


def styled(text: str, style: str = "") -> Text:
    """Never read as markup, and free of control characters."""
    return Text(printable(text.replace("\t", "    ")), style)


class Screen:
    def __init__(self, out: TextIO, err: TextIO, *, interactive: bool = False) -> None:
        self._out, self._err = out, err
        self._console = Console(file=out, highlight=False, markup=False, emoji=False) if interactive else None
        self.show_rest: Callable[[], None] | None = None
        """Shows the whole of the last truncated answer."""

    @property
    def height(self) -> int | None:
        """The lines that one answer may take."""
        return max(8, self._console.height - 6) if self._console else None

    def say(self, text: str | Text, style: str = "") -> None:
        line = styled(text, style) if isinstance(text, str) else text
        if self._console:
            self._console.print(line, soft_wrap=True)
        else:
            print(line.plain, file=self._out, flush=True)

    def note(self, text: str, style: str = "dim") -> None:
        """What is not an answer: on a pipe it goes to standard error."""
        if self._console:
            # Prose wraps between words. An excerpt with carets under it must not.
            self._console.print(styled(text, style), soft_wrap="\n" in text)
        else:
            print(styled(text).plain, file=self._err, flush=True)

    def hint(self, text: str) -> None:
        """Guidance that only a person needs."""
        if self._console:
            self.say(text, "dim")

    def warn(self, text: str) -> None:
        self.note(text, "yellow")

    def error(self, text: str) -> None:
        self.note(text, "red")

    def explain(self, explanation: Explanation) -> None:
        if self._console:
            self._console.print(explanation)
        else:
            self.say(str(explanation).rstrip("\n"))

    def highlighted(self, code: str, lexer: Lexer | str | None = None) -> list[Text]:
        text = styled(code)
        if self._console:
            text = Syntax("", lexer or ElogLexer(), theme="ansi_dark", background_color="default").highlight(text.plain)
        return list(text.split("\n", allow_blank=True))[: code.count("\n") + 1]

    def code(self, text: str, language: Lexer | str, *, whole: bool = False, spare: int = 0) -> None:
        """Capped at a screenful less `spare` lines, unless `whole`."""
        shown = text
        if self._console and self.height and not whole:
            shown = "\n".join(text.split("\n")[: max(4, self.height - spare)])[: self.height * self._console.width]
        self.lines(self.highlighted(shown, language))
        if shown != text:
            left_out = text.count("\n", len(shown))
            count = f"{left_out:,} " if left_out else ""
            self.offer(partial(self.code, text, language, whole=True), f"… {count}more lines")

    def lines(self, lines: Iterable[Text]) -> None:
        self.say(Text("\n").join(lines))

    def clipped(self, lines: Iterable[Text]) -> None:
        """Each on one line of a terminal."""
        for line in lines:
            if self._console:
                line.truncate(self._console.width, overflow="ellipsis")
            self.say(line)

    def offer(self, show_rest: Callable[[], None], left_out: str) -> None:
        self.show_rest = show_rest
        self.say(f"{left_out}; :all shows everything", "dim")

    def table(self, answer: QueryAnswer, limit: int | None = None, *, whole: bool = False) -> None:
        """With numbered rows, which `:why` and `:tree` can name."""
        shown = answer.rows if whole else answer.rows[: limit or self.height]
        cells = [[styled(""), *(styled(column, "bold") for column in answer.headings)]]
        cells += [
            [styled(str(number), "dim"), *starmap(_cell, answer.described(row))] for number, row in enumerate(shown, 1)
        ]
        widths = [max(cell_len(cell.plain) for cell in column) for column in zip(*cells, strict=True)]
        clips = self._console is not None and not whole
        if self._console and clips:
            widths = _shared(widths, self._console.width - len(_GAP) * len(answer.columns) - 1)
        for row in cells:
            for cell, width in zip(row, widths, strict=True):
                if clips:
                    cell.truncate(width, overflow="ellipsis")
                cell.pad_right(max(0, (width if clips else min(width, _WIDEST_PADDING)) - cell_len(cell.plain)))
            line = Text(_GAP).join(row)
            line.rstrip()
            self.say(line)
        if not whole:
            self.show_rest = partial(self.table, answer, whole=True)
        if len(shown) < len(answer.rows):
            self.offer(partial(self.table, answer, whole=True), f"… {len(answer.rows) - len(shown):,} more")


def _cell(kind: str, text: str) -> Text:
    return Text(" ").join(part for part in (styled(kind, "cyan"), styled(text)) if part)


def _shared(wanted: list[int], room: int) -> list[int]:
    """Narrow columns get all that they want, and the others share the rest."""
    widths = list(wanted)
    for served, column in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        widths[column] = min(wanted[column], max(4, room // (len(wanted) - served)))
        room -= widths[column]
    return widths
