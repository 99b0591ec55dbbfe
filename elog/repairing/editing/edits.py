"""The edits that might put one field right, in groups from the smallest to the largest."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations, islice

from elog.columns import Keys
from elog.companions.dependence import grounds
from elog.compiler.ir import ROOT
from elog.diagnostics import ProgramError
from elog.ocer.learned import Selection
from elog.repairing.editing.bench import Version
from elog.repairing.editing.generating import Generator
from elog.repairing.editing.rewording import NameChanges, loosenings
from elog.repairing.editing.splicing import Splice, at_end, beside, edited, instead_of, replacing, spliced, with_body
from elog.syntax import ast
from elog.syntax.parser import parse
from elog.syntax.printer import show

_MAX_SUBSETS = 16
_EXCLUSION = re.compile(r":not\([^()]*\)")
_Edit = list[Splice]


class Edits:
    def __init__(self, version: Version, keys: Keys) -> None:
        self._version, self._keys, bench = version, keys, version.bench
        self._field = bench.fields[keys]
        self._parent = bench.fields[keys[:-1]].pattern if keys[:-1] else ROOT
        self._own = version.rules_of(self._field.pattern)
        others = {field.pattern for field in bench.fields.values()}
        self._involved = version.rules_of(*grounds(version.linked, self._field.pattern, stop=others))
        self._changed = [exhibit for exhibit in bench.exhibits if exhibit.is_changed]
        self._has_old = len(self._changed) < len(bench.exhibits)
        self._generator = Generator(version, keys, self._changed)

    def groups(self) -> Iterator[Iterator[str]]:
        """The wrapper's whole text after each edit."""
        for group in (self._reworded, self._repathed, self._rebuilt, self._rewritten):
            yield (spliced(self._version.text, edit) for edit in group())

    @cached_property
    def _bodies(self) -> list[tuple[Selection, ...]]:
        """Alternatives, each of one or more rules. Those for the new layout alone say more, so they come first."""
        generators = [self._generator]
        if self._has_old:
            generators.append(Generator(self._version, self._keys, self._version.bench.exhibits))
        found: list[tuple[Selection, ...]] = []
        for learned in (generator.learned() for generator in generators):
            found += [learned.rules, *((spare,) for spare in learned.spares[:3])] if learned.rules else []
        return list(dict.fromkeys(found))

    def _reworded(self) -> Iterator[_Edit]:
        spots = [(region.page, node) for region, node in self._generator.spots()]
        vocabulary = NameChanges([exhibit.page for exhibit in self._changed], spots)
        for rule in self._involved:
            for term in _paths(rule):
                text, is_regex = _string(term), _kind(term) == "re"
                for new in () if is_regex else loosenings(text):
                    yield from self._with_path(rule, term, _like(term, new), everywhere=False, keeps_old=False)
                for new, is_gone in vocabulary.rephrasings(text) if is_regex else vocabulary.rewordings(text):
                    yield from self._with_path(rule, term, _like(term, new), everywhere=is_gone)

    def _repathed(self) -> Iterator[_Edit]:
        firsts = [_parsed(rules[0].body) for rules in self._bodies if len(rules) == 1]
        paths = dict.fromkeys(path for body in firsts if body for path in _paths(body)[:1])
        for path in paths:
            for rule in self._involved:
                for term in _paths(rule)[:1]:
                    yield from self._with_path(rule, term, path, everywhere=True)

    def _with_path(
        self, rule: ast.Rule, old: ast.Term, new: ast.Term, *, everywhere: bool, keeps_old: bool = True
    ) -> Iterator[_Edit]:
        """A path that is broken in one rule is likely to be so in the others, which the labels may not cover."""
        alike = [other for other in self._version.rules if old in _paths(other)] if everywhere else []
        keeps_old &= self._has_old
        for rules in [alike, [rule]] if len(alike) > 1 else [[rule]]:
            terms = [(one, [term for term in _paths(one) if term == old]) for one in rules]
            for path in filter(None, [_union(old, new) if keeps_old else None, new]):
                yield [replacing(term, show(path)) for _, own in terms for term in own]
            if keeps_old:
                yield [beside(one, edited(one, [replacing(term, show(new)) for term in own])) for one, own in terms]

    def _rebuilt(self) -> Iterator[_Edit]:
        """One rule gets another way to its values, and keeps as many of its conditions as it can."""
        for rule in self._own:
            for (selection,) in (rules for rules in self._bodies if len(rules) == 1):
                for text in self._rebuildings(rule, selection):
                    yield [replacing(rule, text)]
                    if self._has_old:
                        yield [beside(rule, text)]

    def _rebuildings(self, rule: ast.Rule, selection: Selection) -> Iterator[str]:
        anchors = (n for n, one in enumerate(rule.body) if isinstance(one, ast.Atom) and one.name == self._parent)
        if (anchor := next(anchors, None)) is None or len(rule.body) < 2:
            return
        literal = rule.body[anchor]
        assert isinstance(literal, ast.Atom)
        scope, value = literal.args[-1], rule.head.args[-1]
        if not (isinstance(scope, ast.Variable) and isinstance(value, ast.Variable)):
            return
        first, *rest = (n for n in range(len(rule.body)) if n != anchor)
        conditions = [n for n in rest if _variables(rule.body[n]) <= {scope.name, value.name, "_"}]
        body = _renamed(_plain(selection), scope.name, value.name)
        subsets = (kept for size in range(len(conditions), 0, -1) for kept in combinations(conditions, size))
        for kept in (*islice(subsets, _MAX_SUBSETS), ()):
            dropped: dict[int, str | None] = {n: None for n in rest if n not in kept}
            ranges = [_range(selection)] if selection.pick else [None, ""] if rule.range else [None]
            yield from (with_body(rule, {first: body} | dropped, one) for one in ranges)

    def _rewritten(self) -> Iterator[_Edit]:
        for rules in self._bodies:
            for spell in (_plain, lambda selection: selection.body):
                text = "\n".join(self._rule(selection, spell) for selection in rules)
                if self._own:
                    yield instead_of(self._own, text)
                if self._has_old or not self._own:
                    yield [beside(self._own[-1], text) if self._own else at_end(self._version.text, text)]

    def _rule(self, selection: Selection, spell: Callable[[Selection], str]) -> str:
        """With as many arguments as the author gave the patterns."""
        arities = self._version.wrapper._extractor.program.arities
        head = f"{self._field.pattern}({'S, ' * (arities[self._field.pattern] == 2)}X)"
        parent = f"{self._parent}({'_, ' * (arities[self._parent] == 2)}S)"
        return f"{head} :- {parent}, {spell(selection)} {_range(selection)}".rstrip() + "."


def _plain(selection: Selection) -> str:
    """Without the guard against empty values, which few pages need."""
    return selection.body.removesuffix(', X != ""')


def _range(selection: Selection) -> str:
    return f"[{selection.pick}]" if selection.pick else ""


def _parsed(body: str) -> ast.Rule | None:
    try:
        rule = parse(f"p :- {body}.").statements[0]
    except ProgramError:
        return None
    return rule if isinstance(rule, ast.Rule) else None


def _variables(node: ast.Node) -> set[str]:
    return {one.name for one in ast.walk(node) if isinstance(one, ast.Variable)}


def _renamed(body: str, scope: str, value: str) -> str:
    """In a rule's own names for S and X."""
    if not (rule := _parsed(body)):
        return body
    names: Mapping[str, str] = {scope: f"{scope}1", value: f"{value}1", "S": scope, "X": value}
    variables = (one for one in ast.walk(rule) if isinstance(one, ast.Variable))
    splices = [replacing(one, names.get(one.name, one.name)) for one in variables]
    return spliced(body, splices, rule.body[0].span.start)


def _paths(rule: ast.Rule) -> list[ast.Term]:
    """The arguments that say what to look for: strings, `css(…)` and `re(…)`."""
    atoms = (node for literal in rule.body for node in ast.walk(literal) if isinstance(node, ast.Atom))
    return [arg for atom in atoms for arg in atom.args if _string(arg)]


def _string(term: ast.Term) -> str:
    inner: Sequence[ast.Term] = term.args if isinstance(term, ast.Call) and term.name in ("css", "re") else [term]
    first = inner[0] if len(inner) == 1 else None
    return first.value if isinstance(first, ast.Constant) and isinstance(first.value, str) else ""


def _like(term: ast.Term, text: str) -> ast.Term:
    return ast.Call(term.name, (ast.Constant(text),)) if isinstance(term, ast.Call) else ast.Constant(text)


def _kind(term: ast.Term) -> str:
    return term.name if isinstance(term, ast.Call) else "xpath"


def _union(old: ast.Term, new: ast.Term) -> ast.Term | None:
    """One path for both layouts."""
    if _kind(old) != _kind(new) or _kind(old) == "re":
        return None
    before, after = _string(old), _string(new)
    if _kind(old) == "css" and _EXCLUSION.sub("", before) == _EXCLUSION.sub("", after) and before != after:
        both = iter(_EXCLUSION.findall(after))
        return _like(old, _EXCLUSION.sub(lambda m: "".join(dict.fromkeys([m[0], next(both, "")])), before))
    return _like(old, before + (", " if _kind(old) == "css" else " | ") + after)
