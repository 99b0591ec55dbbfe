"""Charts as SVG text. They need no script and no style sheet, and take the colour of the text around them."""

import math
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from elog.market.reports.timeline import Point, PriceHistory, Trend
from elog.wrappers.output.html import render

_COLOURS = [
    "#2f7cd0", "#e8932c", "#3aa583", "#b469a8", "#cf5240", "#7a8699",
    "#a3a52b", "#35b3cf", "#8a6240", "#e27fa6", "#6a5fd0",
]  # fmt: skip
_MOST_BARS = 72
_MOST_WEEKS = 16
_LABEL_WIDTH = 36


def colour_of(source: str, sources: Sequence[str]) -> str:
    """The first source has its colour to itself."""
    place = sources.index(source)
    return _COLOURS[1 + (place - 1) % (len(_COLOURS) - 1) if place else 0]


def has_bars(trend: Trend) -> bool:
    """Otherwise its chart is a heat map, which names the sources itself."""
    return len(trend.counts) * min(len(trend.weeks), _MOST_WEEKS) <= _MOST_BARS and len(trend.counts) <= 6


def trend_chart(trend: Trend) -> str:
    """Draw the latest 16 weeks of a trend as SVG: bars by source, or a heat map where they would be too many.

    Args:
        trend: From `Market.price_changes` or `Market.new_products`.
    """
    counts = {source: numbers[-_MOST_WEEKS:] for source, numbers in trend.counts.items()}
    recent = Trend(trend.title, trend.weeks[-_MOST_WEEKS:], counts)
    highest = max((count for numbers in counts.values() for count in numbers), default=0)
    return _bar_chart(recent, highest) if has_bars(recent) else _heat_map(recent, highest or 1)


def history_chart(history: PriceHistory, sources: Sequence[str]) -> str:
    """Draw a product's prices as SVG: a line for each source, which breaks where it had no offer.

    The text is empty if there never was a price.

    Args:
        history: From `Market.history`.
        sources: `Market.sources`, so that each has the same colour in every chart.
    """
    points = [point for series in history.series.values() for point in series]
    prices = [float(price) for _, price in points if price]
    if not prices:
        return ""
    first = min(day for day, _ in points)
    span = (max(day for day, _ in points) - first).days
    axis = _Axis(min(prices) * 0.98, max(prices) * 1.02, least_step=0.01 if max(prices) >= 0.1 else max(prices) / 100)

    def x(day: date) -> float:
        return round(84 + 940 * ((day - first).days / span if span else 0.5), 1)

    days = []
    for offset in range(0, span + 1, 7 * math.ceil(span / 70) if span > 10 else 1):
        day = first + timedelta(offset)
        days.append((x(day), f"{day.day} {day:%b %Y}" if span > 300 else f"{day.day} {day:%b}"))
    lines = []
    for source, series in history.series.items():
        path, dots = "", []
        for (day, price), before in _turning_points(series):
            if price:
                path += f"H{x(day)}V{axis.y(price)}" if before else f"M{x(day)} {axis.y(price)}"
                dots.append((x(day), axis.y(price), f"{source}, {day}: {price:,f}"))
            elif before:
                path += f"H{x(day)}"
        lines.append((source, colour_of(source, sources), path, dots))
    template = "market/reports/templates/history.svg"
    return render(template, product=history.product, own=sources[0], axis=axis, days=days, lines=lines)


class _Axis:
    """From round number to round number, upwards."""

    def __init__(self, low: float, high: float, least_step: float) -> None:
        rough = max((high - low) / 4, least_step)
        power = 10 ** math.floor(math.log10(rough))
        self._step: float = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        self._low: int = math.floor(low / self._step)
        self._high: int = max(math.ceil(high / self._step), self._low + 1)

    def y(self, value: float | Decimal) -> float:
        return round(192 - 180 * (float(value) / self._step - self._low) / (self._high - self._low), 1)

    def ticks(self) -> Iterator[tuple[float, str]]:
        places = max(2, -math.floor(math.log10(self._step) + 1e-9)) if self._step < 1 else 0
        for steps in range(self._low, self._high + 1):
            value = steps * self._step
            yield self.y(value), f"{value:,.{places}f}"


class _Box(NamedTuple):
    """One source's number in one week."""

    source: str
    week: str
    number: int
    x: float
    y: float
    width: float
    height: float
    colour: str
    opacity: float | None = None


def _bar_chart(trend: Trend, highest: int) -> str:
    sources = list(trend.counts)
    axis = _Axis(0, highest, least_step=1)
    step = 476 / max(len(trend.weeks), 1)
    width = min(step * 0.76 / max(len(sources), 1), 30)
    weeks = []
    for at, week in enumerate(trend.weeks):
        middle = 44 + (at + 0.5) * step
        bars = []
        for place, source in enumerate(sources):
            count = trend.counts[source][at]
            if count:
                x, y = middle + (place - len(sources) / 2) * width, axis.y(count)
                bars.append(_Box(source, week, count, x, y, width - 1, axis.y(0) - y, colour_of(source, sources)))
        weeks.append((middle, "" if at % math.ceil(_LABEL_WIDTH / step) else week[5:], bars))
    return render("market/reports/templates/bars.svg", title=trend.title, axis=axis, weeks=weeks)


def _heat_map(trend: Trend, highest: int) -> str:
    step = 380 / len(trend.weeks)
    weeks = [(136 + (at + 0.5) * step, week[5:]) for at, week in enumerate(trend.weeks)]
    rows = []
    for place, (source, counts) in enumerate(trend.counts.items()):
        top = 22 + 20 * place
        cells = [
            _Box(source, week, count, 136 + at * step, top, step - 2, 18, _COLOURS[0], 0.06 + 0.6 * count / highest)
            for at, (week, count) in enumerate(zip(trend.weeks, counts, strict=True))
        ]
        rows.append((source, top + 13, cells))
    return render(
        "market/reports/templates/heat_map.svg",
        title=trend.title,
        height=24 + 20 * len(rows),
        weeks=weeks[:: math.ceil(_LABEL_WIDTH / step)],
        rows=rows,
        has_room_for_numbers=step > 8 * len(str(highest)) + 4,
    )


def _turning_points(series: Sequence[Point]) -> Iterator[tuple[Point, Decimal | None]]:
    """The ends and the changes, each with the price before it."""
    before = None
    for at, point in enumerate(series):
        if point[1] != before or at == len(series) - 1:
            yield point, before
        before = point[1]
