"""Splits a page's source into what a reader or a rule's path sees, and the passages that neither does.

The source is cut, and not the tree written out again, since not every tree survives that.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from functools import partial
from html import escape, unescape

from elog.engine.dom.parser import split_layout
from elog.engine.dom.styles import reduced_sheet
from elog.engine.dom.text import unescape_html
from elog.induction.rules.marks import is_generated, is_token
from elog.induction.rules.outline import Outline
from elog.induction.rules.privacy import MASK, is_plain_attribute, is_private
from elog.text import squash

_ATTRIBUTE = re.compile(r"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+)))?""")
_MARKUP = re.compile(
    r"(?P<kept>\A<!--elog frozen [^>]*>|<!doctype[^>\[]*>|<\?xml\s[^>]*>|</[^\W\d][^\s/>]*+\s*+>)"
    r"|<!---?>|<!--(?P<comment>.*?)(?:--!?>|\Z)|<!\[CDATA\[(?P<cdata>.*?)\]\]>"
    rf"|<(?P<tag>[^\W\d][^\s/>]*+)(?P<attributes>(?>[\s/]++|{_ATTRIBUTE.pattern})*+)>?"
    r"|</(?P<end>[^\W\d][^\s/>]*+)[^>]*+>?|<[!?/](?P<bogus>[^>]*+)>?",
    re.DOTALL | re.IGNORECASE,
)
_END = r"</script[\s/>]"
_INNER_SCRIPT = rf"<script[\s/>](?>[^<-]++|(?!-->|{_END}).)*+(?:{_END})?"
_RAW = {
    # Within `<!--`, a script may write another, whose end tag is not its own.
    "script": rf"(?>[^<]++|<!(?=--)(?>[^<-]++|{_INNER_SCRIPT}|(?!-->|{_END}).)*+|(?!{_END})<)*+",
    "style": r"(?>[^<]++|<(?!/style[\s/>]))*+",
    "textarea": r"(?>[^<]++|<(?!/textarea[\s/>]))*+",
}
_WORD = re.compile(r"\\[nrtbf\\]|&#?\w{1,32};|(\d+[eE][+-]\d+|(?:[^\W_]|\\u[\da-fA-F]{4})+)")
_ESCAPE = re.compile(r"\\u([\da-fA-F]{4})")
_KEY = re.compile(r'"([\w@$-]{1,60})"\s*:')
_TYPE = re.compile(r'"@type"\s*:\s*("[^"]*"|\[[^\]]*\])')
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_PLAIN_DECLARATION = re.compile(r"\s*-?[a-z][a-z-]*\s*:(?:[\w\s#%.,!+-]|\([\d\s%.,]*\))*", re.IGNORECASE)
_CONSTANTS = frozenset({"true", "false", "null"})


@dataclass(frozen=True, slots=True)
class Passage:
    """A stretch of the source that is stored only as far as it is needed."""

    place: tuple[str, ...]
    """Equal for passages of one kind, such as all links' addresses."""
    source: str
    text: str
    stub: str
    """What stands for it where none of it is needed."""
    encode: Callable[[str], str] = str
    spared: Set[str] = frozenset()
    """Its words that are names, and no values."""
    is_declaration: bool = False
    """Meta tags and JSON-LD, in which recovery looks for the fields' values."""

    def showing(self, words: Set[str]) -> str:
        """Its source, with all other words masked. Punctuation stays, so that JSON is still JSON."""
        text = masked(self.text, lambda word: word in words or word in self.spared)
        return self.source if text == self.text else self.encode(text)


def words_of(text: str) -> list[str]:
    return [_spelling(word) for word in _WORD.findall(text) if word]


def masked(text: str, is_kept: Callable[[str], bool]) -> str:
    def shown(match: re.Match[str]) -> str:
        word = match[1]
        if not word or word in _CONSTANTS or is_kept(_spelling(word)):
            return match[0]
        return "0" if word[0].isdigit() else MASK

    return _WORD.sub(shown, text)


def _spelling(word: str) -> str:
    return (_ESCAPE.sub(lambda match: chr(int(match[1], 16)), word) if "\\" in word else word).lower()


def ordinary_words(text: str) -> frozenset[str]:
    """Those that are no part of a random token."""
    words = filter(None, _WORD.findall(_UUID.sub(" ", text)))
    return frozenset(_spelling(word) for word in words if not is_token(word))


def split(markup: str, page: Outline) -> list[str | Passage]:
    """`page` is the parsed markup. The parts' sources add up to the markup, but for junk in end tags."""
    tree, layout = split_layout(markup)
    parts = list(_Splitter(tree, page).parts())
    return [*parts, Passage(("layout",), markup[len(tree) :], "", "")] if layout else parts


class _Splitter:
    def __init__(self, markup: str, page: Outline) -> None:
        self._markup, self._is_xml = markup, page.doc.is_xml
        shown = [node for node in page.texts if not is_private(page, node)]
        texts = [squash(page.text(node)) for node in (*shown, *page.by_tag.get("title", ())[:1])]
        self._texts, self._visible = set(texts), "".join(texts)
        self._images = Counter(page.attributes[node].get("src") for node in page.by_tag.get("img", ()))

    def parts(self) -> Iterator[str | Passage]:
        markup, done = self._markup, 0
        while match := _MARKUP.search(markup, done):
            yield self._text(markup[done : match.start()])
            done = match.end()
            if match["tag"]:
                tag = match["tag"].lower()
                own = {one[1].lower(): one[2] or one[3] or one[4] for one in _ATTRIBUTE.finditer(match["attributes"])}
                yield from self._start_tag(match, tag, own)
                if tag in _RAW and not self._is_xml and not match[0].endswith("/>"):
                    content = re.compile(_RAW[tag], re.DOTALL | re.IGNORECASE).match(markup, done)
                    source = content[0] if content else ""
                    yield _content(source, tag, own, done) if source.strip() else source
                    done += len(source)
            elif match["kept"] or match["end"]:
                yield match["kept"] or f"</{match['end']}>"
            elif match["cdata"] is not None and self._is_shown(match["cdata"]):
                yield match[0]
            elif self._is_xml and match[0].startswith("<!") and match["bogus"]:
                yield match[0]  # a document type, with the entities that the text uses
            else:
                inner = match["comment"] or match["cdata"] or match["bogus"] or ""
                yield Passage(("comment",), match[0], inner, "<!---->", "<!--{}-->".format)
        yield self._text(markup[done:])

    def _is_shown(self, text: str) -> bool:
        key = squash(text)
        return self._is_xml or key in self._texts or key in self._visible

    def _text(self, source: str) -> str | Passage:
        text = unescape(source)
        if self._is_shown(text):
            return source
        stub = source.replace(source.strip(), MASK, 1)
        return Passage(("text",), source, text, stub, partial(escape, quote=False), _keys(text))

    def _start_tag(self, match: re.Match[str], tag: str, own: dict[str, str]) -> Iterator[str | Passage]:
        done = match.start()
        for one in _ATTRIBUTE.finditer(self._markup, *match.span("attributes")):
            group = one.lastindex or 1
            passage = self._attribute(tag, one[1].lower(), one[group], own, group < 4) if group > 1 else None
            if passage:
                yield from (self._markup[done : one.start(group)], passage)
                done = one.end(group)
        yield self._markup[done : match.end()]

    def _attribute(self, tag: str, name: str, source: str, own: dict[str, str], is_quoted: bool) -> Passage | None:
        text, encode = unescape_html(source), escape if is_quoted else _quoted
        place = tag, name, own.get("name") or own.get("property") or ""
        if not text.strip() or name.startswith("xmlns"):
            return None
        if is_plain_attribute(name):
            spared = ordinary_words(text)
            stub = masked(text, spared.__contains__)
            return None if stub == text else Passage(place, source, text, encode(stub), encode, spared)
        if name == "style":
            stub = ";".join(filter(_PLAIN_DECLARATION.fullmatch, text.split(";")))
            spared = frozenset(words_of(stub))
            return None if stub == text.rstrip("; ") else Passage(place, source, text, encode(stub), encode, spared)
        if name == "src" and self._images[text] > 1:  # recovery tells the template's icons from new ones
            path = re.split("[?#;]", text)[0]
            spared = ordinary_words(path.rpartition("@")[2])
            return Passage(place, source, text, encode(masked(path, spared.__contains__)), encode, spared)
        return Passage(place, source, text, MASK, encode, _keys(text), (tag, name) == ("meta", "content"))


def _quoted(text: str) -> str:
    return f'"{escape(text)}"'


def _content(source: str, tag: str, attributes: dict[str, str], position: int) -> Passage:
    place = tag, str(position)
    if tag == "style":
        return Passage(place, source, source, reduced_sheet(source))
    is_json_ld = "ld+json" in (attributes.get("type") or "").lower()
    return Passage(place, source, source, MASK, spared=_keys(source), is_declaration=is_json_ld)


def _keys(text: str) -> frozenset[str]:
    """The words of its JSON keys and JSON-LD types."""
    names = [*(key for key in _KEY.findall(text) if not is_generated(key)), *_TYPE.findall(text)] if '"' in text else []
    return frozenset(words_of(" ".join(set(names))))
