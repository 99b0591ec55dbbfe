"""Reduces a sample to what is worth storing: its visible text, its markup's names, and what its wrappers read.

No secret is recognised. All else is masked, and then only as much comes back as makes the wrappers' output the same.
"""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from decimal import Decimal
from typing import Any, TypeVar

from elog.engine.dom.text import unescape_html
from elog.engine.values.urls import is_url, without_credentials
from elog.induction.learner.learner import outline_of_sample
from elog.induction.learner.passages import Passage, masked, ordinary_words, split, words_of
from elog.induction.rules.marks import is_generated, is_token
from elog.induction.rules.outline import TEXT, Outline, grouped
from elog.induction.rules.privacy import MASK, is_private
from elog.text import squash
from elog.wrappers.ocer.learned import Sample
from elog.wrappers.wrapper import Wrapper

T = TypeVar("T")
Place = tuple[str, ...]
_URL_PARAMETERS = re.compile(r"\A(?:\w+://|\.{0,2}/|[\w./-]*\?)[^\s?;#]*[?;#]?(\S*=\S*)\Z")
_SHORTEST_SOUGHT = 4
_FEW_VALUES = 300
_FILLER = re.compile(rf"{MASK}|0|initial|none|hidden|[a0]{{9,}}\w{{0,3}}")
"""The words that redaction itself writes."""
_ALPHABETS = (string.digits, string.ascii_lowercase, string.ascii_uppercase)


def redacted(sample: Sample, wrappers: Sequence[Wrapper], *, recover: bool = False) -> Sample:
    """A sample on which each wrapper gives what it gives on the whole page."""
    sample = _without_link_secrets(sample)
    parts = split(sample.markup, outline_of_sample(sample))
    address = _address(sample.url or "")
    passages = [address, *(part for part in parts if isinstance(part, Passage))]
    expected = _outcomes(sample, wrappers, recover)
    values = set(_texts([sample.labels, [data for data, _ in expected]]))
    keys = set(map(squash, values))
    copies = {id(one) for one in passages if squash(one.text) in keys}
    holds_value = _search_for([value for value in values if len(value) >= _SHORTEST_SOUGHT])
    # Learning again must see the other places that hold a value, as learning did.
    holders = {id(one) for one in passages if one.is_declaration or holds_value(one.text)}
    known = {word for value in values for word in words_of(value)}

    def version(places: Set[Place], words: Set[str] | None) -> Sample:
        """With `words` shown in these places; all of them, if None."""

        def source(part: str | Passage) -> str:
            if isinstance(part, str):
                return part
            if id(part) in copies or (part.place in places and words is None):
                return part.source
            if part.place in places:
                return part.showing(words or known)
            return part.showing(known) if id(part) in holders else part.stub

        markup = "".join(map(source, parts)).removesuffix("\n") + "\n"
        return replace(sample, markup=markup, url=source(address) or None)

    def is_right(places: Set[Place], words: Set[str] | None) -> bool:
        return _outcomes(version(places, words), wrappers, recover) == expected

    places = _fewest(list(dict.fromkeys(one.place for one in passages)), lambda some: is_right(some, None))
    others = dict.fromkeys(w for one in passages if one.place in places for w in words_of(one.text) if w not in known)
    words = _fewest(list(others), lambda some: is_right(places, known | some)) if places else set()
    return version(places, known | words)


def _search_for(values: Sequence[str]) -> Callable[[str], bool]:
    """Whether a text holds one of the values. Where they are many, each is sought only where its rarest piece is."""
    if len(values) <= _FEW_VALUES:
        return lambda text: any(value in text for value in values)

    def pieces(text: str) -> set[str]:
        return {text[start : start + _SHORTEST_SOUGHT] for start in range(len(text) - _SHORTEST_SOUGHT + 1)}

    uses = Counter(piece for value in values for piece in pieces(value))
    index = grouped((min(pieces(value), key=uses.__getitem__), value) for value in values)
    return lambda text: any(value in text for piece in pieces(text) for value in index.get(piece, ()))


def is_copy(stored: str, markup: str) -> bool:
    """Whether a stored page is this one, redacted or not: it has the same tree and text, and no word of its own."""
    spelt = set(words_of(unescape_html(markup)))
    if not all(word in spelt or _FILLER.fullmatch(word) for word in words_of(unescape_html(stored))):
        return False
    old, new = (outline_of_sample(Sample("", own, {})) for own in (stored, markup))
    if [tag for tag in old.tag if tag != TEXT] != [tag for tag in new.tag if tag != TEXT]:
        return False
    return _appearance(old) == _appearance(new)


def _appearance(page: Outline) -> tuple[list[str], list[str]]:
    classes = (name for node in range(len(page)) for name in page.classes(node))
    texts = [page.text(node) for node in page.texts if not is_private(page, node)]
    return texts, [name for name in classes if name.isalpha() and not is_generated(name) and name != MASK]


def _fewest(items: list[T], suffices: Callable[[set[T]], bool]) -> set[T]:
    """Some of the items that suffice, none of which can be spared. All of them are taken to suffice."""
    kept, pending = set(items), [items]
    while pending:
        some = pending.pop()
        if suffices(kept.difference(some)):
            kept.difference_update(some)
        elif len(some) > 1:
            pending += [some[: len(some) // 2], some[len(some) // 2 :]]
    return kept


def _outcomes(sample: Sample, wrappers: Sequence[Wrapper], recover: bool) -> list[tuple[Any, Any]]:
    results = (wrapper.extract(sample.markup, sample.url, recover=recover) for wrapper in wrappers)
    return [(result.data, [(problem.code, problem.field) for problem in result.problems]) for result in results]


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, Mapping | list | tuple):
        for item in data.values() if isinstance(data, Mapping) else data:
            yield from _texts(item)
    elif data is not None and not isinstance(data, bool):
        yield str(data)
        if isinstance(data, int | float | Decimal) and len(str(data)) < 16:
            yield f"{data:.2f}"  # as a page's data may write it


def _address(url: str) -> Passage:
    start = re.split("[?;#]", url)[0]
    spared = ordinary_words(start) | set(words_of("/".join(start.split("/")[:3])))
    return Passage(("url",), url, url, masked(start, spared.__contains__), spared=spared)


def _without_link_secrets(sample: Sample) -> Sample:
    """A labelled link is stored, so its password goes, and the tokens in its parameters get stand-ins throughout."""
    queries = (match[1] for match in map(_URL_PARAMETERS.match, _texts(sample.labels)) if match)
    tokens = dict.fromkeys(word for query in queries for word in re.findall(r"[A-Za-z\d]+", query) if is_token(word))
    stand_ins = {token: _stand_in(token, number) for number, token in enumerate(tokens)}
    logins = {match[0] for text in _texts([sample.labels, sample.url]) for match in re.finditer(r"//[^/?#\s]*@", text)}

    def cleaned(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: cleaned(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(cleaned, value))
        if not isinstance(value, str):
            return value
        for login in logins:
            value = value.replace(login, "//")
        return re.sub(r"[A-Za-z\d]+", lambda word: stand_ins.get(word[0], word[0]), value) if tokens else value

    name = _address(without_credentials(sample.name)).stub if is_url(sample.name) else sample.name.partition("?")[0]
    return Sample(name, cleaned(sample.markup), cleaned(sample.labels), cleaned(sample.url), sample.partial)


def _stand_in(token: str, number: int) -> str:
    """The number, written with the token's kinds of characters, so that the value keeps its shape."""
    written = []
    for char in reversed(token):
        alphabet = next(own for own in _ALPHABETS if char in own)
        number, digit = divmod(number, len(alphabet))
        written.append(alphabet[digit])
    return "".join(reversed(written))
