"""Proposes regular expressions that cut a value out of a longer text."""

import re
from collections.abc import Callable, Iterator, Set
from functools import lru_cache
from itertools import product

_PIECE = re.compile(r"\d+|[^\W\d]+|\s+|.", re.DOTALL)
_SHAPE_PIECE = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d]+(?: [^\W\d]+)*|.", re.DOTALL)
_FIRM_START = re.compile(r"\^(?!\.)|(?:\\.|[^(\\])*?[^\W\d]{3}")
_LONG_TEXT = 600
_JOINING_WORDS = frozenset({"at", "by", "for", "from", "in", "of", "on", "to", "with"})
Option = tuple[str, float]


def occurrences(text: str, value: str) -> Iterator[tuple[int, int]]:
    """Where a value stands in a text, whatever its spacing, without being part of a longer word or number."""
    if letters := "".join(value.split()):
        exact = re.escape(value) if value in text else " ?".join(map(re.escape, letters))
        for match in re.finditer(exact, text):
            if not _splits(text, match.start()) and not _splits(text, match.end()):
                yield match.span()


def _splits(text: str, position: int) -> bool:
    if not 0 < position < len(text):
        return False
    left, right = text[position - 1], text[position]
    # Scripts without spaces have no word ends to go by.
    in_word = (
        left.isalpha() and right.isalpha() and max(left, right) < "\u0e00" and not left.islower() > right.islower()
    )
    return in_word or (left.isdigit() and right.isdigit())


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def cut_lazily(pattern: str, text: str) -> Iterator[str]:
    return (piece for match in _compiled(pattern).finditer(text) if (piece := match[1].strip()))


def cut(pattern: str, text: str) -> list[str]:
    return list(cut_lazily(pattern, text))


def is_quick(pattern: str, text: str) -> bool:
    """Unless a pattern starts at the beginning or at a word, a search takes time quadratic in the text."""
    return len(text) <= _LONG_TEXT or _FIRM_START.match(pattern) is not None


def cutters(text: str, start: int, end: int, support: int, data_words: Set[str]) -> list[Option]:
    """Patterns with one group that may give this stretch, the most robust first. `support` counts the examples."""
    left, value, right = text[:start], text[start:end], text[end:]

    def doubt(word: str) -> float:
        return (0.3 if word in _JOINING_WORDS else 1.5) / support**2 + 2 * (word.lower() in data_words)

    lefts = [*_sides(_PIECE.findall(left[-60:])[::-1], len(left) <= 60, doubt, is_left=True), *_counted(left)]
    rights = list(_sides(_PIECE.findall(right[:60]), len(right) <= 60, doubt, is_left=False))
    lefts = [option for option in lefts if is_quick(option[0], text)]
    found: dict[str, float] = {}
    for (before, a), (body, b), (after, c) in product(lefts, _bodies(value, left, right), rights):
        is_loose = body.startswith(".") and (not before or (not after and body == ".+?"))
        if not is_loose:
            found.setdefault(f"{before}({body}){after}", a + b + c)
    return sorted(found.items(), key=lambda option: (option[1], len(option[0]), option[0]))


def _sides(pieces: list[str], reaches_edge: bool, doubt: Callable[[str], float], *, is_left: bool) -> Iterator[Option]:
    """`pieces` lead away from the value."""
    edge = "^" if is_left else "$"
    if not pieces:
        yield edge, 0.0
    yield "", 1.3
    taken: list[str] = []
    for count, piece in enumerate(pieces[:8], 1):
        taken.append(r"\d+" if piece.isdigit() else " " if piece.isspace() else escape(piece))
        words = [part for part in pieces[:count] if part.isalpha()]
        if piece.isspace() and count > 1:
            continue
        literal = "".join(taken[::-1] if is_left else taken)
        cost = (
            1.1 if piece.isspace() else 0.3 + sum(0.1 + doubt(word) for word in words) + 0.1 * count + 0.3 * (not words)
        )
        yield literal, cost
        if reaches_edge and count == len(pieces):
            yield (edge + literal if is_left else literal + edge), cost - 0.25
        if not words:
            yield (f"(?:^|{literal})" if is_left else f"(?={literal}|$)"), cost + (0.5 if is_left else 0.2)
            if is_left:
                yield f"^.*{literal}", cost + 0.4


def _counted(left: str) -> Iterator[Option]:
    """The value stands after so many of one separator."""
    separator = left.rstrip()[-1:] if not left.rstrip()[-1:].isalnum() else left[-1:]
    if separator and not separator.isalnum() and 1 <= (count := left.count(separator)) <= 8:
        mark = escape(separator)
        skip = f"[^{_in_class(separator)}]*{mark}"
        yield (
            "^" + (skip if count == 1 else f"(?:{skip}){{{count}}}") + " ?" * (separator != " "),
            1.0 + (0.5 if separator == " " else 0.1) * count,
        )


def _bodies(value: str, left: str, right: str) -> Iterator[Option]:
    yield ".+?", 0.7
    yield ".+", 0.8
    pieces = _SHAPE_PIECE.findall(value)
    if len(pieces) <= 12 and any(piece[0].isdigit() for piece in pieces):
        number = r"\d+(?:[.,]\d+)*"
        shape = (number if p[0].isdigit() else r"[^\W\d]+" if p.isalpha() else escape(p) for p in pieces)
        yield "".join(shape), 0.5 + 0.12 * len(pieces)
    if " " not in value:
        yield r"\S+", 1.0
    marks = {mark for mark in (left.rstrip()[-1:], right.lstrip()[:1]) if mark and not mark.isalnum()} - set(value)
    if marks:
        yield f"[^{''.join(map(_in_class, sorted(marks)))}]+", 0.85


def escape(text: str) -> str:
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)


def _in_class(mark: str) -> str:
    return "\\" + mark if mark in "\\]^-[" else mark
