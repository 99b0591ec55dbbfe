"""How alike two sets of texts are by their content alone."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import exp, log
from statistics import fmean, pstdev

from elog.finding.readings import spread

_SHAPES = ((re.compile(r"\d+(?:[.,]\d+)*"), "9"), (re.compile(r"[^\W\d]+(?:[ '’-][^\W\d]+)*"), "a"))
_URL = re.compile(r"(?:https?:)?/\S+$|www\.\S+$|\S+\.(?:html?|php|jpe?g|png|gif|webp)\b\S*$")
_IMAGE = re.compile(r"\.(?:jpe?g|png|gif|webp|avif)\b", re.IGNORECASE)
_LEAST_SPREAD = (0.55, 0.16, 0.2, 0.38, 0.5, 0.55, 0.25, 0.4, 0.4)
"""For each measure: how far apart two values of one field may well be, even if the samples' were all alike."""


@lru_cache(maxsize=20_000)
def _measures(text: str) -> tuple[float, ...]:
    head, words = text[:300], text[:300].split() or [""]
    is_url = _URL.match(text) is not None
    return (
        log(len(text) + 2),
        0.0 if is_url else sum(map(str.isdigit, head)) / (len(head) or 1),
        0.0 if is_url else sum(map(str.isalpha, head)) / (len(head) or 1),
        sum(word[:1].isupper() for word in words) / len(words),
        text[:1].isdigit(),
        text.rstrip("\"'”“»)")[-1:] in ".!?…",
        is_url,
        is_url and _IMAGE.search(text) is not None,
        text.endswith(":"),
    )


@lru_cache(maxsize=20_000)
def shape(text: str) -> str:
    """`$9` for a price, and `a, a` for a city and its state."""
    text = text[:60]
    for pattern, mark in _SHAPES[::-1]:
        text = pattern.sub(mark, text)
    return text


class TextProfile:
    def __init__(self, texts: Sequence[str]) -> None:
        texts = spread(texts, 200)
        columns = list(zip(*map(_measures, texts), strict=True))
        self._means = [fmean(column) for column in columns]
        widening = 1 + 0.5 / len(set(texts))
        self._spreads = [widening * max(pstdev(c), least) for c, least in zip(columns, _LEAST_SPREAD, strict=True)]
        self.length = self._means[0]
        """The mean logarithm of the lengths."""
        self._shapes = Counter(map(shape, texts))
        formal = sum(count for form, count in self._shapes.items() if "9" in form and (count > 1 or len(form) < 8))
        self.formality = (
            formal / len(texts) * (1 - 0.5 / len(texts)) if len(self._shapes) <= 2 + len(texts) / 5 else 0.0
        )
        """How far the values keep to a few shapes with numbers in them, as prices, dates and codes do."""

    def likeness(self, texts: Sequence[str]) -> float:
        """From 0 to 1."""
        texts = spread(texts, 24)
        rows = list(map(_measures, texts))
        centre = [sum(column) / len(rows) for column in zip(*rows, strict=True)]
        # The centres of long lists lie much closer together than their single values do.
        closeness = min(len(rows), self._shapes.total(), 9) ** 0.25
        whole = exp(-self._distance(centre) * closeness / 5)
        each = fmean(exp(-self._distance(row) / 7) for row in rows)
        in_shape = fmean(shape(text) in self._shapes for text in texts)
        return (whole + each) / 2 * (1 - 0.6 * self.formality * (1 - in_shape))

    def _distance(self, row: Sequence[float]) -> float:
        return sum(min(((a - b) / width) ** 2, 16) for a, b, width in zip(row, self._means, self._spreads, strict=True))
