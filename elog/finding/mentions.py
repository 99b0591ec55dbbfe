"""How a page writes the numbers, prices and dates that stand within its longer texts."""

import re
from collections.abc import Iterator
from typing import Any

from elog.builtins.registry import Catalog
from elog.dom.objects import text_of
from elog.dom.paths import parts_of
from elog.finding.outline import Outline
from elog.values.concepts import CONCEPTS

_TYPES = Catalog().types
_CONCEPT_OF_TYPE = {"int": "number", "number": "number", "price": "price", "date": "date", "datetime": "date"}
_MAX_TEXT = 600


def mentions(page: Outline, type_name: str) -> Iterator[tuple[str, Any]]:
    """Each as it is written, and as the type reads it."""
    concept = next((one for one in CONCEPTS if one.name == _CONCEPT_OF_TYPE.get(type_name)), None)
    for text, node in {page.text(node): node for node in page.texts}.items() if concept else ():
        if concept and len(text) <= _MAX_TEXT and re.search(r"\d", text):
            spans = [(found.start, found.end) for found in concept.find(text, page.doc.lang)]
            for part in parts_of(page.object(node), spans):
                if (value := _TYPES[type_name].read(part)) is not None:
                    yield text_of(part), value
