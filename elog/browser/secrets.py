"""Keeps passwords out of messages and of the cache."""

import json
import re
from urllib.parse import quote, quote_plus

HIDDEN = "***"
_NAME = re.compile(r"pass(?:word|wd|phrase)|secret|token", re.IGNORECASE)


def is_secret_name(name: str) -> bool:
    return _NAME.search(name) is not None


class TypedSecrets:
    def __init__(self) -> None:
        self._forms: tuple[str, ...] = ()

    def add(self, secret: str) -> None:
        """In each form that a page or Python gives it."""
        in_form = quote_plus(secret, safe="*").replace("~", "%7E")
        quoted = quote(secret, safe="!'()*"), quote_plus(secret), in_form
        escaped = json.dumps(secret, ensure_ascii=False)[1:-1], repr(secret)[1:-1]
        self._forms = tuple(sorted({*self._forms, secret, *quoted, *escaped} - {""}, key=len, reverse=True))

    def hide(self, text: str) -> str:
        """Only as a word of its own, or a short password would leave telling gaps all over."""
        for form in self._forms:
            text = re.sub(rf"(?:(?<![^\W_])|(?<=%[0-9A-F]{{2}})){re.escape(form)}(?![^\W_])", HIDDEN, text)
        return text
