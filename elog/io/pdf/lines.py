"""Words into phrases (the stretches between wide gaps), lines and paragraphs, and those into headings and lists."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from statistics import median

from elog.io.markup import ListItem, escaped, linked
from elog.io.pdf.geometry import Box, Ruling, Word, edges, grouped, is_superscript, rules_between

BULLET = re.compile(r"[•◦▪■□●○‣⁃∙·►▶➢➤✓❖♦\ufffd\ue000-\uf8ff]")
ORDINAL = re.compile(r"\(?(\d{1,3}|[a-z]|[ivx]{1,4})[.)]")
CAPTION = re.compile(r"(?:table|tab\.|tabelle|tableau|tabla|figure|fig\.|exhibit|chart)\s+[A-Z]{0,3}[-.]?[\dIVX]", re.I)
NOTE = re.compile(r"(?:sources?|notes?|abbreviations?)\s*[:.]", re.IGNORECASE)
_NUMBER = re.compile(r"[-–—−+±<>≤≥~(\[$€£¥\s]*[.,]?\d[\d.,\s/:%–−-]*[)\]%*†‡§¶$€£\s]*[a-zA-Z]?")
_NO_VALUE = re.compile(r"[-–—−.…*†‡#x]{1,3}|\(?n[./]?a\.?\)?", re.IGNORECASE)
_CURRENCY = ("$", "€", "£", "¥")
_MARKER = re.compile(rf"{BULLET.pattern}|[-–*]$|\(?(\d{{1,3}})[.)]$")
_LARGER = 1.12
_MAX_HEADING_WORDS = 25


@dataclass(slots=True, eq=False)
class Phrase(Box):
    words: list[Word]
    text: str
    size: float

    @property
    def bold(self) -> bool:
        return all(word.bold for word in self.words)

    @property
    def is_number(self) -> bool:
        """With or without footnote marks."""
        if _NUMBER.fullmatch(self.text):
            return True
        has_marks = len({word.size for word in self.words}) > 1 or any("<sup>" in word.markup for word in self.words)
        return has_marks and _NUMBER.fullmatch(re.sub("<sup>.*?</sup>", "", markup_of(self.words))) is not None

    @property
    def is_value(self) -> bool:
        """A number, or a mark that stands for a missing one."""
        return self.is_number or _NO_VALUE.fullmatch(self.text) is not None


@dataclass(slots=True, eq=False)
class TextLine(Phrase):
    phrases: list[Phrase]


def phrase_of(words: list[Word]) -> Phrase:
    return Phrase(*edges(words), words, " ".join(word.text for word in words), median(word.size for word in words))


def line_of(phrases: list[Phrase]) -> TextLine:
    words = [word for phrase in phrases for word in phrase.words]
    whole = phrase_of(words)
    return TextLine(whole.left, whole.top, whole.right, whole.bottom, words, whole.text, whole.size, phrases)


def lines_of(words: Iterable[Word], verticals: Sequence[Ruling] = ()) -> list[TextLine]:
    """From the top. A vertical rule ends a phrase, however narrow the gap."""
    rows = (_without_leaders(row) for row in _rows(words))
    return [line_of(_phrases(row, verticals)) for row in rows if row]


def _rows(words: Iterable[Word]) -> list[list[Word]]:
    from_top = sorted(words, key=lambda word: word.y)
    rows = grouped(from_top, lambda row, word: word.y - row[0].y < 0.3 * min(word.size, row[0].size))
    joined = rows[:1]
    for row in rows[1:]:
        if _is_raised(joined[-1], row) or _is_raised(row, joined[-1]):
            joined[-1] += row
        else:
            joined.append(row)
    return [sorted(row, key=lambda word: word.left) for row in joined]


def _is_raised(small: list[Word], row: list[Word]) -> bool:
    """Superscripts, subscripts and bullets stand a little off the line that they belong to."""
    main = max(row, key=lambda word: word.size)
    return all(
        word.shared_height(main) > 0.4 * word.height and (word.size < 0.85 * main.size or BULLET.fullmatch(word.text))
        for word in small
    ) and all(any(-1 < -word.shared_width(other) < 3 * main.size for other in row) for word in small[:20])


def _without_leaders(row: list[Word]) -> list[Word]:
    kept: list[Word] = []
    for are_dots, group in groupby(row, lambda word: word.text == "."):
        run = list(group)
        if not (are_dots and len(run) > 3 and run[1].left - run[0].right < run[0].size):
            kept += run
    return kept


def _phrases(row: list[Word], verticals: Sequence[Ruling]) -> list[Phrase]:
    gaps = [word.left - last.right for last, word in pairwise(row)]
    groups = [[row[0]]]
    for index, (last, word) in enumerate(pairwise(row)):
        size = max(last.size, word.size)
        space = (1.0 if last.monospaced and word.monospaced else 0.62) * size
        wide = gaps[index] > space and not _is_stretched(row, gaps, index)
        if last.text in _CURRENCY and word.text.lstrip("(-")[:1].isdigit():
            wide = False
        elif word.text in _CURRENCY and last.text[-1].isdigit() and index + 2 < len(row):
            wide |= gaps[index] > 0.4 * size
        ruled = any(rule.start < word.y < rule.end for rule in rules_between(verticals, last.right - 1, word.left + 1))
        is_bullet = len(groups[-1]) == 1 and BULLET.fullmatch(last.text) and gaps[index] < 3 * size
        if ruled or (wide and not is_bullet):
            groups.append([])
        groups[-1].append(word)
    return [phrase_of(group) for group in groups]


def _is_stretched(row: list[Word], gaps: list[float], index: int) -> bool:
    """Justified prose has wide gaps too, but all alike, and between plain words."""
    size, near = row[index].size, range(max(0, index - 3), min(len(gaps), index + 4))
    if gaps[index] > 1.6 * size:
        return False
    if row[index].text[-1] in ".?!:" and row[index].text[:-1].isalpha() and gaps[index] < 1.3 * size:
        return row[index + 1].text.isalpha()
    alike = [other for other in near if abs(gaps[other] - gaps[index]) < 0.12 * size]
    return len(alike) >= 3 and sum(row[other + 1].text[0].islower() for other in alike) >= 2


def is_prose(phrase: Phrase) -> bool:
    # Chinese and Japanese have no spaces.
    wordy = len(phrase.words) >= 4 or sum(char >= "\u2e80" for char in phrase.text) >= 10
    return wordy and phrase.width > 9 * phrase.size and sum(map(str.isalpha, phrase.text)) > 0.55 * len(phrase.text)


def markup_of(words: Sequence[Word]) -> str:
    """Words in reading order. A hyphen at the end of a line stays, as it may belong to the word."""
    pieces: list[str] = []
    last, raised = None, superscripts(words)
    for link, members in groupby(words, lambda word: word.link):
        text = ""
        for word in members:
            markup = f"<sup>{escaped(word.text)}</sup>" if word in raised else word.markup
            text += markup if last is None or _is_joined(last, word) else f" {markup}"
            last = word
        pieces.append(" " * text.startswith(" ") + linked(text.lstrip(), link))
    return re.sub("</sup>( ?)<sup>|<sup></sup>", r"\1", "".join(pieces))


def superscripts(words: Sequence[Word]) -> set[Word]:
    """The words that are raised as a whole: close after a larger one, or close before it."""
    raised = set()
    for ordered in (words, words[::-1]):
        base = None
        for last, word in pairwise(ordered):
            base = base if base and last in raised else last
            # The line beside a drop capital or a large bullet is smaller and higher too.
            is_ornament = len(base.text) == 1 and not base.text.isdigit() and word.size < 0.55 * base.size
            is_beside = word.shared_height(base) > 0 and -word.shared_width(last) < 0.6 * base.size
            is_above = is_superscript(word.size, base.baseline - word.baseline, base.size)
            if is_above and is_beside and not (is_ornament or word.turn or base.turn):
                raised.add(word)
    return raised


def _is_joined(last: Word, word: Word) -> bool:
    if last.shared_height(word) > 0.3 * min(last.size, word.size):
        return not word.turn and abs(word.left - last.right) < 0.08 * word.size
    return bool(re.search(r"\w-$", last.text)) or min(last.text[-1], word.text[0]) >= "\u2e80"


def in_reading_order(words: Sequence[Word]) -> list[Word]:
    upright = [word for line in lines_of(word for word in words if not word.turn) for word in line.words]
    # Text on its side is in the order in which it was written.
    return upright + [word for word in words if word.turn]


@dataclass(slots=True, eq=False)
class Paragraph:
    words: list[Word]
    size: float


def _marker(words: list[Word]) -> re.Match[str] | None:
    """The bullet or number that makes them an item of a list."""
    marker = _MARKER.match(words[0].text)
    return marker if marker and (len(words) > 1 or marker.end() < len(words[0].text)) else None


def paragraphs_of(lines: list[TextLine]) -> Iterator[Paragraph]:
    gaps = sorted(lower.top - upper.bottom for upper, lower in pairwise(lines) if lower.text[0].islower())
    # Lines that start with a small letter show the spacing within a paragraph.
    leading = gaps[len(gaps) // 2] if gaps else 0
    right = max((line.right for line in lines), default=0)
    for group in grouped(lines, lambda group, line: _goes_on(group, line, leading, right)):
        yield Paragraph([word for line in group for word in line.words], group[0].size)


def _goes_on(group: list[TextLine], line: TextLine, leading: float, right: float) -> bool:
    last, size = group[-1], line.size
    gap = line.top - last.bottom
    if gap > min(max(leading, 0.25 * size) + 0.3 * size, 1.6 * size) or abs(size - last.size) > 0.08 * size:
        return False
    had_room = last.right + line.words[0].width + 2 * size < right
    if _marker(line.words) and (BULLET.match(line.text) or had_room or _marker(group[0].words) or last.text[-1] == ":"):
        return False
    if line.text[0].islower():
        return True
    if last.bold != line.bold or line.shared_width(last) <= 0:
        return False
    is_centred = abs(line.x - last.x) < 1 < abs(line.left - last.left)
    is_indented = line.left > last.left + 0.8 * size and (len(group) > 1 or not _marker(last.words))
    return is_centred or not (had_room or (is_indented and last.text[-1] in ".?!:"))


class DocumentStyle:
    """Decides over the whole document which sizes are headings, and of what rank."""

    def __init__(self, paragraphs: Sequence[Paragraph], table_sizes: Counter[float]) -> None:
        sizes = Counter[float]()
        for paragraph in paragraphs:
            sizes[_step(paragraph.size)] += len(paragraph.words)
        # With little prose, the commonest size could be the title's.
        if sizes.total() < 50:
            sizes.update({_step(size): count for size, count in table_sizes.items()})
        self._body = max(sorted(sizes), key=sizes.__getitem__, default=0)
        self._ranks = sorted({_step(p.size) for p in paragraphs if self._is_heading(p)}, reverse=True)
        self._indents: list[float] = []

    def _is_heading(self, paragraph: Paragraph) -> bool:
        text, words = " ".join(word.text for word in paragraph.words), paragraph.words
        if len(words) > _MAX_HEADING_WORDS or words[0].turn or not any(map(str.isalpha, text)) or BULLET.match(text):
            return False
        is_bold = all(word.bold for word in words) and text[-1] not in ".," and not CAPTION.match(text)
        return paragraph.size > _LARGER * self._body or (is_bold and _step(paragraph.size) >= self._body)

    def block(self, paragraph: Paragraph) -> str | ListItem:
        """Ask in reading order, as an item's level depends on those before it."""
        is_heading, marker = self._is_heading(paragraph), _marker(paragraph.words)
        if marker and not is_heading:
            first, *rest = paragraph.words
            first = replace(first, text=first.text[marker.end() :], markup=first.markup.replace(marker[0], "", 1))
            words = [first, *rest] if first.text else rest
            self._indents = [*(left for left in self._indents if left < first.left - first.size / 2), first.left]
            return ListItem(markup_of(words), min(len(self._indents) - 1, 8), int(marker[1]) if marker[1] else None)
        self._indents = []
        tag = f"h{min(self._ranks.index(_step(paragraph.size)) + 1, 6)}" if is_heading else "p"
        return f"<{tag}>{markup_of(paragraph.words)}</{tag}>"


def _step(size: float) -> float:
    return round(2 * size) / 2
