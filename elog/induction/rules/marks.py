"""What can be said about one element by its names and its caption, and how risky it is to rely on that.

Names that a person chose for their meaning are told from those that a build tool made or that only set the look.

`caption_fragility` grades any text as a caption, for the searches that have examples to test it on, and `caption_of`
is the plainly good one before a node. `is_caption` has no examples, and its captions name fields: it also asks that a
`th` or a bold cell open a row of two, which a column's header does not.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from elog.engine.values.words import phrases_in
from elog.induction.rules.outline import HEADINGS, TEXT, Outline, cached_per_page, grouped
from elog.induction.rules.privacy import MASK, is_plain_attribute, is_private

_TOOL_PREFIX = re.compile(r"(?:css|sc|jsx|jss|svelte|emotion|astro|ember|makeStyles|ng-tns|_ng\w+|data-v|yui)[-_\d]")
_HASH_SUFFIX = re.compile(r"__(?=[\w-]{5}$)[\w-]*?[A-Z][\w-]*?[A-Z\d][\w-]*$")
_PIECE = re.compile(r"[^\W_]+")
_WORD = re.compile(r"[^\W\d_A-Z]+|[A-Z]+(?![a-z])|[A-Z][^\W\d_A-Z]*")
_MIXED = re.compile(r"\d{3}|\d[A-Za-z]+\d|^\d+[A-Za-z]{3}|[A-Za-z]\d+[A-Za-z]")
_NUMBERED = re.compile(r"\d$|[-_]\d+[-_]")
_STYLE_NAMES = re.compile(
    r"[:\[/!@]|^-?(?:[mp][trblxyse]?|[wh]|gap|col|row|span|grid|flex|d|order|z|bg|border|rounded|shadow|font|leading"
    r"|tracking|items|justify|align|float|pull|push|offset|space|min|max|top|left|right|bottom|overflow|u|is|has)-"
    r"|^text-(?:[xsml\d]{2,3}|left|right|center|base|white|black|gr[ae]y|muted)|^(?:col|span|grid)_?\d"
    r"|^(?:row|col|flex|grid|block|inline|relative|absolute|left|right|center|clear|clearfix|cf|bold|small|large|hidden"
    r"|wrap|wrapper|inner|container)$",
    re.IGNORECASE,
)
_STATE = re.compile(r"(?:^|[-_])(?:odd|even|alt|first|last|active|selected|current|open|hover|loaded|lazy\w*)$", re.I)
Test = Literal["tag", "equals", "class", "has", "prefix", "fragment", "nth", "last", "text", "starts"]
_LONGEST_INDEXED = 100
CAPTION_TAGS = HEADINGS | {"th", "dt", "b", "strong", "label", "legend", "caption"}
_MEANINGFUL = re.compile(r"id|itemprop|itemtype|property|name|rel|role|headers|data-(?:test|qa|cy|comp|field|auto).*")
_LOOKS = frozenset("width height align valign bgcolor color size face border cellpadding cellspacing style".split())  # noqa: SIM905
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z\d_-]*")
_LINK_START = re.compile(r"(?:(?:https?:)?//[^/?#]+)?/?[A-Za-z_.-]+[/?:]")
_PAGING = re.compile(
    r"\W{0,3}(?:next|prev(?:ious)?|older|newer|weiter|zurück|nächste|suivante?|précédente?|siguiente|anterior|avanti"
    r"|successiv[ao]|próxim[ao]|volgende|vorige|далее|次へ|下一页)(?: page| posts| seite)?[^\w'\x22]{0,3}|[›→]",
    re.IGNORECASE,
)
_LEADING_WORDS = re.compile(r"[^\d:\x22]{2,30}:(?!//)|[^\W\d]{2,20}\b|[^\w\s]")
_COMMON_TAGS = frozenset(
    {TEXT, "a", "b", "div", "span", "td", "tr", "tbody", "table", "p", "font", "center", "body", "html"}
)
_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])")
_SIGNS = {"#": " number ", "%": " percent ", "'": "", "’": ""}
_MAX_WORDS = 4
_SHORTEST_TOKEN = 12
_ALSO_CALLED = (
    {"title", "headli", "name"},
    {"summar", "descri", "abstra", "teaser", "lead", "intro", "subtit", "standf", "excerp"},
    {"topic", "keywor", "tag"},
    {"author", "creato", "byline", "writer"},
    {"image", "photo", "pictur", "thumbn"},
    {"instru", "direct", "step", "method"},
    {"paragr", "body"},
    {"price", "cost", "amount"},
    {"date", "publis"},
)
"""Stems that pages and vocabularies use for one thing."""
_SUBJECTS = (
    re.compile(r"Product(?:Group)?|Recipe|\w*Event|Movie|Book|Course|Car|Vehicle"),
    re.compile(r"\w*(?:Article|Posting)"),
)


@lru_cache(maxsize=8192)
def is_generated(name: str) -> bool:
    """Such a name changes with the next build of the site, or with the item shown."""
    return bool(_TOOL_PREFIX.match(name) or _HASH_SUFFIX.search(name)) or any(map(_is_noise, _PIECE.findall(name)))


def _is_noise(piece: str) -> bool:
    if _MIXED.search(piece):
        return True
    parts = _WORD.findall(piece)
    return len(piece) >= 5 and len(parts) >= 3 and sum(map(len, parts)) / len(parts) < 2.4


def is_token(word: str) -> bool:
    """Too long and too random for a name, even one that a build tool made."""
    return len(word) >= _SHORTEST_TOKEN and (word.isdigit() or _is_noise(word.rstrip("0123456789")))


def stable_part(name: str) -> str | None:
    """The longest stretch of a generated name that a person wrote, as `Card_title` in `Card_title__x1Yz9`."""
    name = _HASH_SUFFIX.sub("", name)
    if _TOOL_PREFIX.match(name):
        name = re.sub(r"^[^-_]+[-_][^-_]+", "", name)
    marked = _PIECE.sub(
        lambda m: re.sub(r"\d{3,}$", " ", m[0]) if not _is_noise(m[0].rstrip("0123456789")) else " ", name
    )
    best = max((part.strip("-_") for part in marked.split()), key=len, default="")
    return best if len(best) >= 4 and not is_generated(best) else None


def lasting_name(name: str) -> str:
    """The name, or the stable part of a generated one. Empty if it has none."""
    return (stable_part(name) or "") if is_generated(name) else name


@lru_cache(maxsize=8192)
def is_for_looks(name: str) -> bool:
    return bool(_STYLE_NAMES.search(name))


@lru_cache(maxsize=8192)
def is_state(name: str) -> bool:
    """It tells apart items of one kind, as `odd` and `active` do."""
    return bool(_STATE.search(name))


@lru_cache(maxsize=8192)
def words(name: str) -> frozenset[str]:
    """The stems in a name or a caption, so that `prodPrices`, `product-price` and `Price:` share one."""
    return frozenset(word.lower().removesuffix("s")[:6] for word in _WORD.findall(name) if len(word) > 2)


def synonyms(name: str) -> frozenset[str]:
    """Its stems, and those that mean the same."""
    own = words(name)
    return own.union(*(group for group in _ALSO_CALLED if group & own))


@lru_cache(maxsize=8192)
def names_former_price(name: str) -> bool:
    """Whether a name or a caption is like `price--old` or `List price:`."""
    return any(roles & {"old", "regular"} for *_, roles in phrases_in(" ".join(_WORD.findall(name)), "en"))


def subject_among(kinds: Collection[str]) -> str | None:
    """Of a page's JSON-LD types, that of the thing that it is about. A recipe's page is an article too."""
    found = (kind for pattern in _SUBJECTS for kind in sorted(kinds) if pattern.fullmatch(kind))
    return next(found, None)


def names_field(path: str, name: str) -> bool:
    """Whether a short path in JSON-LD says what a field's name does, as `offers.price` and `author.name` do."""
    first, *steps = path.split(".")
    said = words(first if steps[-1:] in ([], ["name"], ["text"]) else steps[-1])
    return len(steps) < 3 and bool(said & synonyms(name))


class Mark(NamedTuple):
    tag: str
    test: Test = "tag"
    name: str = ""
    value: str = ""


class Fragility(NamedTuple):
    """How likely something is to stop holding on other pages. Lower is better."""

    base: float
    doubt: float = 0.0
    """Added where one example is all there is, as it may hold by accident. More examples wear it off."""

    def plus(self, extra: float) -> "Fragility":
        return Fragility(self.base + extra, self.doubt)


@lru_cache(maxsize=8192)
def is_spellable(name: str) -> bool:
    return name == TEXT or _PLAIN_NAME.fullmatch(name.rpartition(":")[2]) is not None


def tag_cost(tag: str) -> float:
    return 2.2 if tag in _COMMON_TAGS else 1.2 if tag in HEADINGS else 1.7


def marks_of(page: Outline, node: int) -> Iterator[tuple[Mark, Fragility]]:
    tag = page.tag[node]
    if not is_spellable(tag):
        return
    if tag != TEXT:
        yield Mark(tag), Fragility(tag_cost(tag))
        for name, value in page.attributes[node].items():
            if _PLAIN_NAME.fullmatch(name) and not is_generated(name) and not name.startswith("on"):
                yield from _of_attribute(page, node, name, value)
        place, count = page.position[node]
        by_place = 3.8 if place == 1 else 4.6 + place / 10
        yield Mark(tag, "nth", value=str(place)), Fragility(3.0 if tag == "td" else by_place)
        if place == count > 1:
            yield Mark(tag, "last"), Fragility(4.8)
    if is_paging_link(page, node):
        yield Mark(tag, "text", value=page.text(node)), Fragility(1.1)
    inside = page.texts_in(node)
    start = _LEADING_WORDS.match(page.text(inside[0])) if inside and not is_private(page, inside[0]) else None
    if start:
        is_sure = start[0].endswith(":")
        yield Mark(tag, "starts", value=start[0]), Fragility(1.6) if is_sure else Fragility(4.2, 9)
        fragility = caption_fragility(page, inside[0]) if len(inside) > 1 else None
        if fragility:
            yield Mark(tag, "starts", value=page.text(inside[0])), fragility.plus(0.5)


def is_paging_link(page: Outline, node: int) -> bool:
    """Its words are part of the template, though the first page alone, with its one such link, cannot show that."""
    return page.tag[node] == "a" and page.text_size(node) < 30 and _PAGING.fullmatch(page.text(node)) is not None


def _of_attribute(page: Outline, node: int, name: str, value: str) -> Iterator[tuple[Mark, Fragility]]:
    tag = page.tag[node]
    if name == "class":
        for word in value.split()[:12]:
            yield from _of_name(Mark(tag, "class", name, word))
    elif name == "id" and value:
        yield from _of_name(Mark(tag, "equals", name, value))
    yield Mark(tag, "has", name), Fragility(4.0 if name in _LOOKS else 2.6 if name.startswith("data-") else 3.2)
    if name in ("class", "id") or re.search(r"""['"\\\n\r\f]""", value):
        return
    if 0 < len(value) <= 60 and (name in _LOOKS or not is_generated(value)) and _is_quotable(page, node, name, value):
        if name in _LOOKS:
            fragility = Fragility(4.5, 6) if name == "style" else Fragility(3.4)
        else:
            fragility = Fragility(0.9) if _MEANINGFUL.fullmatch(name) else Fragility(2.2, 8)
        yield Mark(tag, "equals", name, value), fragility
    start = _LINK_START.match(value) if name in ("href", "src") else None
    if start and MASK not in start[0] and not re.match(r"[^?#]*//[^/?#]*@", value):
        yield Mark(tag, "prefix", name, start[0]), Fragility(2.8, 1)


def _is_quotable(page: Outline, node: int, name: str, value: str) -> bool:
    """Rules are shared, so they quote an attribute that may hold a secret only where it tells elements apart."""
    tag = page.tag[node]
    if MASK in value or (name == "style" and re.search(r"url\(|--", value)):
        return False
    if is_plain_attribute(name) or name == "style":
        return True
    if tag == "input" and name == "value":
        return page.attributes[node].get("type", "").lower() in ("submit", "button", "radio", "checkbox")
    is_state = name in ("content", "nonce") or re.search(r"[?@;=]", value)
    return not is_state and len(_by_value(page, Mark(tag, "equals", name)).keys() - {""}) > 1


def _of_name(mark: Mark) -> Iterator[tuple[Mark, Fragility]]:
    """The mark of one class or id, unless no rule can rely on it."""
    word = mark.value
    if is_generated(word):
        part = stable_part(word)
        if part:
            yield mark._replace(test="fragment", value=part), Fragility(1.9, 0.5)
    elif "'" not in word and '"' not in word:
        if is_for_looks(word) or is_state(word):
            yield mark, Fragility(3.6)
        else:
            yield mark, Fragility(2.0, 4) if _NUMBERED.search(word) else Fragility(1.0 if mark.name == "id" else 1.3)


@cached_per_page
def marked(page: Outline, mark: Mark) -> list[int]:
    """The nodes that have a mark. A page has thousands of links, so marks that name a whole value are looked up."""
    tag, test, name, wanted = mark
    is_indexed = test in (("class", "equals") if name else ("text", "nth")) and len(wanted) <= _LONGEST_INDEXED
    nodes = _by_value(page, Mark(tag, test, name)).get(wanted, []) if is_indexed else page.by_tag.get(tag, [])
    return [node for node in nodes if has_mark(page, node, mark)]


@cached_per_page
def _by_value(page: Outline, mark: Mark) -> dict[str, list[int]]:
    return grouped((value, node) for node in page.by_tag.get(mark.tag, ()) for value in _values(page, node, mark))


def _values(page: Outline, node: int, mark: Mark) -> Iterable[str]:
    if mark.name:
        value = page.attributes[node].get(mark.name, "")
        return set(value.split()) if mark.test == "class" else [value]
    if mark.test == "nth":
        return [str(page.position[node][0])]
    return [page.text(node)] if page.text_size(node) <= _LONGEST_INDEXED else []


def has_mark(page: Outline, node: int, mark: Mark) -> bool:
    tag, test, name, wanted = mark
    if page.tag[node] != tag:
        return False
    if name:
        value = page.attributes[node].get(name)
        if value is None or wanted not in value:
            return False
        if test == "class":
            return wanted in value.split()
        return value == wanted if test == "equals" else test != "prefix" or value.startswith(wanted)
    if test in ("text", "starts"):
        first = page.texts_before[node]
        if first == page.texts_before[page.end[node]]:
            return False
        if test == "starts":
            return page.text(page.texts[first]).startswith(wanted)
        return page.text_size(node) <= len(wanted) and page.text(node) == wanted
    if test == "nth":
        return page.position[node][0] == int(wanted)
    return test == "tag" or page.position[node][0] == page.position[node][1]


def snake_case(text: str) -> str:
    """`Price (incl. VAT):` and `priceInclVat` give `price_incl_vat`. Empty for a text without a letter."""
    text = unicodedata.normalize("NFKC", _HUMP.sub(" ", text)).lower().translate(str.maketrans(_SIGNS))
    words = re.findall(r"[^\W_]+", text)[:_MAX_WORDS]
    return "_".join(words)[:40].rstrip("_") if any(map(str.isalpha, "".join(words))) else ""


def caption_fragility(page: Outline, text_node: int) -> Fragility | None:
    """How risky it is to rely on a text as a caption. None for a text that is surely data."""
    text = page.text(text_node)
    if len(text) > 50 or ('"' in text and "'" in text) or is_private(page, text_node):
        return None
    if not re.search(r"[^\W\d]", text):
        return None if re.search(r"\d", text) else Fragility(4.0, 2)
    if text.endswith((":", "：")):
        return Fragility(1.1)
    holders = page.ancestors(text_node)[:2]
    if any(page.tag[holder] in ("th", "dt", "label") for holder in holders):
        return Fragility(1.3, 1.2)
    is_set_off = any(page.tag[n] in CAPTION_TAGS or "label" in page.attributes[n].get("class", "") for n in holders)
    return Fragility(1.5, 3) if is_set_off and len(text) <= 30 and not re.search(r"\d", text) else Fragility(2.4, 10)


def caption_of(page: Outline, node: int) -> str | None:
    """The text just before a node, if that is plainly a caption."""
    text = page.text_before(node)
    if text and page.text(text) == ":":
        node = text
        text = page.text_before(node)
    if text and page.visible_text.startswith(":", page.text_offset(node)):
        return page.text(text)
    fragility = caption_fragility(page, text) if text else None
    if not text or not fragility or fragility.base >= 1.5:
        return None
    # The last heading of a table's header is no caption of the first cell below it.
    row = next((above for above in page.ancestors(text)[:4] if page.tag[above] == "tr"), None)
    return page.text(text) if row is None or page.holds(row, node) else None


def section_of(page: Outline, node: int) -> str | None:
    """The caption of a node, or of the list that it is in."""
    return next(filter(None, (caption_of(page, one) for one in (node, *page.ancestors(node)[:3]))), None)


@cached_per_page
def is_caption(page: Outline, text_node: int) -> bool:
    """Whether a text surely names the value after it, and could name a field."""
    text = page.text(text_node)
    if len(text) > 40 or len(text.split()) > 5 or ('"' in text and "'" in text):
        return False
    return (text.endswith((":", "：")) or _fills_caption_cell(page, text_node)) and bool(snake_case(text))


def _fills_caption_cell(page: Outline, text_node: int) -> bool:
    cell = next((n for n in page.ancestors(text_node)[:5] if page.tag[n] in ("dt", "th", "td")), None)
    if cell is None or len(page.texts_in(cell)) > 1 or "a" in page.tag[cell : page.end[cell]]:
        return False
    if page.tag[cell] == "dt":
        return True
    row = [n for n in page.children[page.parent[cell]] if page.tag[n] != TEXT]
    is_set_off = page.tag[cell] == "th" or any(page.tag[n] in ("b", "strong") for n in page.ancestors(text_node, cell))
    return is_set_off and len(row) == 2 and row[0] == cell and page.tag[row[1]] == "td"


def column_header(page: Outline, cell: int) -> int | None:
    """The cell above this one in its table's first row, if both rows have as many cells."""
    table = next((node for node in page.ancestors(cell) if page.tag[node] == "table"), None)
    if table is None:
        return None
    row = page.parent[cell]
    top = next(node for node in range(table, cell) if page.tag[node] == "tr" or node == row)
    is_grid = top != row and len(page.children[top]) == len(page.children[row])
    return page.children[top][page.children[row].index(cell)] if is_grid else None
