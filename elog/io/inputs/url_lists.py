"""Files that list URLs, as people type them or save them from a spreadsheet."""

import re
from collections.abc import Iterator

from elog.engine.dom.parser import decode
from elog.engine.values.urls import is_url
from elog.errors import InputError
from elog.text import clean

HEAD_SIZE = 8192
_NEVER = (".html", ".htm", ".xhtml", ".xml", ".rss", ".atom", ".json", ".js", ".pdf", ".docx", ".xlsx", ".xlsm")
_MOST_HEADINGS = 4
_OTHER_FORMAT = re.compile(r"\s*(?:<(?!https?://)|[{\[]|%PDF-|PK\x03)", re.IGNORECASE)
_COMMENT = re.compile(r"(?:^|\s)#(?:\s.*)?$|^#.*|^```.*|^sep=.$")
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")
_BEFORE_NEXT = re.compile(r"""(?<![,;\s])[,;]*+\s[,;\s]*+(?=["'<]?https?://)""", re.IGNORECASE)
_WITHOUT_SCHEME = re.compile(
    r"(?:\w+:/+)?(?:[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}|localhost|\d+(?:\.\d+){3})(?::\d+)?(?:/\S*)?"
)
_CELLS = re.compile(r"""[^,;\s]["']?[,;\t]["']?[^,;\s]""")
_QUOTES = {'"': '"', "'": "'", "<": ">", "“": "”"}


def is_url_list(name: str, head: bytes) -> bool:
    """By a file's name and its start. A table with a second column stays a table."""
    name = name.lower().removesuffix(".gz")
    if name.endswith(_NEVER) or not re.search(rb"[./]", head):
        return False
    text = decode(head.rpartition(b"\n")[0] if len(head) >= HEAD_SIZE and b"\0" not in head else head, None)
    if _OTHER_FORMAT.match(text):
        return False
    lines = [line for _, line in _lines(text)]
    start = _start_of(lines)
    body = lines[start:]
    if not body or start > _MOST_HEADINGS or (start and _CELLS.search(lines[start - 1])):
        return False
    if name.endswith((".csv", ".tsv")):
        has_cells = any(re.search(r"[,;\t]", re.sub(r'^"[^"]*"', "", line)) for line in body)
        return not has_cells and is_url(_entries(body[0])[0])
    return 2 * sum(map(_is_address, body)) >= len(body)


def urls_in(name: str, content: bytes) -> Iterator[str | InputError]:
    """Each URL, and an error for each line below the headings that is none."""
    lines = list(_lines(decode(content, None)))
    for number, line in lines[_start_of([line for _, line in lines]) :]:
        for entry in _entries(line):
            # The line is not repeated, as it may hold a password.
            if not is_url(entry):
                yield InputError(f"{name}, line {number}: write a URL that starts with http:// or https://")
            elif " " in entry:
                yield InputError(f"{name}, line {number}: text follows the URL; put # before it, or %20 for a space")
            else:
                yield entry


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments, bullets and empty cells."""
    for number, line in enumerate(text.removesuffix("\x1a").splitlines(), 1):
        cells = filter(None, map(clean, line.split("\t")))
        line = _BULLET.sub("", _COMMENT.sub("", "\t".join(cells)).strip(",; \t"))
        if line.strip('",; '):
            yield number, line


def _entries(line: str) -> list[str]:
    parts = (part.replace("\t", " ") for part in _BEFORE_NEXT.split(line))
    return [part[1:-1].strip() if len(part) > 1 and _QUOTES.get(part[0]) == part[-1] else part for part in parts]


def _is_address(line: str) -> bool:
    first = _entries(line)[0]
    return is_url(first) or _WITHOUT_SCHEME.fullmatch(first) is not None


def _start_of(lines: list[str]) -> int:
    return next((position for position, line in enumerate(lines) if _is_address(line)), len(lines))
