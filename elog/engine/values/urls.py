"""Links, resolved by the WHATWG URL standard."""

import re
from functools import cache, lru_cache
from urllib.parse import quote

# The plain forms, which the standard leaves as they are: nothing to escape, no dot segment, no default port, and a
# lower-case host that is neither an IP address nor Punycode.
_ORIGIN = r"https?://(?>(?!xn--)[a-z0-9-]++\.)*+(?!xn--)[a-z][a-z0-9-]*+(?::[1-9][0-9]{3})?"
_SEGMENT = r"(?!\.|%2[eE])[A-Za-z0-9._~!$&()*+,;=:@%-]*+"
_PATH = rf"(?>/{_SEGMENT})++"
_TAIL = r"(?:\?[A-Za-z0-9._~!$&()*+,;=:@%/?\[\]-]*+)?(?:#[A-Za-z0-9._~!$&()*+,;=:@%/?-]*+)?"
_PLAIN_BASE = re.compile(rf"({_ORIGIN})({_PATH})?{_TAIL}")
_ROOTED, _ABSOLUTE = rf"(?!//){_PATH}", _ORIGIN + _PATH
_RELATIVE = rf"(?=[A-Za-z0-9_])(?![^:/?#\n]*+:){_SEGMENT}(?:{_PATH})?"
_PLAIN_LINK = rf"(?:(?P<rooted>{_ROOTED})|(?P<absolute>{_ABSOLUTE})|(?P<parents>(?>\.\./)*+){_RELATIVE}){_TAIL}"
_PLAIN_LINES = [rf"(?>{form}{_TAIL}\n)*+" for form in (_ROOTED, _RELATIVE, _ABSOLUTE)]
_compiled = cache(re.compile)
"""On first use: compiling them all would slow every start."""
_CREDENTIALS = re.compile(r"\A(\s*https?://+)[^/?#\\]*@", re.IGNORECASE)
_QUERY = r"(?is)\A((?:https?:|ftp:|(?![a-z][a-z\d+.-]*:))[^?#]*\?)([^#]*)"
# A URL ends at white space, so it may hold commas, but not end with one. Its descriptors end at a comma.
_CANDIDATE = r"(?a)[\s,]*+(\S*[^\s,])(?:,+|((?>(?:[^,(]+|\([^)]*\)?)*)))"
_DESCRIPTORS = r"(?a)\s*(?:(\d{1,9})w(?:\s+\d+h)?|(\d{0,9}\.?\d{1,9})x)?\s*"
_SURROGATE = re.compile("[\ud800-\udfff]")


def resolve_url(text: str, base: str | None) -> str | None:
    """The absolute URL that a browser makes of a link, or None where it fails. With no usable base, the link itself."""
    if not base:
        return text.strip()
    directories = _directories(base)
    link = _compiled(_PLAIN_LINK).fullmatch(text) if directories else None
    if link is None:
        return _resolve_by_standard(text, base)
    form = link.lastgroup
    if form == "rooted":
        return directories[-1] + text[1:]
    if form == "absolute":
        return text
    skipped = link.end("parents")
    return directories[min(skipped // len("../"), len(directories) - 1)] + text[skipped:]


def resolve_urls(texts: list[str], base: str | None) -> list[str | None]:
    """A list's links are mostly of one plain form, which one match can tell."""
    directories, lines = _directories(base) if base else (), "\n".join([*texts, ""])
    if directories and lines.count("\n") == len(texts):
        for form, start in zip(_PLAIN_LINES, (directories[-1][:-1], directories[0], ""), strict=True):
            if _compiled(form).fullmatch(lines):
                return [start + text for text in texts]
    return [resolve_url(text, base) for text in texts]


def with_query_in(link: str, codec: str) -> str:
    """A browser encodes a link's query as its page is encoded, though the rest in UTF-8."""

    def escaped(letter: re.Match[str]) -> str:
        return quote(letter[0].encode(codec, "xmlcharrefreplace"))

    return re.sub(_QUERY, lambda parts: parts[1] + re.sub(r"[^\0-\x7f]", escaped, parts[2]), link)


def largest_in_srcset(srcset: str) -> str:
    """The widest or densest of the candidates, parsed as the HTML standard says. Empty if none is valid."""
    sizes: dict[str, tuple[int, float]] = {}
    for url, descriptors in re.findall(_CANDIDATE, srcset.rstrip(", \t\n\r\f")):
        size = re.fullmatch(_DESCRIPTORS, descriptors)
        if size:
            sizes[url] = int(size[1] or 0), float(size[2] or 1)
    return max(sizes, key=sizes.__getitem__, default="")


def is_url(text: str) -> bool:
    """Whether it names a page to fetch."""
    return text[:8].lower().startswith(("http://", "https://"))


def without_credentials(url: str) -> str:
    return _CREDENTIALS.sub(r"\1", url) if "@" in url else url


@lru_cache(maxsize=128)
def _directories(base: str) -> tuple[str, ...]:
    """A plain base's directory and each one above it, up to the root. Empty for any other base."""
    match = _PLAIN_BASE.fullmatch(base) if len(base) <= 2000 else None
    if match is None:
        return ()
    origin, path = match[1], match[2] or "/"
    return tuple(origin + path[: end + 1] for end in reversed(range(len(path))) if path[end] == "/")


def _resolve_by_standard(text: str, base: str) -> str | None:
    from ada_url import check_url, join_url

    try:
        return join_url(base, text)
    except ValueError:
        if _SURROGATE.search(text):
            return _resolve_by_standard(_SURROGATE.sub("\ufffd", text), base)
        return None if check_url(base) else text.strip()
