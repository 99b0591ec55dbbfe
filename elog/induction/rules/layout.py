"""Rules that find a value by the caption that is drawn beside it, on a page that has a layout."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from elog.engine.dom.geometry import geometry_of, has_layout
from elog.engine.dom.neighbours import OPPOSITES, Side, neighbour
from elog.engine.dom.objects import Element, WebObject, encloses, text_of
from elog.engine.dom.text import positions_of
from elog.engine.syntax.printer import quote
from elog.induction.rules.generator import try_body
from elog.induction.rules.occurrences import spans_of
from elog.induction.rules.readings import escape

_SIDE_COSTS: dict[Side, float] = {"rightof": 0.0, "beneath": 1.0, "leftof": 2.0, "above": 3.0}
_MAX_PLACES = 4
_LONGEST_CAPTION = 40


def caption_for(item: WebObject, side: Side) -> WebObject | None:
    """The text that has the object on this side of it, if that could be a caption."""
    nearest = neighbour(item, OPPOSITES[side])
    text = nearest.found.text if nearest else ""
    is_wordy = sum(map(str.isalpha, text)) > 2 * sum(map(str.isdigit, text))
    return nearest.found if nearest and is_wordy and len(text) <= _LONGEST_CAPTION else None


def layout_rules(scopes: Sequence[WebObject], texts: Sequence[str]) -> list[tuple[float, str]]:
    """The costs and bodies of those that give all the texts, the best first. It needs an entered context."""
    if not scopes or not has_layout(scopes[0].doc):
        return []
    costs: dict[str, float] = {}
    places = (item for item in _places(scopes[0], texts[0]) if any(encloses(scope, item) for scope in scopes))
    for item in islice(places, _MAX_PLACES):
        for side, cost in _SIDE_COSTS.items():
            caption = caption_for(item, side)
            if caption is None or caption.text in texts:
                continue
            bodies = (f"subelem(S, {path}, L), {side}(L, X)" for path in _paths(caption))
            body = next((body for body in bodies if _gives(body, scopes, texts)), None)
            if body:
                costs.setdefault(body, cost + _caption_cost(caption, item))
    return sorted((cost, body) for body, cost in costs.items())


def _places(scope: WebObject, text: str) -> Iterator[WebObject]:
    """The elements that show just this text and, in a PDF, its occurrences within a paragraph."""
    fragments = geometry_of(scope.doc).fragments
    for owner, is_pdf in {fragment.owner: bool(fragment.words) for fragment in fragments}.items():
        element = Element(owner.node, scope.doc)
        if element.text == text:
            yield element
        elif is_pdf and text in element.text:
            yield from element.spans(spans_of(element.text, text))


def _paths(caption: WebObject) -> Iterator[str]:
    text = caption.text
    if type(caption) is Element and "'" not in text:
        yield quote(f"//{caption.doc.name(caption.node)}[normalize-space() = '{text}']")
    start, end = (r"\b" if re.match(r"[A-Za-z\d]", edge) else "" for edge in (text[0], text[-1]))
    yield f"re({quote(start + escape(text) + end)})"


def _gives(body: str, scopes: Sequence[WebObject], texts: Sequence[str]) -> bool:
    return set(texts) <= {text_of(value) for group in try_body(body, scopes) for value in group}


def _caption_cost(caption: WebObject, item: WebObject) -> float:
    """Where an element's caption comes right before it in the markup too, a path says the same and needs no browser."""
    positions = positions_of(item.doc)
    is_adjacent = positions.texts_started_by(caption.extent()[1]) == positions.texts_ended_by(item.extent()[0])
    return (6.0 if is_adjacent and type(item) is Element else 2.5) - caption.text.endswith((":", "："))
