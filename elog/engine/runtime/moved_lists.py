"""Tells an API's empty answer from one that lacks the rules' list for another reason, such as a renamed key."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from elog.engine.builtins.json_paths import JsonPath, Step, written_key
from elog.engine.compiler.ir import ROOT, Arg, Assign, Const, Goals, Invoke, Lookup, nested
from elog.engine.compiler.program import Program
from elog.engine.model import fields_of, record_fields
from elog.engine.notices import answer_members, says_empty, stated_total
from elog.text import clipped

_ANY = Step(False, (None,))
_DEPTH = 6
_MESSAGES = ("message", "msg", "detail", "errormessage")
_ASSENT = re.compile(r"\b(ok|success\w*|no data)\b", re.IGNORECASE)


class _Route(NamedTuple):
    """How rules get from a page to a value in its JSON."""

    is_from_root: bool
    steps: tuple[Step, ...] = ()


class ListFinder:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._known: dict[str, set[_Route]] = {ROOT: {_Route(True)}}
        records = record_fields(program.model.fields)
        lists = [field for field in records if field.repeats]
        self._to_lists = {route for field in lists for route in self._routes(field.pattern)}
        others = (field for field in program.model.fields if field not in lists)
        self._to_others = {route for field in others for route in self._routes(field.pattern) if route.steps}
        routes = (route for _, field in fields_of(lists) for route in self._routes(field.pattern))
        self._record_keys = {key for route in routes for key in _keys(route.steps)}
        goals = (goal for rules in program.rules.values() for one in rules for goal, _ in nested(one.rule.goals))
        self._read_keys = {key for goal in goals if isinstance(goal, Invoke) for key in _keys(_steps(goal))}

    def mismatch(self, data: Any, *, is_root: bool, has_peers: bool) -> str | None:
        """For a page without records that lacks the rules' path to their list: what shows that it is not just empty.

        With `has_peers`, other pages of the run have given data.
        """
        routes = [route.steps for route in self._to_lists if route.is_from_root == is_root]
        total = stated_total(data)
        if not routes or total == 0 or any(_has_place(data, steps) for steps in routes):
            return None
        lack = f"its JSON has no `{clipped(min(map(_written, routes)), 60)}`"
        # The page of one thing has lists of many kinds, and leaves out those that are empty.
        has_fields = any(_has_place(data, route.steps) for route in self._to_others)
        is_detail = (has_peers and not is_root) or (has_fields and not total)
        for path, key, items in _lists_of_records(data):
            is_like = len(self._record_keys & items[0].keys()) >= max(1, (len(self._record_keys) - 1) / 2)
            is_spare = key not in self._read_keys or key in self._record_keys
            if is_spare and (is_like or not is_detail):
                return f"{lack}, but a list of records at `{clipped(path.removeprefix('.') or '$', 60)}`"
        if is_detail or has_peers or not is_root:
            return None  # a page past the last may still state the total
        texts = {key: value for key, value in answer_members(data) if isinstance(value, str)}
        if total and not texts:
            return f"{lack}, but a total of {total:,}"
        is_message = len(texts) <= 3 and any(_is_refusal(texts.get(key, "")) for key in _MESSAGES)
        return f"{lack}, but a message" if is_message else None

    def _routes(self, relation: str) -> set[_Route]:
        """To the last argument of its facts. A rule that calls itself adds none by that call."""
        if relation not in self._known:
            self._known[relation] = set()
            rules = [one.rule for one in self._program.rules.get(relation, ()) if one.rule.head]
            self._known[relation] = {route for rule in rules for route in self._to(rule.head[-1], rule.goals)}
        return self._known[relation]

    def _to(self, arg: Arg, goals: Goals) -> set[_Route]:
        for goal in goals:
            rest = tuple(other for other in goals if other is not goal)
            if isinstance(goal, Lookup) and goal.args[-1:] == (arg,):
                return self._routes(goal.relation)
            if isinstance(goal, Assign) and goal.target is arg:
                return self._to(goal.source, rest)
            if isinstance(goal, Invoke) and goal.args[-1:] == (arg,) and goal.predicate.gives(len(goal.args) - 1):
                if goal.fetches:
                    return {_Route(False)}
                return {one._replace(steps=one.steps + _steps(goal)) for one in self._to(goal.args[0], rest)}
        return set()


def _is_refusal(message: str) -> bool:
    return bool(message) and not says_empty(message) and not _ASSENT.search(message)


def _steps(goal: Invoke) -> tuple[Step, ...]:
    """An index, a slice, a filter and a key that is known only in the run all count as any."""
    if goal.predicate.name not in ("json", "member"):
        return ()
    path = goal.args[1].value if isinstance(goal.args[1], Const) else None
    if not isinstance(path, JsonPath):
        return (_ANY,)
    return tuple(
        step._replace(selectors=tuple(one if isinstance(one, str) else None for one in step.selectors))
        for step in path.steps
    )


def _keys(steps: tuple[Step, ...]) -> Iterator[str]:
    return (selector for step in steps for selector in step.selectors if isinstance(selector, str))


def _written(steps: tuple[Step, ...]) -> str:
    texts = (step.text if step.text.startswith((".", "[")) else f".{step.text or '*'}" for step in steps)
    return re.sub(r"^\.(?!\.)", "", "".join(texts))


def _has_place(data: Any, steps: tuple[Step, ...], *, is_top: bool = True) -> bool:
    """Whether the keys lead to their end, or to a list, a null or a text on the way."""
    if not steps or not all(isinstance(selector, str) for selector in steps[0].selectors):
        return True
    if isinstance(data, list) and (is_top or steps[0].anywhere):
        return any(_has_place(item, steps, is_top=False) for item in data if isinstance(item, dict | list))
    if not isinstance(data, dict):
        return True
    if any(_has_place(data[key], steps[1:], is_top=False) for key in steps[0].selectors if key in data):
        return True
    below = (value for value in data.values() if steps[0].anywhere and isinstance(value, dict | list))
    return any(_has_place(value, steps, is_top=False) for value in below)


def _lists_of_records(data: Any, path: str = "", key: str = "", depth: int = _DEPTH) -> Iterator[tuple[str, str, Any]]:
    if isinstance(data, list) and data and all(isinstance(item, dict) and item for item in data):
        yield path, key, data
    elif isinstance(data, dict) and depth:
        for name, value in data.items():
            yield from _lists_of_records(value, path + written_key(name), name, depth - 1)
