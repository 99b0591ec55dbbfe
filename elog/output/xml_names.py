"""Element names for keys, and text that XML can hold."""

import re
from collections.abc import Sequence
from functools import cache
from xml.parsers import expat

from elog.output.shape import ShapeNode, distinct_names, walk

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def element_names(top: Sequence[ShapeNode]) -> dict[ShapeNode, str]:
    """A field's key if that is an XML name, or else the nearest name that none of its siblings has."""
    names: dict[ShapeNode, str] = {}
    for siblings in (top, *(node.children for node in walk(top))):
        wishes = [(name := _nearest_name(node.key), name == node.key) for node in siblings]
        names.update(zip(siblings, distinct_names(wishes, "_"), strict=True))
    return names


def escape_text(text: str) -> str:
    """XML has no way to write most control characters, so they become U+FFFD."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#13;")
    return NOT_IN_XML.sub("\ufffd", text)


def escape_attribute(text: str) -> str:
    return escape_text(text).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")


def _nearest_name(key: str) -> str:
    name = "".join(character if _is_name(f"a{character}a") else "_" for character in key)
    return name if _is_name(name) and not name.startswith("_") else f"field_{name.lstrip('_')}"


@cache
def _is_name(text: str) -> bool:
    """Asks expat, which follows the older and stricter edition of XML that schema validators follow too."""
    if re.search(r"""[\s:/<>"'=]""", text) or NOT_IN_XML.search(text):
        return False
    try:
        expat.ParserCreate().Parse(f"<{text}/>", True)
    except expat.ExpatError:
        return False
    return True
