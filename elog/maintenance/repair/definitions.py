"""A wrapper's text as rules to edit, whether its author wrote them as rules or as paths in the model.

Each field has a *block* of text past the end of the file, with its paths spelled as rules. An edit treats those like
any others, and `spliced` puts the outcome back: in the model as far as it fits, and otherwise among the rules.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.shorthand import group_names, write_out
from elog.engine.diagnostics import is_standard
from elog.engine.syntax import ast
from elog.engine.syntax.parser import LEXEME, parse
from elog.engine.syntax.printer import comments_of, is_spread, show
from elog.induction.rules.routes import leading_routes, rule_of
from elog.maintenance.repair.splices import Splice, above, at_end, beside, indent_of, replacing, spliced

_NAME = "<rules>"
_BUILT_IN = Catalog().predicates.keys()


@dataclass(frozen=True, eq=False)
class DeclaredField:
    node: ast.FieldDecl
    """As it is written."""
    pattern: str
    """Its name in the compiled program, which is a made-up one where fields of one name clash."""
    parent: "DeclaredField | None"

    @property
    def parent_pattern(self) -> str:
        return self.parent.pattern if self.parent else ROOT

    @property
    def target(self) -> "DeclaredField | None":
        """The record around it whose shape it has."""
        record, target = self.parent, self.node.refers_to
        while target and record and record.node.pattern != target.name:
            record = record.parent
        return record if target else None

    @property
    def is_group(self) -> bool:
        """A group of its record's regular expression fills it."""
        return bool(self.parent and not self.node.paths and self.node.pattern in group_names(self.parent.node))


class _Block(NamedTuple):
    start: int
    text: str


@dataclass(frozen=True)
class Definitions:
    """A text without syntax errors. Patterns go by their names in the compiled program."""

    text: str
    imported: tuple[ast.Module, ...] = ()

    @cached_property
    def module(self) -> ast.Module:
        return parse(self.text, _NAME)

    @cached_property
    def _written_out(self) -> list[ast.Module]:
        modules = {one.span.source.name: one for one in (self.module, *self.imported)}
        return list(write_out(modules, {}, []).values())

    @cached_property
    def _declared(self) -> list[DeclaredField]:
        """In all the files, the outer ones first."""
        patterns = {node.span: node.pattern for node in ast.find(ast.FieldDecl, *self._written_out)}

        def declared(nodes: Sequence[ast.FieldDecl], parent: DeclaredField | None) -> Iterator[DeclaredField]:
            for node in nodes:
                field = DeclaredField(node, patterns[node.span], parent)
                yield from (field, *declared(node.fields, field))

        models = ast.find(ast.ModelDecl, self.module, *self.imported)
        return [field for model in models for field in declared(model.fields, None)]

    def declared(self, pattern: str | None = None) -> list[DeclaredField]:
        """The fields of this file: all, or those of a pattern."""
        own = (field for field in self._declared if field.node.span.source.name == _NAME)
        return [field for field in own if pattern in (None, field.pattern)]

    def written_name(self, pattern: str) -> str:
        return next((field.node.pattern for field in self._declared if field.pattern == pattern), pattern)

    @cached_property
    def _patterns_at(self) -> dict[int, set[str]]:
        """What each predicate in a written rule means, by where it starts."""
        found: dict[int, set[str]] = {}
        for atom in ast.find(ast.Atom, self._written_out[0]):
            if atom.span.source.name == _NAME:
                found.setdefault(atom.span.start, set()).add(atom.name)
        return found

    def _means(self, atom: ast.Atom, pattern: str) -> bool:
        return atom.name == self.written_name(pattern) and pattern in self._patterns_at.get(atom.span.start, ())

    def is_shared(self, pattern: str) -> bool:
        """Whether a written rule reads or fills it together with other fields of its name."""
        name = self.written_name(pattern)
        namesakes = {field.pattern for field in self._declared if field.node.pattern == name}
        meanings = (
            self._patterns_at.get(one.span.start, set()) for one in ast.find(ast.Atom, self.module) if one.name == name
        )
        return len(namesakes) > 1 and any(len(own & namesakes) != 1 for own in meanings)

    def written_rules(self, pattern: str) -> list[ast.Rule]:
        rules = (node for node in self.module.statements if isinstance(node, ast.Rule))
        return [rule for rule in rules if self._means(rule.head, pattern)]

    def rules(self, pattern: str) -> list[ast.Rule]:
        """Its paths, and then its written rules."""
        return [*(rule for rule in self._path_rules if rule.head.name == pattern), *self.written_rules(pattern)]

    @property
    def all_rules(self) -> list[ast.Rule]:
        return [*self._path_rules, *(node for node in self.module.statements if isinstance(node, ast.Rule))]

    def is_path(self, rule: ast.Rule) -> bool:
        return rule.span.start > len(self.text)

    @cached_property
    def _hidden(self) -> set[str]:
        """The built-ins whose names mean a field in a rule."""
        heads = {rule.head.name for rule in ast.find(ast.Rule, self.module, *self.imported)}
        return (_BUILT_IN & {one.pattern for one in self._declared}) - heads

    def _spelled(self, field: DeclaredField) -> list[ast.Rule]:
        rules = (rule_of(route, field.pattern, field.parent_pattern, self._hidden) for route in field.node.paths)
        return [replace(rule, is_fallback=number > 0) for number, rule in enumerate(rules)]

    @cached_property
    def _blocks(self) -> dict[DeclaredField, _Block]:
        blocks, start = {}, len(self.text) + 1
        for field in self.declared():
            blocks[field] = _Block(start, show(ast.Module(tuple(self._spelled(field)))))
            start += len(blocks[field].text) + 1
        return blocks

    @cached_property
    def _path_rules(self) -> list[ast.Rule]:
        text = "\n" * (len(self.text) + 1) + "\n".join(block.text for block in self._blocks.values())
        return ast.find(ast.Rule, parse(text))

    def as_paths(self, pattern: str, rules: str) -> Splice | None:
        """Gives a field that has no path these rules as its paths. None unless they all fit there."""
        fields = (one for one in self._declared if not is_standard(one.node.span.source.name))  # a path overrides those
        namesakes = [one for one in fields if one.node.pattern == pattern]
        if len(namesakes) != 1 or namesakes[0] not in self._blocks or namesakes[0].node.paths:
            return None
        field, parsed = namesakes[0], ast.find(ast.Rule, parse(rules))
        fits = len(leading_routes(parsed, field.parent_pattern, field.node)) == len(parsed)
        return Splice(self._blocks[field].start, self._blocks[field].start, rules) if fits else None

    def spliced(self, splices: Iterable[Splice]) -> str:
        """The text after these edits, which may be of any of `all_rules`."""
        splices = list(splices)
        edits, moved = [splice for splice in splices if splice.start <= len(self.text)], dict[str, str]()
        for field, (start, text) in self._blocks.items():
            own = [splice for splice in splices if start <= splice.start <= start + len(text)]
            if own:
                in_model, rules = self._put_back(field, spliced(text, own, start))
                edits += in_model
                moved |= {field.pattern: rules} if rules else {}
        edits += self._among_rules(moved)
        return spliced(self.text, self._with_real_names(edits))

    def _put_back(self, field: DeclaredField, block: str) -> tuple[list[Splice], str]:
        """The edits of the field, and the rules that do not fit there."""
        node, rules = field.node, ast.find(ast.Rule, parse(block))
        unchanged = dict(zip((one.body for one in self._spelled(field)), node.paths, strict=True))
        routes = [
            replace(unchanged[rule.body], range=route.range) if rule.body in unchanged else route
            for rule, route in zip(rules, leading_routes(rules, field.parent_pattern, node), strict=False)
        ]
        edits = list(self._with_routes(node, routes))
        lost = [comment for start, end, _ in edits for comment in comments_of(self.text[start:end])]
        comments = "".join(f"{comment}\n{indent_of(node.span)}" for comment in (*lost, *comments_of(block)))
        edits += [Splice(node.span.start, node.span.start, comments)] * bool(comments)
        # A path also serves the records that have the shape of its own.
        parent = field.parent
        replies = [one.pattern for one in self._declared if parent and one.target is parent]
        left = [_under(rule, field.parent_pattern, name) for rule in rules[len(routes) :] for name in ("", *replies)]
        return edits, "\n".join(map(show, dict.fromkeys(left)))

    def _with_routes(self, node: ast.FieldDecl, routes: Sequence[ast.Route]) -> Iterator[Splice]:
        old = node.paths
        if not (old and routes):
            start = _end_of_head(node)
            paths = f" = {' else '.join(map(show, routes))}" * bool(routes)
            yield Splice(start, old[-1].span.end if old else start, paths)
            return
        yield from (replacing(one, show(new)) for one, new in zip(old, routes, strict=False) if one != new)
        written = ast.Syntax(span=replace(old[0].span, end=old[-1].span.end))
        gap = f"\n{indent_of(node.span)}    " if is_spread(written) else " "
        more = "".join(f"{gap}else {show(route)}" for route in routes[len(old) :])
        yield Splice(old[: len(routes)][-1].span.end, old[-1].span.end, more)

    def _among_rules(self, moved: dict[str, str]) -> Iterator[Splice]:
        """Above a field's written rules, as its paths stand. If it has none, after all the others."""
        written = {pattern: self.written_rules(pattern) for pattern in moved}
        yield from (above(own[0], moved[pattern]) for pattern, own in written.items() if own)
        others = "\n".join(moved[pattern] for pattern, own in written.items() if not own)
        if others:
            yield self.after_all(others)

    def after_all(self, rules: str) -> Splice:
        last = self.module.statements[-1] if self.module.statements else None
        if isinstance(last, ast.Rule):
            return beside(last, rules)
        return at_end(self.text, rules) if self.text.strip() else Splice(0, len(self.text), f"{rules}\n")

    def _with_real_names(self, edits: Sequence[Splice]) -> list[Splice]:
        """A rule cannot use a name that the compiler made up, so its field gets that name, and keeps its key."""
        made_up = {field.pattern for field in self._declared if field.pattern != field.node.pattern}
        used = made_up & {token[0] for edit in edits for token in LEXEME.finditer(edit.text)}
        # An imported file is never edited. There, the parent in the rule tells the fields of one name apart.
        foreign = {name: self.written_name(name) for name in used if not self.declared(name)}
        found = [
            edit._replace(text=LEXEME.sub(lambda word: foreign.get(word[0], word[0]), edit.text)) for edit in edits
        ]
        renamings = (
            one for name in sorted(used - foreign.keys()) for one in self.renamings(name, name, keeps_key=True)
        )
        return found + [one for one in renamings if not any(edit.start <= one.start < edit.end for edit in edits)]

    def renamings(self, pattern: str, name: str, *, keeps_key: bool = False) -> Iterator[Splice]:
        old = self.written_name(pattern)
        nodes: list[ast.Syntax] = [atom for atom in ast.find(ast.Atom, self.module) if self._means(atom, pattern)]
        for field in self.declared():
            node, target = field.node, field.target
            if field.pattern == pattern:
                nodes.append(node)
                if keeps_key and node.key is None:
                    end = self.text.index(node.cardinality, node.span.start + len(old)) + len(node.cardinality)
                    yield Splice(end, end, f" as {old}")
            if node.refers_to and target and target.pattern == pattern:
                nodes.append(node.refers_to)
            steps = (step for route in node.paths for step in route.steps if isinstance(step, ast.Call))
            nodes += [
                step for step in steps if step.name == old and pattern in self._patterns_at.get(step.span.start, ())
            ]
            if any(one.is_group and one.parent is field for one in self.declared(pattern)):
                yield from _group_renamings(node, old, name)
        yield from (Splice(node.span.start, node.span.start + len(old), name) for node in nodes)


def _group_renamings(record: ast.FieldDecl, old: str, new: str) -> Iterator[Splice]:
    for last in (route.steps[-1] for route in record.paths):
        text = last.span.text
        for opening in ("(?<", "(?P<"):
            text = text.replace(f"{opening}{old}>", f"{opening}{new}>")
        yield replacing(last, text)


def _under(rule: ast.Rule, old: str, new: str) -> ast.Rule:
    """With another parent, if `new` names one."""
    body = (
        replace(one, name=new or old) if isinstance(one, ast.Atom) and one.name == old else one for one in rule.body
    )
    return replace(rule, body=tuple(body))


def _end_of_head(node: ast.FieldDecl) -> int:
    """Where its name, type and options end, and its paths may begin."""
    end = node.paths[0].span.start if node.paths else node.fields[0].span.start if node.fields else node.span.end
    tokens = [one for one in LEXEME.finditer(node.span.source.text, node.span.start, end) if one.lastgroup != "comment"]
    return tokens[-2 if node.paths or node.fields else -1].end()
