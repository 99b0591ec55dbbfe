"""The HTML, MHT and text files that a Word document embeds, and that Word shows as part of it."""

import email
import mimetypes

import turbohtml
from turbohtml.clean import OnDisallowed, Policy, sanitize

from elog.engine.dom.parser import decode
from elog.engine.dom.text import BLOCKS, UNSEEN
from elog.errors import InputError
from elog.io.inputs.files import decode_text
from elog.io.markup import escaped

_INLINE = {
    "a",
    "b",
    "code",
    "del",
    "em",
    "font",
    "i",
    "ins",
    "s",
    "small",
    "span",
    "strike",
    "strong",
    "sub",
    "sup",
    "u",
}
# As in the rest of a converted document, nothing is left that runs or loads.
_POLICY = Policy(
    tags=(BLOCKS | _INLINE) - {"html", "body", "form", "plaintext"},
    attributes={"*": frozenset({"class", "colspan", "hidden", "href", "id", "lang", "rowspan", "start", "style"})},
    css_properties=frozenset({"display", "text-decoration", "vertical-align", "visibility"}),
    url_schemes=frozenset({"http", "https", "ftp", "mailto", "tel"}),
    on_disallowed_tag=OnDisallowed.STRIP,
    remove_with_content=UNSEEN,
)


def chunk_html(data: bytes, name: str, media_type: str) -> str:
    """Raises InputError for any other kind of file, since leaving it out would lose text in silence."""
    media_type, charset = media_type or mimetypes.guess_type(name)[0] or "unknown", None
    if media_type in ("message/rfc822", "multipart/related"):
        parts = list(email.message_from_bytes(data).walk())
        page = next((part for part in parts if part.get_content_type() == "text/html"), parts[0])
        payload, media_type, charset = (
            page.get_payload(decode=True),
            page.get_content_type(),
            page.get_content_charset(),
        )
        data = payload if isinstance(payload, bytes) else b""
    if media_type in ("text/html", "application/xhtml+xml"):
        markup = decode(data, f"text/html; charset={charset or ''}")
        return sanitize(turbohtml.parse(markup).select("body, frameset")[0].inner_html, _POLICY).strip()
    if media_type == "text/plain":
        lines = map(str.strip, decode_text(data, name).splitlines())
        return "\n".join(f"<p>{escaped(line)}</p>" for line in lines if line)
    cause = f"the document embeds {name!r:.80}, whose type {media_type!r:.80} cannot be read"
    raise InputError(f"{cause}; open the document in Word, and save it")
