"""Joins a file and its imports into one program, and checks what they declare: arities, directives and the model."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal, InvalidOperation
from functools import cached_property
from itertools import chain
from typing import Any, cast

from elog.engine.builtins.functions import narrow_number
from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.constraints import check_constraints
from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.overrides import with_overrides
from elog.engine.compiler.shorthand import Modules, write_out
from elog.engine.compiler.strata import needed_by
from elog.engine.diagnostics import Diagnostic, ProgramError, Source, Span, did_you_mean, is_schema
from elog.engine.dom.objects import text_of
from elog.engine.model import Cardinality, Constraints, Field, Model
from elog.engine.regexes import PathError, compile_regex
from elog.engine.syntax import ast
from elog.engine.syntax.parser import parse_leniently
from elog.engine.syntax.printer import show
from elog.engine.values.numbers import parse_bool
from elog.errors import ExtractionError, InputError, UsageError
from elog.text import counted

Importer = Callable[[str, Source], Source]
"""Given an import's path and the importing file, gives the imported one; a file always under the same name."""

_COUNTS = ("min_count", "max_count")
_NUMERIC = ("int", "number", "price")
_BOUNDED = (*_NUMERIC, "date", "datetime")
_TEXTUAL = ("text", "url", "html", "markdown", "date", "datetime", "duration")
GIVEN_MODEL = "<model>.json"
"""The name of the schema of a class that is given in Python."""
PARAM_TYPES = ("text", "int", "number", "bool")


@dataclass
class Linked:
    modules: dict[str, ast.Module] = field(default_factory=dict)
    """As they are written, by file name; the main one first."""
    imports: dict[str, set[str]] = field(default_factory=dict)
    errors: list[Diagnostic] = field(default_factory=list)
    complete: bool = True
    """False where an import is missing, so that any name may have been defined."""
    notes: list[Diagnostic] = field(default_factory=list)

    @cached_property
    def written_out(self) -> tuple[Modules, list[Diagnostic]]:
        """The modules with their short forms as ordinary rules, and the errors in those forms."""
        errors: list[Diagnostic] = []
        return write_out(with_overrides(self.modules), self.imports, errors), errors

    def all(self, kind: type[ast.S]) -> list[ast.S]:
        """Of the program as it is written out."""
        return [node for module in self.written_out[0].values() for node in module.statements if isinstance(node, kind)]

    @cached_property
    def rules_by_relation(self) -> dict[str, list[ast.Rule]]:
        found: dict[str, list[ast.Rule]] = {}
        for rule in self.all(ast.Rule):
            found.setdefault(rule.head.name, []).append(rule)
        return found

    @cached_property
    def written_names(self) -> set[str]:
        """Of the predicates that the author has defined, and not the compiler."""
        nodes = ast.find(ast.Syntax, *self.modules.values())
        fields = {node.pattern for node in nodes if isinstance(node, ast.FieldDecl)}
        heads = (node.head if isinstance(node, ast.Rule) else node for node in nodes if isinstance(node, ast.Statement))
        return {ROOT, *fields, *(head.name for head in heads if isinstance(head, ast.Atom | ast.RelationDecl))}

    def may_define(self, name: str) -> bool:
        """Whether text that could not be read may define a name. If so, its uses get no error of their own."""
        return not self.complete or any(name in module.damaged for module in self.modules.values())

    def defined_for(self, file: str) -> set[str]:
        """The predicates that a file or its imports define, and which shadow built-ins there."""
        statements = (node for name in needed_by(self.imports, [file]) for node in self.written_out[0][name].statements)
        heads = (node.head if isinstance(node, ast.Rule) else node for node in statements)
        return {head.name for head in heads if isinstance(head, ast.Atom | ast.RelationDecl)}

    def model(self, errors: list[Diagnostic]) -> ast.ModelDecl | None:
        """The one that counts."""
        nodes = self.all(ast.ModelDecl)
        given = (node for node in nodes if node.span.source.name == GIVEN_MODEL)
        return next(given, None) or self.single(nodes, "the model", errors)

    def single(self, nodes: list[ast.S], what: str, errors: list[Diagnostic]) -> ast.S | None:
        """The one declaration that counts: the main file's own wins over those that it imports."""
        main = next(iter(self.modules))
        if not nodes:
            return None
        first, *others = [node for node in nodes if node.span.source.name == main] or nodes
        for other in others:
            if other != first:
                errors.append(Diagnostic("duplicate", f"{what} is declared twice", other.span, f"also at {first.span}"))
        return first


def link(source: Source, importer: Importer, parsed: ast.Module | None = None) -> Linked:
    """`parsed` is the source's own tree, where the caller has it and it is free of errors."""
    linked, pending = Linked(), [source]
    while pending:
        source = pending.pop(0)
        if source.name in linked.modules:
            continue
        module, errors = (parsed, []) if parsed and not linked.modules else parse_leniently(source)
        linked.modules[source.name], linked.imports[source.name] = module, set()
        linked.errors += errors
        for node in module.statements:
            if isinstance(node, ast.Import) and not isinstance(node, ast.ModelImport):
                try:
                    if is_schema(node.path):
                        raise InputError(f'{node.path} has no rules; for its model, write `@model from "{node.path}"`')
                    pending.append(importer(node.path, source))
                    linked.imports[source.name].add(pending[-1].name)
                except InputError as error:
                    linked.errors.append(Diagnostic("import", str(error), node.span))
                    linked.complete = False
    linked.errors += _learned_clashes(linked)
    # Last, as the rules of all files decide how a schema is used.
    for node in [node for module in linked.modules.values() for node in module.statements]:
        if isinstance(node, ast.ModelImport):
            try:
                if not is_schema(node.file):
                    raise InputError(f"a model comes from an .xsd or a .json file, and {node.file} is neither")
                fragment = node.path[len(node.file) + 1 :]
                _add_schema(linked, importer(node.file, node.span.source), fragment, node.span, importer)
            except InputError as error:
                linked.errors.append(Diagnostic("schema", str(error), node.span))
                linked.complete = False
    return linked


def with_model(linked: Linked, schema: Source) -> Linked:
    """With the model of a class, given as its JSON Schema, in place of the program's own."""
    if schema.name in linked.modules:
        return linked

    def refuse(path: str, importer: Source) -> Source:
        raise InputError(f"a class cannot refer to the file {path}")

    parts = dict(linked.modules), dict(linked.imports), [*linked.errors], linked.complete, [*linked.notes]
    linked = Linked(*parts)
    _add_schema(linked, schema, "", Span(schema, 0, 0), refuse)
    return linked


def _add_schema(linked: Linked, source: Source, fragment: str, span: Span, importer: Importer) -> None:
    """Each of its files is a module, so that it goes wherever imports go. The first holds the model."""
    from elog.engine.compiler.imported import import_model
    from elog.engine.schemas.declarations import SchemaFiles

    files, statements = SchemaFiles(source, importer), tuple[ast.Statement, ...]()
    try:
        statements, diagnostics = import_model(files, fragment, span, linked.modules.values())
    except ProgramError as error:
        diagnostics, linked.complete = list(error.diagnostics), False
    linked.errors += (one for one in diagnostics if one.severity == "error")
    linked.notes += (one for one in diagnostics if one.severity != "error")
    for file in (source, *files.read.values()):
        linked.modules.setdefault(file.name, ast.Module((), span=Span(file, 0, len(file.text))))
        linked.imports.setdefault(file.name, set())
    module = linked.modules[source.name]
    linked.modules[source.name] = replace(module, statements=(*module.statements, *statements))
    linked.imports[source.name] |= {file.name for file in files.read.values()}
    user = next(iter(linked.modules)) if source.name == GIVEN_MODEL else span.source.name
    linked.imports[user] = linked.imports[user] | {source.name}


def _learned_clashes(linked: Linked) -> Iterator[Diagnostic]:
    """Written files may share a pattern on purpose. Two learned ones would mix their fields and spoil their checks."""
    owners: dict[str, str] = {}
    for file, module in linked.modules.items():
        if file.lower().endswith(".ocer"):
            heads = [node.head for node in module.statements if isinstance(node, ast.Rule)]
            shared = [head for head in heads if owners.setdefault(head.name, file) != file]
            if shared:
                message = f"`{shared[0].name}` is learned both here and in {owners[shared[0].name]}"
                hint = "two learned wrappers need different field names, and paths that differ in a letter or digit"
                yield Diagnostic("duplicate", message, shared[0].span, hint)


def arities(linked: Linked, errors: list[Diagnostic]) -> dict[str, int]:
    """Each predicate of the program has one arity."""
    found: dict[str, tuple[int, ast.Syntax]] = {}
    heads = [(rule.head.name, len(rule.head.args), rule.head) for rule in linked.all(ast.Rule)]
    declared = [(node.name, len(node.columns), node) for node in linked.all(ast.RelationDecl)]
    for name, arity, node in [*declared, *heads]:
        known, first = found.setdefault(name, (arity, node))
        if name.startswith("elog."):
            errors.append(Diagnostic("argument", f"`{name}` cannot be defined", node.span, "`elog.` names built-ins"))
        elif name == ROOT and arity != 2:
            errors.append(Diagnostic("arity", "`root` takes 2 arguments: a URL and a document", node.span))
        elif name != ROOT and arity != known:
            message = f"`{name}` is defined with {counted(arity, 'argument')} here, and with {known} at {first.span}"
            errors.append(Diagnostic("arity", message, node.span, "a predicate has one arity"))
    return {name: arity for name, (arity, _) in found.items()} | {ROOT: 2}


@dataclass
class ModelChecker:
    linked: Linked
    catalog: Catalog
    arities: Mapping[str, int]
    errors: list[Diagnostic]

    def model(self, node: ast.ModelDecl) -> Model:
        return Model(self.fields(node, ()), self.catalog.custom_types, node.inferred, node.xml)

    def fail(self, message: str, node: ast.Syntax, hint: str | None = None, code: str = "model") -> None:
        self.errors.append(Diagnostic(code, message, node.span, hint))

    def fields(self, node: ast.ModelDecl | ast.FieldDecl, enclosing: tuple[ast.FieldDecl, ...]) -> tuple[Field, ...]:
        if not node.fields:
            self.fail("this has no fields", node)
        found: dict[str, Field] = {}
        for child in node.fields:
            made = self.field(child, enclosing)
            if made.key in found:
                self.fail(f"the key `{made.key}` is used twice", child, "rename one with `as`", "duplicate")
            found[made.key] = made
        return tuple(found.values())

    def field(self, node: ast.FieldDecl, enclosing: tuple[ast.FieldDecl, ...]) -> Field:
        key = node.pattern if node.key is None else node.key
        if not key or key.startswith("_"):
            self.fail("a key cannot be empty or start with `_`", node, "those keys are reserved")
        if node.is_idle:
            pass
        elif node.pattern not in self.arities:
            if not self.linked.may_define(node.pattern):
                hint = (
                    did_you_mean(node.pattern, sorted(self.linked.written_names & self.arities.keys()))
                    or f"give it a path, as in `= css(…)`, or add a rule `{node.pattern}(S, X) :- …`"
                )
                if node.imported:
                    hint = f"add a rule `{node.pattern}(S, X) :- …`"
                self.fail(f"no rule fills the field `{node.pattern}`", node, hint, "unfilled-field")
        elif self.arities[node.pattern] not in (1, 2):
            self.fail(f"`{node.pattern}` is not a pattern: a field needs 1 or 2 arguments", node, code="arity")
        made = Field(key, node.pattern, cast(Cardinality, node.cardinality))
        if node.imported:
            made = replace(node.imported, pattern=node.pattern, is_idle=node.pattern not in self.arities)
        elif node.pattern not in self.linked.written_names:
            made = replace(made, written_as=re.split(r"\W", node.span.text)[0] or None)
        if node.type:
            if node.imported and node.type.name == "any":
                return made
            if node.type.name not in self.catalog.types:
                hint = self._type_hint(node.type.name, enclosing)
                self.fail(f"there is no type `{node.type.name}`", node.type, hint, "unknown-type")
                return made
            made = replace(made, type=node.type.name)
        elif node.refers_to:
            names = [record.pattern for record in enclosing]
            if node.refers_to.name not in names:
                guess = did_you_mean(node.refers_to.name, names)
                self.fail(f"`{node.refers_to.name}` is not a record around this field", node.refers_to, guess)
            elif all(r.cardinality in ("", "+") for r in (*enclosing[names.index(node.refers_to.name) + 1 :], node)):
                self.fail("a record that requires itself never ends", node, "make the field `*` or `?`")
            made = replace(made, refers_to=node.refers_to.name)
        else:
            made = replace(made, fields=self.fields(node, (*enclosing, node)))
        return self.with_options(made, node)

    def _type_hint(self, name: str, enclosing: tuple[ast.FieldDecl, ...]) -> str:
        if any(record.pattern == name for record in enclosing):
            return f"for the shape of the record around it, write `^{name}`"
        spelled = {"str": "text", "string": "text", "float": "number", "decimal": "number"}.get(name)
        guess = f"did you mean `{spelled}`?" if spelled else did_you_mean(name, self.catalog.types)
        return guess or f"there are: {', '.join(self.catalog.types)}"

    def with_options(self, made: Field, node: ast.FieldDecl) -> Field:
        reading = self.catalog.types[made.type].options if made.type else ()
        allowed = allowed_options(made.type, made.repeats, self.catalog)
        values: dict[str, Any] = {}
        for option in node.options:
            if option.name not in allowed:
                hint = did_you_mean(option.name, allowed) or f"it can have: {', '.join(allowed) or 'none'}"
                self.fail(f"this field cannot have the option `{option.name}`", option, hint)
            elif option.name in values:
                self.fail(f"the option `{option.name}` is given twice", option, code="duplicate")
            else:
                try:
                    values[option.name] = _option_value(option.name, option.value.value, made.type)
                except (ValueError, PathError) as error:
                    self.fail(str(error), option.value)
        for low, high in (("min", "max"), _COUNTS):
            if low in values and high in values and values[low] > values[high]:
                self.fail(f"`{low}` is above `{high}`", node)
        options = {name: values.pop(name) for name in reading if name in values}
        if node.imported:
            return replace(made, options=options)
        default = values.pop("default", None)
        made = replace(made, options=options, constraints=Constraints(**values))
        return made if default is None else self._with_default(made, default, node)

    def _with_default(self, made: Field, default: object, node: ast.FieldDecl) -> Field:
        """It is read like any value, so that it has the field's type."""
        term = next(option.value for option in node.options if option.name == "default")
        value = None
        with suppress(ExtractionError):
            value = self.catalog.types[made.type or ""].read(default, **made.options)
        if made.type == "markdown" and isinstance(default, str):
            value = default  # it is Markdown already, and no text to be escaped
        wrong = f"{show(term)} does not read as {made.type}" if value is None else check_constraints(made, value)
        if wrong:
            self.fail(f"this default does not fit its field: {wrong}", term)
        return replace(made, default=value)


def allowed_options(kind: str | None, repeats: bool, catalog: Catalog) -> list[str]:
    allowed = list(catalog.types[kind].options) if kind in catalog.types else []
    if repeats:
        allowed += _COUNTS
    elif kind:
        allowed.append("default")
    if kind in _BOUNDED:
        allowed += ["min", "max"]
    if kind in _TEXTUAL:
        allowed.append("pattern")
    return allowed


def _option_value(name: str, value: object, kind: str | None) -> object:
    if name == "default":
        return value
    if name == "lines":
        if not isinstance(value, bool):
            raise ValueError("`lines` takes true or false")
        return value
    if name in _COUNTS:
        if type(value) is not int or value < 0:
            raise ValueError(f"`{name}` takes a whole number, from 0")
        return value
    if name in ("min", "max") and kind in _NUMERIC:
        if isinstance(value, bool) or not isinstance(value, int | Decimal):
            raise ValueError(f"`{name}` takes a number")
        return Decimal(value)
    if not isinstance(value, str):
        raise ValueError(f"`{name}` takes a string")
    if name in ("min", "max"):
        try:
            datetime.fromisoformat(value)
        except ValueError:
            raise ValueError(f'`{name}` takes an ISO 8601 date, such as "2025-01-31"') from None
    elif name == "pattern":
        compile_regex(value)
    elif name == "locale":
        _check_locale(value)
    elif name == "currency" and not (len(value) == 3 and value.isalpha() and value.isupper()):
        raise ValueError('`currency` takes an ISO 4217 code, such as "EUR"')
    return value


def _check_locale(tag: str) -> None:
    from babel import localedata

    language = tag.replace("_", "-").partition("-")[0].lower()
    if not language.isalpha() or not localedata.exists(language):
        raise ValueError(f'unknown locale `{tag}`; write a language tag such as "de" or "pt-BR"')


@dataclass(frozen=True, slots=True)
class Directives:
    params: Mapping[str, ast.Param]
    relations: Mapping[str, ast.RelationDecl]
    locale: str | None
    namespaces: tuple[tuple[str, str], ...]
    errors: tuple[str, ...]
    failures: tuple[str, ...]
    empties: tuple[str, ...]

    @property
    def checks(self) -> set[str]:
        """The predicates that are read for the status, and are no output."""
        return {*self.errors, *self.failures, *self.empties}

    def bind_params(self, given: Mapping[str, object], *, complete: bool = True) -> dict[str, object]:
        """Each parameter's value, in its type. Raises UsageError on an unknown, wrong or missing one."""
        unknown = sorted(given.keys() - self.params.keys())
        if unknown:
            hint = did_you_mean(unknown[0], self.params) or f"it has: {', '.join(self.params) or 'none'}"
            raise UsageError(f"the wrapper has no parameter `{unknown[0]}`; {hint}")
        values = {name: node.default.value for name, node in self.params.items() if node.default} | dict(given)
        missing = [name for name in self.params if name not in values]
        if complete and missing:
            name = missing[0]
            raise UsageError(f"the parameter `{name}` has no default; give it a value, by --param {name}=… or `params`")
        return {name: _typed(self.params[name], value) for name, value in values.items()}


def _typed(param: ast.Param, value: object) -> object:
    default = param.default.value if param.default else ""
    kind = param.type.name if param.type else {str: "text", bool: "bool"}.get(type(default), "number")
    text = text_of(value)
    result: object = text
    if kind == "bool":
        result = parse_bool(text)
    elif kind != "text":
        try:
            number = Decimal(text)
            result = narrow_number(number) if number.is_finite() else None
        except InvalidOperation:
            result = None
    if result is None or (kind == "int" and not isinstance(result, int)):
        raise UsageError(f"the parameter `{param.name}` is of type {kind}, which `{text}` is not")
    return result


def read_directives(linked: Linked, known: Mapping[str, int], errors: list[Diagnostic]) -> Directives:
    def by_name(kind: type[ast.S], name_of: Callable[[ast.S], str]) -> dict[str, ast.S]:
        groups: dict[str, list[ast.S]] = {}
        for node in linked.all(kind):
            groups.setdefault(name_of(node), []).append(node)
        return {name: linked.single(nodes, f"`{name}`", errors) or nodes[0] for name, nodes in groups.items()}

    params = by_name(ast.Param, lambda node: node.name)
    relations = by_name(ast.RelationDecl, lambda node: node.name)
    namespaces = by_name(ast.Namespace, lambda node: node.prefix)
    locale = linked.single(linked.all(ast.Locale), "the locale", errors)
    errors += [error for param in params.values() for error in _check_param(param)]
    for source in filter(None, (relation.source for relation in relations.values())):
        are_strings = all(isinstance(arg, ast.Constant) and isinstance(arg.value, str) for arg in source.args)
        if not are_strings or (source.name, len(source.args)) not in (("csv", 1), ("sql", 2)):
            hint = 'write csv("file.csv") or sql("file.db", "select …")'
            errors.append(Diagnostic("relation", "a relation cannot be filled from this", source.span, hint))
    if locale:
        try:
            _check_locale(locale.tag)
        except ValueError as error:
            errors.append(Diagnostic("argument", str(error), locale.span))
    checks = linked.all(ast.Error), linked.all(ast.Failure), linked.all(ast.Empty)
    for node in chain[ast.Error | ast.Failure | ast.Empty](*checks):
        if node.name not in known and not linked.may_define(node.name):
            message = f"no rule defines `{node.name}`"
            errors.append(Diagnostic("unknown-predicate", message, node.span, did_you_mean(node.name, known)))
    uris = tuple((prefix, node.uri) for prefix, node in namespaces.items())
    names = (tuple(sorted({node.name for node in nodes})) for nodes in checks)
    return Directives(params, relations, locale.tag if locale else None, uris, *names)


def _check_param(param: ast.Param) -> Iterator[Diagnostic]:
    if param.type and param.type.name not in PARAM_TYPES:
        hint = f"a parameter is one of: {', '.join(PARAM_TYPES)}"
        yield Diagnostic("unknown-type", f"a parameter cannot be of type `{param.type.name}`", param.type.span, hint)
    elif param.default:
        try:
            _typed(param, param.default.value)
        except UsageError as error:
            yield Diagnostic("argument", str(error), param.default.span)
