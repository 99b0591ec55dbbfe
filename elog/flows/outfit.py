"""All that a flow needs to run, read once, so that another process needs no file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from elog.builtins.registry import Catalog
from elog.compiler.link import link
from elog.compiler.modeling import ModelChecker
from elog.diagnostics import Diagnostic, ProgramError, Source
from elog.errors import InputError, UsageError
from elog.flows.fingerprints import samples_of
from elog.flows.script import FlowParameter, FlowScript, described
from elog.limits import Limits
from elog.loading import WRAPPER_SUFFIXES, import_file
from elog.model import Model
from elog.page import RawPage
from elog.sources.files import read_page
from elog.syntax import ast
from elog.web.urls import check_url
from elog.wrapper import Wrapper

Load = Callable[[Path], Wrapper]


@dataclass(frozen=True, slots=True)
class FlowBundle:
    script: FlowScript
    url: str | None
    model: Model
    parameters: list[FlowParameter]
    wrappers: Mapping[str, Wrapper]
    samples: Mapping[str, RawPage]


def read_outfit(path: Path, load: Load, catalog: Catalog, limits: Limits) -> FlowBundle:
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
        return wrappers[text]._model
    if not isinstance(text, str) or "@model" not in text:
        raise script.fault("model", f"{text!r:.60} is neither a model nor a wrapper's file", line, hint)
    # Padded, so that an error has the line that it has in the file.
    linked = link(Source(script.source.name, "\n" * (line - 1) + text), import_file)
    if linked.errors:
        raise ProgramError(linked.errors)
    if len(models := linked.all(ast.Model)) != 1 or len(linked.all(ast.Node)) != 1:
        raise script.fault("model", "MODEL holds one `@model` and nothing else", line, hint)
    errors: list[Diagnostic] = []
    linked.complete = False  # the flow fills the fields, not rules
    model = ModelChecker(linked, catalog, {}, errors).model(models[0])
    if errors:
        raise ProgramError(errors)
    return model
