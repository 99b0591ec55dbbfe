"""The zip of XML parts that XLSX and DOCX files are."""

import codecs
import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from lxml import etree

from elog.errors import InputError, LimitError
from elog.io.inputs.pages import COMPOUND_MAGIC
from elog.limits import Limits

_ENTITY = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|#\w+);)")
_SAFE: dict[str, Any] = {"encoding": "utf-8", "resolve_entities": False, "load_dtd": False, "no_network": True}
_CONTENT_TYPES = "[content_types].xml"
_ENCRYPTED = "the Office file is encrypted; save a copy without the password"
_UNSUPPORTED = "this is a zip archive, but not an XLSX or DOCX file"


@dataclass(frozen=True, slots=True)
class Relationship:
    kind: str
    target: str
    """A part's name or, for a hyperlink, a URL."""


class Package:
    """Raises InputError or LimitError, now and from each method."""

    def __init__(self, data: bytes, limits: Limits, outer: "Package | None" = None) -> None:
        """One that is embedded in `outer` counts against the same limit."""
        if data.startswith(COMPOUND_MAGIC):
            if "EncryptedPackage".encode("utf-16-le") in data:
                raise InputError(_ENCRYPTED)
            raise InputError(
                "this is an XLS or DOC file of the old binary kind, or an encrypted one; save it as XLSX or DOCX"
            )
        with as_damage():
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._parts = {info.filename.replace("\\", "/").lower(): info for info in self._zip.infolist()}
        self._limit = self._room = limits.max_bytes
        self._outermost: Package = outer._outermost if outer else self
        self.main = self.related("", "officeDocument") or ""
        if not self.main.endswith(".xml"):
            raise InputError(_UNSUPPORTED)
        self.root = self.tree(self.main)
        self.kind = etree.QName(self.root).localname
        if self.kind not in ("workbook", "document"):
            raise InputError(_UNSUPPORTED)

    def unpacked(self, part: str) -> bytes:
        """Each reading counts against the limit, as one part may be named many times."""
        info = self._parts.get(part.lower())
        if info is None:
            raise InputError(f"the Office file is damaged: it lacks its part {part!r:.80}")
        if info.flag_bits & 1:
            raise InputError(_ENCRYPTED)
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("the Office file is damaged: it is compressed in a way that Office does not use")
        self._outermost._room -= info.file_size
        if self._outermost._room < 0:
            raise LimitError(f"the document unpacks to more than {self._limit:,} bytes", "max_bytes")
        with as_damage(), self._zip.open(info) as stream:
            # With a size, no more than this is inflated, whatever the data holds.
            return stream.read(info.file_size + 1)

    def read(self, part: str) -> bytes:
        """An XML part, as UTF-8."""
        data = self.unpacked(part)
        with as_damage():
            # The standard allows one encoding besides UTF-8, and only with its mark.
            if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                data = data.decode("utf-16").encode()
        # No entity reference reaches the parser, so none can read a file or expand a billion times.
        return _ENTITY.sub(b"&amp;", data) if b"<!DOCTYPE" in data else data

    def tree(self, part: str) -> Any:
        with as_damage():
            return etree.fromstring(self.read(part), etree.XMLParser(remove_comments=True, remove_pis=True, **_SAFE))

    def media_type(self, part: str) -> str:
        """Empty if the package does not say."""
        listing = self.tree(_CONTENT_TYPES) if _CONTENT_TYPES in self._parts else ()
        types = {entry.get("PartName", entry.get("Extension", "")).lower(): entry for entry in listing}
        entry = types.get(f"/{part.lower()}", types.get(part.lower().rpartition(".")[2], {}))
        return str(entry.get("ContentType", "")).lower()

    def relationships(self, part: str) -> dict[str, Relationship]:
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        found = {}
        for entry in self.tree(listing) if listing.lower() in self._parts else ():
            kind, target = entry.get("Type", "").rpartition("/")[2], entry.get("Target", "")
            if kind != "hyperlink":
                target = posixpath.normpath(posixpath.join("/", folder, unquote(target))).lstrip("/")
            found[entry.get("Id", "")] = Relationship(kind, target)
        return found

    def related(self, part: str, kind: str) -> str | None:
        return next((entry.target for entry in self.relationships(part).values() if entry.kind == kind), None)


def elements(data: bytes, *names: str) -> Iterator[Any]:
    """Each element is thrown away once it has been looked at, so a large sheet is never a large tree."""
    for _, element in etree.iterparse(io.BytesIO(data), tag=[f"{{*}}{name}" for name in names], **_SAFE):
        yield element
        element.clear()
        while element.getprevious() is not None:
            del element.getparent()[0]


def relationship_id(element: Any) -> str:
    """The `r:id`, whose namespace differs between the two editions of the standard."""
    return next((value for name, value in element.items() if name.endswith("relationships}id")), "")


@contextmanager
def as_damage() -> Iterator[None]:
    """For code that trusts the structure of a file."""
    try:
        yield
    except etree.XMLSyntaxError as error:
        raise InputError(f"the Office file is damaged: its XML is not well-formed ({error.msg})") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
        raise InputError("the Office file or zip archive is damaged or cut off") from None
    except (ValueError, LookupError, ArithmeticError) as error:
        raise InputError(f"the Office file is damaged: it holds an invalid value ({error!s:.80})") from None
