"""Resolves a rule's names and flattens its terms into goals."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from elog.engine.builtins.functions import AGGREGATES, OPERATIONS, PATH_CONSTRUCTORS, converter
from elog.engine.builtins.registry import Catalog, Predicate
from elog.engine.compiler.ir import Arg, Collect, Compare, Compute, Const, Goal, Invoke, Lookup, LoweredRule, Not, Var
from elog.engine.compiler.linker import Linked
from elog.engine.context import current_context
from elog.engine.diagnostics import Diagnostic, Span, did_you_mean
from elog.engine.dom.paths import CssPath, compile_path
from elog.engine.regexes import JsonPathError, PathError
from elog.engine.syntax import ast
from elog.engine.syntax.printer import quote
from elog.errors import ExtractionError
from elog.text import counted

_BUILT_IN = Catalog()
_UNKNOWN = Const(None)
"""Stands for a term that has an error."""
_COMMON_WORDS = ("header", "linkheader", "sitemap", "box", "style", "rightof", "leftof", "above", "beneath")
"""A program's own predicate of such a name is meant in all its files, even in one that does not import it."""
_MOST_GUESSES = 50
"""A guess at a misspelt name reads all names, so one for each rule of a large wrapper would take quadratic time."""


@dataclass
class _Scope:
    """A rule's body, a negation or an aggregate. A name that the scopes around it do not have is its own."""

    own: dict[str, Var]
    parent: "_Scope | None" = None
    goals: list[Goal] = field(default_factory=list)
    outer: set[Var] = field(default_factory=set)

    def knows(self, name: str) -> bool:
        return name in self.own or (self.parent is not None and self.parent.knows(name))

    def find(self, node: ast.Variable) -> Var:
        if node.name not in self.own and self.parent is not None and self.parent.knows(node.name):
            var = self.parent.find(node)
            self.outer.add(var)
            return var
        return Var("_", node) if node.name == "_" else self.own.setdefault(node.name, Var(node.name, node))

    def declare(self, nodes: Iterable[ast.Syntax]) -> None:
        """Claims the variables outside aggregates before any goal is lowered, so that order does not matter."""
        nodes = list(nodes)
        found = [v for node in nodes for v in ast.walk(node, into_aggregates=False) if isinstance(v, ast.Variable)]
        uses = Counter(name for node in nodes for name in {found.name for found in ast.find(ast.Variable, node)})
        for variable in found:
            # In a negation, `_Name` is its own unless another literal has it too.
            if not self.knows(variable.name) and (not variable.name.startswith("_") or uses[variable.name] > 1):
                self.find(variable)


@dataclass
class Lowering:
    """Lowers the rules of one file, given all that they can refer to."""

    linked: Linked
    catalog: Catalog
    arities: dict[str, int]
    shadowing: set[str]
    params: set[str]
    errors: list[Diagnostic]
    failed: bool = False

    def lower(self, rule: ast.Rule) -> LoweredRule | None:
        """None where the rule has an error, which is added to `errors`."""
        self.failed, scope = False, _Scope({})
        scope.declare([rule.head, *rule.body])
        for literal in rule.body:
            self.literal(literal, scope)
        head = tuple(self.term(term, scope, rule.head) for term in rule.head.args)
        if rule.range and 0 in (rule.range.first, rule.range.last):
            self.fail("bad-range", "a range counts from 1", rule.range, "[1] is the first match, and [-1] the last")
        elif rule.range and rule.range.first > rule.range.last and rule.range.first * rule.range.last > 0:
            self.fail("bad-range", "this range ends before it starts", rule.range)
        elif rule.range and not head:
            self.fail("bad-range", "a range needs a head with an argument", rule.range)
        return None if self.failed else LoweredRule(rule, rule.head.name, head, tuple(scope.goals))

    def fail(self, code: str, message: str, node: ast.Syntax, hint: str | None = None) -> Const:
        self.errors.append(Diagnostic(code, message, node.span, hint))
        self.failed = True
        return _UNKNOWN

    def fail_arity(self, name: str, node: ast.Atom | ast.Call, signatures: Iterable[object]) -> Const:
        hint = "it is " + ", or ".join(map(str, signatures))
        return self.fail("arity", f"`{name}` does not take {counted(len(node.args), 'argument')}", node, hint)

    def literal(self, node: ast.Literal, scope: _Scope) -> None:
        if isinstance(node, ast.Atom):
            self.atom(node, scope)
        elif isinstance(node, ast.Comparison):
            left, right = self.term(node.left, scope, node), self.term(node.right, scope, node)
            for side in filter(_is_path, (node.left, node.right)):
                self.fail("argument", "a path cannot be compared", side, "to match a text, use contains(X, re(…))")
            scope.goals.append(Compare(node, node.operator, left, right))
        else:
            inner = _Scope({}, scope)
            self.literal(node.literal, inner)
            scope.goals.append(Not(node, tuple(inner.goals), frozenset(inner.outer)))

    def atom(self, node: ast.Atom, scope: _Scope) -> None:
        name, count = node.name.removeprefix("elog."), len(node.args)
        builtins = self.catalog.predicates.get(name, {})
        if name != node.name and name in _BUILT_IN.predicates:
            builtins = _BUILT_IN.predicates[name]
        is_shadowed = name in self.shadowing or (name in _COMMON_WORDS and self.arities.get(name) == count)
        is_own = name == node.name and name in self.arities and (is_shadowed or count not in builtins)
        if is_own and (self.arities[name] == count or (self.arities[name], count) == (2, 1)):
            args = [self.matched(term, scope, node) for term in node.args]
            if count < self.arities[name]:
                args.insert(0, Var("_"))  # a pattern's parent may be left out
            scope.goals.append(Lookup(node, name, tuple(args)))
            return
        if not is_own and count in builtins:
            self.invoke(node, builtins[count], scope)
            return
        for term in node.args:
            self.term(term, scope, node)  # for the errors in them
        self.failed = True
        if is_own:
            hint = f"for the built-in, write `elog.{name}`" if count in builtins else None
            self.fail("arity", f"`{name}` takes {counted(self.arities[name], 'argument')}, not {count}", node, hint)
        elif self.linked.may_define(name):
            return
        elif builtins:
            self.fail_arity(name, node, builtins.values())
        else:
            is_early = len(self.errors) < _MOST_GUESSES
            own = (one for one in self.arities if one in self.linked.written_names)
            hint = did_you_mean(name, [*own, *self.catalog.predicates]) if is_early else None
            if name in self.catalog.functions and hint is None:
                hint = f"`{name}` is a function: use its value, as in `Y = {name}(X)`"
            self.fail("unknown-predicate", f"no rule defines `{node.name}`", name_of(node), hint)

    def invoke(self, node: ast.Atom, predicate: Predicate, scope: _Scope) -> None:
        args: list[Arg] = []
        for position, (term, argument) in enumerate(zip(node.args, predicate.arguments, strict=True)):
            wants_plain_input = predicate.takes(position) and argument.kind != "object" and not _is_regex(term)
            if predicate.gives(position) and not wants_plain_input:
                args.append(self.matched(term, scope, node))
            else:
                args.append(self.input(term, argument.kind, scope, node))
        scope.goals.append(Invoke(node, predicate, tuple(args)))

    def matched(self, term: ast.Term, scope: _Scope, origin: ast.Syntax) -> Var:
        """An argument that its goal binds. Anything but a variable becomes a test on what was bound."""
        if isinstance(term, ast.Variable):
            return scope.find(term)
        var, value = Var(), self.term(term, scope, origin)
        if _is_regex(term):
            scope.goals.append(Invoke(origin, _BUILT_IN.predicates["contains"][2], (var, value)))
        else:
            scope.goals.append(Compare(origin, "=", var, value))
        return var

    def input(self, term: ast.Term, kind: str, scope: _Scope, origin: ast.Syntax) -> Arg:
        arg = self.term(term, scope, origin)
        if arg is _UNKNOWN:
            return arg
        if kind == "object" and not isinstance(term, ast.Variable):
            return self.fail("argument", "this must be a variable that holds part of a page", term)
        if kind in ("path", "regex") and isinstance(arg, Const) and isinstance(arg.value, int | Decimal):
            return self.fail("argument", f"expected a {'path' if kind == 'path' else 'regular expression'}", term)
        convert = converter(kind, self.catalog)
        return self.evaluate(term, convert, arg.value) if convert and isinstance(arg, Const) else arg

    def evaluate(self, term: ast.Term, function: Any, value: object) -> Const:
        try:
            return Const(function(value))
        except JsonPathError as error:
            return self.fail("bad-path", str(error), _part_of(term, error.start, error.end), error.hint)
        except PathError as error:
            return self.fail("bad-path", str(error), term, _path_hint(term))
        except ExtractionError as error:
            return self.fail("argument", str(error), term)

    def term(self, node: ast.Term, scope: _Scope, origin: ast.Syntax) -> Arg:
        target = Var()
        match node:
            case ast.Variable():
                return scope.find(node)
            case ast.Constant() | ast.Symbol():
                return Const(node.value)
            case ast.Parameter(name):
                if name not in self.params and not self.linked.may_define(name):
                    hint = did_you_mean(name, self.params) or f"declare it with `@param {name}`"
                    return self.fail("unknown-parameter", f"there is no parameter `{name}`", node, hint)
                scope.goals.append(Compute(origin, target, lambda: current_context().params[name], (), ()))
            case ast.Operation(operator, left, right):
                args = self.term(left, scope, origin), self.term(right, scope, origin)
                scope.goals.append(Compute(origin, target, OPERATIONS[operator], args, ("any", "any")))
            case ast.Call():
                return self.call(node, scope, origin)
            case ast.Aggregate():
                return self.aggregate(node, scope, origin)
        return target

    def call(self, node: ast.Call, scope: _Scope, origin: ast.Syntax) -> Arg:
        name, count = node.name.removeprefix("elog."), len(node.args)
        known = (self.catalog.functions if name == node.name else _BUILT_IN.functions).get(name, {})
        function = known.get(count) or next((f for n, f in known.items() if f.variadic and count >= n), None)
        if function is None and known:
            return self.fail_arity(name, node, known.values())
        if function is None:
            hint = did_you_mean(name, self.catalog.functions)
            if name in AGGREGATES:
                hint = f"an aggregate is written `{name}{{X : pattern(S, X)}}`"
            elif name == "xpath":
                hint = 'a plain string is XPath, so write the path alone, as in "//h3"'
            return self.fail("unknown-function", f"there is no function `{node.name}`", name_of(node), hint)
        kinds = tuple(function.arguments[min(i, len(function.arguments) - 1)].kind for i in range(count))
        args = tuple(self.input(term, kind, scope, origin) for term, kind in zip(node.args, kinds, strict=True))
        if _is_path(node) and isinstance(args[0], Const):
            return args[0] if args[0] is _UNKNOWN else self.evaluate(node, function.run, args[0].value)
        target = Var()
        scope.goals.append(Compute(origin, target, function.run, args, kinds))
        return target

    def aggregate(self, node: ast.Aggregate, scope: _Scope, origin: ast.Syntax) -> Arg:
        if node.name not in AGGREGATES:
            hint = did_you_mean(node.name, AGGREGATES) or f"there are: {', '.join(AGGREGATES)}"
            self.fail("unknown-function", f"there is no aggregate `{node.name}`", name_of(node), hint)
        elif node.separator and node.name != "join":
            self.fail("arity", f"`{node.name}` takes one term before the colon", node.separator)
        inner = _Scope({}, scope)
        inner.declare([node.term, *node.body])
        for literal in node.body:
            self.literal(literal, inner)
        term = self.term(node.term, inner, origin)
        separator = self.term(node.separator, scope, origin) if node.separator else None
        goals, outer = tuple(inner.goals), frozenset(inner.outer)
        target = Var()
        scope.goals.append(Collect(origin, goals, outer, target, node.name, term, separator))
        return target


def _is_path(term: ast.Term) -> bool:
    return isinstance(term, ast.Call) and term.name.removeprefix("elog.") in PATH_CONSTRUCTORS and len(term.args) == 1


def _is_regex(term: ast.Term) -> bool:
    return isinstance(term, ast.Call) and term.name.removeprefix("elog.") == "re"


def name_of(node: ast.Atom | ast.Call | ast.Aggregate) -> ast.Syntax:
    """The name alone, for a diagnostic to point at."""
    return ast.Syntax(span=Span(node.span.source, node.span.start, node.span.start + len(node.name)))


def _part_of(term: ast.Term, start: int, end: int) -> ast.Syntax:
    """These characters of a string constant. Strings have no escapes, so it is written as it reads."""
    if not isinstance(term, ast.Constant) or not isinstance(term.value, str):
        return term
    first = (term.span.start + term.span.end - len(term.value)) // 2
    return ast.Syntax(span=Span(term.span.source, first + start, first + end))


def _path_hint(term: ast.Term) -> str | None:
    if not isinstance(term, ast.Constant) or not isinstance(term.value, str):
        return None
    try:
        compile_path(CssPath, term.value)
    except PathError:
        return 'for a regular expression, write re("…")' if "\\" in term.value else None
    return f"a plain string is XPath; for a CSS selector, write css({quote(term.value)})"
