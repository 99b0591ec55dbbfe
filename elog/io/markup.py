"""Writes the HTML of converted documents. A document's text gets into it only through `escaped`."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_HARMLESS_URL = re.compile(r"(?:https?|ftp|mailto|tel):|[^:/?#]*(?:[/?#]|\Z)", re.IGNORECASE)


class TableCell(NamedTuple):
    markup: str = ""
    rowspan: int = 1
    colspan: int = 1
    attributes: str = ""


class ListItem(NamedTuple):
    markup: str
    level: int = 0
    number: int | None = None


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


def escaped(text: str) -> str:
    return html.escape(printable(text), quote=False).replace("\n", "<br>")


def attribute(name: str, value: object) -> str:
    return f' {name}="{html.escape(printable(str(value)))}"'


def linked(markup: str, url: str | None) -> str:
    """A link that would run a script or open a local file is left as its text."""
    url = printable(url or "").strip()
    return f"<a{attribute('href', url)}>{markup}</a>" if markup and url and _HARMLESS_URL.match(url) else markup


def table(rows: Sequence[Iterable[TableCell]], header_rows: int) -> str:
    """No cell may span from the header into the body, as a browser would cut it there."""
    groups = (("thead", "th", rows[:header_rows]), ("tbody", "td", rows[header_rows:]))
    lines = ["<table>"]
    for group, tag, members in groups:
        if members:
            lines.append(f"<{group}>")
            lines += (f"<tr>{''.join(_cell(tag, cell) for cell in row)}</tr>" for row in members)
            lines.append(f"</{group}>")
    return "\n".join([*lines, "</table>"])


def header_depth(rows: Sequence[Sequence[TableCell]], at_least: int = 1) -> int:
    """The rows that belong with the first: those that its cells reach into, or that subdivide them."""
    depth, index = at_least, 0
    while index < min(depth, len(rows)):
        groups_columns = len(rows[index]) > 1 and any(cell.colspan > 1 and cell.markup for cell in rows[index])
        depth = max(depth, index + 1 + groups_columns, *(index + cell.rowspan for cell in rows[index]))
        index += 1
    if depth < len(rows):
        return depth
    return int(all(cell.rowspan == 1 for row in rows[:1] for cell in row))


def _cell(tag: str, cell: TableCell) -> str:
    spans = f' rowspan="{cell.rowspan}"' if cell.rowspan > 1 else ""
    spans += f' colspan="{cell.colspan}"' if cell.colspan > 1 else ""
    return f"<{tag}{spans}{cell.attributes}>{cell.markup}</{tag}>"


def joined(blocks: Iterable[str | ListItem]) -> str:
    """Items that follow each other become lists."""
    lines: list[str] = []
    for are_items, group in groupby(blocks, lambda block: isinstance(block, ListItem)):
        run = list(group)
        lines += _lists([item for item in run if isinstance(item, ListItem)]) if are_items else map(str, run)
    return "\n".join(filter(None, lines))


def _lists(items: list[ListItem]) -> Iterator[str]:
    start = 0
    while start < len(items):
        first, end, entries = items[start], start, list[str]()
        while end < len(items) and items[end].number == (None if first.number is None else first.number + len(entries)):
            item, inner = items[end], end + 1
            end = next((index for index in range(inner, len(items)) if items[index].level <= item.level), len(items))
            entries.append(f"<li>{item.markup}{''.join(_lists(items[inner:end]))}</li>")
        tag = "ul" if first.number is None else "ol"
        opening = f"<{tag}{'' if first.number in (None, 1) else attribute('start', first.number)}>"
        yield "\n".join([opening, *entries, f"</{tag}>"])
        start = end


def document(body: str, title: str = "") -> str:
    name = f"<title>{escaped(' '.join(title.split()))}</title>" if title.strip() else ""
    return f'<!DOCTYPE html>\n<html>\n<head><meta charset="utf-8">{name}</head>\n<body>\n{body}\n</body>\n</html>\n'
