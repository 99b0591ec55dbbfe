"""Why a JSON path finds nothing: the last step that matched, and what was there."""

from collections.abc import Sequence
from typing import Any

from elog.engine.builtins.embedded import json_in, walk_from
from elog.engine.builtins.json_paths import (
    Comparison,
    Filter,
    JsonPath,
    Place,
    Step,
    Walk,
    containers,
    inside,
    written_key,
)
from elog.engine.dom.objects import WebObject, text_of
from elog.engine.dom.paths import Path, compile_path
from elog.engine.syntax.printer import quote
from elog.text import counted
from elog.wrappers.explain.explanation import MAX_SAMPLES, LiteralFailure, describe, listed, page_line, quoted
from elog.wrappers.explain.text_search import similar

_MOST_SEEN = 5_000


def examine_json(path: JsonPath, scopes: Sequence[object]) -> LiteralFailure:
    walks = [walk for walk, _, _ in map(walk_from, scopes[: 20 * MAX_SAMPLES]) if walk.start[1] is not None]
    if not walks:
        return LiteralFailure(f"finds no JSON in {describe(scopes[0])}")
    passed = len(path.steps)
    while not _reached(walks, path.steps[:passed]):
        passed -= 1
    if passed == len(path.steps):
        return LiteralFailure(f"finds `{_written(path.steps) or '$'}`, but it is null or an empty list")
    miss = _Miss(walks, path.steps, passed)
    failure = miss.examine()
    if passed:
        matches = counted(len(miss.here), "value")
        failure.remarks.insert(0, f"it matches as far as `{_written(path.steps[:passed])}`, with {matches}")
    return failure


def examine_app_data(scopes: Sequence[WebObject]) -> LiteralFailure:
    failure = LiteralFailure(f"finds no framework's data in {listed(map(describe, scopes), 2)}")
    scripts = (script for scope in scopes[:MAX_SAMPLES] for script in compile_path(Path, "//script").select(scope))
    holders = [script for script in scripts if isinstance(json_in(script), dict | list) and json_in(script)]
    if holders:
        longest = max(holders, key=lambda script: len(script.raw))
        failure.fixes.append(f"{describe(longest)}{page_line(longest)} holds JSON: select it, and read it with `json`")
    return failure


def _reached(walks: Sequence[Walk], steps: Sequence[Step]) -> list[tuple[Walk, Place]]:
    return [(walk, place) for walk in walks for place in walk.places(steps)]


def _written(steps: Sequence[Step]) -> str:
    text = "".join(step.text for step in steps)
    return text if text.startswith("..") else text.removeprefix(".")


def _kind_of(data: Any) -> str:
    if isinstance(data, list):
        return f"a list of {counted(len(data), 'item')}" if data else "an empty list"
    if isinstance(data, dict):
        return f"an object with {listed(data, 6)}" if data else "an empty object"
    return "null" if data is None else quoted(data) if isinstance(data, str) else text_of(data)


class _Miss:
    """The first step that finds nothing."""

    def __init__(self, walks: list[Walk], steps: tuple[Step, ...], passed: int) -> None:
        self._walks, self._before, self._step, self._after = walks, steps[:passed], steps[passed], steps[passed + 1 :]
        self.here = _reached(walks, self._before)

    def examine(self) -> LiteralFailure:
        selector, *others = self._step.selectors
        if isinstance(selector, str):
            return self._examine_key(selector, [key for key in others if isinstance(key, str)])
        if isinstance(selector, Filter):
            return self._examine_filter(selector)
        wanted = "[*]" if selector is None else self._step.text.lstrip(".")
        remarks = [f"there is only {self._kinds()}", *(["items count from 0"] if selector else [])]
        return LiteralFailure(f"finds no item {wanted}", remarks=remarks)

    def _kinds(self) -> str:
        return listed((_kind_of(data) for _, (_, data) in self.here), 3)

    def _examine_key(self, key: str, others: list[str]) -> LiteralFailure:
        keys, anywhere = self._keys(), self._step.anywhere
        failure = LiteralFailure(f"finds no key {' or '.join(f'`{name}`' for name in (key, *others))}")
        if not anywhere and _reached(self._walks, (*self._before, Step(True, (key,)))):
            failure.fixes.append(f"it lies deeper, where `..{written_key(key).removeprefix('.')}` finds it")
        for other in similar(key, keys, 1):
            step = Step(
                anywhere, (other,), ".." + written_key(other).removeprefix(".") if anywhere else written_key(other)
            )
            whole = (*self._before, step, *self._after)
            is_longer = len(whole) > 1 and _reached(self._walks, whole)
            failure.fixes.append(
                f"did you mean `{other}`?" + (f" (as in {quote(_written(whole))})" if is_longer else "")
            )
        if (
            any(isinstance(data, str) and data.lstrip()[:1] in ("{", "[") for _, (_, data) in self.here)
            and self._before
        ):
            failure.fixes.append("that is JSON within a string: end the path there, and read on with a second `json`")
        failure.remarks.append(f"the keys there are {listed(keys, 12)}" if keys else f"there is only {self._kinds()}")
        return failure

    def _keys(self) -> dict[str, None]:
        keys: dict[str, None] = {}
        for walk in self._walks:
            places = [place for own, place in self.here if own is walk]
            pending, seen = list(containers(places)) if self._step.anywhere else places, set[int]()
            for place in pending:
                place = walk.expand(place) if walk.expand else place
                if isinstance(place[1], dict):
                    keys |= dict.fromkeys(place[1])
                elif not self._step.anywhere and id(place[1]) not in seen:
                    seen.add(id(place[1]))
                    pending += inside(place)
        return keys

    def _examine_filter(self, test: Filter) -> LiteralFailure:
        everything = Step(self._step.anywhere, (Filter(lambda item, walk: True),))
        candidates = [(walk, data) for walk, (_, data) in _reached(self._walks, (*self._before, everything))]
        if not candidates:
            return LiteralFailure("finds nothing to filter", remarks=[f"there is only {self._kinds()}"])
        which = "the only item" if len(candidates) == 1 else f"all {len(candidates):,} items"
        failure = LiteralFailure(f"removes {which} by `{self._step.text.lstrip('.')}`")
        if any(isinstance(data, dict) and test.passes(data, walk) for walk, (_, data) in self.here):
            failure.fixes.append("the object itself passes, but a filter tests its members: filter one level up")
        for comparison in test.comparisons:
            if not any(comparison.holds(data, walk) for walk, data in candidates):
                _examine_comparison(comparison, candidates, failure)
        if not test.comparisons:
            failure.remarks.append(
                f"the items are {listed((_kind_of(data) for _, data in candidates[:_MOST_SEEN]), 2)}"
            )
        return failure


def _examine_comparison(comparison: Comparison, candidates: list[tuple[Walk, Any]], failure: LiteralFailure) -> None:
    values = [value for walk, data in candidates for _, value in comparison.query(data, walk)][:_MOST_SEEN]
    if not values:
        keys = dict.fromkeys(key for _, data in candidates if isinstance(data, dict) for key in data)
        failure.fixes += [f"did you mean `{other}`?" for other in similar(comparison.key or "", keys, 1)]
        there = f"; their keys are {listed(keys, 12)}" if keys else ""
        failure.remarks.append(f"no item has `{comparison.text}`{there}")
        return
    failure.remarks.append(f"`{comparison.text}` is {listed(map(_kind_of, values), 6)}")
    wanted, scalars = comparison.constant, [value for value in values if not isinstance(value, dict | list)]
    if scalars and wanted is not None and all(isinstance(one, str) != isinstance(wanted, str) for one in scalars):
        advice = "leave out the quotes" if isinstance(wanted, str) else "the page has strings there"
        failure.fixes.append(f"a string never compares with a number or a truth value: {advice}")
    elif isinstance(wanted, str):
        strings = (value for value in scalars if isinstance(value, str) and value != wanted)
        failure.fixes += [f"did you mean {quoted(other, 80)}?" for other in similar(wanted, strings, 1)]
