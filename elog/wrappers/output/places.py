"""Where in its page a value was found."""

from dataclasses import dataclass, replace

from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Attribute, Value, WebObject
from elog.engine.syntax.printer import quote


@dataclass(frozen=True, slots=True)
class Place:
    """Where in a page a value or a record was found, as `Result.places` gives it."""

    url: str | None
    kind: str
    """element, run, span, attribute or token."""
    xpath: str
    """Selects it from the document node; for a run or a part of a text, the node where that starts."""
    line: int | None
    """The source line of its element's start tag."""
    text: str
    within: tuple[str, ...] = ()
    """For a value in a text that `parse` has read, `xpath` selects that text, and these go on from its document."""


def place_of(instance: object) -> Place | None:
    if not isinstance(instance, WebObject):
        return None
    anchor, doc = instance, instance.doc
    while isinstance(anchor, Value):
        anchor = anchor.source
    path = node_path(doc, anchor.node)
    if isinstance(anchor, Attribute):
        path += (
            f"/@*[local-name()={quote(anchor.key.partition('}')[2])}]" if anchor.key[0] == "{" else f"/@{anchor.key}"
        )
    outer = place_of(doc.origin)
    if outer:
        return replace(outer, kind=instance.kind, text=instance.text, within=(*outer.within, path))
    elements = filter(doc.is_element, (anchor.node, *doc.ancestors(anchor.node)))
    line = next(filter(None, map(doc.line, elements)), None)
    return Place(doc.url, instance.kind, path, line, instance.text)


def node_path(doc: Document, node: Node) -> str:
    steps = []
    while (parent := doc.parent(node)) is not None:
        # Numbered once a parent, or the places of a long list would take quadratic time.
        if (node_path, parent) not in doc.cache:
            doc.cache[node_path, parent] = _steps_to_children(doc, parent)
        steps.append(doc.cache[node_path, parent][node])
        node = parent
    return "/" + "/".join(reversed(steps))


def _steps_to_children(doc: Document, parent: Node) -> dict[Node, str]:
    by_test: dict[str, list[Node]] = {}
    for child in doc.children(parent):
        test = doc.name(child) if doc.is_element(child) else "text()" if type(child) is doc.text_type else "comment()"
        by_test.setdefault(test, []).append(child)
    return {
        child: test if len(same) == 1 else f"{test}[{number}]"
        for test, same in by_test.items()
        for number, child in enumerate(same, 1)
    }
