"""Requests that rules put together, and what they can learn of the answers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any
from urllib.parse import quote, unquote_plus, urljoin

import simplejson

from elog.engine.builtins.links import CaptionRefusal, absolute_url, written_url
from elog.engine.builtins.registry import function, predicate
from elog.engine.context import current_context
from elog.engine.dom.objects import Element, JsonValue, WebObject, sort_key, text_of
from elog.engine.page import HEADER_NAME, OWN_HEADERS, FormData, RawPage, Request, route_of
from elog.engine.secrets import HIDDEN, Pairs, hide_query, is_secret
from elog.engine.values.tokens import Refusal
from elog.engine.values.urls import resolve_url, without_credentials
from elog.errors import ExtractionError, LimitError
from elog.text import clipped

_PLAIN = ("accept", "accept-language", "content-type", "origin", "referer", "user-agent", "x-requested-with")
_QUOTED = r'"(?>[^"\\]|\\.)*+"'
_LINK = re.compile(rf'<([^<>]*+)>((?>[^,"<]++|{_QUOTED})*+)')
_PARAMETER = re.compile(rf';\s*+([^\s;="]++)\s*+=\s*+({_QUOTED}|[^;]*+)')


@dataclass(frozen=True, slots=True)
class Submission:
    """A request as a plain value. Its text is the URL, without any secret."""

    origin: object
    """The form, the link or the text that it was made from."""
    request: Request
    order: tuple[Any, ...] = field(default=(), repr=False, compare=False)
    """Sort keys of the values that the rule gave, which order the requests of one origin."""

    def __str__(self) -> str:
        return self.request.url

    def changed(self, values: Sequence[object], **parts: Any) -> "Submission":
        return Submission(self.origin, replace(self.request, **parts), (*self.order, *map(sort_key, values)))


def page_address(url: str) -> str:
    """The URL without its fragment, unless that may choose the page."""
    first = current_context().document
    is_routed = "#" in url and first is not None and first.page is not None and first.page.renders_links
    return url.partition("#")[0] + (route_of(url) if is_routed else "")


def request_of(link: object) -> Request | None:
    """None for a value that leads to no page. Raises CaptionRefusal."""
    if isinstance(link, Submission):
        return link.request
    doc = link.doc if isinstance(link, WebObject) else current_context().document
    try:
        url = absolute_url(link) if doc is None or doc.base_url else urljoin(doc.url or "", written_url(link))
    except CaptionRefusal:
        raise
    except (Refusal, ValueError):
        return None
    if url.lower().startswith(("javascript:", "mailto:", "tel:")):
        return None
    url, known = without_credentials(page_address(url)), current_context().secrets
    if known:  # an API repeats the caller's key in its link to the next page
        shown, secrets = hide_query(url)
        if any(name in known for name, _ in secrets):
            return Request(shown, FormData(url))
    return Request(url)


def as_submission(link: object) -> Submission | None:
    if isinstance(link, Submission):
        return link
    try:
        request = request_of(link)
    except CaptionRefusal as refusal:
        # Passed over, a caption in place of its link would end a crawl early, in silence.
        current_context().miscalculations[f'cannot request "{clipped(text_of(link))}": {refusal}'] = None
        return None
    return Submission(link, request) if request else None


@predicate("getDocument(+U:any, -D:object)", single=True, fetches=True)
def get_document(url: object) -> Sequence[Element]:
    """D is the document at U, which is a URL, a link or a request."""
    document = current_context().get_document(url)
    return () if document is None else (document,)


@predicate("getDocument(+U:any, -D:object, -Status)", single=True, fetches=True)
def get_document_with_status(url: object) -> Sequence[tuple[Element, int]]:
    """The same with its HTTP status. An answer of 404 or 410 is then a document, and no problem."""
    document = current_context().get_document(url, may_be_missing=True)
    return () if document is None else ((document, _page_of(document).status),)


def _page_of(part: WebObject) -> RawPage:
    return part.doc.host.page or RawPage("")


@predicate("header(+D:object, +Name, -X)", single=True)
def header(document: WebObject, name: str) -> Sequence[str]:
    """X is this header of the answer that gave D. Several lines of one name are joined by commas."""
    name, page = name.lower(), _page_of(document)
    current_context().headers_read.add(name)
    value = None if name == "set-cookie" else page.headers.get(name)
    if value is None and page.lacks_headers:
        raise ExtractionError(f"the cache has {page.url} without its headers; record it again with --refresh")
    if value and is_secret(name):
        _noted(((name, value),))
    return () if value is None else (value,)


@predicate("linkheader(+D:object, +Rel, -U:any)")
def link_header(document: WebObject, relation: str) -> Iterator[object]:
    """U is a URL with this relation, such as `next`, in the `Link` header of the answer that gave D."""
    page = document.doc.host
    for value in header(document, "link"):
        for target, parameters in _LINK.findall(value):
            named = (text for name, text in _PARAMETER.findall(parameters) if name.lower() == "rel")
            url = resolve_url(target, page.url)
            if url and relation.lower() in next(named, "").strip('" ').lower().split():
                # As a request it is a link of its page, and shows no key that the site repeats in it.
                link = Submission(Element(page.top, page), Request(without_credentials(url.partition("#")[0])))
                yield _at(link, link.request.url, ())


def _pairs(name: str, values: Sequence[object], example: str) -> list[tuple[str, object]]:
    if len(values) % 2:
        raise ExtractionError(f"`{name}` takes names and values in pairs: {name}({example})")
    return list(zip(map(_exact_text, values[::2]), values[1::2], strict=True))


def _exact_text(value: object) -> str:
    """A cursor must go back as it came, white space and all."""
    return value.value if isinstance(value, JsonValue) and isinstance(value.value, str) else text_of(value)


def _noted(secrets: Pairs) -> Pairs:
    for name, value in secrets:
        current_context().secrets.setdefault(name, set()).add(value)
    return secrets


def _at(link: Submission, url: str, values: Sequence[object]) -> Submission:
    """The same request to another URL, which is shown without its secrets."""
    shown, secrets = hide_query(url)
    _noted(secrets)
    form = link.request.form
    if form and form.body is None:  # a form's password is left out of the URL that is shown, whatever its name
        passwords = _names(form.url) - _names(link.request.url)
        shown = _with_parameters(shown, dict.fromkeys(passwords, ()))
    if form or secrets:
        form = replace(form, url=url) if form else FormData(url)
    return link.changed(values, url=shown, form=form)


def _names(url: str) -> set[str]:
    return {unquote_plus(part.partition("=")[0]) for part in url.partition("?")[2].split("&")}


def _with_parameters(url: str, given: dict[str, Sequence[str]]) -> str:
    """A parameter keeps its place, and all others their spelling."""
    url, mark, route = url.partition("#")
    address, _, query = url.partition("?")
    waiting, parts = dict(given), []
    for part in filter(None, query.split("&")):
        name = unquote_plus(part.partition("=")[0])
        parts += _encoded(name, waiting.pop(name, ())) if name in given else [part]
    parts += [part for name, values in waiting.items() for part in _encoded(name, values)]
    return (f"{address}?{'&'.join(parts)}" if parts else address) + mark + route


def _encoded(name: str, values: Sequence[str]) -> list[str]:
    return ["=".join(quote(text, safe="", errors="replace") for text in (name, value)) for value in values]


@function("withquery(U:any, NameOrValue...:any)")
def with_query(url: object, *values: object) -> Submission | None:
    """U with these query parameters set and encoded, and its others kept. A name may be given several times."""
    given: dict[str, Sequence[str]] = {}
    for name, value in _pairs("withquery", values, 'U, "page", N'):
        given[name] = [*given.get(name, ()), _exact_text(value)]
    link = as_submission(url)
    return link and _at(link, _with_parameters(link.request.real_url, given), values[1::2])


@function("withheader(U:any, NameOrValue...:any)")
def with_header(url: object, *values: object) -> Submission | None:
    """U with these headers. They follow no redirect to another origin."""
    given = {}
    for name, value in _pairs("withheader", values, 'U, "X-Token", T'):
        text = _exact_text(value).strip()
        # No message repeats a value, or what may be one.
        if not HEADER_NAME.fullmatch(name):
            raise ExtractionError("`withheader`: the name of a header is empty, or holds a space or a separator")
        if name.lower() in OWN_HEADERS:
            raise ExtractionError(f"`withheader`: the header {name} cannot be set")
        if not text.isprintable():
            raise ExtractionError(f"`withheader`: the value of the header {name} must be one line of text")
        given[name.lower()] = text
    # A long value may be a key, whatever its header is called.
    _noted(tuple((n, text) for n, text in given.items() if is_secret(n) or (len(text) >= 8 and n not in _PLAIN)))
    link = as_submission(url)
    return link and link.changed(values[1::2], headers=tuple(sorted((dict(link.request.headers) | given).items())))


@function("post(U:any, Body:any)")
def post(url: object, body: object) -> Submission | None:
    """A POST to U. An `object` or an `array` goes as JSON, and so does one from `json`. A text goes as it is."""
    link = as_submission(url)
    if link is None:
        return None
    if isinstance(body, JsonValue) and isinstance(body.value, dict | list):
        body = _as_json(body)
    if isinstance(body, Json):
        text, content_type, gist, secrets = body.text, "application/json", body.gist, body.secrets
    else:
        text, content_type = _exact_text(body), "text/plain; charset=utf-8"
        gist, secrets = _text_without_secrets(text)
    form = FormData(link.request.real_url, text.encode(errors="replace"), content_type, gist, _noted(secrets))
    return link.changed([gist], form=form)


def _text_without_secrets(text: str) -> tuple[str, Pairs]:
    """It may be JSON or a form's fields, written by hand."""
    try:
        data = _from_data(simplejson.loads(text, use_decimal=True))
    except (ValueError, ArithmeticError, RecursionError):
        return hide_query(f"?{text}")
    return data.gist if data.secrets else text, data.secrets


@dataclass(frozen=True, slots=True)
class Json:
    """What `object` and `array` give: a plain value whose text is JSON."""

    text: str = field(repr=False)
    gist: str
    """The same with its secrets hidden."""
    secrets: Pairs = field(default=(), repr=False)

    def __str__(self) -> str:
        return self.text


@function("object(KeyOrValue...:any)")
@function("object()")
def json_object(*values: object) -> Json:
    """A JSON object. Numbers, truth values and values from `json` keep their type; a text is always a string."""
    return _object({key: _as_json(value) for key, value in _pairs("object", values, '"size", 50')})


@function("array(Value...:any)")
@function("array()")
def json_array(*values: object) -> Json:
    """A JSON array, of values as in `object`."""
    return _joined("[]", list(map(_as_json, values)))


def _as_json(value: object) -> Json:
    if isinstance(value, Json):
        return value
    if isinstance(value, JsonValue):
        is_container = isinstance(value.value, dict | list)
        return _from_data(simplejson.loads(value.raw, use_decimal=True) if is_container else value.value)
    return _from_data(value if isinstance(value, bool | int | float | Decimal) else text_of(value))


def _from_data(data: object) -> Json:
    if isinstance(data, dict):
        return _object({key: _from_data(value) for key, value in data.items()})
    if isinstance(data, list):
        return _joined("[]", list(map(_from_data, data)))
    text = simplejson.dumps(data, ignore_nan=True)
    return Json(text, text)


def _object(members: dict[str, Json]) -> Json:
    parts = []
    for key, value in members.items():
        gist, secrets, name = value.gist, value.secrets, simplejson.dumps(key)
        if value.text.startswith('"') and value.text != '""' and is_secret(key):
            gist, secrets = f'"{HIDDEN}"', _noted(((key, simplejson.loads(value.text)),))
        parts.append(Json(f"{name}:{value.text}", f"{name}:{gist}", secrets))
    return _joined("{}", parts)


def _joined(brackets: str, parts: Sequence[Json]) -> Json:
    limit = current_context().limits.max_bytes
    if sum(len(part.text) for part in parts) > limit:
        raise LimitError(f"a computed text is longer than {limit:,} characters", "max_bytes")
    text, gist = ",".join(part.text for part in parts), ",".join(part.gist for part in parts)
    return Json(text.join(brackets), gist.join(brackets), tuple(pair for part in parts for pair in part.secrets))
