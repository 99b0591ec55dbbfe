"""The detail template: the values of the one item that a page is about."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from elog.engine.builtins.embedded import json_ld
from elog.engine.builtins.microdata import items, properties
from elog.engine.syntax.printer import quote
from elog.induction.learner.labels import infer_fields, mark_data
from elog.induction.rules import marks
from elog.induction.rules.generator import loss, node_rules
from elog.induction.rules.marks import Mark, is_caption, snake_case
from elog.induction.rules.occurrences import Wanted
from elog.induction.rules.outline import HEADINGS, TEXT, TOP, Outline, words_in
from elog.induction.rules.readings import Reading, ValueSource
from elog.induction.rules.search import Bag, Region, Space
from elog.induction.rules.traits import Trait, literals, mark_path
from elog.induction.templates.drafts import SuggestedDraft
from elog.induction.templates.surroundings import is_beside, prominence
from elog.wrappers.ocer.learned import Selection

_MAX_FIELDS = 24
_MANY_FACTS = 6
SURE = 1e6
"""The merit of a page that says itself what it is about."""
_SUBJECTS = frozenset({"Product", "Recipe", "Book", "Movie", "Course", "Car", "Vehicle"})
_SETTING = re.compile(
    r"WebSite|\w*Page|Organization|NewsMediaOrganization|Corporation|Person|\w*List|ListItem|\w+Object|\w+Action"
    r"|Site\w+|WP\w+|\w*Offer\w*|\w*Rating|Review|Comment|Brand|\w*Address|Place|Geo\w+|\w+Specification|ContactPoint"
    r"|HowTo\w+|NutritionInformation|EntryPoint|\w+Value|Question|Answer|Thing|Country|Language|CreativeWork"
)
"""Types of schema.org that describe the site, or a part of an item."""
_META_PROPERTIES = {"description": "og:description", "image": "og:image", "published": "article:published_time"}
_PART_KEYS = ("name", "url", "ratingValue", "price", "value", "streetAddress")
_UNWANTED = frozenset(
    {"main_entity_of_page", "publisher", "is_part_of", "potential_action", "review", "comment", "video"}
)
_LINKS = frozenset({"url", "image", "thumbnail_url", "logo"})
_CAPTIONED = re.compile(r"([^\W\d][\w ./#-]{1,28}:)\s+\S")
"""Stricter than that of a list's columns, where the other records confirm a caption."""


@dataclass(frozen=True, slots=True)
class _Value:
    name: str
    body: str
    type: str = "text"
    repeated: bool = False


def detail_drafts(page: Outline) -> Iterator[SuggestedDraft]:
    kind, stated = _from_json_ld(page)
    if not stated:
        kind, stated = _from_microdata(page)
    title, captioned = _title(page), list(_from_captions(page))
    # The figures are on the scale of a list's merit: a captioned value counts as much as a short record.
    # A title alone counts for little, since a list's page has one too.
    known = min(len(captioned) + len(stated), 10)
    score = (20.0 + 30 * known if known else 2.0) * (1.0 if title or stated else 0.3)
    if title and page.tag[title] in HEADINGS and known >= _MANY_FACTS:
        score *= 3  # a list's page has a heading and a few captions too, but seldom so many
    is_dated = any(value.name in ("date_published", "date_posted", "start_date") for value in stated)
    if kind in _SUBJECTS or (is_dated and kind.endswith(("Article", "Posting", "Event"))):
        score = SURE
    is_named = any(value.name in ("name", "headline", "title") for value in stated)
    heading = [_at(page, "title", title)] if title and not is_named else []
    values = [*heading, *stated, *captioned, *_from_meta(page)]
    if len(values) > 1 or title or captioned:
        yield from _draft(values, score)


def _draft(values: Sequence[_Value], score: float) -> Iterator[SuggestedDraft]:
    first = {value.name: value for value in reversed(values)}
    chosen = [first[name] for name in dict.fromkeys(value.name for value in values) if name][:_MAX_FIELDS]
    chosen = sorted(chosen, key=lambda value: value.name not in ("name", "headline", "title"))
    if chosen:
        pairs = zip(infer_fields([{value.name: "text" for value in chosen}]), chosen, strict=True)
        fields = tuple(replace(f, type=v.type, repeated=v.repeated, rules=(Selection(v.body),)) for f, v in pairs)
        yield SuggestedDraft("detail", fields, score)


def _from_json_ld(page: Outline) -> tuple[str, list[_Value]]:
    typed = [(kind, item.value) for kind, item in json_ld(page.object(TOP)) if not _SETTING.fullmatch(kind)]
    counts = Counter(kind for kind, _ in typed)
    # Several of a type are the entries of a list.
    own = [(kind, data) for kind, data in typed if counts[kind] <= 2 and len(data) > 2]
    if not own:
        return "", []
    kind, data = max(own, key=lambda item: (item[0] in ("Product", "Recipe"), len(item[1])))
    paths: dict[str, str] = {}
    repeated = set()
    for key, value in data.items():
        name = snake_case(key)
        if re.fullmatch(r"[A-Za-z]\w*", key) and name not in _UNWANTED:
            first = value[0] if isinstance(value, list) and value else value
            if not isinstance(first, dict):
                paths[name] = key
            else:
                parts = ("text", "url", *_PART_KEYS) if name in _LINKS else ("text", *_PART_KEYS)
                part = next((part for part in parts if part in first), None)
                if part:
                    paths.setdefault(name, f"{key}.{part}")
            if isinstance(value, list) and name not in _LINKS:
                repeated.add(name)
    start = f"jsonld(S, {quote(kind)}, J)"
    return kind, [
        _Value(name, f"{start}, json(J, {quote(path)}, X)", "url" if name in _LINKS else "text", name in repeated)
        for name, path in paths.items()
    ]


def _from_microdata(page: Outline) -> tuple[str, list[_Value]]:
    found = items(page.object(TOP))
    counts = Counter(kind for kind, _ in found)
    own = [
        (kind, item) for kind, item in found if counts[kind] == 1 and kind.isalpha() and not _SETTING.fullmatch(kind)
    ]
    if not own:
        return "", []
    kind, item = max(own, key=lambda entry: len(entry[1].raw))
    trails = Counter[tuple[str, ...]]()
    for key, value in properties(item):
        is_item = value.get("itemscope") is not None or value.get("typeof") is not None
        trails.update(
            [(key, inner) for inner, part in properties(value) if not properties(part)] if is_item else [(key,)]
        )
    values = []
    for trail in sorted(trails, key=len):
        name = snake_case(trail[0] if trail[-1] == "name" else trail[-1])
        if snake_case(trail[0]) not in _UNWANTED and all(re.fullmatch(r"[A-Za-z]\w*", step) for step in trail):
            steps = zip("JK", trail, "KX"[-len(trail) :], strict=False)
            body = ", ".join(
                [f"microdata(S, {quote(kind)}, J)", *(f"property({a}, {quote(key)}, {b})" for a, key, b in steps)]
            )
            is_link = name in _LINKS
            values.append(_Value(name, body, "url" if is_link else "text", trails[trail] > 2 and not is_link))
    return (kind, values) if len(values) > 1 else ("", [])


def _meta(page: Outline, name: str) -> str:
    found = (page.attributes[node] for node in page.by_tag.get("meta", ()))
    return next((own.get("content", "") for own in found if own.get("property") == name), "")


def _from_meta(page: Outline) -> Iterator[_Value]:
    for name, key in _META_PROPERTIES.items():
        if _meta(page, key):
            path = quote(f"//meta[@property='{key}']/@content")
            yield _Value(name, f"subelem(S, {path}, X)", "url" if name in _LINKS else "text")


def _title(page: Outline) -> int | None:
    """The heading, or other text, that says most nearly what the window's title does."""
    stated = words_in(_meta(page, "og:title") or " ".join(map(page.text, page.by_tag.get("title", ())[:1])))
    weights = prominence(page)

    def fit(node: int) -> float:
        own, tag = words_in(page.text(node)), page.tag[node]
        echo = len(own & stated) ** 2 / (len(own) * len(stated)) if own and stated else 0.0
        is_link = tag == "a" or page.tag[page.parent[node]] == "a"
        rank = 0.5 if tag == "h1" else 0.2 if tag in HEADINGS else -0.2 * is_link
        return (echo + rank) * (0.5 + weights[node] / 2) * (weights[node] > 0) - node / len(page) / 10

    holders = {page.parent[text] for text in page.texts if page.text_size(page.parent[text]) < 200}
    headings = (node for node in page.headings if 0 < page.text_size(node) < 200)
    best = max(sorted({*holders, *headings}), key=fit, default=None)
    return best if best and fit(best) > 0.25 else None


def _at(page: Outline, name: str, node: int, kind: str = "text") -> _Value:
    source = ValueSource(Reading(page.tag[node]), [Bag(0, (node,))], 0.0)
    mark_data(page, [Wanted(page.text(node))])
    options = node_rules(Space([Region.within(page)]), source, single=True, hint=marks.words(name))
    best = min((f for f in options if f.pick in (None, 1)), key=lambda rule: loss([rule], 1), default=None)
    return _Value(name if best else "", best.body() if best else "", kind)


def _from_captions(page: Outline) -> Iterator[_Value]:
    """A caption that comes up again and again belongs to a list."""
    counts, weights = Counter(map(page.text, page.texts)), prominence(page)
    openings = Counter(start[1] for start in map(_CAPTIONED.match, map(page.text, page.texts)) if start)
    in_boxes = _in_fact_boxes(page)
    for caption, following in zip(page.texts, [*page.texts[1:], None], strict=False):
        text = page.text(caption)
        if counts[text] > 1 or (weights[caption] < 1 and caption not in in_boxes):
            continue
        start = _CAPTIONED.match(text)
        is_followed = following and weights[following] >= weights[caption] and not is_caption(page, following)
        if following and is_followed and is_caption(page, caption):
            node = _value_after(page, caption, following)
            if node is not None:
                trait = Trait("before", 0, Mark(TEXT, "text", value=text))
                body = ", ".join(part.format(S="S", X="X") for part in literals(page, [(page, node)], TOP, [trait]))
                yield _Value(snake_case(text), f'{body}, X != ""')
        elif start and openings[start[1]] == 1 and len(text) < 80 and start[1].count(" ") < 3:
            is_prose = any(page.tag[n] in HEADINGS | {"a"} for n in page.ancestors(caption)[:2])
            if not is_prose:
                path = mark_path(page, Mark(TEXT, "starts", value=start[1]))
                yield _Value(snake_case(start[1]), f'subelem(S, {path}, E), subtext(E, re(":\\s*(.+)"), X)')


def _in_fact_boxes(page: Outline) -> set[int]:
    """The captions in a side column that has many of them close together, most before plain text and not a link."""
    runs: list[list[int]] = []
    weights = prominence(page)
    for rank, text in enumerate(page.texts[:-1]):
        if weights[text] < 1 and is_caption(page, text) and is_beside(page, text):
            if not runs or rank - runs[-1][-1] > 4:
                runs.append([])
            runs[-1].append(rank)

    def has_plain_value(rank: int) -> bool:
        caption, value = page.texts[rank : rank + 2]
        return not any(page.tag[n] in ("a", "input", "select", "label") for n in range(caption, value))

    return {page.texts[rank] for run in runs if sum(map(has_plain_value, run)) >= _MANY_FACTS for rank in run}


def _value_after(page: Outline, caption: int, text: int) -> int | None:
    """The largest node that starts with the text after a caption, if it is near and of a value's size."""
    chain = [text, *(node for node in page.ancestors(text) if node > caption)]
    is_near = len(chain) <= 5 and page.depth[caption] - page.depth[page.parent[chain[-1]]] <= 5
    has_control = any(page.tag[n] in ("input", "select", "textarea") for n in range(caption, text))
    fitting = [node for node in chain if page.text_size(node) <= 400 and page.tag[node] not in ("tr", "table", "tbody")]
    if not fitting or not is_near or has_control:
        return None
    return fitting[-1] if any(map(str.isalnum, page.text(fitting[-1]))) else None
