"""From a form's names and values to the request that carries them."""

import codecs
import re
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from urllib.parse import quote_plus

from elog.builtins.controls import Form, FormEntry
from elog.dom.decoding import parse_bytes
from elog.dom.objects import Element
from elog.page import FormData, Request
from elog.values.urls import resolve_url

Pairs = Sequence[tuple[str, str]]

# Where browsers mean more by a name than Python does, or a name that Python lacks.
_CODECS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "gb2312": "gbk",
    "windows-874": "cp874",
}
_LINE_END = re.compile(r"\r\n?|\n")


def request_for(form: Form, entries: Sequence[FormEntry]) -> Request | None:
    doc, method = form.element.doc, form.setting("method").lower()
    action = form.setting("action").strip()
    url = resolve_url(action, doc.base_url) if action else doc.url or ""
    if url is None or method == "dialog":
        return None
    url, pairs = url.partition("#")[0], [(entry.name, entry.value) for entry in entries]
    charset = charset_for(form.element, pairs)
    open_pairs = [(entry.name, entry.value) for entry in entries if entry.kind != "password"]
    if method == "post":
        content_type, body = encode_body(entries, form.setting("enctype").lower(), charset)
        return Request(url, FormData(url, body, content_type, url_encoded(open_pairs, charset)))
    shown, sent = (f"{url.partition('?')[0]}?{url_encoded(part, charset)}" for part in (open_pairs, pairs))
    return Request(shown, None if shown == sent else FormData(sent))


def charset_for(form: Element, pairs: Pairs) -> str:
    """The form's own, or else its page's."""
    if all(name.isascii() and value.isascii() for name, value in pairs):
        return "utf-8"
    labels = (form.get("accept-charset") or "").replace(",", " ").split()
    if (page := form.doc.page) and isinstance(page.content, bytes):
        tree = parse_bytes(page.content, page.content_type)
        if tree.encoding_confidence == "certain" or not page.content.isascii():
            labels.append(tree.encoding or "")
    for label in labels:
        with suppress(LookupError, ValueError):
            name = codecs.lookup(_CODECS.get(label.lower(), label)).name
            return _CODECS.get(name, name) if "=".encode(name) == b"=" else "utf-8"
    return "utf-8"


def url_encoded(pairs: Pairs, charset: str) -> str:
    def escaped(text: str) -> str:
        return quote_plus(_bytes(text, charset), safe="*").replace("~", "%7E")

    return "&".join(f"{escaped(name)}={escaped(value)}" for name, value in pairs)


def encode_body(entries: Sequence[FormEntry], enctype: str, charset: str) -> tuple[str, bytes]:
    """The Content-Type, and the body."""
    pairs = [(entry.name, entry.value) for entry in entries]
    if enctype == "text/plain":
        return enctype, _bytes("".join(f"{name}={value}\n" for name, value in pairs), charset)
    plain = url_encoded(pairs, charset).encode()
    if enctype != "multipart/form-data":
        return "application/x-www-form-urlencoded", plain
    # No value can hold its own digest, and equal forms stay equal.
    boundary = f"----Elog{sha256(plain).hexdigest()[:32]}"
    parts = "".join(f"--{boundary}\n{_part_headers(entry)}\n\n{entry.value}\n" for entry in entries)
    return f"{enctype}; boundary={boundary}", _bytes(f"{parts}--{boundary}--\n", charset)


def _part_headers(entry: FormEntry) -> str:
    name = _LINE_END.sub("%0D%0A", entry.name).replace('"', "%22")
    no_file = '; filename=""\nContent-Type: application/octet-stream' * (entry.kind == "file")
    return f'Content-Disposition: form-data; name="{name}"{no_file}'


def _bytes(text: str, charset: str) -> bytes:
    return _LINE_END.sub("\r\n", text).encode(charset, "xmlcharrefreplace")
