"""Turns "try every pair, then compare" into a look-up in an index of one side's computed texts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from elog.compiler.ir import Compare, Invoke, Var, nested
from elog.compiler.plan import Step


@dataclass(frozen=True, slots=True)
class Join:
    """The solutions of `steps` whose `key` has the text of `probe`. One index serves while `outer` stays the same."""

    steps: tuple[Step, ...]
    outer: tuple[Var, ...]
    key: Var
    probe: Var

    @property
    def reads(self) -> list[Var]:
        return [*self.outer, self.probe]


@dataclass(frozen=True, slots=True)
class _Choice:
    start: int
    """The position of the indexed side's first loop."""
    probing: list[Step]
    """The later steps that give the probe, and so must run before the look-up."""
    join: Join


def index_joins(steps: Sequence[Step]) -> list[Step | Join]:
    """The comparison itself stays: equal texts are all that an index knows of, and two objects need more."""
    for end, step in enumerate(steps):
        if choice := _best(steps[:end], step):
            moved = [*choice.probing, *choice.join.steps]
            rest = [later for later in steps[choice.start :] if later not in moved]
            return [*steps[: choice.start], *choice.probing, choice.join, *index_joins(rest)]
    return list(steps)


def _best(before: Sequence[Step], test: Step) -> _Choice | None:
    """The index that changes least often, as it hangs on the outermost variables."""
    goal = test.goal
    if not (isinstance(goal, Compare) and goal.operator == "="):
        return None
    if not (isinstance(goal.left, Var) and isinstance(goal.right, Var)):
        return None
    if any(isinstance(other, Invoke) and other.fetches for other, _ in nested(tuple(step.goal for step in before))):
        return None  # a filter that moved past a fetch would let it load more pages
    depths = {var: depth for depth, var in enumerate(var for step in before for var in step.binds)}
    return min(
        (*_choices(before, goal.left, goal.right), *_choices(before, goal.right, goal.left)),
        key=lambda choice: (max((depths.get(var, -1) for var in choice.join.outer), default=-2), -choice.start),
        default=None,
    )


def _choices(steps: Sequence[Step], key: Var, probe: Var) -> Iterator[_Choice]:
    if any(step.by_text and {key, probe} & set(step.binds) for step in steps):
        return  # the relation's own index does it
    leading = _needed_for(key, steps)
    for start, first in enumerate(steps):
        # A rule's first step stays first, since the order of its facts is relied on.
        if not (first.multiplies and first.bound and first in leading):
            continue
        side, probing = [step for step in steps[start:] if step in leading], _needed_for(probe, steps[start:])
        own = {var for step in side for var in step.binds}
        outer = dict.fromkeys(var for step in side for var in step.reads if var not in own)
        if any(step in side for step in probing) or not _varies(probe, steps, set(outer)):
            continue
        known = {*own, *outer}
        indexed = [step for step in steps[start:] if step in side or (not step.binds and known >= set(step.reads))]
        yield _Choice(start, probing, Join(tuple(indexed), tuple(outer), key, probe))


def _needed_for(var: Var, steps: Sequence[Step]) -> list[Step]:
    wanted, needed = {var}, []
    for step in reversed(steps):
        if wanted.intersection(step.binds):
            needed.append(step)
            wanted.update(step.reads)
    return needed[::-1]


def _varies(var: Var, steps: Sequence[Step], fixed: set[Var]) -> bool:
    """Whether it can take several values while those of `fixed` stay. If not, an index would be used only once."""
    if var in fixed:
        return False
    binder = next((step for step in steps if var in step.binds), None)
    return binder is None or binder.multiplies or any(_varies(read, steps, fixed) for read in binder.reads)
