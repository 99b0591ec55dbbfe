"""Word documents as HTML, with tracked changes accepted."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from lxml import etree

from elog.engine.dom.tables import MAX_COLSPAN
from elog.errors import InputError
from elog.io.markup import ListItem, TableCell, attribute, document, escaped, header_depth, joined, linked, table
from elog.io.tables.office import Package, as_damage
from elog.io.tables.sheets import check_cells
from elog.limits import Limits

_LEVELS = 9
_MAX_INHERITANCE = 20
_WRAPPERS = {"sdt", "sdtContent", "customXml", "smartTag", "ins", "moveTo", "dir", "bdo", "AlternateContent", "Choice"}
_CHARACTERS = {"tab": " ", "ptab": " ", "cr": "\n", "br": "\n", "noBreakHyphen": "-"}
_LINK_FIELD = re.compile(r'\s*HYPERLINK\s+"([^"]*)"')


def setting(element: Any, path: str) -> str | None:
    """The `val` of a descendant. A switch that has none is on."""
    found = None if element is None else element.find(path)
    return None if found is None else str(found.get("val", "1"))


def is_on(element: Any, path: str) -> bool:
    return setting(element, path) not in (None, "0", "false", "off")


class Styles:
    """Takes the two parts without their namespaces. It counts list items, so ask in reading order."""

    def __init__(self, styles: Any, numbering: Any) -> None:
        self._styles = {style.get("styleId"): style for style in styles.iterfind("style")}
        self._schemes = {scheme.get("abstractNumId"): scheme for scheme in numbering.iterfind("abstractNum")}
        self._lists = {entry.get("numId"): entry for entry in numbering.iterfind("num")}
        self._counts: dict[str | None, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str | None, int]] = set()

    def heading_level(self, paragraph: Any) -> int | None:
        for source in self._sources(paragraph):
            # A style's name is English in every edition of Word, while its id is translated.
            name = re.fullmatch(r"heading ([1-9])|title", (setting(source, "name") or "").lower())
            if name:
                return min(int(name[1] or 1), 6)
            outline = setting(source, "pPr/outlineLvl")
            if outline is not None:
                return min(int(outline) + 1, 6) if 0 <= int(outline) < _LEVELS else None
        return None

    def list_place(self, paragraph: Any) -> tuple[int, int | None] | None:
        """The level of an item and, unless it has a bullet, its number."""
        key = self._inherited(paragraph, "pPr/numPr/numId")
        entry = self._lists.get(key)
        if entry is None:
            return None
        level = max(0, min(int(self._inherited(paragraph, "pPr/numPr/ilvl") or 0), _LEVELS - 1))
        scheme_key = setting(entry, "abstractNumId")
        scheme = self._schemes.get(scheme_key)
        # "List Bullet 2" is a list of its own, which only its name puts below "List Bullet".
        style = re.fullmatch(r"list (?:bullet|number) ([2-5])", (self._inherited(paragraph, "name") or "").lower())
        shown_level = level or (int(style[1]) - 1 if style else 0)
        if setting(scheme, f"lvl[@ilvl='{level}']/numFmt") in (None, "bullet", "none"):
            return shown_level, None
        counts = self._counts[scheme_key]
        restart = None if (key, level) in self._begun else setting(entry, f"lvlOverride[@ilvl='{level}']/startOverride")
        self._begun.add((key, level))
        if restart is None and level in counts:
            counts[level] += 1
        else:
            counts[level] = int(restart or setting(scheme, f"lvl[@ilvl='{level}']/start") or 1)
        for deeper in range(level + 1, _LEVELS):
            counts.pop(deeper, None)
        return shown_level, counts[level]

    def _inherited(self, paragraph: Any, path: str) -> str | None:
        return next(filter(None, (setting(source, path) for source in self._sources(paragraph))), None)

    def _sources(self, paragraph: Any) -> Iterator[Any]:
        yield paragraph
        key = setting(paragraph, "pPr/pStyle")
        for _ in range(_MAX_INHERITANCE):
            if key is None or key not in self._styles:
                return
            yield self._styles[key]
            key = setting(self._styles[key], "basedOn")


class _Run(NamedTuple):
    markup: str
    tags: tuple[str, ...]
    url: str | None


@dataclass(slots=True)
class _Field:
    code: str = ""
    shows_result: bool = False


def word_html(package: Package, limits: Limits) -> str:
    # Counting refuses huge tables long before converting them would.
    check_cells(sum(1 for _ in package.root.iter("{*}tc")), limits)
    with as_damage():
        parts = list(dict.fromkeys(package.relationships(package.main).values()))
        named = {part.kind: part.target for part in parts}
        trees = (package.tree(named[key]) if key in named else etree.Element(key) for key in ("styles", "numbering"))
        writer = _WordConverter(package, Styles(*map(_plain, trees)), limits)
        body = writer.part(package.main, _plain(package.root).find("body"))
        if not body and package.root.find(".//blip") is not None:
            raise InputError("the document holds only pictures, as a scanned one does; run OCR on it first")

        def beside(kind: str, tag: str) -> list[str]:
            found = (writer.part(part.target, _plain(package.tree(part.target))) for part in parts if part.kind == kind)
            return [f"<{tag}>\n{markup}\n</{tag}>" for markup in dict.fromkeys(found) if markup]

        notes = [*beside("footnotes", "aside"), *beside("endnotes", "aside")]
        properties = package.related("", "core-properties")
        title = package.tree(properties).findtext("{*}title") if properties else ""
        return document(joined([*beside("header", "header"), body, *notes, *beside("footer", "footer")]), title or "")


def _plain(root: Any) -> Any:
    """Without namespaces, of which the standard has two sets, and without the copies kept for old readers."""
    etree.strip_elements(root, "{*}Fallback")
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        for name, value in element.items():
            element.set(name.rpartition("}")[2], value)
    return root


def _within(parent: Any) -> Iterator[Any]:
    """The children, with those of content controls and insertions in their place."""
    for child in parent:
        if child.tag in _WRAPPERS:
            yield from _within(child)
        else:
            yield child


class _WordConverter:
    def __init__(self, package: Package, styles: Styles, limits: Limits) -> None:
        self._package, self._styles, self._limits = package, styles, limits
        self._links: dict[str, str] = {}
        self._fields: list[_Field] = []
        self._cells = 0

    def part(self, name: str, root: Any) -> str:
        self._links = {key: entry.target for key, entry in self._package.relationships(name).items()}
        self._fields = []
        return "" if root is None else joined(self._blocks(root))

    def _blocks(self, parent: Any) -> Iterator[str | ListItem]:
        for child in _within(parent):
            if child.tag == "p":
                yield from self._paragraph(child)
            elif child.tag == "tbl":
                yield self._table(child)
            elif child.tag in ("footnote", "endnote"):
                note = joined(self._blocks(child))
                if note:
                    yield f"<div{attribute('id', child.tag + '-' + child.get('id', ''))}>{note}</div>"

    def _paragraph(self, paragraph: Any) -> Iterator[str | ListItem]:
        markup = re.sub(r"\A(?:\s|<br>)+", "", _inline(self._runs(paragraph, None))).rstrip()
        level = markup and self._styles.heading_level(paragraph)
        if level:
            yield f"<h{level}>{markup}</h{level}>"
        elif markup:
            place = self._styles.list_place(paragraph)
            yield ListItem(markup, *place) if place else f"<p>{markup}</p>"
        for box in paragraph.iter("txbxContent"):
            if next(box.iterancestors("p")) is paragraph:
                yield from self._blocks(box)

    def _runs(self, parent: Any, url: str | None) -> Iterator[_Run]:
        for child in _within(parent):
            if child.tag == "hyperlink":
                anchor = f"#{child.get('anchor')}" if child.get("anchor") else ""
                yield from self._runs(child, self._links.get(child.get("id"), "") + anchor)
            elif child.tag == "fldSimple":
                yield from self._runs(child, _target(child.get("instr", "")) or url)
            elif child.tag in ("oMath", "oMathPara"):
                yield _Run(escaped("".join(text.text or "" for text in child.iter("t"))), (), url)
            elif child.tag == "r" and not is_on(child, "rPr/vanish"):
                yield from self._run(child, url)

    def _run(self, run: Any, url: str | None) -> Iterator[_Run]:
        for child in run:
            text = child.text if child.tag == "t" else _CHARACTERS.get(child.tag)
            if child.tag == "fldChar":
                self._mark_field(child.get("fldCharType"))
            elif child.tag == "instrText" and self._fields:
                self._fields[-1].code += child.text or ""
            elif child.tag in ("footnoteReference", "endnoteReference"):
                number = child.get("id", "")
                yield _Run(escaped(f"[{number}]"), ("sup",), f"#{child.tag.removesuffix('Reference')}-{number}")
            elif text:
                field = self._fields[-1] if self._fields else _Field(shows_result=True)
                if field.shows_result and child.get("type") not in ("page", "column"):
                    yield _Run(escaped(text), _emphasis(run.find("rPr")), _target(field.code) or url)
                elif field.shows_result:
                    yield _Run(" ", (), None)

    def _mark_field(self, mark: str) -> None:
        """A field is a code and the result that Word last computed, between marks in the text."""
        if mark == "begin":
            self._fields.append(_Field())
        elif self._fields and mark == "separate":
            self._fields[-1].shows_result = True
        elif self._fields:
            self._fields.pop()

    def _table(self, element: Any) -> str:
        sources = [row for row in _within(element) if row.tag == "tr" and row.find("trPr/del") is None]
        rows: list[list[TableCell]] = []
        above: dict[int, tuple[list[TableCell], int]] = {}
        for source in sources:
            column = _span(source, "trPr/gridBefore", 0)
            row, here = [TableCell()] * column, {}
            for cell in (child for child in _within(source) if child.tag == "tc"):
                width = _span(cell, "tcPr/gridSpan", 1)
                if setting(cell, "tcPr/vMerge") not in (None, "restart") and column in above:
                    owner, index = here[column] = above[column]
                    owner[index] = owner[index]._replace(rowspan=owner[index].rowspan + 1)
                elif setting(cell, "tcPr/hMerge") not in (None, "restart") and row:
                    row[-1] = row[-1]._replace(colspan=row[-1].colspan + width)
                else:
                    here[column] = row, len(row)
                    row.append(TableCell(self._cell(cell), colspan=width))
                column += width
            self._cells += column
            check_cells(self._cells, self._limits)
            rows.append(row)
            above = here
        repeated = next((index for index, row in enumerate(sources) if not is_on(row, "trPr/tblHeader")), 0)
        has_header = repeated or _starts_with_header(rows)
        return table(rows, header_depth(rows, repeated or 1) if has_header else 0) if rows else ""

    def _cell(self, cell: Any) -> str:
        blocks = list(self._blocks(cell))
        if len(blocks) == 1 and isinstance(blocks[0], str) and blocks[0].startswith("<p>"):
            return blocks[0][len("<p>") : -len("</p>")]
        return joined(blocks)


def _starts_with_header(rows: list[list[TableCell]]) -> bool:
    """Two columns are as often labels and their values, so there the first row has to be bold."""
    if len(rows) < 2:
        return False
    return max(map(len, rows)) > 2 or all(cell.markup.startswith("<strong>") for cell in rows[0] if cell.markup)


def _span(element: Any, path: str, least: int) -> int:
    return max(least, min(int(setting(element, path) or 0), MAX_COLSPAN))


def _target(field_code: str) -> str | None:
    link = _LINK_FIELD.match(field_code)
    return link[1] if link else None


def _emphasis(properties: Any) -> tuple[str, ...]:
    if properties is None:
        return ()
    style, position = setting(properties, "rStyle"), setting(properties, "vertAlign")
    tags = {
        "strong": is_on(properties, "b") or style == "Strong",
        "em": is_on(properties, "i") or style == "Emphasis",
        "del": is_on(properties, "strike"),
        "sup": position == "superscript",
        "sub": position == "subscript",
    }
    return tuple(tag for tag, applies in tags.items() if applies)


def _inline(runs: Iterator[_Run]) -> str:
    """Word cuts text into runs at every edit, so neighbours that look alike are joined."""
    links = []
    for url, members in groupby(runs, lambda run: run.url):
        pieces = []
        for tags, alike in groupby(members, lambda run: run.tags):
            markup = "".join(run.markup for run in alike)
            for tag in reversed(tags) if markup.strip() else ():
                markup = f"<{tag}>{markup}</{tag}>"
            pieces.append(markup)
        links.append(linked("".join(pieces), url))
    return "".join(links)
