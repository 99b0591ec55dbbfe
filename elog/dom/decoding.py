"""What a page's bytes are, and which characters they spell."""

import codecs
import re

import turbohtml
from turbohtml.detect import detect  # the import also registers the whatwg-* codecs

from elog.errors import InputError

_BOMS = ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16le"), (codecs.BOM_UTF16_BE, "utf-16be"))
_SIGNATURES = {
    "%PDF-": "a PDF file",
    "PK\x03\x04": "a zip archive or an Office document",
    "\x89PNG": "a PNG image",
    "GIF8": "a GIF image",
    "\xff\xd8\xff": "a JPEG image",
    "\x1f\x8b": "gzip data",
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_XML_ENCODING = re.compile(r"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
_FOREIGN_WORD = re.compile(rb"[\x80-\x9f\xa1-\xff]{3}")
_ASCII = bytes(range(128))
HEAD_SIZE = 4096


def head_of(content: str | bytes) -> str:
    """The start of a page, good enough to tell its kind. Raises InputError where it is no page at all."""
    if isinstance(content, str):
        head = content[:HEAD_SIZE].removeprefix("\ufeff")
    else:
        bom, encoding = next((pair for pair in _BOMS if content.startswith(pair[0])), (b"", "latin-1"))
        head = content[len(bom) : HEAD_SIZE].decode(encoding, "ignore")
    if not head.strip() and (len(content) <= HEAD_SIZE or not content.strip()):
        raise InputError("the page is empty")
    if head[:1] != "<":
        for signature, kind in _SIGNATURES.items():
            if head.startswith(signature):
                raise InputError(f"this is {kind}, not HTML or XML")
    sample = head[:256]
    if len(_CONTROL.findall(sample)) > 1 + len(sample) // 25:
        raise InputError("this is binary data, not HTML or XML")
    return head


def parse_bytes(content: bytes, content_type: str | None) -> turbohtml.Document:
    """Follows a browser: byte order mark, header, `<meta>`, XML declaration, valid UTF-8, and last a guess."""
    tree = _parse(content, _known(_CHARSET.search(content_type or "")))
    if tree.encoding_confidence == "certain" or content.isascii():
        return tree
    better = _known(_XML_ENCODING.match(content[:200].decode("latin-1")))
    if not better and tree.encoding != "UTF-8":
        better = _guess(content)
    return _parse(content, better) if better and better.lower() != (tree.encoding or "").lower() else tree


def decode(content: str | bytes, content_type: str | None, *, is_xml: bool = False) -> str:
    if isinstance(content, str):
        return content.removeprefix("\ufeff")
    for bom, encoding in _BOMS:
        if content.startswith(bom):
            return content[len(bom) :].decode(encoding, "replace")
    # The start of a page mostly settles it, which saves parsing all of it twice. In XML, a `<meta>` is only content.
    start = content[:HEAD_SIZE]
    stated = _known(_CHARSET.search(content_type or ""))
    if is_xml:
        tree = _parse(b"", stated or _known(_XML_ENCODING.match(start.decode("latin-1"))) or _undeclared(content))
    elif (tree := _parse(start, stated)).encoding_confidence != "certain":
        tree = parse_bytes(content, content_type)
    return content.decode(f"whatwg-{tree.encoding}")


def _parse(content: bytes, encoding: str | None) -> turbohtml.Document:
    return turbohtml.parse(content, encoding=encoding, allow_declarative_shadow_roots=False)


def _known(label: re.Match[str] | None) -> str | None:
    """A browser ignores a charset that it does not know. A declaration read as ASCII cannot be in UTF-16."""
    if label is None or (label.re is _XML_ENCODING and label[1].lower().startswith("utf-16")):
        return None
    try:
        return _parse(b"", label[1]).encoding
    except LookupError:
        return None


def _undeclared(content: bytes) -> str:
    return _guess(content) or "windows-1252"


def _guess(content: bytes) -> str | None:
    high = content.translate(None, _ASCII)
    # UTF-8 with a stray byte, or cut off within a character, is still UTF-8.
    as_utf8 = content.decode("utf-8", "replace")
    if as_utf8.count("\ufffd") * 10 <= len(high):
        return "utf-8"
    # On a few lone bytes the detector guesses wildly: it reads "£5" as Polish.
    if _FOREIGN_WORD.search(content) or len(set(high)) >= 5:
        return detect(content).encoding
    return None
