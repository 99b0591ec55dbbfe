"""What a browser is told not to load."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from elog.errors import UsageError

_KINDS = {"images": "Image", "scripts": "Script", "styles": "Stylesheet", "fonts": "Font"}


def check_blocks(blocks: Iterable[str]) -> None:
    for block in blocks:
        if not isinstance(block, str) or not (block in _KINDS or "*" in block or "://" in block):
            raise UsageError(f"block {', '.join(_KINDS)}, or URLs as in `*/ads/*`, not `{block}`")


def is_blocked(blocks: Iterable[str], url: str, kind: str) -> bool:
    """`kind` is Chromium's name for it. In a pattern only `*` is special, as URLs are full of `?` and `[`."""
    return any(
        _KINDS[block] == kind if block in _KINDS else fnmatchcase(url, block.replace("[", "[[]").replace("?", "[?]"))
        for block in blocks
    )
