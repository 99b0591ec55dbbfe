"""Records as the document of the XML Schema that their model came from."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, BinaryIO
from urllib.parse import quote

from elog.engine.compiler.constraints import spelled
from elog.engine.dom.document import XML_NAMESPACE
from elog.engine.model import Field, Model, XmlDocument, XmlName, fields_of
from elog.errors import UsageError
from elog.wrappers.output.rows import ShapeNode, resolve, walk
from elog.wrappers.output.serialization import plain_text
from elog.wrappers.output.writers import Record, Writer
from elog.wrappers.output.xml import attributes_of, escape_text

_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
_URL = re.compile(r"((?:[\w+.-]+:)?//[^/?#]*|)([^#]*)(#?)(.*)", re.DOTALL)
_NOT_IN_URI = re.compile(r"[\[\]#]|%(?![0-9A-Fa-f]{2})")
_Line = tuple[int, str]
_Child = tuple[ShapeNode, Any]


def _name_of(node: ShapeNode) -> XmlName:
    assert node.field.xml is not None
    return node.field.xml


def list_document(model: Model, each: Field) -> XmlDocument | None:
    """The schema's document with only this list in its root. Raises UsageError if that might not be valid."""
    if model.xml is None:
        return None
    causes, attributes = [], []
    for field in (field for field in model.fields if field is not each):
        assert field.xml is not None
        if field.is_idle and field.default is not None and field.xml.role == "attribute":
            attributes.append((field.xml, spelled(field.default, field.xml.forms)))
        elif field.required or field.xml.nillable or (field.default is not None and not field.is_idle):
            causes.append(f"`{model.xml.root.name}` needs `{field.key}` too")
    if each.constraints.max_count is not None:
        causes.append(f"the schema allows at most {each.constraints.max_count}")
    ids = (one for _, one in fields_of([each]) if one.xml and one.xml.is_id and not one.is_idle)
    causes += [f"`{one.key}` is an `xs:ID`, which may recur from one input to the next" for one in ids]
    if causes:
        raise UsageError(
            f"--each writes the `{each.key}` of all inputs into one root, but {causes[0]}; "
            "leave out --each, or choose another format"
        )
    return XmlDocument(model.xml.root, is_list=True, attributes=tuple(attributes))


class DocumentWriter(Writer):
    """A document has one root. If that is only a list, all records share it; otherwise `<records>` holds several.

    The schema has no place for a record's source, status and problems, so they are processing instructions.
    """

    def __init__(self, model: Model, stream: BinaryIO, indent: bool) -> None:
        assert model.xml is not None
        self._root, self._top, self._stream, self._indent = model.xml.root, resolve(model), stream, indent
        names = [self._root, *map(_name_of, walk(self._top))]
        names += [name for name, _ in model.xml.attributes]
        names += [name.currency for name in names if name.currency]
        spaces = {name.namespace for name in names if name.role == "element"}
        self._default = self._root.namespace if len(spaces) == 1 else ""
        prefixed = [name.namespace for name in names if name.role == "attribute" or not self._default]
        others = [space for space in dict.fromkeys(prefixed) if space not in ("", XML_NAMESPACE)]
        self._prefixes = {space: f"ns{number}" for number, space in enumerate(others, 1)}
        self._declarations = attributes_of(
            {"xmlns": self._default or None}
            | {f"xmlns:{prefix}": space for space, prefix in self._prefixes.items()}
            | {"xmlns:xsi": _XSI if any(name.nillable for name in names[1:]) else None}
        )
        self._prefixes[XML_NAMESPACE] = "xml"
        self._attributes = attributes_of({self._tag(name): value for name, value in model.xml.attributes})
        self._is_list = model.xml.is_list and not any(
            _name_of(node).is_id and not node.field.is_idle for node in walk(self._top)
        )
        self._first: Record | None = None
        self._count = 0

    def write(self, record: Record) -> None:
        self._count += 1
        if self._count == 1 and not self._is_list:
            self._first = record  # whether it is the whole document shows only later
            return
        if self._count == 1 or self._first is not None:
            self._open()
        for one in filter(None, (self._first, record)):
            body = self._elements(self._children(self._top, one), 1) if self._is_list else self._document(one, 1)
            self._emit([*_status(one, 1), *body])
        self._first = None

    def __exit__(self, exception_type: type[BaseException] | None, *details: object) -> None:
        if exception_type is not None:
            return
        if self._first is not None:
            self._emit([(0, _DECLARATION)])
            self._emit(list(_status(self._first, 0)))
            self._emit(list(self._document(self._first, 0)))
            return
        if not self._count:
            self._open()
        self._emit([(0, f"</{self._tag(self._root) if self._is_list else 'records'}>")])

    def _open(self) -> None:
        self._emit([(0, _DECLARATION)])
        shared = f"<{self._tag(self._root)}{self._declarations}{self._attributes}>"
        self._emit([(0, shared if self._is_list else "<records>")])

    def _emit(self, lines: Sequence[_Line]) -> None:
        parts = (f"{'  ' * depth}{line}" if self._indent else line for depth, line in lines)
        self._stream.write(("\n" * self._indent).join(parts).encode() + b"\n")
        self._stream.flush()

    def _tag(self, name: XmlName) -> str:
        is_plain = not name.namespace or (name.role == "element" and self._default)
        return name.name if is_plain else f"{self._prefixes[name.namespace]}:{name.name}"

    def _document(self, record: Record, depth: int) -> Iterator[_Line]:
        opening, children = self._opening(self._root, self._top, record, self._declarations)
        yield depth, opening
        if children:
            yield from self._elements(children, depth + 1)
            yield depth, f"</{self._tag(self._root)}>"

    def _opening(
        self, name: XmlName, nodes: Sequence[ShapeNode], data: Mapping[str, Any], declarations: str = ""
    ) -> tuple[str, list[_Child]]:
        """A record's start tag and its child elements. Without any, it is the whole element."""
        parts = (node for node in nodes if _name_of(node).role != "element")
        given = [(_name_of(node), _text(node, data[node.key])) for node in parts if data.get(node.key) is not None]
        attributes = {self._tag(one): text for one, text in given if one.role == "attribute"}
        start, children = f"<{self._tag(name)}{declarations}{attributes_of(attributes)}", self._children(nodes, data)
        text = next((escape_text(text) for one, text in given if one.role == "text"), None)
        if text is not None:
            return f"{start}>{text}</{self._tag(name)}>", []
        return f"{start}>" if children else f"{start}/>", children

    def _children(self, nodes: Sequence[ShapeNode], data: Mapping[str, Any]) -> list[_Child]:
        elements = (node for node in nodes if _name_of(node).role == "element")
        values = ((node, data.get(node.key)) for node in elements)
        items = ((node, item) for node, value in values for item in (value or () if node.field.repeats else [value]))
        return [(node, item) for node, item in items if item is not None or _name_of(node).nillable]

    def _elements(self, children: list[_Child], depth: int) -> Iterator[_Line]:
        # A stack, as a thread may be deeper than Python's own.
        open_elements = [("", iter(children))]
        while open_elements:
            level, child = depth + len(open_elements) - 1, next(open_elements[-1][1], None)
            if child is None:
                tag, _ = open_elements.pop()
                if tag:
                    yield level - 1, f"</{tag}>"
                continue
            node, value = child
            name, tag = _name_of(node), self._tag(_name_of(node))
            if value is None:
                yield level, f'<{tag} xsi:nil="true"/>'
            elif node.kind != "value":
                opening, inner = self._opening(name, (node.target or node).children, value)
                yield level, opening
                open_elements += [(tag, iter(inner))] if inner else []
            elif name.currency:
                currency = attributes_of({self._tag(name.currency): value["currency"]})
                yield level, f"<{tag}{currency}>{_text(node, value['amount'])}</{tag}>"
            else:
                yield level, f"<{tag}>{escape_text(_text(node, value))}</{tag}>"


def _text(node: ShapeNode, value: Any) -> str:
    if node.type == "url":  # browsers leave these as they are, but no URI may have them
        site, rest, mark, fragment = _URL.match(value).groups()  # type: ignore[union-attr]
        return site + mark.join(_NOT_IN_URI.sub(lambda found: quote(found[0]), part) for part in (rest, fragment))
    if node.type == "duration":  # XML Schema has no weeks
        return re.sub(r"(\d+)W", lambda weeks: f"{7 * int(weeks[1])}D", value)
    return plain_text(value) if isinstance(value, str | list | dict) else spelled(value, _name_of(node).forms)


def _status(record: Record, depth: int) -> Iterator[_Line]:
    yield depth, f"<?elog{attributes_of({'source': record.get('_source'), 'status': record.get('_status')})}?>"
    for problem in record.get("_problems", ()):
        details = {name: problem.get(name) for name in ("code", "field", "message", "why")}
        yield depth, f"<?elog-problem{attributes_of(details)}?>"
