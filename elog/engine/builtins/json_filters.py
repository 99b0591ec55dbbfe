"""The bracketed selectors of RFC 9535: filters, slices and unions.

jsonpath-rfc9535 parses them and checks their types. They are evaluated here, since its evaluator compares numbers as
floats, follows no references, and gives a regular expression no time limit.
"""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

import jsonpath_rfc9535 as rfc
from jsonpath_rfc9535 import filter_expressions as syntax
from jsonpath_rfc9535 import selectors
from jsonpath_rfc9535.segments import JSONPathRecursiveDescentSegment

from elog.engine.builtins.json_paths import Comparison, Condition, Filter, Place, Selector, Walk, containers
from elog.engine.context import current_context
from elog.engine.dom.references import followed
from elog.engine.regexes import JsonPathError, PathError, Regex, compile_regex
from elog.errors import LimitError

_Term = Callable[[Any, Walk], Any]
_NOTHING = object()
_DOT = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|(\.)", re.DOTALL)
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_HINTS = (
    (r"=~", "for a regular expression, write `search(@.name, 'a.*')` or `match(…)`"),
    (r"[^=!<>]=[^=]|===", "equality is `==`"),
    (r"\s(?:and|or|not)\s", "write `&&`, `||` and `!`"),
    (r"\.[@$]|\.\w+[-:]\w", "in a filter, write such a key in brackets, as in `@['@type']`"),
    (r"\A\[[^?]*\Z", "a bracket holds a quoted key, an index, a slice such as `1:3`, or a filter such as `?@.n > 1`"),
    (r"", "write a filter as in `[?@.price < 10 && @.kind == 'book']`"),
)


def parse_selectors(path: str, start: int, end: int) -> tuple[Selector, ...]:
    """Those of the bracket that stands there in the path. Raises JsonPathError."""
    bracket = path[start:end]
    try:
        return tuple(map(_selector, rfc.compile(f"${bracket}").segments[0].selectors))
    except rfc.JSONPathError as error:
        cause, token = error.args[0], error.token
        if token is not None and token.index > 0:
            start = min(start + token.index - 1, end - 1)
            end = min(start + max(len(token.value), 1), end)
        hint = next(hint for pattern, hint in _HINTS if re.search(pattern, _QUOTED.sub("''", bracket)))
        raise JsonPathError(f"bad JSON path `{path}` at `{path[start:]}`: {cause}", start, end, hint) from None
    except PathError as error:
        raise JsonPathError(str(error), start, end) from None
    except (RecursionError, ArithmeticError, ValueError):
        raise JsonPathError(
            f"bad JSON path `{path}`: it nests too deep, or a number is too large", start, end
        ) from None


def _selector(node: selectors.JSONPathSelector) -> Selector:
    match node:
        case selectors.NameSelector():
            return node.name
        case selectors.IndexSelector():
            return node.index
        case selectors.SliceSelector():
            return node.slice
        case selectors.FilterSelector():
            return Filter(_test(node.expression), tuple(_comparisons(node.expression.expression)))
    return None


def _comparisons(node: syntax.Expression) -> Iterator[Comparison]:
    match node:
        case syntax.LogicalExpression():
            yield from _comparisons(node.left)
            yield from _comparisons(node.right)
            return
        case syntax.ComparisonExpression():
            sides = [node.left, node.right]
        case syntax.FunctionExtension(args=(first, _)):
            sides = [first]
        case _:
            sides = [node]
    constant = next((_constant(side) for side in sides if isinstance(side, syntax.FilterExpressionLiteral)), None)
    for side in sides:
        if isinstance(side, syntax.RelativeFilterQuery) and side.query.singular_query():
            keys = [_selector(segment.selectors[0]) for segment in side.query.segments]
            text = "@" + "".join(f".{key}" if str(key).isidentifier() else f"[{key!r}]" for key in keys)
            yield Comparison(text, str(keys[0]) if keys else None, _query(side), constant, _test(node))


def _constant(node: syntax.FilterExpressionLiteral[Any]) -> Any:
    return Decimal(node.token.value) if isinstance(node, syntax.IntegerLiteral | syntax.FloatLiteral) else node.value


def _test(node: syntax.Expression) -> Condition:
    match node:
        case syntax.FilterExpression():
            return _test(node.expression)
        case syntax.PrefixExpression():
            negated = _test(node.right)
            return lambda item, walk: not negated(item, walk)
        case syntax.LogicalExpression():
            first, second = _test(node.left), _test(node.right)
            if node.operator == "&&":
                return lambda item, walk: first(item, walk) and second(item, walk)
            return lambda item, walk: first(item, walk) or second(item, walk)
        case syntax.ComparisonExpression():
            holds, left, right = _COMPARISONS[node.operator], _value(node.left), _value(node.right)
            return lambda item, walk: holds(left(item, walk), right(item, walk))
        case syntax.FunctionExtension(name="match" | "search"):
            return _regex_test(node)
    query = _query(node)
    return lambda item, walk: bool(query(item, walk))


def _regex_test(node: syntax.FunctionExtension) -> Condition:
    text_of, pattern_of = map(_value, node.args)
    run = Regex.fullmatch if node.name == "match" else Regex.search
    if isinstance(node.args[1], syntax.StringLiteral):
        compile_regex(node.args[1].value)  # the RFC would have a mistyped pattern match nothing, in silence

    def test(item: Any, walk: Walk) -> bool:
        text, pattern = text_of(item, walk), pattern_of(item, walk)
        if not isinstance(text, str) or not isinstance(pattern, str):
            return False
        try:
            return run(compile_regex(_DOT.sub(lambda part: r"[^\n\r]" if part[1] else part[0], pattern)), text)
        except PathError:
            return False

    return test


def _value(node: syntax.Expression) -> _Term:
    match node:
        case syntax.FilterExpressionLiteral():
            constant = _constant(node)
            return lambda item, walk: constant
        case syntax.FunctionExtension(name="length"):
            measured = _value(node.args[0])
            return lambda item, walk: _length(measured(item, walk))
        case syntax.FunctionExtension(name="count"):
            counted = _query(node.args[0])
            return lambda item, walk: len(counted(item, walk))
    query = _query(node.args[0] if isinstance(node, syntax.FunctionExtension) else node)

    def only(item: Any, walk: Walk) -> Any:
        found = query(item, walk)
        return found[0][1] if len(found) == 1 else _NOTHING

    return only


def _query(node: syntax.Expression) -> Callable[[Any, Walk], list[Place]]:
    if not isinstance(node, syntax.FilterQuery):
        raise PathError(f"bad JSON path: `{node}` cannot stand there in a filter")
    segments = [
        (isinstance(segment, JSONPathRecursiveDescentSegment), list(map(_selector, segment.selectors)))
        for segment in node.query.segments
    ]
    is_singular = node.query.singular_query()

    def run(item: Any, walk: Walk) -> list[Place]:
        places = _expanded([((-1,), item)], walk)
        for anywhere, keys in segments:
            holders, places = containers(places) if anywhere else places, []
            for holder in holders:
                found = [one for key in keys for one in walk.select(holder, key)]
                places += _expanded(found, walk)
                if not is_singular:
                    _spend(walk, len(found) + 1)
        return places

    def run_from_start(item: Any, walk: Walk) -> list[Place]:
        if run not in walk.memo:
            walk.memo[run] = run(walk.start[1], walk)
        return walk.memo[run]  # type: ignore[no-any-return]

    return run_from_start if isinstance(node, syntax.RootFilterQuery) else run


def _expanded(places: list[Place], walk: Walk) -> list[Place]:
    return list(map(walk.expand, places)) if walk.expand else places


def _spend(walk: Walk, values: int) -> None:
    most = current_context().limits.max_facts
    walk.memo[_spend] = spent = walk.memo.get(_spend, 0) + values
    if spent > most:
        raise LimitError(f"a filter in a JSON path looks at more than {most:,} values", "max_facts")


def _length(value: Any) -> Any:
    return len(value) if isinstance(value, str | list | dict) else _NOTHING


def _is_number(value: Any) -> bool:
    return type(value) in (int, Decimal)


def _equal(left: Any, right: Any) -> bool:
    """Python takes true for 1, and would not follow references."""
    pending, seen = [(left, right)], set[tuple[int, int]]()
    while pending:
        left, right = map(followed, pending.pop())
        if type(left) is not type(right) and not (_is_number(left) and _is_number(right)):
            return False
        if not isinstance(left, dict | list):
            if left != right:
                return False
        elif len(left) != len(right) or (isinstance(left, dict) and left.keys() != right.keys()):
            return False
        elif (id(left), id(right)) not in seen:
            seen.add((id(left), id(right)))
            pending += ((left[key], right[key]) for key in (left if isinstance(left, dict) else range(len(left))))
    return True


def _less(left: Any, right: Any) -> bool:
    are_comparable = (_is_number(left) and _is_number(right)) or (isinstance(left, str) and isinstance(right, str))
    return are_comparable and left < right


_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": _equal,
    "!=": lambda left, right: not _equal(left, right),
    "<": _less,
    ">": lambda left, right: _less(right, left),
    "<=": lambda left, right: _less(left, right) or _equal(left, right),
    ">=": lambda left, right: _less(right, left) or _equal(left, right),
}
