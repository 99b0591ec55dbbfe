"""Hands an XML Schema and its includes to the xmlschema library, which itself opens no file and no URL."""

import io
import os
import re
import warnings
from typing import Any
from urllib.error import URLError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import OpenerDirector
from xml.parsers import expat

import xmlschema

from elog.engine.diagnostics import Source, Span
from elog.engine.schemas.declarations import SchemaError, SchemaFiles

XS = "http://www.w3.org/2001/XMLSchema"
_REFERENCES = {f"{XS} {name}" for name in ("include", "import", "redefine", "override")}
_BUILT_IN = (XS, f"{XS}-instance", "http://www.w3.org/XML/1998/namespace")
_FOLDER = "/elog-schema/"
"""What the library takes for the schema's folder."""
_MAX_DEPTH = 200
_OPENING = re.compile(r"""</?[^\s/>]++(?:(?>"[^"]*"|'[^']*'|[^>"'])*?\s(?:name|ref)\s*=\s*["']([^"']+))?""")


class _File:
    def __init__(self, source: Source) -> None:
        self.source = source
        # It is text by now, whichever encoding it declares. Its declaration may also have slipped down a line.
        declaration = re.match(r"\s*<\?xml\s[^>]*>", source.text)
        text = re.sub(r"\S", " ", declaration[0]) + source.text[declaration.end() :] if declaration else source.text
        self.content = text.encode(errors="replace")
        self.starts: list[int] = []
        """Of its elements, in bytes."""
        self.references: list[tuple[str, Span]] = []
        self._depth = 0
        self._parser = parser = expat.ParserCreate(namespace_separator=" ")
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.EntityDeclHandler = self._refuse_entity
        try:
            parser.Parse(self.content, True)
        except expat.ExpatError as error:
            message = f"this is not well-formed XML: {expat.ErrorString(error.code)}"
            raise SchemaError(message, self.span_at(parser.ErrorByteIndex)) from None

    def span_at(self, offset: int) -> Span:
        """Of the name that the tag there declares, or else of the tag's own."""
        is_ascii = len(self.content) == len(self.source.text)
        start = max(offset, 0) if is_ascii else len(self.content[: max(offset, 0)].decode(errors="ignore"))
        tag = _OPENING.match(self.source.text, start)
        return Span(self.source, *(tag.span(1 if tag[1] else 0) if tag else (start, start + 1)))

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        offset = self._parser.CurrentByteIndex
        if not self.starts and name != f"{XS} schema":
            hint = f"its outermost element must be `schema`, in the namespace {XS}"
            raise SchemaError("this is no XML Schema", self.span_at(offset), hint)
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise SchemaError(f"this nests more than {_MAX_DEPTH} levels deep", self.span_at(offset))
        self.starts.append(offset)
        if name in _REFERENCES and "schemaLocation" in attributes and attributes.get("namespace") not in _BUILT_IN:
            self.references.append((attributes["schemaLocation"].strip(), self.span_at(offset)))

    def _end(self, name: str) -> None:
        self._depth -= 1

    def _refuse_entity(self, name: str, *details: object) -> None:
        span = self.span_at(self.content.rfind(b"<!ENTITY", 0, self._parser.CurrentByteIndex + 8))
        raise SchemaError(f"a schema may declare no entity, and `{name}` is one", span, "write its text in its place")


class XsdFiles(OpenerDirector):
    def __init__(self, files: SchemaFiles) -> None:
        super().__init__()
        self._main = files.main
        self._by_path: dict[str, _File] = {}
        self._offsets: dict[Any, tuple[_File, int]] = {}
        pending = [files.main]
        for source in pending:
            if self._path(source) not in self._by_path:
                self._by_path[self._path(source)] = file = _File(source)
                pending += [files.open(location, span) for location, span in file.references]

    def _path(self, source: Source) -> str:
        return _FOLDER + os.path.relpath(source.name, os.path.dirname(self._main.name) or ".").replace(os.sep, "/")

    def _file(self, url: Any) -> _File | None:
        parts = urlsplit(str(url))
        return self._by_path.get(unquote(parts.path)) if parts.scheme == "file" else None

    def open(self, fullurl: Any, data: Any = None, timeout: float | None = None) -> io.BytesIO:
        file = self._file(fullurl)
        if file is None:
            raise URLError("it is not among the schema's files")
        return io.BytesIO(file.content)

    def load(self) -> Any:
        """As XML Schema 1.1, which takes in 1.0."""
        url = f"file://{quote(self._path(self._main))}"
        try:
            with warnings.catch_warnings(action="ignore"):
                schema = xmlschema.XMLSchema11(url, opener=self, allow="local", defuse="never", use_fallback=False)
        except xmlschema.XMLSchemaException as error:
            message = str(getattr(error, "message", error)).strip().partition("\n")[0].rstrip(":.")
            self._index(getattr(error, "source", None))
            span = self.span(getattr(error, "elem", None))
            raise SchemaError(f"this is not a valid XML Schema: {message}", span) from None
        except RecursionError:
            raise SchemaError("this schema's definitions nest too deep", self.span(None)) from None
        for one in schema.maps.iter_schemas():
            self._index(one.source)
        return schema

    def _index(self, resource: Any) -> None:
        file = self._file(getattr(resource, "url", None))
        if file:
            self._offsets.update(
                (node, (file, at)) for node, at in zip(resource.root.iter(), file.starts, strict=False)
            )

    def span(self, element: Any, otherwise: Span | None = None) -> Span:
        """`otherwise` is for what XML Schema itself defines."""
        if element not in self._offsets:
            return otherwise or Span(self._main, 0, 0)
        file, offset = self._offsets[element]
        return file.span_at(offset)
