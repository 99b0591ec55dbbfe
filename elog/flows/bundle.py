"""All that a flow needs to run, read once, so that another process needs no file."""

import ast
import inspect
import os
import sys
import traceback
import types
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import Any

from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.linker import ModelChecker, link
from elog.engine.diagnostics import Diagnostic, ProgramError, Source, Span
from elog.engine.model import Model
from elog.engine.page import RawPage
from elog.engine.syntax import ast as syntax
from elog.engine.syntax.parser import source_of
from elog.errors import ElogError, InputError, UsageError
from elog.flows.fingerprints import samples_of
from elog.io.http.urls import check_url
from elog.io.inputs.files import read_page, read_text
from elog.limits import Limits
from elog.wrappers.files import WRAPPER_SUFFIXES, import_file, standard_wrappers
from elog.wrappers.wrapper import Wrapper

_KINDS: dict[Any, str] = {str: "text", int: "int", float: "number", Decimal: "number", bool: "bool"}
_numbers = count()


@dataclass(frozen=True, slots=True)
class FlowParameter:
    name: str
    type: type
    has_default: bool

    @property
    def declaration(self) -> str:
        """Only whether it has a default counts: the value is Python's to fill in."""
        line = f"@param {self.name}: {_KINDS[self.type]}"
        default = {str: '""', bool: "false"}.get(self.type, "0")
        return f"{line} = {default}" if self.has_default else line


@dataclass(frozen=True, slots=True)
class FlowScript:
    source: Source

    @classmethod
    def read(cls, path: Path) -> "FlowScript":
        return cls(source_of(read_text(path), str(path)))

    def tree(self) -> ast.Module:
        """Raises ProgramError."""
        try:
            tree = ast.parse(self.source.text, self.source.name)
            compile(tree, self.source.name, "exec")  # only this finds a `return` outside a function
        except SyntaxError as error:
            raise self.fault("syntax", error.msg, error.lineno) from None
        return tree

    @contextmanager
    def module(self) -> Iterator[dict[str, Any]]:
        """Run anew each time, so that no global variable passes from one input to another."""
        module = types.ModuleType(f"elog_flow_{next(_numbers)}")
        module.__file__, sys.modules[module.__name__] = self.source.name, module  # dataclasses look for it there
        try:
            exec(compile(self.source.text, self.source.name, "exec"), vars(module))
            yield vars(module)
        finally:
            del sys.modules[module.__name__]

    def named_files(self, suffixes: tuple[str, ...]) -> dict[str, Path]:
        """The files beside it, and the standard wrappers, whose names stand in its text as strings."""
        texts = (node.value for node in ast.walk(self.tree()) if isinstance(node, ast.Constant))
        names = [text for text in texts if isinstance(text, str)]
        files = {name: self.beside(name) for name in names if name.lower().endswith(suffixes)}
        standard = {name: Path(name) for name in standard_wrappers() if name in names and ".elog" in suffixes}
        return {name: file for name, file in files.items() if os.path.isfile(file)} | standard

    def beside(self, name: str) -> Path:
        return Path(self.source.name).parent / name

    def line_of(self, name: str) -> int:
        """Of the value of a variable at the top level."""
        for node in self.tree().body:
            targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
            if any(isinstance(target, ast.Name) and target.id == name for target in targets):
                return getattr(node, "value", node).lineno
        return 1

    def failed_line(self, error: BaseException) -> int | None:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == self.source.name]
        return lines[-1] if lines else getattr(error, "lineno", None)

    def fault(self, code: str, message: str, line: int | None, hint: str | None = None) -> ProgramError:
        lines = self.source.text.split("\n")
        index = min(line or 1, len(lines)) - 1
        end = sum(map(len, lines[: index + 1])) + index
        return ProgramError([Diagnostic(code, message, Span(self.source, end - len(lines[index].lstrip()), end), hint)])

    def start_fault(self, line: int | None) -> ProgramError:
        """There is no line if there is no `start`."""
        message = "`start` must be a plain function that takes the page" if line else "a flow needs a function `start`"
        hint = "write `def start(page: Page) -> None:`, with any parameters after `page`"
        return self.fault("argument", message, line, hint)

    def parameters(self, start: Callable[..., object] | None) -> list[FlowParameter]:
        """Those of `start` after the page. Raises ProgramError."""
        if not inspect.isfunction(start):
            raise self.start_fault(None)
        line, given = start.__code__.co_firstlineno, inspect.signature(start, eval_str=True).parameters
        if not given or inspect.iscoroutinefunction(start) or inspect.isgeneratorfunction(start):
            raise self.start_fault(line)
        found = []
        for one in list(given.values())[1:]:
            kind = _type_of(one)
            if kind not in _KINDS or one.kind not in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY):
                message = f"the parameter `{one}` must be a str, int, float, Decimal or bool"
                raise self.fault("argument", message, line)
            if not (one.name.isascii() and one.name[0].islower()):
                message = f"the name `{one.name}` must be ASCII, and start with a small letter"
                raise self.fault("argument", message, line)
            found.append(FlowParameter(one.name, kind, one.default is not one.empty))
        return found


def _type_of(parameter: inspect.Parameter) -> Any:
    if parameter.annotation is parameter.empty:
        return str if parameter.default is parameter.empty or parameter.default is None else type(parameter.default)
    options = [kind for kind in getattr(parameter.annotation, "__args__", ()) if kind is not types.NoneType]
    return options[0] if len(options) == 1 and parameter.default is None else parameter.annotation


def described(error: BaseException) -> str:
    return str(error) if isinstance(error, ElogError) else f"{type(error).__name__}: {error}".removesuffix(": ")


@dataclass(frozen=True, slots=True)
class FlowBundle:
    script: FlowScript
    url: str | None
    model: Model
    parameters: list[FlowParameter]
    wrappers: Mapping[str, Wrapper]
    samples: Mapping[str, RawPage]


def read_bundle(path: Path, load: Callable[[Path], Wrapper], catalog: Catalog, limits: Limits) -> FlowBundle:
    """Runs the file's top level. Raises ProgramError, or InputError if it cannot be read."""
    script = FlowScript.read(path)
    wrappers = {name: load(file) for name, file in script.named_files(WRAPPER_SUFFIXES).items()}
    try:
        with script.module() as names:
            parameters = script.parameters(names.get("start"))
    except ProgramError:
        raise
    except (Exception, SystemExit) as error:
        raise script.fault("argument", described(error), script.failed_line(error)) from error
    samples = {}
    for page_class in list(names.values()):
        for name in samples_of(page_class):
            try:
                samples[name] = read_page(script.beside(name), limits)
            except InputError as error:
                raise script.fault("argument", str(error), page_class.__code__.co_firstlineno) from None
    model = checked_model(script, names.get("MODEL"), wrappers, catalog)
    return FlowBundle(script, checked_url(script, names.get("URL")), model, parameters, wrappers, samples)


def checked_url(script: FlowScript, url: object) -> str | None:
    try:
        if url is not None:
            check_url(str(url))
    except UsageError as error:
        raise script.fault("argument", str(error), script.line_of("URL")) from None
    return None if url is None else str(url)


def checked_model(script: FlowScript, text: object, wrappers: Mapping[str, Wrapper], catalog: Catalog) -> Model:
    if text is None:
        return Model(())
    line, hint = script.line_of("MODEL"), 'write `MODEL = "@model { … }"`, or the name of a wrapper beside the flow'
    if isinstance(text, str) and text in wrappers:
        return wrappers[text].model
    if not isinstance(text, str) or "@model" not in text:
        raise script.fault("model", f"{text!r:.60} is neither a model nor a wrapper's file", line, hint)
    # Padded, so that an error has the line that it has in the file.
    linked = link(Source(script.source.name, "\n" * (line - 1) + text), import_file)
    if linked.errors:
        raise ProgramError(linked.errors)
    if linked.all(syntax.ModelImport):
        hint = "import it in a wrapper beside the flow, and name that in MODEL"
        raise script.fault(
            "model", "a schema becomes a model by the rules that fill it, and MODEL has none", line, hint
        )
    if any(node.paths for node in syntax.find(syntax.FieldDecl, *linked.modules.values())):
        hint = "save it as a wrapper beside the flow, name that in MODEL, and emit what it extracts"
        raise script.fault("model", "the flow fills the fields of MODEL, so they can have no paths", line, hint)
    models = linked.all(syntax.ModelDecl)
    if len(models) != 1 or len(linked.all(syntax.Syntax)) != 1:
        raise script.fault("model", "MODEL holds one `@model` and nothing else", line, hint)
    errors: list[Diagnostic] = []
    linked.complete = False  # the flow fills the fields, not rules
    model = ModelChecker(linked, catalog, {}, errors).model(models[0])
    if errors:
        raise ProgramError(errors)
    return model


def check_flow(script: FlowScript, catalog: Catalog) -> tuple[list[Diagnostic], list[Path]]:
    """Its own errors, and the wrappers that it names. None of it runs, so what it computes is left unchecked."""
    try:
        tree, wrappers = script.tree(), script.named_files(WRAPPER_SUFFIXES)
    except ProgramError as error:
        return list(error.diagnostics), []
    faults = [*_start_faults(script, tree), *_missing_files(script, tree)]
    constants = _constants(tree)
    try:
        checked_url(script, constants.get("URL"))
    except ProgramError as error:
        faults.append(error)
    try:
        if constants.get("MODEL") not in wrappers:
            checked_model(script, constants.get("MODEL"), {}, catalog)
    except ProgramError as error:
        faults.append(error)
    return [found for fault in faults for found in fault.diagnostics], list(wrappers.values())


def _constants(tree: ast.Module) -> dict[str, object]:
    """The variables at the top level whose last value is written out."""
    found: dict[str, object] = {}
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                found[name] = value.value if isinstance(value, ast.Constant) else None
            case ast.AugAssign(ast.Name(name)):
                found[name] = None
    return found


def _start_faults(script: FlowScript, tree: ast.Module) -> Iterator[ProgramError]:
    """A `start` that is imported, assigned or decorated may be anything."""
    functions = (node for node in reversed(tree.body) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    start = next((node for node in functions if node.name == "start"), None)
    if start is None and not any(map(_may_bind_start, ast.walk(tree))):
        yield script.start_fault(None)
    elif start and not start.decorator_list:
        takes_page = start.args.posonlyargs or start.args.args or start.args.vararg
        if isinstance(start, ast.AsyncFunctionDef) or not takes_page:
            yield script.start_fault(start.lineno)


def _may_bind_start(node: ast.AST) -> bool:
    match node:
        case ast.Name("start", ast.Store()) | ast.FunctionDef("start") | ast.alias("start") | ast.alias(_, "start"):
            return True
        case ast.ImportFrom(module, [ast.alias("*")]):
            return module != "elog.flows"
    return False


def _missing_files(script: FlowScript, tree: ast.Module) -> Iterator[ProgramError]:
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Attribute(_, "extract"), [ast.Constant(str(name)) as named, *_]):
                if name.lower().endswith(WRAPPER_SUFFIXES) and not os.path.isfile(script.beside(name)):
                    yield script.fault("unreadable", f"{script.beside(name)}: no such file", named.lineno)
