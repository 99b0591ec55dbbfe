"""Word documents as HTML, with tracked changes accepted."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.resources import files
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from lxml import etree

from elog.engine.dom.tables import MAX_COLSPAN
from elog.errors import InputError
from elog.io.documents.styles import Styles, is_on, numeral, setting
from elog.io.inputs.pages import ZIP_MAGIC
from elog.io.markup import ListItem, TableCell, attribute, document, escaped, header_depth, joined, linked, table
from elog.io.tables.office import Package, as_damage
from elog.io.tables.sheets import check_cells
from elog.limits import Limits

_MAX_EMBEDDING = 10
_WRAPPERS = {"sdt", "sdtContent", "customXml", "smartTag", "ins", "moveTo", "dir", "bdo", "AlternateContent", "Choice"}
_CHARACTERS = {"tab": " ", "ptab": " ", "cr": "\n", "br": "\n", "noBreakHyphen": "-"}
_LINK_FIELD = re.compile(r'\s*HYPERLINK\s+"([^"]*)"')
_ONE_PARAGRAPH = re.compile(r"<p>(?!.*</p>.).*</p>")
_REMOVED = ("del", "moveFrom")
_NOTE_FORMATS = {"footnote": "decimal", "endnote": "lowerRoman"}


class _Run(NamedTuple):
    markup: str
    tags: tuple[str, ...]
    url: str | None


@dataclass(slots=True)
class _Field:
    code: str = ""
    shows_result: bool = False


@dataclass(slots=True)
class _Totals:
    """Shared by a document and those that it embeds."""

    cells: int = 0
    documents: int = 0
    notes: Counter[str] = field(default_factory=Counter)


def word_html(package: Package, limits: Limits) -> str:
    # Counting refuses huge tables long before converting them would.
    check_cells(sum(1 for _ in package.root.iter("{*}tc")), limits)
    with as_damage():
        writer = _WordConverter(package, limits, _Totals(), 0)
        body = writer.body()
        if not body and package.root.find(".//blip") is not None:
            raise InputError("the document holds only pictures, as a scanned one does; run OCR on it first")
        properties = package.related("", "core-properties")
        title = package.tree(properties).findtext("{*}title") if properties else ""
        return document(joined([*writer.margins("header"), body, *writer.margins("footer")]), title or "")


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
    def __init__(self, package: Package, limits: Limits, totals: _Totals, depth: int) -> None:
        self._package, self._limits, self._totals, self._depth = package, limits, totals, depth
        self._styles = Styles(self._tree("styles"), self._tree("numbering"))
        self._settings, self._root = self._tree("settings"), _plain(package.root)
        self._sections = self._root.xpath("body//sectPr[not(parent::sectPrChange)]")
        self._section = 0
        self._suffix = f"-{totals.documents}" if depth else ""
        """Keeps the ids of an embedded document's notes apart."""
        totals.documents += 1
        self._notes: list[tuple[str, str]] = []
        self._links: dict[str, str] = {}
        self._fields: list[_Field] = []

    def body(self) -> str:
        """With the notes that it refers to, in that order."""
        blocks = [self._part(self._package.main, self._root.find("body"))]
        for kind in _NOTE_FORMATS:
            keys = dict.fromkeys(key for note_kind, key in self._notes if note_kind == kind)
            name = self._package.related(self._package.main, f"{kind}s")
            if keys and name:
                self._enter(name)
                stored = {note.get("id"): note for note in self._tree(f"{kind}s")}
                notes = ((key, joined(self._blocks(stored.get(key, ())))) for key in keys)
                divs = (f"<div{attribute('id', f'{kind}-{key}{self._suffix}')}>{note}</div>" for key, note in notes)
                blocks.append(f"<aside>\n{joined(divs)}\n</aside>")
        return joined(blocks)

    def margins(self, tag: str) -> list[str]:
        """The page headers or footers. Word keeps those of first and even pages when they are switched off."""
        unused = {
            "first": not any(is_on(section, "titlePg") for section in self._sections),
            "even": not is_on(self._settings, "evenAndOddHeaders"),
        }
        parts = self._package.relationships(self._package.main)
        entries = (entry for section in self._sections for entry in section.iterfind(f"{tag}Reference"))
        keys = (entry.get("id") for entry in entries if not unused.get(entry.get("type")))
        names = dict.fromkeys(parts[key].target for key in keys if key in parts)
        found = (self._part(name, _plain(self._package.tree(name))) for name in names)
        return [f"<{tag}>\n{markup}\n</{tag}>" for markup in dict.fromkeys(found) if markup]

    def _tree(self, kind: str) -> Any:
        name = self._package.related(self._package.main, kind)
        return _plain(self._package.tree(name)) if name else etree.Element(kind)

    def _enter(self, name: str) -> None:
        self._links = {key: entry.target for key, entry in self._package.relationships(name).items()}
        self._fields = []

    def _part(self, name: str, root: Any) -> str:
        self._enter(name)
        return "" if root is None else joined(self._blocks(root))

    def _blocks(self, parent: Any) -> Iterator[str | ListItem]:
        runs: list[_Run] = []
        boxes: list[Any] = []
        children = list(_within(parent))
        for child, following in zip_longest(children, children[1:]):
            if child.tag == "p":
                runs += self._runs(child, setting(child, "pPr/pStyle"), None, boxes)
                # A paragraph whose mark was deleted runs on into the next.
                if child.find("pPr/rPr/del") is None or following is None or following.tag != "p":
                    yield from self._paragraph(child, runs, boxes)
                    runs, boxes = [], []
                self._end_section(child)
            elif child.tag == "tbl":
                yield self._table(child)
            elif child.tag == "altChunk":
                yield self._chunk(self._links[child.get("id")])

    def _end_section(self, paragraph: Any) -> None:
        if paragraph.find("pPr/sectPr") is not None:
            self._section += 1
            for kind in _NOTE_FORMATS:
                if self._note_setting(kind, "numRestart") == "eachSect":
                    self._totals.notes[kind] = 0

    def _note_setting(self, kind: str, name: str) -> str | None:
        sources = [*self._sections[self._section : self._section + 1], self._settings]
        return next(filter(None, (setting(source, f"{kind}Pr/{name}") for source in sources)), None)

    def _chunk(self, name: str) -> str:
        from elog.io.documents.chunks import chunk_html

        data = self._package.unpacked(name)
        if not data.startswith(ZIP_MAGIC):
            return chunk_html(data, name, self._package.media_type(name))
        package = Package(data, self._limits, self._package)
        if package.kind != "document":
            raise InputError(f"the document embeds {name!r:.80}, which is a workbook and cannot be read as text")
        if self._depth >= _MAX_EMBEDDING:
            raise InputError(f"documents are embedded in each other more than {_MAX_EMBEDDING} deep")
        return _WordConverter(package, self._limits, self._totals, self._depth + 1).body()

    def _paragraph(self, paragraph: Any, runs: list[_Run], boxes: list[Any]) -> Iterator[str | ListItem]:
        markup = re.sub(r"\A(?:\s|<br>)+", "", _inline(runs)).rstrip()
        level = markup and self._styles.heading_level(paragraph)
        if level:
            yield f"<h{level}>{markup}</h{level}>"
        elif markup:
            place = self._styles.list_place(paragraph)
            yield ListItem(markup, *place) if place else f"<p>{markup}</p>"
        for box in boxes:
            yield from self._blocks(box)

    def _runs(self, parent: Any, style: str | None, url: str | None, boxes: list[Any]) -> Iterator[_Run]:
        """Adds the text boxes that they hold to `boxes`."""
        for child in _within(parent):
            if child.tag == "hyperlink":
                anchor = f"#{child.get('anchor')}" if child.get("anchor") else ""
                yield from self._runs(child, style, self._links.get(child.get("id"), "") + anchor, boxes)
            elif child.tag == "fldSimple":
                yield from self._runs(child, style, _target(child.get("instr", "")) or url, boxes)
            elif child.tag in ("oMath", "oMathPara"):
                yield _Run(_formula(child), (), url)
            elif child.tag == "r":
                yield from self._run(child, style, url, boxes)

    def _run(self, run: Any, style: str | None, url: str | None, boxes: list[Any]) -> Iterator[_Run]:
        look = self._styles.look(run, style)
        for child in _within(run):
            # A field within another's code shows nothing, not even its result.
            is_shown = "vanish" not in look and all(field.shows_result for field in self._fields)
            if child.tag == "fldChar":
                self._mark_field(child.get("fldCharType"))
            elif child.tag == "instrText" and self._fields:
                self._fields[-1].code += child.text or ""
            if not is_shown or child.tag == "rPr":
                continue
            if child.tag in ("footnoteReference", "endnoteReference"):
                kind, key = child.tag.removesuffix("Reference"), child.get("id", "")
                self._notes.append((kind, key))
                target = f"#{kind}-{key}{self._suffix}"
                if child.get("customMarkFollows") in ("1", "true", "on"):
                    look["vertAlign"], url = "superscript", target
                else:
                    yield _Run(f"[{self._next_mark(kind)}]", ("sup",), target)
            elif child.tag == "ruby":
                # Without the reading aid above it, which would run into the text.
                yield from self._runs(child.iterfind("rubyBase/*"), style, url, boxes)
            elif child.get("type") in ("page", "column"):
                yield _Run(" ", (), None)
            elif child.tag in ("drawing", "pict", "object"):
                boxes += (box for box in child.iter("txbxContent") if next(box.iterancestors("r")) is run)
            else:
                links = filter(None, (_target(field.code) for field in reversed(self._fields)))
                yield _Run(escaped(_text(child, look.get("rFonts", ""))), _emphasis(look), next(links, url))

    def _next_mark(self, kind: str) -> str:
        """A note's id only identifies it. Its number comes from the order of the references."""
        number = int(self._note_setting(kind, "numStart") or 1) + self._totals.notes[kind]
        self._totals.notes[kind] += 1
        return numeral(number, self._note_setting(kind, "numFmt") or _NOTE_FORMATS[kind])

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
            for cell in (
                child for child in _within(source) if child.tag == "tc" and child.find("tcPr/cellDel") is None
            ):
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
            self._totals.cells += column
            check_cells(self._totals.cells, self._limits)
            rows.append(row)
            above = here
        repeated = next((index for index, row in enumerate(sources) if not is_on(row, "trPr/tblHeader")), 0)
        has_header = repeated or _starts_with_header(rows)
        return table(rows, header_depth(rows, repeated or 1) if has_header else 0) if rows else ""

    def _cell(self, cell: Any) -> str:
        blocks = list(self._blocks(cell))
        if len(blocks) == 1 and isinstance(blocks[0], str) and _ONE_PARAGRAPH.fullmatch(blocks[0]):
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


def _text(element: Any, font: str) -> str:
    """What a child of a run shows."""
    match element.tag:
        case "t":
            return str(element.text or "").translate(_symbols(font))
        case "sym" | "symEx":
            return chr(int(element.get("char", "20"), 16)).translate(_symbols(element.get("font", font)))
        case "fldChar" if element.find("ffData/checkBox") is not None:
            state = "default" if element.find(".//checked") is None else "checked"
            return "☒" if is_on(element, f".//{state}") else "☐"
        case "fldChar" if element.find("ffData/ddList") is not None:
            chosen = int(setting(element, ".//result") or setting(element, ".//default") or 0)
            return "".join(element.xpath(".//listEntry/@val")[chosen : chosen + 1])
    return _CHARACTERS.get(element.tag, "")


@lru_cache
def _symbols(font: str) -> dict[int, str]:
    """Word stores the codes of a symbol font as they are, or moved into the private use area."""
    shown = tomllib.loads(files(__package__).joinpath("symbol_fonts.toml").read_text("utf-8")).get(font.lower(), "")
    return {base + code: char for code, char in enumerate(shown, 32) for base in (0, 0xF000) if char != "\ufffd"}


def _formula(element: Any) -> str:
    """An equation on one line. Its digits alone would make 12 of a half."""
    parts = [_formula(child) for child in element if child.tag not in _REMOVED and not child.tag.endswith("Pr")]
    inner = "".join(parts)
    match element.tag:
        case "t":
            return escaped(element.text or "")
        case "sup" | "sub" | "deg" if inner:
            return f"<sub>{inner}</sub>" if element.tag == "sub" else f"<sup>{inner}</sup>"
        case "f":
            return " " + "/".join(map(_operand, parts))
        case "rad" if parts:
            return f"{''.join(parts[:-1])}√{_operand(parts[-1])}"
        case "nary":
            return escaped(setting(element, "naryPr/chr") or "∫") + inner
        case "d":
            marks = (setting(element, f"dPr/{name}Chr") for name in ("beg", "sep", "end"))
            start, between, end = (
                escaped(usual if mark is None else mark) for mark, usual in zip(marks, "(|)", strict=True)
            )
            return start + between.join(parts) + end
        case "m" | "mr" | "eqArr" | "oMathPara":
            return " ".join(parts)
    return inner


def _operand(markup: str) -> str:
    return markup if markup.isalnum() else f"({markup.strip()})"


def _emphasis(look: dict[str, str]) -> tuple[str, ...]:
    tags = {
        "strong": "b" in look or look.get("rStyle") == "Strong",
        "em": "i" in look or look.get("rStyle") == "Emphasis",
        "del": "strike" in look or "dstrike" in look,
        "sup": look.get("vertAlign") == "superscript",
        "sub": look.get("vertAlign") == "subscript",
    }
    return tuple(tag for tag, applies in tags.items() if applies)


def _inline(runs: list[_Run]) -> str:
    """Word cuts text into runs at every edit, so neighbours that look alike are joined."""
    links = []
    for url, members in groupby((run for run in runs if run.markup), lambda run: run.url):
        pieces = []
        for tags, alike in groupby(members, lambda run: run.tags):
            markup = "".join(run.markup for run in alike)
            for tag in reversed(tags) if markup.strip() else ():
                markup = f"<{tag}>{markup}</{tag}>"
            pieces.append(markup)
        links.append(linked("".join(pieces), url))
    return "".join(links)
