"""Which values of a request are secrets, by their names, and what stands in their place."""

import re
from collections.abc import Iterable
from urllib.parse import unquote_plus

HIDDEN = "(hidden)"
Pairs = tuple[tuple[str, str], ...]

_SHORT = 8
_PART = re.compile(r"[ =]([^\s;=]++=*+)(?=[;\s]|\Z)")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET = re.compile(
    r"token|secret|passw(?:or)?d|passphrase|[cx]srf|nonce|credential|cookie|signature|authori[sz]ation|authenticat"
    r"|(?:api|app|access|auth|private|client)key|sess(?:ion)?id|\b(?:o?auth|key|pass|pwd|jwt|session|sig|appid)\b"
)
_NO_SECRET = re.compile(
    r"page|paging|pagination|next|prev|cursor|continu|scroll|\b(?:after|before|start|sort|search|partition|row)\b"
)
"""APIs call their cursors tokens and keys too."""


def is_secret(name: str) -> bool:
    """Whether a header, a query parameter or a JSON key of this name tells who asks, and not what for."""
    words = " ".join(_WORD.findall(name)).lower()
    return bool(_SECRET.search(words)) and not _NO_SECRET.search(words)


def hide(text: str, secrets: Iterable[str]) -> str:
    """Also their parts, such as the token after `Bearer`. A short one is hidden only where it stands alone."""
    for secret in secrets:
        for part in (secret, *_PART.findall(secret)):
            if part and part in text:
                alone = rf"(?<!\w){re.escape(part)}(?!\w)"
                text = re.sub(alone, HIDDEN, text) if len(part) < _SHORT else text.replace(part, HIDDEN)
    return text


def hide_query(url: str) -> tuple[str, Pairs]:
    """The URL with its secret parameters hidden, and those parameters."""
    address, mark, query = url.partition("?")
    shown, secrets = [], []
    for part in query.split("&"):
        name, _, value = part.partition("=")
        is_hidden = bool(value) and is_secret(unquote_plus(name))
        if is_hidden:
            secrets.append((unquote_plus(name), unquote_plus(value)))
        shown.append(f"{name}={HIDDEN}" if is_hidden else part)
    return address + mark + "&".join(shown), tuple(secrets)
