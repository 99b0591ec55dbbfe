"""Which form each control belongs to. The tree alone does not tell, where a form's tags cut across other elements."""

from collections import defaultdict, deque

import turbohtml

from elog.engine.dom.document import Document
from elog.engine.dom.geometry import numbered_elements
from elog.engine.dom.objects import Element
from elog.engine.dom.parser import frozen_notes, source_of

_CONTROLS = ("input", "select", "textarea", "button")
_Look = tuple[str, str | None, str | None, str | None]


def owners(doc: Document) -> dict[Element, Element]:
    """In document order."""
    elements = [Element(node, doc) for node in doc.all_nodes() if doc.is_element(node)]
    forms = [element for element in elements if doc.name(element.node) == "form"]
    controls = [element for element in elements if doc.name(element.node) in _CONTROLS]
    source = source_of(doc.parsed_from) if doc.parsed_from and not doc.is_xml else ""
    notes = frozen_notes(source)
    tied = _by_source(source, forms, controls) if notes is None else _by_note(notes.get("owners", ""), doc)
    by_id = {element.get("id"): element for element in reversed(elements) if element.get("id")}
    by_node, found = {form.node: form for form in forms}, {}
    for control in controls:
        stated = control.get("form")
        around = next((by_node[node] for node in control.elements_above() if node in by_node), None)
        owner = tied.get(control, around) if stated is None else by_id.get(stated)
        if owner and owner.node in by_node:
            found[control] = owner
    return found


def _by_source(source: str, forms: list[Element], controls: list[Element]) -> dict[Element, Element]:
    """A browser's parser ties a control to the form that is open, from a `<form>` to the next `</form>`.

    Neither back end keeps that, so the tags are gone through again, and matched with the elements by how they look.
    """
    waiting: dict[_Look, deque[int | None]] = defaultdict(deque)
    opened: list[int] = []
    """The numbers of the form tags that count: one within an open form does not."""
    current, count, templates = None, 0, 0
    for token in turbohtml.tokenize(source):
        tag, is_start = token.tag, token.type == turbohtml.TokenType.START_TAG
        if tag == "template":
            templates = max(0, templates + (1 if is_start else -1))
        elif templates:
            continue
        elif tag == "form" and is_start:
            if current is None:
                current = count
                opened.append(count)
            count += 1
        elif tag == "form":
            current = None
        elif tag in _CONTROLS and is_start:
            given = dict(token.attrs or ())
            waiting[tag, given.get("name"), given.get("type") or None, given.get("value") or None].append(current)
    if len(forms) not in (len(opened), count):
        return {}
    # lxml makes an element of every form tag.
    by_number = dict(zip(opened if len(forms) == len(opened) else range(count), forms, strict=True))
    tied = {}
    for control in controls:
        name = control.doc.name(control.node)
        numbers = waiting[name, control.get("name"), control.get("type") or None, control.get("value") or None]
        number = numbers.popleft() if numbers else None
        if number is not None:
            tied[control] = by_number[number]
    return tied


def _by_note(note: str, doc: Document) -> dict[Element, Element]:
    """A browser has said it, as in `12:7,13:7`, by places in document order."""
    by_place = {str(place): Element(node, doc) for place, node in enumerate(numbered_elements(doc))} if note else {}
    pairs = (pair.partition(":") for pair in note.split(","))
    return {by_place[control]: by_place[form] for control, _, form in pairs if control in by_place and form in by_place}
