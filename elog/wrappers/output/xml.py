"""Records as one XML document."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, BinaryIO, Self
from xml.parsers import expat

from elog.engine.model import Model
from elog.wrappers.output.rows import ShapeNode, distinct_names, resolve, walk
from elog.wrappers.output.serialization import plain_text, to_json
from elog.wrappers.output.writers import Record, Writer

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_OPENING = b'<?xml version="1.0" encoding="UTF-8"?>\n<records xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">\n'


def element_names(top: Sequence[ShapeNode]) -> dict[ShapeNode, str]:
    """A field's key if that is an XML name, or else the nearest name that none of its siblings has."""
    names: dict[ShapeNode, str] = {}
    for siblings in (top, *(node.children for node in walk(top))):
        nearest = {node.key: _nearest_name(node.key) for node in siblings}
        wishes = [(name, name == key) for key, name in nearest.items()]
        names.update(zip(siblings, distinct_names(wishes, "_"), strict=True))
    return names


def escape_text(text: str) -> str:
    """XML has no way to write most control characters, so they become U+FFFD."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#13;")
    return NOT_IN_XML.sub("\ufffd", text)


def escape_attribute(text: str) -> str:
    return escape_text(text).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")


def _nearest_name(key: str) -> str:
    name = "".join(character if _is_name(f"a{character}a") else "_" for character in key)
    return name if _is_name(name) and not name.startswith("_") else f"field_{name.lstrip('_')}"


@cache
def _is_name(text: str) -> bool:
    """Asks expat, which follows the older and stricter edition of XML that schema validators follow too."""
    if re.search(r"""[\s:/<>"'=]""", text) or NOT_IN_XML.search(text):
        return False
    try:
        expat.ParserCreate().Parse(f"<{text}/>", True)
    except expat.ExpatError:
        return False
    return True


class XmlWriter(Writer):
    def __init__(self, model: Model, stream: BinaryIO, indent: bool) -> None:
        self._top = resolve(model)
        self._names = element_names(self._top)
        self._stream = stream
        self._indent = indent

    def __enter__(self) -> Self:
        self._stream.write(_OPENING)
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *details: object) -> None:
        if exception_type is None:
            self._stream.write(b"</records>\n")
            self._stream.flush()

    def write(self, record: Record) -> None:
        lines = self._lines(record)
        if self._indent:
            text = "".join(f"{'  ' * depth}{line}\n" for depth, line in lines)
        else:
            text = "".join(line for _, line in lines) + "\n"
        self._stream.write(text.encode())
        self._stream.flush()

    def _lines(self, record: Record) -> Iterator[tuple[int, str]]:
        status = record.get("_status", "success")
        # XML Schema 1.0 cannot pick a type by an ordinary attribute, and only a success has its required fields.
        schema_type = "complete" if status == "success" else "partial"
        attributes = attributes_of({"source": record.get("_source"), "status": status, "xsi:type": schema_type})
        yield 1, f"<record{attributes}>"
        yield from self._fields(record)
        if record.get("_problems"):
            yield 2, "<_problems>"
            for problem in record["_problems"]:
                attributes = attributes_of({name: problem.get(name) for name in ("code", "field", "why")})
                yield 3, f"<problem{attributes}>{escape_text(problem['message'])}</problem>"
            yield 2, "</_problems>"
        yield 1, "</record>"

    def _fields(self, record: Record) -> Iterator[tuple[int, str]]:
        # A stack, as a thread may be deeper than Python's own.
        open_elements = [("", _instances(self._top, record))]
        while open_elements:
            depth = len(open_elements) + 1
            instance = next(open_elements[-1][1], None)
            if instance is None:
                name, _ = open_elements.pop()
                if name:
                    yield depth - 1, f"</{name}>"
                continue
            node, value = instance
            name = self._names[node]
            tag = name if name == node.key else name + attributes_of({"key": node.key})
            if value is None:
                yield depth, f'<{tag} xsi:nil="true"/>'
            elif node.kind != "value":
                yield depth, f"<{tag}>"
                open_elements.append((name, _instances((node.target or node).children, value)))
            else:
                if node.type == "price":
                    tag += attributes_of({"currency": value.get("currency")})
                    value = value["amount"]
                text = to_json(value) if node.type == "json" else plain_text(value)
                yield depth, f"<{tag}>{escape_text(text)}</{name}>"


def _instances(nodes: Sequence[ShapeNode], data: Mapping[str, Any]) -> Iterator[tuple[ShapeNode, Any]]:
    for node in nodes:
        value = data.get(node.key)
        if value is not None:
            for item in value if node.field.repeats else [value]:
                yield node, item


def attributes_of(values: Mapping[str, str | None]) -> str:
    return "".join(f' {name}="{escape_attribute(value)}"' for name, value in values.items() if value is not None)
