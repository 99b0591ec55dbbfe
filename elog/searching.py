"""`elog.find`."""

from typing import Any

from elog.converting import convert
from elog.dom.document import Document
from elog.dom.parsing import PARSERS, Parser, adopt_tree, parse_page
from elog.finding import Proposal, propose
from elog.limits import Limits
from elog.page import Tree
from elog.sources.pages import as_page


def find(page: Any, *texts: str, name: str = "item", limit: int = 5, parser: Parser = PARSERS[0]) -> list[Proposal]:
    """Rules that extract these texts and their siblings from a page, the most robust first.

    Raises UsageError, naming the nearest text, where one is not on the page.
    """
    return propose(document_of(page, parser), texts, name=name, limit=limit)


def document_of(page: Any, parser: Parser = PARSERS[0]) -> Document:
    given, limits = as_page(page, None, Limits()), Limits()
    if isinstance(given, Tree):
        return adopt_tree(given.root, given.url, limits)
    return parse_page(convert(given, limits), parser, limits)
