"""Turns "select many, then keep those beside a landmark" into one goal that starts from the landmark."""

from collections.abc import Sequence
from functools import partial

from elog.builtins.context import DISTANCE_TESTS, select_beside
from elog.builtins.registry import Argument, Mode, Predicate
from elog.builtins.selection import subelem
from elog.compiler.ir import Const, Goal, Invoke
from elog.compiler.plan import Step
from elog.dom.paths import Path

_ARGUMENTS = (Argument("S", "object"), Argument("X", "part"))


def fuse_landmarks(steps: Sequence[Step]) -> tuple[Step, ...]:
    """`subelem(S, P, X), before(S, X, L, 0, 2)` and the same with `after`, where all but S and X are constants."""
    fused = list(steps)
    for position, step in enumerate(fused):
        for test in fused[position + 1 :]:
            if goal := _fused(step, test.goal):
                fused[position] = Step(goal, step.bound, goal.predicate.modes[0], repeats=step.repeats)
                fused.remove(test)
                break
    return tuple(fused)


def _fused(step: Step, test: Goal) -> Invoke | None:
    if not (isinstance(step.goal, Invoke) and step.mode and step.mode.run is subelem and isinstance(test, Invoke)):
        return None
    (scope, path, found), before = step.goal.args, DISTANCE_TESTS.get(test.predicate.modes[0].run)
    if before is None or len(test.args) != 5 or test.args[:2] != (scope, found) or step.binds != [found]:
        return None
    constants = [arg.value for arg in (path, *test.args[2:]) if isinstance(arg, Const)]
    if len(constants) < 4 or not all(isinstance(value, Path) for value in constants[:2]) or constants[3] < 0:
        return None
    mode = Mode((0,), partial(select_beside, before, *constants), ordered=True)
    return Invoke(test.origin, Predicate("beside", _ARGUMENTS, (mode,), ""), (scope, found))
