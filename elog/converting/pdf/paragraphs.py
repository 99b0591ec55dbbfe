"""Lines into paragraphs, and those into headings and list items."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from elog.converting.markup import ListItem
from elog.converting.pdf.geometry import Word
from elog.converting.pdf.lines import BULLET, CAPTION, TextLine, markup_of

_MARKER = re.compile(rf"{BULLET.pattern}|[-–*]$|\(?(\d{{1,3}})[.)]$")
_LARGER = 1.12
_MAX_HEADING_WORDS = 25


@dataclass(slots=True, eq=False)
class Paragraph:
    words: list[Word]
    size: float

    @property
    def marker(self) -> re.Match[str] | None:
        """The bullet or number that makes it an item of a list."""
        return _marker(self.words)

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


def _marker(words: list[Word]) -> re.Match[str] | None:
    marker = _MARKER.match(words[0].text)
    return marker if marker and (len(words) > 1 or marker.end() < len(words[0].text)) else None


def paragraphs_of(lines: list[TextLine]) -> Iterator[Paragraph]:
    gaps = sorted(lower.top - upper.bottom for upper, lower in pairwise(lines) if lower.text[0].islower())
    # Lines that start with a small letter show the spacing within a paragraph.
    leading = gaps[len(gaps) // 2] if gaps else 0
    right = max((line.right for line in lines), default=0)
    group: list[TextLine] = []
    for line in lines:
        if group and not _goes_on(group, line, leading, right):
            yield Paragraph([word for member in group for word in member.words], group[0].size)
            group = []
        group.append(line)
    if group:
        yield Paragraph([word for member in group for word in member.words], group[0].size)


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
        text, words = paragraph.text, paragraph.words
        if len(words) > _MAX_HEADING_WORDS or words[0].turn or not any(map(str.isalpha, text)) or BULLET.match(text):
            return False
        is_bold = all(word.bold for word in words) and text[-1] not in ".," and not CAPTION.match(text)
        return paragraph.size > _LARGER * self._body or (is_bold and _step(paragraph.size) >= self._body)

    def block(self, paragraph: Paragraph) -> str | ListItem:
        """Ask in reading order, as an item's level depends on those before it."""
        is_heading, marker = self._is_heading(paragraph), paragraph.marker
        if marker and not is_heading:
            first, *rest = paragraph.words
            words = [replace(first, text=first.text[marker.end() :])] * (marker.end() < len(first.text)) + rest
            self._indents = [*(left for left in self._indents if left < first.left - first.size / 2), first.left]
            return ListItem(markup_of(words), min(len(self._indents) - 1, 8), int(marker[1]) if marker[1] else None)
        self._indents = []
        tag = f"h{min(self._ranks.index(_step(paragraph.size)) + 1, 6)}" if is_heading else "p"
        return f"<{tag}>{markup_of(paragraph.words)}</{tag}>"


def _step(size: float) -> float:
    return round(2 * size) / 2
