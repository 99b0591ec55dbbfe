"""Decides which record each instance belongs to."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, repeat
from typing import Any

from elog.engine.compiler.emitter import Index
from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.program import Program
from elog.engine.compiler.strata import needed_by
from elog.engine.dom.objects import Computed, Instances, WebObject, encloses, nearest_enclosing, sort_key
from elog.engine.model import Field, fields_of
from elog.engine.runtime.evaluation import Database, InstanceRow

TOP: Any = object()
"""The parent of the model's outermost fields: all the roots together."""

Groups = dict[Any, list[Any]]
"""Instances by their parent, each list in document order."""


@dataclasses.dataclass(eq=False)
class Slot:
    """A field, with what the model as a whole says about it."""

    field: Field
    parent: "Slot | None"
    children: list["Slot"] = dataclasses.field(default_factory=list)
    family: list["Slot"] = dataclasses.field(default_factory=list)
    """For a record: itself and the fields that refer to it, whose instances all take its shape."""
    target: "Slot | None" = None

    @property
    def parent_patterns(self) -> list[str]:
        return [slot.field.pattern for slot in self.parent.family] if self.parent else [ROOT]


def slots_of(fields: Iterable[Field], parent: Slot | None = None) -> list[Slot]:
    slots = []
    for one in fields:
        slot = Slot(one, parent)
        slots.append(slot)
        if one.refers_to:
            target = parent
            while target and target.field.pattern != one.refers_to:
                target = target.parent
            assert target is not None
            slot.target = target
            target.family.append(slot)
        elif one.fields:
            slot.family.append(slot)
            slot.children = slots_of(one.fields, slot)
    return slots


def walk(slots: Iterable[Slot]) -> Iterator[Slot]:
    for slot in slots:
        yield slot
        yield from walk(slot.children)


def bare(instance: Any) -> Any:
    """An instance as rules know it."""
    return instance.value if type(instance) is Computed else instance


class Nester:
    """The slots of a program's model, and what else every run's Nesting needs to know of them."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.slots = slots_of(program.model.fields)
        self.by_pattern: dict[str, list[Slot]] = {}
        for slot in walk(self.slots):
            self.by_pattern.setdefault(slot.field.pattern, []).append(slot)
        self.parents = {
            pattern: sorted({parent for slot in slots for parent in slot.parent_patterns})
            for pattern, slots in self.by_pattern.items()
        }
        self.threads = [slot for slot in walk(self.slots) if len(slot.family) > 1]
        self._steps: dict[Slot, dict[str, list[str]]] = {}
        self.presorted: set[str] = set()
        """The patterns whose instances are derived in document order under each parent."""
        for name, (first, *others) in program.rules.items():
            is_given = name in program.facts or name in program.directives.relations
            if not (others or is_given) and (first.ordered or first.filters in self.presorted):
                self.presorted.add(name)

    def steps_to(self, slot: Slot) -> dict[str, list[str]]:
        """For each pattern, its children that lead on to the field."""
        if slot not in self._steps:
            parents, steps = self.program.parents, dict[str, list[str]]()
            for name in needed_by(parents, parents.get(slot.field.pattern, ())) & parents.keys():
                for parent in parents[name] if self.program.arities[name] == 2 else ():
                    steps.setdefault(parent, []).append(name)
            self._steps[slot] = steps
        return self._steps[slot]


class Nesting:
    """The groups of each field for one run, and the instances that have no place."""

    def __init__(self, nester: Nester, db: Database, found: Mapping[str, InstanceRow]) -> None:
        """`found` holds the patterns that the engine has grouped as it found them."""
        self._nester, self._db, self._found = nester, db, found
        self._instances: dict[str, set[Any]] = {}
        self.groups: dict[Slot, Groups] = {}
        self.orphans: dict[Slot, list[Any]] = {}
        for pattern, slots in nester.by_pattern.items():
            if pattern in found:
                continue
            if nester.program.arities[pattern] == 2:
                self.groups.update(dict.fromkeys(slots, self._under_stated_parents(pattern, slots)))
            else:
                self._under_enclosing_parents(pattern, slots)
        for record in nester.threads:
            self._keep_innermost(record)

    def groups_of(self, slot: Slot) -> Groups:
        if slot not in self.groups:
            found = self._found[slot.field.pattern]
            self.groups[slot] = found.by_parent() if slot.parent else {TOP: list(found.instances)}
        return self.groups[slot]

    def row_of(self, slot: Slot, parents: Instances) -> tuple[Instances, list[int]]:
        """The instances under all these parents, and how many each has."""
        found = self._found.get(slot.field.pattern)
        if found and (slot.parent is None or found.parents is parents or found.parents == parents):
            return found.instances, found.sizes
        groups = list(map(self.groups_of(slot).get, parents, repeat(())))
        return list(chain.from_iterable(groups)), list(map(len, groups))

    def _instances_of(self, patterns: list[str]) -> set[Any]:
        for name in patterns:
            if name not in self._instances:
                self._instances[name] = {fact[-1] for fact in self._db.facts(name)}
        return self._instances[patterns[0]] if len(patterns) == 1 else set().union(*map(self._instances.get, patterns))  # type: ignore[arg-type]

    def _placed_facts(self, pattern: str) -> Iterable[tuple[Any, ...]]:
        """A computed instance counts once for each place that it came from."""
        relation = self._db.relations[pattern]
        if not relation.places:
            return relation.facts
        return [
            (*fact[:-1], Computed(place, (), fact[-1]) if isinstance(place, WebObject) else fact[-1])
            for fact in relation.facts
            for place in relation.places.get(fact, (None,))
        ]

    def _under_stated_parents(self, pattern: str, slots: list[Slot]) -> Groups:
        groups: Groups = {}
        for parent, instance in self._placed_facts(pattern):
            if parent in groups:
                groups[parent].append(instance)
            else:
                groups[parent] = [instance]
        if pattern not in self._nester.presorted:
            for group in groups.values():
                if len(group) > 1:
                    group.sort(key=sort_key)
        patterns = self._nester.parents[pattern]
        if patterns == [ROOT]:
            return {TOP: _merged(list(groups.values()))}
        parents = self._instances_of(patterns)
        if not groups.keys() <= parents:
            self._lift(groups, parents, slots)
        if ROOT in patterns:
            groups[TOP] = _merged([groups[root] for root in self._instances_of([ROOT]) if root in groups])
        return groups

    def _lift(self, groups: Groups, parents: set[Any], slots: list[Slot]) -> None:
        """Patterns that the model leaves out pass their children up. Failing that, the enclosing record takes them."""
        program, unplaced = self._nester.program, groups.keys() - parents
        adopted: dict[Any, list[list[Any]]] = {}
        unclaimed = set(unplaced)
        links = [self._db.index(name, (0,)) for name in program.parents if program.arities[name] == 2]
        # Along its own ancestors first, since other ways may lead to the pages of other records.
        for reach in (
            partial(self._holders, slot=slots[0], others=parents),
            partial(_below, links=links, others=parents),
        ):
            wanted = set(unclaimed)
            for owner in parents if wanted else ():
                reached = reach(owner) & wanted
                if reached:
                    adopted.setdefault(owner, []).extend(groups[parent] for parent in reached)
                unclaimed -= reached
        for parent, owner in nearest_enclosing(list(unclaimed), parents, strictly=False).items():
            adopted.setdefault(owner, []).append(groups[parent])
            unclaimed.remove(parent)
        for owner, lists in adopted.items():
            groups[owner] = _merged([groups.get(owner, []), *lists])
        if unclaimed:
            self.orphans[slots[0]] = _merged([groups[parent] for parent in unclaimed])

    def _holders(self, owner: Any, slot: Slot, others: set[Any]) -> set[Any]:
        """The instances of the field's stated parents that lie below the owner, each pattern under its own parents."""
        holders, steps = self._nester.program.parents.get(slot.field.pattern, ()), self._nester.steps_to(slot)
        pending = [(owner, pattern) for pattern in slot.parent_patterns]
        seen = set(pending)
        while pending:
            above, pattern = pending.pop()
            for name in steps.get(pattern, ()):
                below = {(fact[1], name) for fact in self._db.index(name, (0,)).get(above, ()) if fact[1] not in others}
                pending += below - seen
                seen |= below
        return {instance for instance, pattern in seen if pattern in holders}

    def _under_enclosing_parents(self, pattern: str, slots: list[Slot]) -> None:
        instances = [fact[0] for fact in self._placed_facts(pattern)]
        orphans = set(instances)
        for slot in slots:
            groups: Groups = {}
            if slot.parent is None:
                groups[TOP] = instances.copy()
            else:
                parents = self._instances_of(slot.parent_patterns)
                strictly = slot.target is not None or pattern in slot.parent_patterns
                for instance, parent in nearest_enclosing(instances, parents, strictly=strictly).items():
                    groups.setdefault(parent, []).append(instance)
            for group in groups.values():
                orphans.difference_update(group)
                if len(group) > 1:
                    group.sort(key=sort_key)
            self.groups[slot] = groups
        if orphans:
            self.orphans[slots[0]] = sorted(orphans, key=sort_key)

    def _keep_innermost(self, record: Slot) -> None:
        """In a thread, a path from a comment also reaches into its replies. Each instance stays where it is nearest."""
        members = self._instances_of([slot.field.pattern for slot in record.family])
        pairs = {slot: self._pairs(slot) for slot in record.family}
        best: dict[Any, tuple[Any, Any]] = {}
        for slot, found in pairs.items():
            for parent, instance in found:
                if parent != instance:
                    precedes = parent is TOP or sort_key(parent) < sort_key(instance)
                    rank = (slot is not record, precedes, () if parent is TOP else sort_key(parent))
                    if instance not in best or rank > best[instance][0]:
                        best[instance] = rank, parent
        for slot, found in pairs.items():
            chosen = {(parent, item) for item, (rank, parent) in best.items() if rank[0] == (slot is not record)}
            self._regroup(slot, [pair for pair in found if pair in chosen])
        for slot in record.children:
            if slot not in record.family:
                found = self._pairs(slot)
                nearest = nearest_enclosing([instance for _, instance in found], members, strictly=False)
                claimed = {instance for parent, instance in found if nearest.get(instance) == parent}
                inner = [(p, i) for p, i in found if i not in claimed or nearest[i] == p or not encloses(p, nearest[i])]
                self._regroup(slot, inner)
        lost = best.keys() - self._reachable(record)
        if lost:
            self.orphans[record] = sorted(lost, key=sort_key)

    def _pairs(self, slot: Slot) -> list[tuple[Any, Any]]:
        parents = self._instances_of(slot.parent_patterns) if slot.parent else {TOP}
        return [(parent, item) for parent, group in self.groups[slot].items() if parent in parents for item in group]

    def _regroup(self, slot: Slot, pairs: list[tuple[Any, Any]]) -> None:
        groups: Groups = {}
        self.groups[slot] = groups
        for parent, instance in pairs:
            groups.setdefault(parent, []).append(instance)

    def _reachable(self, record: Slot) -> set[Any]:
        """Instances that are one another's parents in a ring would otherwise vanish."""
        inner = [self.groups[slot] for slot in walk(record.children) if slot.children or slot.target]
        seen = {instance for group in self.groups[record].values() for instance in group}
        pending = list(seen)
        while pending:
            parent = bare(pending.pop())
            below = {instance for groups in inner for instance in groups.get(parent, ())} - seen
            seen |= below
            pending += below
        return seen


def _below(owner: Any, links: list[Index], others: set[Any]) -> set[Any]:
    """All that the links lead to, short of other owners."""
    seen, pending = {owner}, [owner]
    while pending:
        above = pending.pop()
        below = {fact[1] for link in links for fact in link.get(above, ())} - seen - others
        seen |= below
        pending += below
    return seen


def owners_of(program: Program, db: Database, instances: set[Any]) -> dict[Any, list[Any]]:
    """The records that these instances are, or else are nearest below."""
    patterns = {field.pattern for _, field in fields_of(program.model.fields) if field.fields}
    records = {fact[-1] for name in patterns for fact in db.facts(name)}
    owners = {instance: [instance] for instance in instances & records}
    links = [db.index(name, (0,)) for name in program.parents if program.arities[name] == 2]
    rest = instances - records
    for record in records if rest else ():
        for instance in _below(record, links, records) & rest:
            owners.setdefault(instance, []).append(record)
    return owners


def _merged(groups: list[list[Any]]) -> list[Any]:
    groups = [group for group in groups if group]
    return groups[0] if len(groups) == 1 else sorted({item for group in groups for item in group}, key=sort_key)
