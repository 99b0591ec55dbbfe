"""The text in which a date is looked for: with `datetime` attributes written out, and without what is struck out."""

from collections.abc import Iterator

from elog.engine.dom.objects import Element, SiblingRun, text_of
from elog.engine.dom.paths import CssPath
from elog.engine.dom.pieces import pieces_of
from elog.engine.values.moments import clock_spans, parse_date
from elog.engine.values.tokens import Passage, Piece, Refusal, Styling
from elog.text import clean, clipped

_TIMES = CssPath("time[datetime]")
_LEFT_OUT = (0, Styling.HIDDEN, Styling.HIDDEN | Styling.SPOKEN, Styling.HIDDEN | Styling.UNSPOKEN)
"""In turn, as a twin for another screen or for screen readers may spoil the whole."""
_MAX_TIMES = 20


def has_stamp(value: object) -> bool:
    return type(value) is Element and bool(value.get("datetime") or _TIMES.select(value))


def dated_texts(value: object, lang: str | None) -> Iterator[str]:
    """At least one text; each is to be read only if those before it were refused. Raises Refusal."""
    stamp = _stamp(value, lang) if type(value) is Element else None
    if stamp or not isinstance(value, Element | SiblingRun):
        yield stamp or text_of(value)
        return
    only = value.doc.only_text(value.node) if type(value) is Element else None
    if only is not None:
        yield clean(only)
        return
    pieces = _stamped_pieces(value, lang)
    kept = [piece for piece in pieces if not piece.marks & Styling.STRUCK]
    if not any(char.isalnum() for piece in kept for char in piece.text):
        kept = pieces
    for left_out in _LEFT_OUT:
        if not left_out or any(piece.marks & left_out for piece in kept):
            yield _joined([piece for piece in kept if not piece.marks & left_out])
    if len(kept) < len(pieces) and not any(char.isdecimal() for piece in kept for char in piece.text):
        struck = _joined([piece for piece in pieces if piece.marks & Styling.STRUCK])
        raise Refusal(f'"{clipped(struck, 24)}" is struck out')


def _stamp(element: Element, lang: str | None) -> str | None:
    """Its `datetime` attribute, if that is a date. One without a time gets the time that the text shows."""
    stamp = (element.get("datetime") or "").strip()
    if not stamp or parse_date(stamp, lang) is None:
        return None
    text = element.text[:100]
    spans = clock_spans(text, lang) if ":" not in stamp and "-" in stamp and "T" not in stamp else []
    return f"{stamp}, {text[spans[0][0] : spans[-1][1]]}" if spans else stamp


def _stamped_pieces(value: Element | SiblingRun, lang: str | None) -> list[Piece]:
    pieces = list(pieces_of(value))
    times = _TIMES.select(value)[:_MAX_TIMES] if type(value) is Element else []
    for time in (Element(each.node, each.doc) for each in times):
        stamp, own = _stamp(time, lang), [piece.text for piece in pieces_of(time)]
        if stamp:
            texts = [piece.text for piece in pieces]
            at = next((at for at in range(len(texts)) if time.text and texts[at : at + len(own)] == own), None)
            if at is None:
                pieces.append(Piece(f" | {stamp}", Styling.HIDDEN))
            else:
                pieces[at : at + len(own)] = [Piece(f" {stamp} ", pieces[at].marks)]
    return pieces


def _joined(pieces: list[Piece]) -> str:
    """Small digits are no cents here, and a capital in a box of its own starts a word."""
    spaced = (
        Piece(f" {text}" if box is not None and text[:1].isupper() else text, marks & ~Styling.SMALL, box)
        for text, marks, box in pieces
    )
    return clean(Passage(spaced).text.replace("¦", " "))
