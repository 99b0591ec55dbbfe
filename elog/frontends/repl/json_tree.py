"""Draws the shape of JSON: a line for each key, with the items of a list folded into one."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from rich.text import Text

from elog.engine.dom.objects import text_of
from elog.frontends.repl.screen import styled
from elog.induction.rules.embedded_data import DataSource, data_of
from elog.induction.rules.json_shapes import Shape, path_of, step_to
from elog.text import clean, counted

_SAMPLES = 3
_LONGEST_SAMPLE = 60
_KEYS_NAMED = 12


def shape_lines(values: Sequence[Any], height: int | None = None) -> tuple[list[Text], bool]:
    """The lines, and whether any part is folded. With `height`, what holds most values is unfolded first."""
    top = Shape(values)
    unfolded, waiting, seen = {top}, dict[Shape, int](), set[int]()
    top.opens(seen)
    room, repeated, is_folded = (height or 0) - 1 - len(top.children), set[Shape](), False
    sizes = _sizes(top) if height else {}
    waiting |= {_end_of_chain(child): 0 for child in top.children}
    while waiting:
        shape = max(waiting, key=lambda one: sizes.get(one, 0)) if height else next(iter(waiting))
        del waiting[shape]
        if not any(shape.objects):
            continue
        if height and len(shape.children) > room:
            is_folded = True
        elif shape.opens(seen):
            unfolded.add(shape)
            room -= len(shape.children)
            waiting |= {_end_of_chain(child): 0 for child in shape.children}
        else:
            repeated.add(shape)
    lines, pending = [_line("$", top, top, is_open=True)], [(child, 1) for child in reversed(top.children)]
    while pending:
        first, depth = pending.pop()
        last = _end_of_chain(first)
        keys = [one.key or "" if one.keys else step_to(one.key or "") for one in _chain(first)]
        name = path_of(f".{key}" if key == "*" else key for key in keys)
        line = styled("  " * depth) + _line(name, first, last, is_open=last in unfolded or last in repeated)
        lines.append(line + styled("  as elsewhere", "dim") if last in repeated else line)
        pending += [(child, depth + 1) for child in reversed(last.children)] if last in unfolded else ()
    return lines, is_folded


def _sizes(top: Shape) -> dict[Shape, int]:
    sizes = {shape: len(shape.plain) for shape in top.walk()}
    for shape in reversed(sizes):
        if shape.parent:
            sizes[shape.parent] += sizes[shape]
    return sizes


def _chain(shape: Shape) -> Iterator[Shape]:
    """Objects that only hold one another share a line, as in `props.pageProps`."""
    seen = set[int]()
    yield shape
    while not (shape.plain or shape.nesting or shape.keys) and len(shape.children) == 1 and shape.opens(seen):
        shape = shape.children[0]
        yield shape


def _end_of_chain(shape: Shape) -> Shape:
    return list(_chain(shape))[-1]


def _line(name: str, first: Shape, last: Shape, *, is_open: bool) -> Text:
    notes = []
    if last.keys:
        notes.append(f"{counted(len(last.keys), 'key')}, such as {_sample(last.keys[0])}")
    elif first.parent and 0 < last.count < len(first.parent.objects):
        notes.append(f"in {last.count:,} of {len(first.parent.objects):,}")
    elif not first.parent and last.count > 1:
        notes.append(counted(last.count, "value"))
    if any(data_of(value) is not None for value in last.plain[:_SAMPLES]):
        notes.append("JSON in a text")
    parts = (
        styled(name, "cyan"),
        styled(_lengths(last), "yellow"),
        styled(f"({', '.join(notes)})" if notes else "", "dim"),
        styled(_keys(last) if last.objects and not (is_open and any(last.objects)) else "", "dim"),
        styled(_samples(last) if last.count else "null"),
    )
    return Text(" ").join(part for part in parts if part)


def _lengths(shape: Shape) -> str:
    if not shape.lengths:
        return ""
    least, most = min(shape.lengths), max(shape.lengths)
    return (f"[{most:,}]" if least == most else f"[{least:,}–{most:,}]") + "[]" * (shape.nesting - 1)


def _keys(shape: Shape) -> str:
    names = [child.key or "" for child in shape.children]
    return "▸ " * bool(names) + "{" + ", ".join(names[:_KEYS_NAMED]) + ", …" * (len(names) > _KEYS_NAMED) + "}"


def _samples(shape: Shape) -> str:
    distinct = list(islice(dict.fromkeys(map(_sample, shape.plain[:200])), _SAMPLES + 1))
    return ", ".join(distinct[:_SAMPLES]) + ", …" * (len(distinct) > _SAMPLES)


def _sample(value: object) -> str:
    if not isinstance(value, str):
        return text_of(value)
    text = clean(value[: 4 * _LONGEST_SAMPLE])
    return f'"{text[:_LONGEST_SAMPLE]}…"' if len(text) > _LONGEST_SAMPLE else f'"{text}"'


def source_lines(sources: Sequence[DataSource], most: int | None) -> list[Text]:
    """A heading, and the path to each source with its keys. JSON-LD comes first, and then what has most keys."""
    sizes = {source.route: sum(len(shape.plain) for shape in Shape(source.values).walk()) for source in sources}
    keys = {source.route: sum(1 for _ in Shape(source.values).walk()) for source in sources}
    ranked = sorted(sources, key=lambda source: (source.steps[0].predicate != "jsonld", -keys[source.route]))[:most]
    left_out = f", {len(ranked)} of {len(sources)}" if len(ranked) < len(sources) else ""
    lines = [styled(f"embedded data{left_out}; :tree PATH shows its shape:", "bold")] if sources else []
    for source in ranked:
        about = f"  {counted(sizes[source.route], 'value')}  {summary(source.values)}"
        lines.append(styled("  ") + styled(source.route, "cyan") + styled(about, "dim"))
    return lines


def summary(values: Sequence[Any]) -> str:
    """On one line."""
    shape = Shape(values)
    return " ".join(
        filter(None, (_lengths(shape), _keys(shape).removeprefix("▸ ") if shape.objects else "", _samples(shape)))
    )
