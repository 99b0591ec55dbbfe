"""Cuts a text into tokens (numbers, phrases and symbols) that keep what the markup said about them.

A reader must account for every number among them, and for every word that bears on one, or else refuse the text.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, Protocol, TypeVar

from elog.engine.values.words import phrases_in
from elog.text import INVISIBLE, clipped

P = ParamSpec("P")
T = TypeVar("T")

MAX_TEXT = 10_000
_MAX_TOKENS = 1_000
_BAR = " ¦ "
"""Keeps the digits of two elements from being read as one number."""
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_RAISED_RUN = re.compile("([⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)")
_WHOLE_AT_END = re.compile(r"(?<![\d.,])(\d{1,3}(?:[.,'’ ]\d{3}){1,5}|\d{1,15})[.,]? ?\Z")
_TEN_AT_END = re.compile(r"(?:(?P<times>\d ?[×x·⋅*] ?)|(?<![\d.,]))10\Z")
_CENTS = re.compile(r"\d\d(?: ?(?:[^\w\s.,%]{1,3}|[A-Z]{3}|TL|[kK][rč]|zł|[lL]ei|Ft|руб|грн|лв|р|[円元])[.*]?)?")
_NOTE = re.compile(r"[\[(]?(?:\d{1,3}|[a-z*†‡])(?:[,–-] ?\d{1,3})*[\])]?|\[[^\]]{1,20}\]")


class Refusal(Exception):
    """A text does not read as a type. The message says what stood in the way, or is empty if it holds no value."""


def or_none(read: Callable[P, T]) -> Callable[P, T | None]:
    """The same reader, giving None for a text that it refuses. `__wrapped__` is the one that says why."""

    @wraps(read)
    def lenient(*args: P.args, **options: P.kwargs) -> T | None:
        try:
            return read(*args, **options)
        except Refusal:
            return None

    return lenient


class Peers:
    """The other values of a field or a column, which show how it is written. They are read only in doubt."""

    def __init__(self, texts: Callable[[], Iterable[str]] = tuple) -> None:
        self._texts = texts
        self._answers: dict[object, Any] = {}

    def show(self, habit: Callable[[Iterable[str]], T]) -> T:
        if habit not in self._answers:
            self._answers[habit] = habit(self._texts())
        answer: T = self._answers[habit]
        return answer


NO_PEERS = Peers()


class Styling:
    """What markup says about a text, as bits. They are plain numbers, as an IntFlag's operations are slow."""

    STRUCK, RAISED, LINKED = 1, 2, 4
    SMALL = 8
    """Set smaller, or classed as cents."""
    HIDDEN = 16
    """By a class such as `hidden`."""
    RESPONSIVE = 2048
    """Shown on some screens only."""
    SPOKEN, UNSPOKEN = 32, 64
    """For screen readers only, and hidden from them."""
    REGULAR, SAVING, PARTIAL, NET = 128, 256, 512, 4096
    """Classed as a list price, as a saving, as a unit price or an instalment, and as without tax."""
    FRACTION = 8192
    BREAK = 1024
    """The white space at the edge of a block."""


_SEPARATING = (
    Styling.STRUCK
    | Styling.HIDDEN
    | Styling.RESPONSIVE
    | Styling.NET
    | Styling.SPOKEN
    | Styling.REGULAR
    | Styling.SAVING
    | Styling.PARTIAL
)
_SET_APART = Styling.RAISED | Styling.SMALL | Styling.FRACTION


class Piece(NamedTuple):
    """A text node."""

    text: str
    marks: int = 0
    box: str | None = None
    """The class of the element that it is in, or `<b>` or `<i>` if that only sets its type. None if it is in none."""


class Passage:
    """Pieces as one text, with what is raised written out: cents, fractions and powers. Footnote marks are dropped."""

    def __init__(self, pieces: Iterable[Piece] | str, *, is_money: bool = False, in_table: bool = False) -> None:
        self.text, self.in_table = "", in_table
        self._is_money, self._at_break = is_money, False
        self._starts: list[int] = []
        self._pieces: list[Piece] = []
        given = [Piece(pieces)] if isinstance(pieces, str) else pieces
        parts = [part for piece in given for part in _with_superscripts_raised(piece)]
        if sum(len(part.text) for part in parts) > MAX_TEXT:
            raise Refusal(f"it is longer than {MAX_TEXT:,} characters")
        for index, part in enumerate(parts):
            self._add(part, "".join([later.text for later in parts[index + 1 : index + 5]]).strip())
        if is_money:
            self.text = re.sub(r"(?<!\w)[-–](?=[.,]\d\d(?!\d))|\A(?=,\d\d(?!\d))", "0", self.text)  # -,99 €

    def marks_at(self, position: int) -> int:
        return self._pieces[bisect_right(self._starts, position) - 1].marks

    def is_parted(self, start: int, end: int) -> bool:
        """Whether an element starts or ends in this gap."""
        return bisect_right(self._starts, start - 1) < bisect_right(self._starts, end)

    def _add(self, piece: Piece, following: str) -> None:
        text = piece.text.strip()
        if not text:
            self._at_break |= bool(piece.marks & Styling.BREAK)
            self.text += "" if self.text.endswith(" ") or not piece.text else " "
            return
        written = self._raised(text, piece.marks, following) if piece.marks & _SET_APART else None
        if written is None:
            written = self._joined(piece, following)
        if written:
            self._starts.append(len(self.text) + len(written) - len(written.lstrip(_BAR)))
            self._pieces.append(piece)
            self.text, self._at_break = self.text + written, False

    def _raised(self, text: str, marks: int, following: str) -> str | None:
        """What a raised or small piece stands for, or None if just for itself."""
        is_link, tail = marks & Styling.LINKED, self.text[-40:]
        if text.isdecimal() and re.match(r"[/⁄] ?\d", following):
            return f" {text}⁄"
        if re.fullmatch(r"\d/\d\d?", text):
            return f" {text.replace('/', '⁄')}"
        if marks & Styling.FRACTION:
            return None
        is_cents = _CENTS.fullmatch(text) and not is_link and _WHOLE_AT_END.search(tail)
        if is_cents and (self._is_money or marks & Styling.SMALL or tail.rstrip()[-1] in ".,"):
            return self._as_cents(text)
        if not marks & Styling.RAISED or (self._is_money and text.isdecimal() and tail.rstrip().endswith((".", ","))):
            return None
        ten = None if is_link or not re.fullmatch(r"[-−–+]?\d{1,3}", text) else _TEN_AT_END.search(tail)
        if ten and not self._is_money:
            if not ten["times"] and text in ("1", "2"):
                raise Refusal(f"the raised {text} may be a power or a footnote mark")
            return f"^{text}"
        if self._is_money and text == "9" and not is_link and re.search(r"\d[.,]\d\d\Z", tail):
            self.text = f"{self.text[:-3]}.{self.text[-2:]}"
            return "90"  # fuel is priced in tenths of a cent; the zero keeps the point from grouping thousands
        if is_cents and not self.in_table:
            raise Refusal(f"the raised {text} may be decimals or a footnote mark")
        return "" if _NOTE.fullmatch(text) and (tail.strip() or not (self._is_money and following)) else None

    def _as_cents(self, cents: str) -> str:
        whole = _WHOLE_AT_END.search(self.text, max(0, len(self.text) - 40))
        assert whole is not None
        self.text = self.text[: whole.start()] + re.sub(r"\D", "", whole[1])
        self._starts = [min(start, len(self.text) - 1) for start in self._starts]
        return f".{cents}"

    def _joined(self, piece: Piece, following: str) -> str:
        """A piece as it continues the text. This settles whether digits that meet at an edge are one number."""
        text, before = piece.text, self.text.rstrip()
        if not self._pieces:
            return text
        last = self._pieces[-1]
        is_separator = text.strip() in (".", ",") and piece.box is not None
        opens_fraction = is_separator and before[-1:].isdecimal() and following[:1].isdecimal()
        closes_fraction = last.text.strip() in (".", ",") and re.fullmatch(r"\d[.,]", before[-2:])
        if opens_fraction or closes_fraction or before.endswith("⁄"):
            self.text = before
            return text.strip() if opens_fraction else text.lstrip("/⁄ ")
        is_other_screen = piece.marks & (Styling.HIDDEN | Styling.RESPONSIVE) and last.box != piece.box
        if self._at_break or is_other_screen or (last.marks ^ piece.marks) & _SEPARATING:
            return (_BAR if re.search(r"\d", last.text) and re.search(r"\d", text) else " ") + text.lstrip()
        if before[-1:].isdecimal() and text.lstrip()[0].isdecimal():
            return self._more_digits(last, piece)
        if self.text[-1].isalpha() and re.match(r"[-–]\d", text) and piece.box is not None:
            return f" {text}"  # a minus, and no hyphen
        return text.lstrip() if self.text.endswith(" ") else text

    def _more_digits(self, last: Piece, piece: Piece) -> str:
        text = piece.text.lstrip()
        if self.text.endswith(" ") or piece.text.startswith(" "):
            is_other_kind = (last.box and piece.box and last.box != piece.box) or re.search(r"[^\W\d]{3}", last.text)
            return (_BAR if is_other_kind else "" if self.text.endswith(" ") else " ") + text
        is_counter = len(text.strip()) == len(last.text.strip()) == 1  # a digit to an element
        is_emphasis = {last.box, piece.box} in ({None}, {None, "<b>"}, {None, "<i>"})
        if is_emphasis or (is_counter and last.box == piece.box):
            return text
        if self._is_money and _CENTS.fullmatch(text.strip()) and _WHOLE_AT_END.search(self.text[-40:]):
            return self._as_cents(text)
        is_group = None in (last.box, piece.box) and re.match(r"\d{3}(?!\d)", text)
        return (" " if is_group else _BAR) + text


def _with_superscripts_raised(piece: Piece) -> Iterator[Piece]:
    if piece.text.isascii() and piece.text.isprintable() and "  " not in piece.text:
        yield piece
        return
    text = re.sub(r"\s+", " ", INVISIBLE.sub("", piece.text))
    for index, part in enumerate(_RAISED_RUN.split(text)):
        if index % 2:
            yield Piece(part.translate(_SUPERSCRIPTS), piece.marks | Styling.RAISED)
        elif part:
            yield piece._replace(text=part)


class Found(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


@dataclass(slots=True, eq=False)
class ValueToken:
    text: str
    start: int
    end: int
    marks: int
    number: Any = None
    """What the reader found there, if it is a number."""
    is_word: bool = False
    roles: frozenset[str] = frozenset()
    """Those of `words.toml`."""
    is_parted: bool = False
    """An element starts or ends just before it."""
    in_brackets: bool = False
    before: "ValueToken | None" = None
    after: "ValueToken | None" = None

    def has(self, *roles: str) -> bool:
        return not self.roles.isdisjoint(roles)

    def walk(self, *, back: bool = False) -> Iterator["ValueToken"]:
        """The tokens after it, or before it, nearest first."""
        token = self.before if back else self.after
        while token:
            yield token
            token = token.before if back else token.after


def tokenize(passage: Passage, numbers: Iterable[Found], lang: str | None) -> list[ValueToken]:
    """`numbers` are those of the passage's text, in order. What lies between them becomes phrases and symbols."""
    tokens, position = list[ValueToken](), 0
    for number in numbers:
        if len(tokens) > _MAX_TOKENS:
            raise Refusal("it holds too many numbers")
        tokens += _phrases(passage, position, number.start, lang)
        text = passage.text[number.start : number.end]
        digit = number.start + next((at for at, char in enumerate(text) if char.isnumeric()), 0)
        tokens.append(ValueToken(text, number.start, number.end, passage.marks_at(digit), number))
        position = number.end
    tokens += _phrases(passage, position, len(passage.text), lang)
    depth = 0
    for previous, token in zip([None, *tokens], tokens, strict=False):
        depth = max(0, depth + (token.text in "(（[") - (token.text in ")）]"))
        token.in_brackets, token.before = depth > 0, previous
        if previous:
            previous.after, token.is_parted = token, passage.is_parted(previous.end, token.start)
    return tokens


def _phrases(passage: Passage, start: int, end: int, lang: str | None) -> Iterator[ValueToken]:
    for first, last, is_word, roles in phrases_in(passage.text[start:end], lang):
        text = passage.text[start + first : start + last]
        yield ValueToken(text, start + first, start + last, passage.marks_at(start + first), None, is_word, roles)


def quoted(tokens: Sequence[ValueToken]) -> str:
    """For a refusal, as in `"12" and "30"`."""
    texts = [f'"{clipped(text, 24)}"' for text in dict.fromkeys(token.text for token in tokens)]
    if len(texts) > 3:
        texts[3:] = [f"{len(texts) - 3} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def left_over(tokens: Sequence[ValueToken]) -> Refusal:
    return Refusal(f"{quoted(tokens)} {'is' if len({token.text for token in tokens}) == 1 else 'are'} left over")
