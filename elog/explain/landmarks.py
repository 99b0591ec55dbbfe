"""Why `before` or `after` did not hold, where its landmark exists."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from elog.builtins.arguments import converter
from elog.builtins.context import UNBOUNDED
from elog.builtins.registry import Catalog
from elog.compiler.ir import Invoke
from elog.dom.objects import WebObject
from elog.dom.paths import as_path
from elog.explain.queries import Row, value_of
from elog.explain.verdict import MAX_SAMPLES, LiteralFailure
from elog.explain.wording import listed

_BUILT_IN = Catalog()
_OPPOSITE = {"before": "after", "after": "before"}


def is_landmark_test(goal: Invoke) -> bool:
    return goal.predicate.name in _OPPOSITE and goal.predicate in _BUILT_IN.predicates[goal.predicate.name].values()


def landmarks_near(
    side: str, scope: object, item: object, path: object, least: object = 0, most: object = UNBOUNDED
) -> Iterable[tuple[WebObject, int]]:
    """With their distances, the nearest first."""
    if not isinstance(scope, WebObject) or not isinstance(item, WebObject):
        return ()
    integer: Any = converter("integer", _BUILT_IN)
    run = _BUILT_IN.predicates[side][7].modes[0].run
    found: Iterable[tuple[WebObject, int]] = run(scope, item, as_path(path), integer(least), integer(most))
    return found


def examine_distances(goal: Invoke, rows: Sequence[Row]) -> LiteralFailure:
    side, other = goal.predicate.name, _OPPOSITE[goal.predicate.name]
    calls = [[value_of(arg, row) for arg in goal.args[:5]] for row in rows[: 10 * MAX_SAMPLES]]
    distances = sorted({distance for call in calls for _, distance in islice(landmarks_near(side, *call[:3]), 3)})
    mirrored = any(True for call in calls for _ in islice(landmarks_near(other, *call), 1))
    turn = [f"did you mean `{other}`? (the landmark comes {other} the candidate)"] if mirrored else []
    if not distances:
        return LiteralFailure(f"finds its landmark, but never {side} a candidate", turn)
    occurring = f"the distances that occur are {listed(map(str, distances), 6)}"
    return LiteralFailure("finds its landmark, but not at that distance", [occurring, *turn])
