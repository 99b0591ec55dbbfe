"""The optional XSLT 1.0 step, which can read no file, write none, and reach no network."""

import io
from collections.abc import Mapping
from functools import lru_cache

from lxml import etree

from elog.adapters.templates import plain_name
from elog.errors import ExtractionError
from elog.model import Model
from elog.output.writer import Record
from elog.output.writers import open_writer

_XSL = "{http://www.w3.org/1999/XSL/Transform}"


class XsltError(ExtractionError):
    code = "dataflow"


@lru_cache(maxsize=32)
def compiled(stylesheet: bytes) -> etree.XSLT:
    try:
        root = etree.fromstring(stylesheet, _parser())
        if root.getroottree().docinfo.doctype:
            raise XsltError("the stylesheet may not have a DOCTYPE")
        # Access control holds while a stylesheet runs, not while it is compiled.
        if next(root.iter(f"{_XSL}include", f"{_XSL}import"), None) is not None:
            raise XsltError("the stylesheet may not include or import another, as file access is off")
        return etree.XSLT(root, access_control=etree.XSLTAccessControl.DENY_ALL)
    except etree.Error as error:
        raise XsltError(f"the stylesheet is not valid XSLT 1.0: {error}") from None


def transformed(stylesheet: bytes, model: Model, record: Record, given: Mapping[str, str]) -> list[dict[str, object]]:
    """Each `<row>` of the output, with its attributes and children as fields. `given` fills `<xsl:param>`."""
    with open_writer("xml", model, stream := io.BytesIO()) as writer:
        writer.write(record)
    try:
        params = {name: etree.XSLT.strparam(value) for name, value in given.items()}
        root = compiled(stylesheet)(etree.fromstring(stream.getvalue(), _parser()), **params).getroot()  # type: ignore[arg-type]
    except (etree.Error, ValueError) as error:
        raise XsltError(f"the stylesheet failed: {error}") from None
    if root is None:
        return []
    if root.getnext() is not None:
        raise XsltError("the stylesheet must put its <row> elements inside one element")
    return [_fields(row) for row in root.iter("{*}row")]


def _fields(row: etree._Element) -> dict[str, object]:
    cells = [(etree.QName(cell).localname, "".join(cell.itertext())) for cell in row.iterchildren("*")]
    return {plain_name(name): text.strip() or None for name, text in (*row.items(), *cells)}


def _parser() -> etree.XMLParser:
    return etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
