"""Orders a body's goals by what is bound, and picks how each one runs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from elog.engine.builtins.positions import DISTANCE_TESTS, select_beside
from elog.engine.builtins.registry import Argument, Mode, Predicate
from elog.engine.builtins.selection import subelem
from elog.engine.compiler import ir
from elog.engine.compiler.binder import is_ready, usable_mode
from elog.engine.dom.paths import Path

_BESIDE_ARGUMENTS = (Argument("S", "object"), Argument("X", "part"))
_TextKeys = tuple[tuple[int, ir.Arg], ...]


@dataclass(frozen=True, slots=True)
class Step:
    goal: ir.Goal
    bound: frozenset[ir.Var]
    """Before it runs."""
    mode: Mode | None = None
    by_text: _TextKeys = ()
    """For a lookup: columns whose text must equal that of a bound value, which an index can find."""
    inner: tuple["Step", ...] = ()
    repeats: bool = False
    """It may meet the same inputs again, so its answers are kept."""

    @property
    def binds(self) -> list[ir.Var]:
        return [var for var in dict.fromkeys(ir.variables(self.goal)) if var not in self.bound]

    @property
    def reads(self) -> list[ir.Var]:
        texts = [value for _, value in self.by_text if isinstance(value, ir.Var)]
        return [var for var in (*ir.variables(self.goal), *texts) if var in self.bound]

    @property
    def multiplies(self) -> bool:
        is_generator = isinstance(self.goal, ir.Lookup) or (self.mode is not None and not self.mode.single)
        return is_generator and bool(self.binds)


def plan(
    goals: Iterable[ir.Goal],
    objects: set[ir.Arg],
    given: Iterable[ir.Var] = (),
    first: ir.Goal | None = None,
    fresh: set[ir.Var] | None = None,  # those that change with the innermost loop; None outside all loops
    last: Sequence[ir.Goal] = (),  # these note a problem if they fail, so all other tests go first
) -> tuple[Step, ...]:
    """Cheap tests first, whole scans last. Ties go by source order, which changes the cost and never the result."""
    waiting, bound = list(goals), frozenset(given)
    steps: list[Step] = []
    while waiting:
        ready = [first] if first and not steps else [goal for goal in waiting if is_ready(goal, bound)]
        goal = min(ready, key=lambda goal: 9 if goal in last else _cost(goal, bound, waiting, objects))
        waiting.remove(goal)
        mode, args = (usable_mode(goal, bound), goal.args) if isinstance(goal, ir.Invoke) else (None, ())
        inputs = {args[i] for i in mode.inputs} if mode else set(ir.variables(goal))
        summed = ir.computations(goal.term, goal.goals) if isinstance(goal, ir.Collect) and goal.reads_values else ()
        inner = plan(goal.goals, objects, goal.outer, fresh=fresh, last=summed) if isinstance(goal, ir.Block) else ()
        by_text = _text_keys(goal, bound, waiting, objects) if isinstance(goal, ir.Lookup) and goal is not first else ()
        step = Step(goal, bound, mode, by_text, inner, repeats=fresh is not None and not fresh & inputs)
        steps.append(step)
        bound |= set(step.binds)
        if step.multiplies:
            fresh = set(step.binds)
        elif fresh is not None and fresh & inputs:
            fresh = fresh | set(step.binds)
    return tuple(steps)


def _cost(goal: ir.Goal, bound: frozenset[ir.Var], waiting: list[ir.Goal], objects: set[ir.Arg]) -> int:
    if isinstance(goal, ir.Compare) and goal.operator not in ("=", "!="):
        # It notes a problem across currencies, so a test of the currency must go first.
        has_number = any(
            isinstance(side, ir.Const) and not isinstance(side.value, str) for side in (goal.left, goal.right)
        )
        return 0 if has_number else 4
    if isinstance(goal, ir.Compare | ir.Assign):
        return 0
    if isinstance(goal, ir.Compute):
        return 2
    if isinstance(goal, ir.Block):
        return 4
    if isinstance(goal, ir.Invoke) and goal.fetches:
        return 10  # nothing is fetched that another goal would have ruled out
    if all(var in bound or var.name == "_" for var in ir.variables(goal)):
        return 1 if isinstance(goal, ir.Lookup) else 3
    if isinstance(goal, ir.Lookup):
        is_keyed = bool(bound & set(goal.args) or _text_keys(goal, bound, waiting, objects))
        return 6 if is_keyed else 8
    mode = usable_mode(goal, bound)
    return 5 if mode and mode.single else 7


def _text_keys(goal: ir.Lookup, bound: frozenset[ir.Var], waiting: list[ir.Goal], objects: set[ir.Arg]) -> _TextKeys:
    keys: dict[int, ir.Arg] = {}
    for test in waiting:
        if isinstance(test, ir.Compare) and test.operator == "=":
            for var, value in ((test.left, test.right), (test.right, test.left)):
                is_known = isinstance(value, ir.Const) or value in bound
                if var in goal.args and var not in bound and is_known and not {var, value} <= objects:
                    keys.setdefault(goal.args.index(var), value)
    return tuple(sorted(keys.items()))


def fuse_landmarks(steps: Sequence[Step]) -> tuple[Step, ...]:
    """Turns "select many, then keep those beside a landmark" into one goal that starts from the landmark.

    That is `subelem(S, P, X), before(S, X, L, 0, 2)` or the same with `after`, where all but S and X are constants.
    """
    fused = list(steps)
    for position, step in enumerate(fused):
        for test in fused[position + 1 :]:
            goal = _fused(step, test.goal)
            if goal:
                fused[position] = Step(goal, step.bound, goal.predicate.modes[0], repeats=step.repeats)
                fused.remove(test)
                break
    return tuple(fused)


def _fused(step: Step, test: ir.Goal) -> ir.Invoke | None:
    goal, is_selection = step.goal, step.mode and step.mode.run is subelem
    if not (is_selection and isinstance(goal, ir.Invoke) and isinstance(test, ir.Invoke)):
        return None
    scope, path, found = goal.args
    before = DISTANCE_TESTS.get(test.predicate.modes[0].run)
    if before is None or len(test.args) != 5 or test.args[:2] != (scope, found) or step.binds != [found]:
        return None
    constants = [arg.value for arg in (path, *test.args[2:]) if isinstance(arg, ir.Const)]
    if len(constants) < 4 or not all(isinstance(value, Path) for value in constants[:2]) or constants[3] < 0:
        return None
    mode = Mode((0,), partial(select_beside, before, *constants), ordered=True)
    return ir.Invoke(test.origin, Predicate("beside", _BESIDE_ARGUMENTS, (mode,), ""), (scope, found))


@dataclass(frozen=True, slots=True)
class Join:
    """The solutions of `steps` whose `key` has the text of `probe`. One index serves while `outer` stays the same."""

    steps: tuple[Step, ...]
    outer: tuple[ir.Var, ...]
    key: ir.Var
    probe: ir.Var
    start: int
    """The position of the indexed side's first loop."""
    probing: list[Step]
    """The later steps that give the probe, and so must run before the look-up."""

    @property
    def reads(self) -> list[ir.Var]:
        return [*self.outer, self.probe]


def index_joins(steps: Sequence[Step]) -> list[Step | Join]:
    """Turns "try every pair, then compare" into a look-up in an index of one side's computed texts.

    The comparison itself stays: equal texts are all that an index knows of, and two objects need more.
    """
    for end, step in enumerate(steps):
        join = _best_join(steps[:end], step)
        if join:
            moved = [*join.probing, *join.steps]
            rest = [later for later in steps[join.start :] if later not in moved]
            return [*steps[: join.start], *join.probing, join, *index_joins(rest)]
    return list(steps)


def _best_join(before: Sequence[Step], test: Step) -> Join | None:
    """The index that changes least often, as it hangs on the outermost variables."""
    goal = test.goal
    if not (isinstance(goal, ir.Compare) and goal.operator == "="):
        return None
    if not (isinstance(goal.left, ir.Var) and isinstance(goal.right, ir.Var)):
        return None
    if ir.fetches(*(step.goal for step in before)):
        return None  # a filter that moved past a fetch would let it load more pages
    depths = {var: depth for depth, var in enumerate(var for step in before for var in step.binds)}
    return min(
        (*_joins(before, goal.left, goal.right), *_joins(before, goal.right, goal.left)),
        key=lambda join: (max((depths.get(var, -1) for var in join.outer), default=-2), -join.start),
        default=None,
    )


def _joins(steps: Sequence[Step], key: ir.Var, probe: ir.Var) -> Iterator[Join]:
    if any(step.by_text and {key, probe} & set(step.binds) for step in steps):
        return  # the relation's own index does it
    leading = _needed_for(key, steps)
    for start, first in enumerate(steps):
        # A rule's first step stays first, since the order of its facts is relied on.
        if not (first.multiplies and first.bound and first in leading):
            continue
        side = [step for step in steps[start:] if step in leading]
        probing = _needed_for(probe, steps[start:])
        own = {var for step in side for var in step.binds}
        outer = dict.fromkeys(var for step in side for var in step.reads if var not in own)
        if any(step in side for step in probing) or not _varies(probe, steps, set(outer)):
            continue
        known = {*own, *outer}
        indexed = [step for step in steps[start:] if step in side or (not step.binds and known >= set(step.reads))]
        yield Join(tuple(indexed), tuple(outer), key, probe, start, probing)


def _needed_for(var: ir.Var, steps: Sequence[Step]) -> list[Step]:
    wanted, needed = {var}, []
    for step in reversed(steps):
        if wanted.intersection(step.binds):
            needed.append(step)
            wanted.update(step.reads)
    return needed[::-1]


def _varies(var: ir.Var, steps: Sequence[Step], fixed: set[ir.Var]) -> bool:
    """Whether it can take several values while those of `fixed` stay. If not, an index would be used only once."""
    if var in fixed:
        return False
    binder = next((step for step in steps if var in step.binds), None)
    return binder is None or binder.multiplies or any(_varies(read, steps, fixed) for read in binder.reads)
