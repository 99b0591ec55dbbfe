"""The rules by which a learned wrapper tells that it cannot label a page."""

from collections.abc import Iterator, Sequence

from elog.ocer.content import Leaf, Split
from elog.ocer.learned import Learned, LearnedField, flattened, walk
from elog.ocer.transducers import Direction
from elog.syntax.printer import quote

ALARM = "cannot_label"
_FEW_CLASSES = 8
_VALUES_CHECKED = 9


def check_rules(learned: Learned, directions: Sequence[Direction]) -> list[list[str]]:
    """In sections; none where there is nothing to check."""
    sections = [
        [*_missing_data(learned.fields), *map(_stuck, directions)],
        list(_landmarks(learned.landmarks)),
        list(_content(learned)),
    ]
    return [["% When the result is an error.", f"@error {ALARM}", *sections[0]], *sections[1:]] * any(sections)


def _alarm(message: str, body: str) -> str:
    return f"{ALARM}({quote(message)}) :- {body}."


def _missing_data(fields: Sequence[LearnedField]) -> Iterator[str]:
    """One missing field may be the page's own gap. Most of them is a change, and so is an empty list of records."""
    usual = [field for field in flattened(fields) if field.fill == 1]
    for field in usual:
        if field.type is None:
            yield _alarm(f"found no `{field.key}`", f"not {field.pattern}(_, _)")
    values = [field for field in usual if field.type]
    if len(values) >= (enough := len(usual) // 2 + 1):
        yield from (f"field_missing({quote(field.pattern)}) :- not {field.pattern}(_, _)." for field in values)
        names = 'join{F, ", " : field_missing(F)}'
        yield f'{ALARM}(concat("found no ", {names})) :- count{{F : field_missing(F)}} >= {enough}.'
    for record in (field for field in walk(fields) if field.type is None and field.repeated):
        inner = [field for field in flattened(record.fields) if field.fill == 1 and field.pattern != record.anchor]
        if inner:
            lacking = "".join(f", not {field.pattern}(_, _)" for field in inner)
            yield _alarm(f"no `{record.key}` has its usual fields", f"{record.pattern}(_, _){lacking}")


def _stuck(direction: Direction) -> str:
    message = f'concat("the {direction} transducer has no rule for `", substring(X, 1, 60), "`")'
    return f"{ALARM}({message}) :- {direction}_stuck(X) [{1 if direction == 'forward' else -1}]."


def _landmarks(paths: Sequence[str]) -> Iterator[str]:
    if paths:
        yield "% What pages of this kind have near their data."
        yield from (f"page_landmark({n}) :- root(_, S), contains(S, {path})." for n, path in enumerate(paths, 1))
        yield _alarm("the page is not of the samples' kind", f"count{{N : page_landmark(N)}} < {(len(paths) + 2) // 3}")


def _threshold(learned: Learned, leaf: Leaf) -> float:
    """Among many fields each is improbable from the start."""
    return learned.validation_threshold * min(1, _FEW_CLASSES / max(1, len(leaf))) ** 2


def _content(learned: Learned) -> Iterator[str]:
    """A field fails where most of its first values reach a leaf at which it is less probable than the threshold."""
    leaves = {number: node for number, node in enumerate(learned.content) if not isinstance(node, Split)}
    unlikely = {
        field: numbers
        for field in walk(learned.fields)
        if any(field.pattern in leaf for leaf in leaves.values())
        if (numbers := [n for n, leaf in leaves.items() if leaf.get(field.pattern, 0) < _threshold(learned, leaf)])
    }
    if not unlikely:
        return
    yield "% The content classifier: each value walks down a decision tree."
    for number, node in enumerate(learned.content):
        if isinstance(node, Split):
            yield f"content_split({number}, {node.feature}, {node.at_most}, {node.then}, {node.otherwise})."
    for field, numbers in unlikely.items():
        yield " ".join(f"content_unlikely({quote(field.pattern)}, {number})." for number in numbers)
        yield f"content_value({quote(field.pattern)}, X) :- {field.pattern}(_, X) [1, {_VALUES_CHECKED}]."
    yield "content_at(T, 0) :- content_value(_, X), T = text(X)."
    yield "content_at(T, Then) :- content_at(T, N), content_split(N, F, Most, Then, _), feature(T, F) <= Most."
    yield "content_at(T, Else) :- content_at(T, N), content_split(N, F, Most, _, Else), feature(T, F) > Most."
    yield "content_odd(F, X) :- content_value(F, X), T = text(X), content_at(T, N), content_unlikely(F, N)."
    yield (
        f'{ALARM}(concat("the values of `", F, "` are unlike the samples")) :- content_odd(F, _), '
        "2 * count{X : content_odd(F, X)} > count{X : content_value(F, X)}."
    )
