"""Charts as SVG text. They need no script and no style sheet, and take the colour of the text around them."""

import math
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from html import escape

from elog.market.reports.timeline import Point, PriceHistory, Trend
from elog.text import clipped

_COLOURS = [
    "#2f7cd0",
    "#e8932c",
    "#3aa583",
    "#b469a8",
    "#cf5240",
    "#7a8699",
    "#a3a52b",
    "#35b3cf",
    "#8a6240",
    "#e27fa6",
    "#6a5fd0",
]
_MOST_BARS = 72
_MOST_WEEKS = 16


def colour_of(source: str, sources: Sequence[str]) -> str:
    """The first source has its colour to itself."""
    place = sources.index(source)
    return _COLOURS[1 + (place - 1) % (len(_COLOURS) - 1) if place else 0]


def legend(shown: Sequence[str], sources: Sequence[str]) -> str:
    """As HTML."""
    dot = '<span class="key"><svg width="10" height="10"><circle cx="5" cy="5" r="5" fill="{}"/></svg> {}</span>'
    return " ".join(dot.format(colour_of(source, sources), escape(clipped(source, 40))) for source in shown)


def has_bars(trend: Trend) -> bool:
    """Otherwise its chart names the sources itself."""
    return len(trend.counts) * min(len(trend.weeks), _MOST_WEEKS) <= _MOST_BARS and len(trend.counts) <= 6


def trend_chart(trend: Trend) -> str:
    """Bars by source for the latest weeks, or a heat map where bars would be too many."""
    recent = Trend(
        trend.title, trend.weeks[-_MOST_WEEKS:], {name: counts[-_MOST_WEEKS:] for name, counts in trend.counts.items()}
    )
    if has_bars(recent):
        return _svg(520, 220, f"{trend.title} by source and week", _bars(recent))
    return _svg(520, 24 + 20 * len(recent.counts), f"{trend.title} by source and week", _heat_map(recent))


def history_chart(history: PriceHistory, sources: Sequence[str]) -> str:
    """A line for each source, which breaks where it had no offer. `sources` are the market's, for their colours."""
    points = [(day, price) for series in history.series.values() for day, price in series]
    prices = [float(price) for _, price in points if price]
    if not prices:
        return ""
    first, last = min(day for day, _ in points), max(day for day, _ in points)
    axis, span = _Axis(min(prices) * 0.98, max(prices) * 1.02, 1060), (last - first).days

    def x(day: date) -> float:
        return round(84 + 940 * ((day - first).days / span if span else 0.5), 1)

    parts = list(axis.rules())
    for days in range(0, span + 1, 7 * math.ceil(span / 70) if span > 10 else 1):
        day = first + timedelta(days)
        parts.append(_text(x(day), 212, f"{day.day} {day:%b}{f' {day.year}' * (span > 300)}", "middle"))
    for source, series in reversed(list(history.series.items())):
        colour, path, dots = colour_of(source, sources), "", ""
        for (day, price), before in _turns(series):
            if price:
                path += f"H{x(day)}V{axis.y(price)}" if before else f"M{x(day)} {axis.y(price)}"
                tip = f"<title>{escape(source)}, {day}: {price:,.2f}</title>"
                dots += f'<circle cx="{x(day)}" cy="{axis.y(price)}" r="3.5">{tip}</circle>'
            elif before:
                path += f"H{x(day)}"
        line = f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{3 if source == sources[0] else 1.8}"/>'
        parts.append(f'<g fill="{colour}">{line}{dots}</g>')
    return _svg(1060, 220, f"Prices of {history.product}", parts)


class _Axis:
    """From round number to round number, upwards."""

    def __init__(self, low: float, high: float, width: int, least_step: float = 0.01) -> None:
        rough = max((high - low) / 4, least_step)
        power = 10 ** math.floor(math.log10(rough))
        self._step: float = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        self._low: int = math.floor(low / self._step)
        self._high: int = max(math.ceil(high / self._step), self._low + 1)
        self._width = width

    def y(self, value: float | Decimal) -> float:
        return round(192 - 180 * (float(value) / self._step - self._low) / (self._high - self._low), 1)

    def rules(self, left: int = 60) -> Iterator[str]:
        for value in (step * self._step for step in range(self._low, self._high + 1)):
            yield f'<path d="M{left} {self.y(value)}H{self._width}" stroke="currentColor" opacity=".15"/>'
            yield _text(left - 8, self.y(value) + 4, f"{value:,.{2 * (self._step < 1)}f}", "end")


def _bars(trend: Trend) -> Iterator[str]:
    sources = list(trend.counts)
    axis = _Axis(0, max((count for counts in trend.counts.values() for count in counts), default=0), 520, 1)
    yield from axis.rules(44)
    step = 476 / max(len(trend.weeks), 1)
    width = min(step * 0.76 / max(len(sources), 1), 30)
    for at, week in enumerate(trend.weeks):
        middle = 44 + (at + 0.5) * step
        if at % math.ceil(36 / step) == 0:
            yield _text(middle, 212, week[5:], "middle")
        for place, source in enumerate(sources):
            if count := trend.counts[source][at]:
                box = middle + (place - len(sources) / 2) * width, axis.y(count), width - 1, axis.y(0) - axis.y(count)
                yield _box(box, f'fill="{colour_of(source, sources)}"', f"{source}, {week}: {count:,}")


def _heat_map(trend: Trend) -> Iterator[str]:
    most = max((count for counts in trend.counts.values() for count in counts), default=0) or 1
    step = 380 / len(trend.weeks)
    for at, week in list(enumerate(trend.weeks))[:: math.ceil(36 / step)]:
        yield _text(136 + (at + 0.5) * step, 13, week[5:], "middle")
    for place, (source, counts) in enumerate(trend.counts.items()):
        top = 22 + 20 * place
        yield f"<g><title>{escape(source)}</title>{_text(130, top + 13, clipped(source, 18), 'end')}</g>"
        for at, count in enumerate(counts):
            paint = f'fill="{_COLOURS[0]}" opacity="{0.06 + 0.6 * count / most:.2f}"'
            yield _box((136 + at * step, top, step - 2, 18), paint, f"{source}, {trend.weeks[at]}: {count:,}")
            if count and step > 8 * len(str(most)) + 4:
                yield _text(135 + (at + 0.5) * step, top + 13, str(count), "middle")


def _turns(series: Sequence[Point]) -> Iterator[tuple[Point, Decimal | None]]:
    """The ends and the changes, each with the price before it."""
    before = None
    for at, point in enumerate(series):
        if point[1] != before or at == len(series) - 1:
            yield point, before
        before = point[1]


def _box(box: tuple[float, float, float, float], paint: str, tip: str) -> str:
    place = 'x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"'.format(*box)
    return f'<rect {place} rx="2" {paint}><title>{escape(tip)}</title></rect>'


def _text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def _svg(width: int, height: int, label: str, parts: Iterator[str] | Sequence[str]) -> str:
    frame = f'viewBox="0 0 {width} {height}" role="img" aria-label="{escape(label)}" font-size="12" fill="currentColor"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" class="chart" {frame}>{"".join(parts)}</svg>'
