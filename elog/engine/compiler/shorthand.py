"""Writes out the short forms, paths in the model and `else`, as ordinary rules.

Every node that it makes has the span of the text that it stands for, so messages point at what the user wrote.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.ir import ROOT
from elog.engine.diagnostics import Diagnostic, Span
from elog.engine.regexes import PathError, compile_regex
from elog.engine.syntax import ast

Modules = Mapping[str, ast.Module]
"""By file name; the main one first."""
_BUILT_IN = Catalog()
_FileRule = tuple[str, ast.Rule]


def write_out(modules: Modules, imports: Mapping[str, set[str]], errors: list[Diagnostic]) -> Modules:
    """The same program without short forms. If it has none, that is `modules` itself."""
    statements = [node for module in modules.values() for node in module.statements]
    models = [node for node in statements if isinstance(node, ast.ModelDecl)]
    has_paths = any(node.paths for node in ast.find(ast.FieldDecl, *models))
    if not has_paths and not any(isinstance(node, ast.Rule) and node.is_fallback for node in statements):
        return modules
    names = _Names(statements)
    files = _from_the_top(modules, imports)
    rules = [(file, node) for file in files for node in modules[file].statements if isinstance(node, ast.Rule)]
    errors += _fallbacks_without_parent(rules, models)
    paths = _Paths(modules, rules, names, errors)
    # A model's paths stand above the rules of its file.
    rules = sorted([*paths.rules(), *paths.written_rules()], key=lambda pair: files.index(pair[0]))
    by_file: dict[str, list[ast.Statement]] = {file: [] for file in modules}
    for file, module in modules.items():
        by_file[file] += (paths.plain(node) for node in module.statements if not isinstance(node, ast.Rule))
    for file, rule in _without_fallbacks(rules, names, errors):
        by_file[file].append(rule)
    return {file: replace(module, statements=tuple(by_file[file])) for file, module in modules.items()}


def _from_the_top(modules: Modules, imports: Mapping[str, set[str]]) -> list[str]:
    """Each file after those that it imports."""
    order, seen = list[str](), set[str]()

    def visit(file: str) -> None:
        if file not in seen:
            seen.add(file)
            for other in (name for name in modules if name in imports.get(file, ())):
                visit(other)
            order.append(file)

    for file in modules:
        visit(file)
    return order


class _Names:
    """Makes up names for relations, which no predicate or field of the program has."""

    def __init__(self, statements: Sequence[ast.Statement]) -> None:
        nodes = [inner for node in statements for inner in ast.walk(node)]
        self.defined = {node.head.name for node in nodes if isinstance(node, ast.Rule)}
        self.defined |= {node.name for node in nodes if isinstance(node, ast.RelationDecl)}
        self.defined |= {node.pattern for node in nodes if isinstance(node, ast.FieldDecl)}
        self._taken = {*self.defined, *_BUILT_IN.predicates, *(n.name for n in nodes if isinstance(n, ast.Atom))}

    def new(self, *words: object) -> str:
        stem = re.sub(r"\W+", "_", "_".join(map(str, words)))
        name = next(one for one in (f"{stem}{number or ''}" for number in count()) if one not in self._taken)
        self._taken.add(name)
        return name

    def built_in(self, name: str) -> str:
        return f"elog.{name}" if name in self.defined else name


@dataclass(eq=False)
class _Source:
    """The fields that get their instances from one place: one path, or else the written rules."""

    node: ast.FieldDecl
    parent: "_Source | None"
    name: str = ""
    """Of its relation."""
    replies: list["_Source"] = field(default_factory=list)
    """The fields in the shape of this record, which have its fields too."""

    @property
    def group(self) -> "_Source | None":
        """The record whose regular expression has a group of this field's name, if it has no path of its own."""
        is_group = self.parent and not self.node.paths and self.node.pattern in group_names(self.parent.node)
        return self.parent if is_group else None

    @property
    def has_path(self) -> bool:
        return bool(self.node.paths or self.group)

    @property
    def parents(self) -> list[str]:
        return [one.name for one in (self.parent, *self.parent.replies)] if self.parent else [ROOT]


class _Paths:
    """The rules that the models' paths stand for.

    A field's relation has the field's name. Where fields of one name have different paths or parents, each gets a
    relation of its own, and a written rule reads or fills the one whose parent it names.
    """

    def __init__(self, modules: Modules, rules: list[_FileRule], names: _Names, errors: list[Diagnostic]) -> None:
        self._rules, self._names, self._errors = rules, names, errors
        self._sources: list[_Source] = []
        self._of_field: dict[int, _Source] = {}
        # The main file comes first, so its path for a field replaces an imported one.
        for module in modules.values():
            for model in module.statements:
                if isinstance(model, ast.ModelDecl):
                    self._gather(model.fields, None)
        self._heads = heads = {rule.head.name for _, rule in rules}
        self._split: dict[str, list[_Source]] = {}
        for source in self._sources:
            source.name = name = source.node.pattern
            alike = [one for one in self._sources if one.node.pattern == name and (one.has_path or name in heads)]
            if source.has_path and len(alike) > 1:
                self._split[name] = alike
                source.name = names.new(source.parent.name if source.parent else ROOT, source.node.key or name)
        self._unions: dict[str, str] = {}
        for source in self._sources:
            if source.node.pattern in self._split and source not in self._split[source.node.pattern]:
                source.name = self._union(source.node.pattern)

    def _gather(self, fields: Sequence[ast.FieldDecl], parent: _Source | None) -> None:
        earlier = list(self._sources)
        for node in sorted(fields, key=lambda node: not node.paths):
            source = _Source(node, parent)
            for other in self._sources:
                if (other.parent, other.node.pattern) == (parent, node.pattern):
                    is_overridden = other in earlier and (other.node.key == node.key or not other.has_path)
                    if other.node.paths == node.paths or not node.paths or is_overridden:
                        other.node = other.node if other.has_path or not node.paths else node
                        source = other
                        break
            else:
                self._sources.append(source)
                record = parent
                while node.refers_to and record and record.node.pattern != node.refers_to.name:
                    record = record.parent
                if node.refers_to and record:
                    record.replies.append(source)
            self._of_field[id(node)] = source
            self._gather(node.fields, source)

    def plain(self, node: Any, enclosing: tuple[ast.FieldDecl, ...] = ()) -> Any:
        """A model without its paths, and with the names of its fields' relations. Any other statement as it is."""
        if isinstance(node, ast.ModelDecl):
            return replace(node, fields=tuple(map(self.plain, node.fields)))
        if not isinstance(node, ast.FieldDecl):
            return node
        name, target = self._of_field[id(node)].name, node.refers_to
        record = next((one for one in reversed(enclosing) if target and one.pattern == target.name), None)
        return replace(
            node,
            pattern=name,
            key=node.pattern if node.key is None and name != node.pattern else node.key,
            refers_to=replace(target, name=self._of_field[id(record)].name) if target and record else target,
            fields=tuple(self.plain(child, (*enclosing, node)) for child in node.fields),
            paths=(),
        )

    def rules(self) -> Iterator[_FileRule]:
        for source in self._sources:
            if source.node.paths and source.node.pattern == ROOT:
                hint = "give the field another name, and its key with `as root`"
                self._errors.append(Diagnostic("model", "`root` cannot have a path", source.node.span, hint))
            else:
                for rule in self._group_rules(source) if source.group else self._path_rules(source):
                    yield rule.span.source.name, rule

    def _path_rules(self, source: _Source) -> Iterator[ast.Rule]:
        node = source.node
        for number, route in enumerate(node.paths):
            span = route.span if number else Span(node.span.source, node.span.start, route.span.end)
            at = _Maker(_name_span(node))
            for parent in source.parents:
                *steps, last = self._steps(route, at)
                if node.fields and _named_groups(route):
                    last = self._capture(route, last, at.variable("X"), at.variable("_"), at.variable("_"))
                head, body = at.atom(source.name, "S", "X"), (at.atom(parent, "S"), *steps, last)
                yield ast.Rule(head, body, route.range, is_fallback=number > 0, span=span)

    def _steps(self, route: ast.Route, at: "_Maker") -> Iterator[ast.Atom]:
        """A path is an argument of `subelem`. Any other call is a predicate, without its first and last argument."""
        names = ["S", *(f"Y{number}" for number in range(1, len(route.steps))), "X"]
        for step, start, end in zip(route.steps, names, names[1:], strict=False):
            name = self._names.built_in("subelem")
            args: tuple[ast.Term, ...] = (step,)
            if isinstance(step, ast.Call) and not is_path(step):
                is_built_in = step.name in _BUILT_IN.predicates and step.name not in self._heads
                name, args = self._names.built_in(step.name) if is_built_in else step.name, step.args
            yield ast.Atom(name, (at.variable(start), *args, at.variable(end)), span=step.span)

    def _capture(self, route: ast.Route, last: ast.Atom, *outputs: ast.Term) -> ast.Atom:
        return ast.Atom(self._names.built_in("capture"), (last.args[0], route.steps[-1], *outputs), span=last.span)

    def _group_rules(self, source: _Source) -> Iterator[ast.Rule]:
        record, at = source.group, _Maker(_name_span(source.node))
        assert record is not None
        for route in record.node.paths:
            if source.node.pattern in _named_groups(route):
                *steps, last = self._steps(route, at)
                name = ast.Constant(source.node.pattern, span=at.span)
                found = self._capture(route, last, at.variable("Match"), name, at.variable("X"))
                body = (at.atom(record.name, "S", "Match"), *steps, found)
                yield ast.Rule(at.atom(source.name, "Match", "X"), body, span=source.node.span)

    def written_rules(self) -> list[_FileRule]:
        found = [(file, made) for file, rule in self._rules for made in self._attributed(rule)]
        for name, union in self._unions.items():
            for source in self._split[name]:
                at = _Maker(_name_span(source.node))
                rule = ast.Rule(at.atom(union, "S", "X"), (at.atom(source.name, "S", "X"),), span=source.node.span)
                found.append((source.node.span.source.name, rule))
        return found

    def _attributed(self, rule: ast.Rule) -> Iterator[ast.Rule]:
        """The rule, with the relations in place of each name that several fields have."""

        made = replace(rule, body=self._reading(rule.body, ())) if self._split else rule
        if rule.head.name not in self._split:
            yield made
            return
        sources = self._split[rule.head.name]
        found = self._fitting(rule.head, rule.body) or [one for one in sources if not one.has_path][:1] or sources
        for source in found:
            needs_parent = len(found) > 1 and len(rule.head.args) == 2
            for parent in source.parents if needs_parent else [""]:
                guard = (ast.Atom(parent, rule.head.args[:1], span=rule.head.span),) if parent else ()
                yield replace(made, head=replace(rule.head, name=source.name), body=(*made.body, *guard))

    def _reading(self, body: tuple[ast.Literal, ...], around: tuple[ast.Literal, ...]) -> tuple[ast.Literal, ...]:
        known = (*around, *body)

        def read(node: Any) -> Any:
            if isinstance(node, ast.Aggregate):
                return replace(node, body=self._reading(node.body, known))
            if isinstance(node, ast.Atom) and node.name in self._split:
                found = self._fitting(node, known)
                return replace(node, name=found[0].name if len(found) == 1 else self._union(node.name))
            return ast.with_children(node, read)

        return tuple(map(read, body))

    def _fitting(self, atom: ast.Atom, body: Sequence[ast.Literal]) -> list[_Source]:
        """The fields of the atom's name under a record that the body has as its parent."""
        own = atom.args[:1] if len(atom.args) == 2 else ()
        holders = {one.name for one in body if isinstance(one, ast.Atom) and own and one.args[-1:] == own}
        return [one for one in self._split[atom.name] if (one.parent.node.pattern if one.parent else ROOT) in holders]

    def _union(self, name: str) -> str:
        """The relation with the instances of all the fields of this name."""
        if name not in self._unions:
            is_free = all(source.has_path for source in self._split[name])
            self._unions[name] = name if is_free else self._names.new("any", name)
        return self._unions[name]


@dataclass(frozen=True, slots=True)
class _Maker:
    span: Span

    def variable(self, name: str) -> ast.Variable:
        return ast.Variable(name, span=self.span)

    def atom(self, name: str, *variables: str) -> ast.Atom:
        return ast.Atom(name, tuple(map(self.variable, variables)), span=self.span)


def _name_span(node: ast.FieldDecl) -> Span:
    return Span(node.span.source, node.span.start, node.span.start + len(node.pattern))


def is_path(step: ast.Call) -> bool:
    name = step.name.removeprefix("elog.")
    return name in _BUILT_IN.functions and name not in _BUILT_IN.predicates


def _named_groups(route: ast.Route) -> list[str]:
    match route.steps[-1]:
        case ast.Call("re" | "elog.re", (ast.Constant(str(pattern)),)):
            with suppress(PathError):  # the rule reports it
                return list(compile_regex(pattern).compiled.groupindex)
    return []


def group_names(record: ast.FieldDecl) -> list[str]:
    return [name for route in record.paths for name in _named_groups(route)]


def _fallbacks_without_parent(rules: list[_FileRule], models: list[ast.ModelDecl]) -> Iterator[Diagnostic]:
    """One record with a match would take the fallback from all the others."""
    nested = {child.pattern for record in ast.find(ast.FieldDecl, *models) for child in record.fields}
    for _, rule in rules:
        if rule.is_fallback and len(rule.head.args) == 1 and rule.head.name in nested:
            message = f"`{rule.head.name}` is a field of a record, but this `else` does not name the record"
            hint = f"give its rules the parent, as in `{rule.head.name}(S, X)`"
            yield Diagnostic("fallback", message, rule.head.span, hint)


def _without_fallbacks(rules: list[_FileRule], names: _Names, errors: list[Diagnostic]) -> list[_FileRule]:
    """An `else` rule gets a `not` for each rule above it."""
    above: dict[str, list[ast.Rule]] = {}
    helpers: dict[int, str] = {}
    guarded: dict[int, ast.Rule] = {}
    for _, rule in rules:
        earlier, guards = above.setdefault(rule.head.name, []), list[ast.Negation]()
        if rule.is_fallback and (not earlier or rule.head.name == ROOT):
            message = f"no rule for `{rule.head.name}` stands above this `else`"
            message = "`root` has no parent, so it cannot have an `else`" if rule.head.name == ROOT else message
            errors.append(Diagnostic("fallback", message, rule.head.span, "remove the `else`, or move the rule down"))
        for number, other in enumerate(earlier if rule.is_fallback and rule.head.name != ROOT else (), 1):
            if _is_for_another_parent(other, rule, earlier):
                continue
            test = _single_step(other, rule)
            if test is None and len(other.head.args) == len(rule.head.args):
                if id(other) not in helpers:
                    helpers[id(other)] = names.new(other.head.name, number)
                anything = [ast.Variable("_", span=rule.head.span)] * bool(rule.head.args)
                test = ast.Atom(helpers[id(other)], (*rule.head.args[:-1], *anything), span=other.head.span)
            guards += [ast.Negation(test, span=test.span)] if test else []
        guarded[id(rule)] = replace(rule, body=(*rule.body, *guards), is_fallback=False)
        earlier.append(rule)
    found = []
    for file, rule in rules:
        made = guarded[id(rule)]
        if id(rule) in helpers:
            helper = replace(rule.head, name=helpers[id(rule)])
            found.append((file, replace(made, head=helper)))
            # A value that is computed keeps its place on the page only in the rule that computes it.
            if _passes_objects(rule):
                made = ast.Rule(rule.head, (helper,), span=rule.span)
        found.append((file, made))
    return found


def _is_for_another_parent(above: ast.Rule, rule: ast.Rule, earlier: list[ast.Rule]) -> bool:
    """A path under a recursive record has a rule for each parent, and that for `rule`'s own makes the same test."""
    twins = (one for one in (*earlier, rule) if one.span == above.span and one.body[1:] == above.body[1:])
    return above.body[:1] != rule.body[:1] and any(one.body[:1] == rule.body[:1] for one in twins)


def _passes_objects(rule: ast.Rule) -> bool:
    compared = [side for one in ast.find(ast.Comparison, rule) if one.operator == "=" for side in (one.left, one.right)]
    return all(isinstance(arg, ast.Variable) for arg in rule.head.args) and not {*rule.head.args[-1:]} & {*compared}


def _single_step(above: ast.Rule, rule: ast.Rule) -> ast.Atom | None:
    """If the rule above takes one step from a parent that `rule` has too, the test whether that step finds anything."""
    match above, rule.head.args:
        case ast.Rule(
            ast.Atom(_, (ast.Variable() as parent, ast.Variable() as found)),
            (ast.Atom(_, (holder,)) as first, ast.Atom(_, (start, *between, end)) as step),
        ), (ast.Variable() as own, _) if holder == start == parent != found == end and ast.keeps_some(above.range):
            if replace(first, args=(own,)) in rule.body and not ast.find(ast.Variable, *between):
                return replace(step, args=(own, *between, replace(found, name="_")))
    return None
