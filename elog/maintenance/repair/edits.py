"""The edits that might put one field right, in groups from the smallest to the largest."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations, islice
from typing import Any

from elog.engine.context import Context, entered
from elog.engine.diagnostics import ProgramError
from elog.engine.dom.objects import Element, SiblingRun, text_of
from elog.engine.model import Data, Field, Keys, as_list
from elog.engine.syntax import ast
from elog.engine.syntax.parser import parse
from elog.engine.syntax.printer import show
from elog.induction.learner.labels import locations_of, values_of
from elog.induction.learner.records import Setting
from elog.induction.learner.structure import Structure
from elog.induction.rules.marks import caption_fragility, marks_of
from elog.induction.rules.occurrences import ValueLocation, json_sources, object_at
from elog.induction.rules.outline import TEXT, TOP, Outline, cached_per_page
from elog.induction.rules.search import Region
from elog.maintenance.companions import LEARNED_TYPES, is_badge, predicates_used, read_as
from elog.maintenance.repair.splices import Splice, at_end, beside, edited, instead_of, replacing, spliced, with_body
from elog.maintenance.repair.trials import LabelledPage, Parent, Version
from elog.wrappers.ocer.learned import LearnedField, Selection

_MAX_PLACES = 8
_MAX_SPELLING = 200
_MAX_NAMES = 24
_REACH = 60
"""How many nodes before and after a value may lend it a name."""
_STURDY = 2.7
_PIECES = (
    re.compile(r"[^\W\d][\w-]*"),
    re.compile(r"(?<=')[^']+(?=')|(?<=\")[^\"]+(?=\")"),
    re.compile(r"\A[^\W\d][\w :'-]*\Z"),
)
_CHILD_STEP = re.compile(r"(?<=[\w\]*])/(?=[\w*])| *> *(?=[A-Za-z.#*])")
_PHRASE = re.compile(r"(?<![\\\w])[^\W\d]{2,}(?: [^\W\d]+)*")
_TAG_AND_NAME = re.compile(r"(?<![\w-])[a-z][a-z\d]*[.#][^\W\d][\w-]*")
_MAX_SUBSETS = 16
_EXCLUSION = re.compile(r":not\([^()]*\)")
_Edit = list[Splice]


class FieldLearner:
    """Learns rules for a field, under the parents that the written rules find."""

    def __init__(self, version: Version, keys: Keys, pages: Sequence[LabelledPage]) -> None:
        self._program, field = version.wrapper.extractor.program, version.fields[keys]
        parents = [parent for labelled in pages for parent in version.parents(keys, labelled)]
        self._shape = self._as_learned(field, [parent.labels for parent in parents])
        labels = _badge_labels(field.key, parents) if is_badge(field) else [None for _ in parents]
        self._settings = [
            Setting(own or self._labels([field], parent.labels, parent.labelled.page), {"within": _region(parent)})
            for parent, own in zip(parents, labels, strict=True)
            if not field.refers_to
        ]

    def learned(self) -> LearnedField:
        """With the fields in it. It has no rules if none were found."""
        with entered(Context()):
            return Structure([self._shape], self._settings).fields[0]

    def places(self) -> list[tuple[Region, int]]:
        """Where the first few values stand."""
        found: list[tuple[Region, int]] = []
        with entered(Context()):
            for setting in self._settings:
                region = setting.regions["within"]
                for value in values_of(self._shape, setting.labels or {})[:2]:
                    found += [(region, place.node) for place in locations_of(region, value)[:3]]
                if len(found) >= _MAX_PLACES:
                    break
        return found

    def _as_learned(self, field: Field, labels: Sequence[Data]) -> LearnedField:
        values = [value for own in labels for value in as_list(own.get(field.key))]
        inner = tuple(self._as_learned(one, values) for one in field.fields if not one.refers_to)
        kind = None if field.fields else field.type if self._is_plain(field) else "text"
        return LearnedField(field.key, field.pattern, field.repeats, kind, inner)

    def _is_plain(self, field: Field) -> bool:
        """Whether the learner reads a value as the model does."""
        has_own_way = field.options or self._program.directives.locale or field.type in self._program.model.custom_types
        has_own_way = has_own_way or is_badge(field)
        return field.type == "text" or (field.type in LEARNED_TYPES and not has_own_way)

    def _labels(self, fields: Sequence[Field], labels: Data, page: Outline) -> Data:
        found: dict[str, Any] = {}
        for field in (field for field in fields if field.key in labels and not field.refers_to):
            values = as_list(labels[field.key])
            if field.fields:
                values = [self._labels(field.fields, record, page) for record in values]
            elif not self._is_plain(field):
                values = [self._spelling(field, value, page) for value in values]
            found[field.key] = values if field.repeats else next(iter(values), None)
        return found

    def _spelling(self, field: Field, value: Any, page: Outline) -> str:
        """The text on the page that the field's type reads as this value."""
        if field not in page.cache and not (self._program.model.inferred or is_badge(field)):
            with entered(Context(locale=self._program.directives.locale, document=page.doc)):
                items = [object_at(page, place) for place in _short_locations(page, whole=field.type == "html")]
                page.cache[field] = [(read_as(self._program, field, item), item) for item in items]
        matches = (text_of(item) for read, item in page.cache.get(field, ()) if read == value)
        return min(matches, key=len, default=text_of(value))


def _badge_labels(key: str, parents: Sequence[Parent]) -> list[Data | None]:
    """The text of the one kind of element that just the records with a badge have, since `true` is on no page."""
    kinds = []
    for parent in parents:
        page = parent.labelled.page
        nodes = (node for node in _region(parent).nodes if page.tag[node] != TEXT and page.text_size(node))
        kinds.append({(page.tag[node], name): page.text(node) for node in nodes for name in ("", *page.classes(node))})
    having, lacking = (
        [own for own, parent in zip(kinds, parents, strict=True) if bool(parent.labels[key]) == wanted]
        for wanted in (True, False)
    )
    telling = set(having[0]).intersection(*having).difference(*lacking) if having and lacking else set()
    best = min(telling, key=lambda kind: (len(having[0][kind]), kind), default=None)
    return [{key: own.get(best)} if best else None for own in kinds]


def _short_locations(page: Outline, *, whole: bool) -> Iterator[ValueLocation]:
    for node in range(1, len(page)):
        if page.tag[node] != TEXT and page.text_size(node) and (whole or page.text_size(node) < _MAX_SPELLING):
            yield ValueLocation(node)
        yield from (ValueLocation(node, name) for name in ("content", "href", "src") if name in page.attributes[node])


def _region(parent: Parent) -> Region:
    """A parent that is no part of the tree, such as a JSON value, counts as the page."""
    page, instance = parent.labelled.page, parent.instance
    first = page.number.get(instance.node) if isinstance(instance, Element | SiblingRun) else None
    if first is None:
        return Region.within(page, TOP)
    if isinstance(instance, SiblingRun):
        return Region(page, page.parent[first], range(first, page.end[page.number.get(instance.last, first)]))
    return Region.within(page, first)


def _loosenings(path: str) -> Iterator[str]:
    """With one step from a child to any descendant, for an element that has gained a wrapper."""
    for step in _CHILD_STEP.finditer(path):
        yield path[: step.start()] + (" " if ">" in step[0] else "//") + path[step.end() :]
    if re.match(r"[a-z][a-z\d]*(?:[/\[]|$)", path):
        yield f"//{path}"


class NameChanges:
    """The smallest edits: of one class, id, tag, caption or JSON key in a path. `places` hold the wanted values."""

    def __init__(self, changed: Sequence[Outline], places: Sequence[tuple[Outline, int]]) -> None:
        self._changed, self._places = changed, places

    def rewordings(self, text: str) -> Iterator[tuple[str, bool]]:
        """Each with whether the name that it replaces is gone from the changed pages."""
        pieces = dict.fromkeys(match[0] for pattern in _PIECES for match in pattern.finditer(text))
        gone = [piece for piece in pieces if not any(piece in _names_on(page) for page in self._changed)]
        for piece in gone:
            yield from ((_swapped(text, piece, name), True) for name in self._near("name", text))
        for piece in (piece for piece in pieces if any(piece in page.by_tag for page in self._changed)):
            yield from ((_swapped(text, piece, tag), False) for tag in islice(self._near("tag", text), 4))
        for piece in _TAG_AND_NAME.findall(text):
            is_gone = re.split("[.#]", piece)[1] in gone
            yield from ((_swapped(text, piece, both), is_gone) for both in islice(self._near("both", text), 6))

    def rephrasings(self, pattern: str) -> Iterator[tuple[str, bool]]:
        """Of a regular expression, with the words that now stand beside the values."""
        texts = [page.text(node) for page, node in self._places if page.text_size(node) < _REACH]
        phrases = dict.fromkeys(phrase for text in texts for phrase in _PHRASE.findall(text))
        for piece in dict.fromkeys(_PHRASE.findall(pattern)):
            yield from ((pattern.replace(piece, new), False) for new in [*phrases, *self._near("name", pattern)])

    def _near(self, kind: str, text: str) -> Iterator[str]:
        taken = {match[0] for match in _PIECES[0].finditer(text)}
        return islice((word for own, word in self._words if own == kind and word not in taken), _MAX_NAMES)

    @cached_property
    def _words(self) -> list[tuple[str, str]]:
        """The nearest to a value first."""
        found: list[tuple[float, str, str]] = []
        for page, place in self._places:
            around = {n: 1.0 + abs(n - place) for n in range(max(1, place - _REACH), min(len(page), place + _REACH))}
            around |= {node: float(level) for level, node in enumerate([place, *page.ancestors(place)])}
            for node, distance in around.items():
                found += [(distance + cost, kind, word) for kind, word, cost in _sturdy_names(page, node)]
        found += [(_REACH, "name", key) for page in self._changed[:1] for key in _json_keys(page)]
        return list(dict.fromkeys((kind, word) for _, kind, word in sorted(found, key=lambda entry: entry[0])))


def _sturdy_names(page: Outline, node: int) -> Iterator[tuple[str, str, float]]:
    """A name that a build tool made, or that only sets the look, would soon break the rule again."""
    if page.tag[node] == TEXT:
        caption = None if page.hidden[node] else caption_fragility(page, node)
        if caption and caption.base < 2:
            yield "name", page.text(node), caption.base
        return
    for mark, fragility in marks_of(page, node):
        if fragility.base + fragility.doubt < _STURDY and mark.test in ("tag", "class", "equals", "has"):
            yield "name", mark.value or mark.name or mark.tag, fragility.base
            if mark.test == "tag":
                yield "tag", mark.tag, 0
            elif mark.name in ("class", "id") and mark.value:
                yield "both", f"{mark.tag}{'.' if mark.name == 'class' else '#'}{mark.value}", fragility.base


def _json_keys(page: Outline) -> list[str]:
    paths = (path for body in json_sources(page) for path in re.findall(r'"([^"]+)"', body))
    return list(dict.fromkeys(key for path in paths for key in path.split(".")))


@cached_per_page
def _names_on(page: Outline) -> set[str]:
    names = {*page.tag, *map(page.text, page.texts), *_json_keys(page)}
    for attributes in page.attributes:
        names.update(attributes, attributes.values(), attributes.get("class", "").split())
    return names


def _swapped(text: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![\w-]){re.escape(old)}(?![\w-])", lambda _: new, text)


class Edits:
    def __init__(self, version: Version, keys: Keys) -> None:
        self._version, self._keys, tester = version, keys, version.tester
        self._field, self._parent = version.fields[keys], version.pattern(keys[:-1])
        self._own, self._definitions = version.rules_of(self._field.pattern), version.definitions
        others = {field.pattern for field in version.fields.values()}
        is_group = any(field.is_group for field in self._definitions.declared(self._field.pattern))
        source = self._parent if is_group else self._field.pattern
        self._involved = version.rules_of(*predicates_used(version.linked, source, stop=others))
        self._has_old = len(tester.changed) < len(tester.pages)
        self._learner = FieldLearner(version, keys, tester.changed)

    def groups(self) -> Iterator[Iterator[str]]:
        """The wrapper's whole text after each edit."""
        for group in (self._reworded, self._repathed, self._rebuilt, self._rewritten):
            yield (self._definitions.spliced(edit) for edit in group())

    @cached_property
    def _bodies(self) -> list[tuple[Selection, ...]]:
        """Alternatives, each of one or more rules. Those for the new layout alone say more, so they come first."""
        learners = [self._learner]
        if self._has_old:
            learners.append(FieldLearner(self._version, self._keys, self._version.tester.pages))
        found: list[tuple[Selection, ...]] = []
        for learned in (learner.learned() for learner in learners):
            found += [learned.rules, *((spare,) for spare in learned.spares[:3])] if learned.rules else []
        return list(dict.fromkeys(found))

    def _reworded(self) -> Iterator[_Edit]:
        places = [(region.page, node) for region, node in self._learner.places()]
        changes = NameChanges([labelled.page for labelled in self._version.tester.changed], places)
        for rule in self._involved:
            for term in _paths(rule):
                text, is_regex = _string(term), _kind(term) == "re"
                for new in () if is_regex else _loosenings(text):
                    yield from self._with_path(rule, term, _like(term, new), everywhere=False, keeps_old=False)
                for new, is_gone in changes.rephrasings(text) if is_regex else changes.rewordings(text):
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
        alike = [other for other in self._definitions.all_rules if old in _paths(other)] if everywhere else []
        keeps_old &= self._has_old
        for rules in [alike, [rule]] if len(alike) > 1 else [[rule]]:
            terms = [(one, [term for term in _paths(one) if term == old]) for one in rules]
            copies = [(one, edited(one, [replacing(term, show(new)) for term in own])) for one, own in terms]
            if keeps_old:
                yield from self._fallbacks(copies)
            for path in filter(None, [_union(old, new) if keeps_old else None, new]):
                yield [replacing(term, show(path)) for _, own in terms for term in own]
            if keeps_old:
                yield [beside(one, text) for one, text in copies]

    def _fallbacks(self, pairs: Sequence[tuple[ast.Rule, str]]) -> Iterator[_Edit]:
        """Paths in the model gain these as an `else`. Where an old one finds a wrong value, the new one goes first."""
        if all(self._definitions.is_path(rule) for rule, _ in pairs):
            yield [beside(rule, _as_fallback(text)) for rule, text in pairs]
            yield [
                replacing(rule, f"{'else ' * rule.is_fallback}{text.removeprefix('else ')}\n{_as_fallback(show(rule))}")
                for rule, text in pairs
            ]

    def _rebuilt(self) -> Iterator[_Edit]:
        """One rule gets another way to its values, and keeps as many of its conditions as it can."""
        for rule in self._own:
            for (selection,) in (rules for rules in self._bodies if len(rules) == 1):
                for text in self._rebuildings(rule, selection):
                    yield [replacing(rule, text)]
                    if self._has_old:
                        yield from self._fallbacks([(rule, text)])
                        yield [beside(rule, text)]

    def _rebuildings(self, rule: ast.Rule, selection: Selection) -> Iterator[str]:
        atoms = ((n, one) for n, one in enumerate(rule.body) if isinstance(one, ast.Atom) and one.name == self._parent)
        anchor, literal = next(atoms, (0, None))
        if literal is None or len(rule.body) < 2:
            return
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
                if self._has_old and self._own and len(rules) == 1:
                    yield from self._fallbacks([(self._own[-1], text)])
                if self._has_old or not self._own:
                    yield [beside(self._own[-1], text) if self._own else at_end(self._version.text, text)]

    def _rule(self, selection: Selection, spell: Callable[[Selection], str]) -> str:
        """With as many arguments as the author gave the patterns."""
        arities = self._version.wrapper.extractor.program.arities
        head = f"{self._field.pattern}({'S, ' * (arities[self._field.pattern] == 2)}X)"
        parent = f"{self._parent}({'_, ' * (arities[self._parent] == 2)}S)"
        return f"{head} :- {parent}, {spell(selection)} {_range(selection)}".rstrip() + "."


def _as_fallback(rule: str) -> str:
    return f"else {rule.removeprefix('else ')}"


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


def _variables(node: ast.Syntax) -> set[str]:
    return {one.name for one in ast.walk(node) if isinstance(one, ast.Variable)}


def _renamed(body: str, scope: str, value: str) -> str:
    """In a rule's own names for S and X."""
    rule = _parsed(body)
    if not rule:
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
