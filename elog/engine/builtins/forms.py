"""Fills in a form, and works out the request that a browser would send for it."""

from dataclasses import dataclass, field

from elog.engine.builtins.registry import function
from elog.engine.context import remember
from elog.engine.dom.objects import Element, WebObject
from elog.engine.page import Request
from elog.errors import ExtractionError


@dataclass(frozen=True, slots=True)
class Submission:
    """A plain value whose text is the URL, without any password."""

    form: Element
    request: Request
    values: tuple[str, ...] = field(repr=False, compare=False)
    """Those that the rule gave, which order the submissions of one form."""

    def __str__(self) -> str:
        return self.request.url


@function("submit(Form:object, NameOrValue...)")
@function("submit(Form:object)")
def submit(target: WebObject, *pairs: str) -> Submission | None:
    """What `getDocument` takes to send Form, or to press this button of a form, with these names and values."""
    from elog.engine.builtins.form_controls import Form, request_for

    if len(pairs) % 2:
        raise ExtractionError('`submit` takes a form, then names and values in pairs: submit(F, "q", $query)')
    if (form := remember(Form.around, target)) is None:
        return None
    given: dict[str, list[str]] = {}
    for name, value in zip(pairs[::2], pairs[1::2], strict=True):
        given.setdefault(name, []).append(value)
    entries = form.entries(given)
    request = None if entries is None else request_for(form, entries)
    return Submission(form.element, request, pairs[1::2]) if request else None
