"""Makes a model of a schema, for the rules that are to fill it.

A schema was not written for one wrapper, so the rules decide how much of it is used: a field that may be absent needs
no rule, and what no model can express is an error only in a field that is required or filled.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any, cast

from elog.engine.compiler.constraints import check_constraints, spelled
from elog.engine.compiler.ir import ROOT
from elog.engine.diagnostics import Diagnostic, Span, is_standard
from elog.engine.model import Cardinality, Constraints, Field, XmlDocument, XmlName
from elog.engine.schemas.declarations import Declared, Schema, SchemaError, SchemaFiles, inexpressible, pattern_name
from elog.engine.syntax import ast
from elog.engine.syntax.parser import MAX_NESTING

MAX_FIELDS = 5000
_Enclosing = tuple[tuple[Declared, str], ...]
"""The records around a field, each with its pattern."""
_DEFAULTS: dict[str | None, tuple[type, ...]] = {
    "int": (int,),
    "number": (int, Decimal),
    "bool": (bool,),
    "price": (dict,),
    **dict.fromkeys(("text", "url", "html", "markdown", "date", "datetime", "duration"), (str,)),
}


def import_model(
    files: SchemaFiles, fragment: str, span: Span, modules: Iterable[ast.Module]
) -> tuple[tuple[ast.Statement, ...], list[Diagnostic]]:
    """The model with the rules that it implies, and its errors and notes. Raises SchemaError."""
    if files.main.text.lstrip().startswith("<"):
        from elog.engine.schemas.xsd import read_xsd  # xmlschema is slow to import

        schema = read_xsd(files, fragment, span)
    else:
        from elog.engine.schemas.json_schema import read_json_schema

        schema = read_json_schema(files, fragment, span)
    fitter = _Fitter(modules)
    return (fitter.model(schema, span), *fitter.rules), fitter.diagnostics


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


class _Fitter:
    def __init__(self, modules: Iterable[ast.Module]) -> None:
        self.rules: list[ast.Rule] = []
        self.diagnostics: list[Diagnostic] = []
        statements = [node for module in modules for node in module.statements]
        # Of a standard wrapper only the fields count. Its helpers are its own.
        statements = [one for one in statements if type(one) is ast.ModelDecl or not is_standard(one.span.source.name)]
        self._written = [node for node in statements if isinstance(node, ast.Rule)]
        fields = [node for node in ast.find(ast.FieldDecl, *statements) if not node.imported]
        self._keys = {node.key: node.pattern for node in fields if node.key}
        self._nested = {(node.pattern, inner.pattern) for node in fields for inner in node.fields}
        self._defined = dict.fromkeys(
            [rule.head.name for rule in self._written if len(rule.head.args) in (1, 2)]
            + [node.name for node in statements if isinstance(node, ast.RelationDecl) and len(node.columns) <= 2]
            + [node.pattern for node in fields]
        )
        self._spellings = {_folded(name): name for name in reversed(self._defined) if name != ROOT}
        self._uses = Counter[str]()
        self._implied: list[tuple[ast.Rule, str, list[str]]] = []
        """The rule of each record that only groups fields, with its parent and those fields; inner ones first."""
        self._unused: list[tuple[Declared, str, set[str]]] = []
        """The optional records that have no rule, with their fields."""

    def model(self, schema: Schema, span: Span) -> ast.ModelDecl:
        fields = self._fields(schema.record.fields(), ())
        # Such a record is its parent over again, so a field of the same name elsewhere would get the same values.
        parents = {ROOT, *self._defined}
        for rule, parent, inner in reversed(self._implied):
            if parent in parents and all(self._uses[name] == 1 for name in inner):
                self.rules.append(rule)
                parents.add(rule.head.name)
        self.diagnostics += self._stranded()
        if fields and all(node.is_idle for node in fields):
            fields = (replace(fields[0], is_idle=False), *fields[1:])
        return ast.ModelDecl(
            fields, inferred=schema.inferred, xml=schema.xml and _shared(schema.xml, fields), span=span
        )

    def _stranded(self) -> Iterator[Diagnostic]:
        """A rule that can only be meant for a field of an unused record would lose its values."""
        read = {atom.name for rule in self._written for atom in ast.find(ast.Atom, *rule.body)}
        heads = {rule.head.name for rule in self._written}
        for declared, pattern, inner in self._unused:
            for name in sorted(inner & heads - read - self._uses.keys())[:1]:
                message = f"no rule fills the record `{pattern}`, to which `{name}` belongs"
                yield Diagnostic("unfilled-field", message, declared.span, f"add a rule `{pattern}(S, X) :- …`")

    def _pattern(self, declared: Declared) -> str:
        """A rule may spell a key in any case, and with any `_`."""
        name = pattern_name(declared.key)
        options = (declared.pattern, name, self._keys.get(declared.key), self._spellings.get(_folded(name)))
        return next((one for one in options if one and one in self._defined), declared.pattern or name)

    def _named(self, siblings: Sequence[Declared]) -> Iterator[tuple[Declared, str]]:
        """Of two keys that come to one name, that which is spelled so keeps it, and the other is numbered."""
        names = [self._pattern(one) for one in siblings]
        taken = {name for one, name in zip(siblings, names, strict=True) if one.key == name or one.pattern}
        for one, name in zip(siblings, names, strict=True):
            if one.key != name and not one.pattern:
                stem = pattern_name(one.key)
                options = (name, stem, *(f"{stem}_{number}" for number in range(2, len(names) + 2)))
                name = next(option for option in options if option not in taken) if name in taken else name
                taken.add(name)
            yield one, name

    def _chosen(self, siblings: Sequence[Declared]) -> Sequence[Declared]:
        """Of each choice that has rules in one branch, only that branch."""
        filled: dict[object, set[int]] = {}
        for one in siblings:
            if one.branch and self._pattern(one) in self._defined:
                filled.setdefault(one.branch.choice, set()).add(one.branch.index)
        decided = {choice: indexes.pop() for choice, indexes in filled.items() if len(indexes) == 1}
        kept = []
        for one in siblings:
            if not one.branch or one.branch.choice not in decided:
                kept.append(one)
            elif one.branch.index == decided[one.branch.choice]:
                kept.append(one.branch.chosen)
        return self._chosen(kept) if decided else kept  # a branch may hold a choice

    def _fields(self, siblings: Sequence[Declared], enclosing: _Enclosing) -> tuple[ast.FieldDecl, ...]:
        found: dict[str, ast.FieldDecl] = {}
        for declared, pattern in self._named(self._chosen(siblings)):
            self._uses[pattern] += 1
            if self._uses.total() > MAX_FIELDS:
                raise SchemaError(f"the model has more than {MAX_FIELDS:,} fields", declared.span)
            if declared.key in found and not declared.obstacle:
                obstacle = inexpressible(f"a second `{declared.key}` in one record", declared.span).diagnostics[0]
                declared = replace(declared, obstacle=obstacle)
            node = self._field(declared, pattern, enclosing)
            if declared.key:
                found.setdefault(declared.key, node)
        return tuple(node for key, node in found.items() if not key.startswith("_"))

    def _field(self, declared: Declared, pattern: str, enclosing: _Enclosing) -> ast.FieldDecl:
        is_filled = pattern in self._defined and bool(declared.key)
        if declared.xml and declared.xml.role == "text" and enclosing and not self._fills(pattern, enclosing[-1][1]):
            # An element's text is its own instance, unless a rule says otherwise.
            parent = enclosing[-1][1]
            pattern = f"{parent}_{pattern}"
            is_filled, declared = pattern in self._defined, replace(declared, may_be_absent=not declared.obstacle)
            if parent in self._defined and not is_filled:
                self.rules.append(_itself(pattern, parent, declared.span))
        if declared.record and not declared.obstacle:
            try:
                return self._record(declared, pattern, enclosing)
            except SchemaError as error:
                if self._uses.total() > MAX_FIELDS:
                    raise
                declared = replace(declared, obstacle=error.diagnostics[0])
        if declared.obstacle:
            obstacle = declared.obstacle
            if declared.may_be_absent and not is_filled:
                message = f"{obstacle.message}, so {f'`{declared.key}`' if declared.key else 'it'} stays empty"
                obstacle = Diagnostic("left-empty", message, obstacle.span)
            self.diagnostics.append(obstacle)
            return _empty(declared, pattern)
        node = _declaration(declared, pattern)
        has_default = node.imported is not None and node.imported.default is not None
        if not is_filled and declared.may_be_absent and declared.repeats:
            node = _declaration(replace(declared, least=0), pattern)
        return replace(node, is_idle=not is_filled and (declared.may_be_absent or has_default))

    def _fills(self, pattern: str, parent: str) -> bool:
        """Whether the program has this pattern for that parent's instances."""
        rules = [rule for rule in self._written if rule.head.name == pattern]
        atoms = ((atom, rule.head) for rule in rules for atom in rule.body if isinstance(atom, ast.Atom))
        is_named = any(atom.name == parent and atom.args[-1:] == head.args[:1] for atom, head in atoms)
        return is_named or (parent, pattern) in self._nested

    def _record(self, declared: Declared, pattern: str, enclosing: _Enclosing) -> ast.FieldDecl:
        assert declared.record is not None
        is_filled, inner = pattern in self._defined, declared.record.fields()
        target = next(
            (name for one, name in enclosing if one.record and one.record.identity == declared.record.identity), None
        )
        if not is_filled and declared.may_be_absent:
            self._unused.append((declared, pattern, {self._pattern(one) for one in inner}))
            return _empty(declared, pattern)
        node = _declaration(declared, pattern)
        if target:
            nearest = next(one for one, name in reversed(enclosing) if name == target)
            if nearest.record and nearest.record.identity != declared.record.identity:
                raise inexpressible(f"recursion past another record that is named `{target}`", declared.span)
            return replace(node, refers_to=ast.Symbol(target, span=declared.span))
        price = _as_price(declared, inner)
        parts = [self._pattern(one) for one in inner]
        is_monadic = any(rule.head.name in parts[:1] and len(rule.head.args) == 1 for rule in self._written)
        if price and not is_monadic and not any(self._fills(name, pattern) for name in parts):
            return _declaration(price, pattern)
        if not any(one.key for one in inner):
            raise inexpressible("an element that holds nothing but `xs:any`", declared.span)
        if len(enclosing) >= MAX_NESTING:
            raise SchemaError(f"this nests more than {MAX_NESTING} levels deep", declared.span)
        fields = self._fields(inner, (*enclosing, (declared, pattern)))
        is_grouping = not declared.repeats and not declared.may_be_absent and not _has_text(inner)
        if not is_filled and is_grouping:
            parent = enclosing[-1][1] if enclosing else ROOT
            filled = [one.pattern for one in fields if one.pattern in self._defined]
            self._implied.append((_itself(pattern, parent, declared.span), parent, filled))
        return replace(node, fields=fields)


def _shared(document: XmlDocument, nodes: Sequence[ast.FieldDecl]) -> XmlDocument:
    """With whether its root can hold the records of several inputs."""
    filled = [node.imported for node in nodes if node.imported and not node.is_idle]
    idle = [node.imported for node in nodes if node.imported and node.is_idle]
    fixed = [(one.xml, spelled(one.default, one.xml.forms)) for one in idle if one.xml and one.default is not None]
    is_list = len(filled) == 1 and filled[0].repeats and filled[0].constraints.max_count is None
    if is_list and all(name.role == "attribute" for name, _ in fixed):
        return replace(document, is_list=True, attributes=tuple(fixed))
    return document


def _has_text(fields: Sequence[Declared]) -> bool:
    return any(one.xml and one.xml.role == "text" for one in fields)


def _itself(pattern: str, parent: str, span: Span) -> ast.Rule:
    same = ast.Variable("S", span=span)
    return ast.Rule(ast.Atom(pattern, (same, same), span=span), (ast.Atom(parent, (same,), span=span),), span=span)


def _as_price(record: Declared, inner: Sequence[Declared]) -> Declared | None:
    """An object of `amount` and `currency`, or an element of a number with the attribute `currency`."""
    parts = {one.key.lower() if one.xml else one.key: one for one in inner if not one.repeats and not one.obstacle}
    amount, currency = parts.get("value" if record.xml and _has_text(inner) else "amount"), parts.get("currency")
    if len(inner) != 2 or not (amount and currency) or (amount.type, currency.type) != ("number", "text"):
        return None
    if record.xml and not _has_text(inner):
        return None
    code = _declaration(currency, "currency").imported
    assert code is not None
    is_free = not code.required and code.constraints == Constraints() and code.when_empty == "kept"
    limits = replace(amount.constraints, unique=record.constraints.unique, currency=None if is_free else code)
    xml: XmlName | None = record.xml and replace(record.xml, currency=currency.xml, forms=limits.forms)
    options = {"currency": currency.default} if currency.default else {}
    return replace(
        record, type="price", record=None, constraints=limits, options=options | dict(record.options), xml=xml
    )


def _empty(declared: Declared, pattern: str) -> ast.FieldDecl:
    """A field that nothing fills has only its key."""
    bare = Declared(declared.key, declared.span, True, 0, None, declared.repeats, "any", xml=declared.xml)
    return replace(_declaration(replace(bare, when_empty=declared.when_empty), pattern), is_idle=True)


def _declaration(declared: Declared, pattern: str) -> ast.FieldDecl:
    limits, span = declared.constraints, declared.span
    cardinality = cast(Cardinality, "*+"[declared.least > 0] if declared.repeats else "" if declared.least else "?")
    if declared.repeats:
        limits = replace(limits, min_count=declared.least if declared.least > 1 else None, max_count=declared.most)
    for bound in (limits.min, limits.max, limits.above, limits.below):
        if isinstance(bound, str) and not _is_moment(bound):
            raise SchemaError(f"the bound `{bound}` is no ISO 8601 date from the year 1 to 9999", span)
    field = Field(
        declared.key,
        pattern,
        cardinality,
        declared.type,
        constraints=limits,
        from_schema=True,
        xml=declared.xml,
        when_empty=declared.when_empty,
    )
    options = [
        (name, str(value).lower() if value is True else value) for name, value in declared.options.items() if value
    ]
    return ast.FieldDecl(
        pattern,
        cardinality,
        None if pattern == declared.key else declared.key,
        ast.Symbol(declared.type, span=span) if declared.type else None,
        options=tuple(ast.Option(name, ast.Symbol(str(value), span=span), span=span) for name, value in options),
        imported=replace(field, default=_default(field, declared.default)),
        span=span,
    )


def _is_moment(text: str) -> bool:
    try:
        return bool(datetime.fromisoformat(text))
    except ValueError:
        return False


def _default(field: Field, value: Any) -> Any:
    """In the form of the field's values. JSON Schema allows a default that breaks its own schema, which is none."""
    if value is None or field.type is None or type(value) not in _DEFAULTS.get(field.type, (type(value),)):
        return None
    if field.type == "price":
        if type(value.get("amount")) not in (int, Decimal) or not isinstance(value.get("currency"), str | None):
            return None
        value = {"amount": Decimal(value["amount"]), "currency": value.get("currency")}
    elif isinstance(value, Decimal) and field.type != "json":
        if not value.is_finite():
            return None
        value = int(value) if value == value.to_integral_value() else float(value)
    elif field.type in ("date", "datetime") and not _is_moment(value):
        return None
    return None if check_constraints(field, value) else value
