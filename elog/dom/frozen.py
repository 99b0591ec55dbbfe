"""Reads a browser's live tree back from the markup that `freeze.js` writes.

Scripts build trees that no HTML parses to, such as a `div` in a `p`, or a `tr` right in its `table`. So tags go through
the parser under names that mean nothing to it, and get their own back afterwards. In this markup, every element is
closed, and every `<` outside a comment starts a tag.
"""

import re
from contextlib import suppress
from typing import Any

import turbohtml

from elog.errors import InputError

MARK = "<!--elog frozen "
FORMAT = 1
CONTENT_TYPE = "text/html; charset=utf-8"
_PREFIX = "x-"
_START = re.compile(re.escape(MARK) + r"(\d+)-->(\s*<!doctype html>\s*<html[^<>]*>)")
_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(/?)([A-Za-z][^\s/<>]*+)([^<>]*+)>", re.DOTALL)
_KEPT = ("template", "svg", "math")
"""They move nothing, and tell the parser what their content is."""


class Neutral:
    def __init__(self, markup: str) -> None:
        if not (start := _START.match(markup)):
            raise InputError("the start of this frozen page is damaged")
        if start[1] != str(FORMAT):
            raise InputError(f"a newer Elog froze this page, in format {start[1][:9]}; this one reads format {FORMAT}")
        self._names: dict[str, str] = {}
        self.text = start[2] + _TAG.sub(self._renamed, markup[start.end() :].rstrip().removesuffix("</html>"))

    def _renamed(self, tag: re.Match[str]) -> str:
        slash, name, rest = tag.groups()
        if name is None or name in _KEPT:
            return tag[0]
        self._names[neutral := _PREFIX + name.lower()] = name
        return f"<{neutral}{rest[:-1]}></{neutral}>" if rest.endswith("/") else f"<{slash}{neutral}{rest}>"

    def turbo_tree(self) -> turbohtml.Document:
        tree = turbohtml.parse(self.text, allow_declarative_shadow_roots=False)
        for implied in tree.select("html > head, html > body"):
            implied.unwrap()
        for node in list(tree.descendants):
            if type(node) is turbohtml.Element and node.tag in self._names:
                node.tag = self._names[node.tag]
        return tree

    def restore_lxml(self, root: Any) -> Any:
        for implied in root.xpath("head | body"):
            root[(place := root.index(implied)) : place + 1] = list(implied)
        for element in root.iter("*"):
            with suppress(ValueError):  # a name that lxml refuses stays neutral
                element.tag = self._names.get(element.tag, element.tag).lower()
        return root
