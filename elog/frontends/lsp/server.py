"""Answers the editor's requests."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any, Protocol

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.linker import Linked
from elog.engine.diagnostics import ProgramError, Span
from elog.engine.syntax.printer import format_source
from elog.errors import UsageError
from elog.frontends.cursor import cursor_at
from elog.frontends.lsp.buffers import Buffer, Buffers, name_of, problems, quick_fixes
from elog.frontends.lsp.completion import complete
from elog.frontends.lsp.renaming import check_renamable, name_span, places_to_rename
from elog.frontends.lsp.symbols import Occurrence, describe, markdown, occurrence_at, outline, same_as, signature_help


class _AtPosition(Protocol):
    text_document: types.TextDocumentIdentifier
    position: types.Position


class ElogServer(LanguageServer):
    def __init__(self, catalog: Catalog) -> None:
        # Whole texts, since pygls counts lines in its own way when it applies a partial change.
        super().__init__("elog", version("elog"), types.TextDocumentSyncKind.Full)
        self.catalog, self.buffers = catalog, Buffers(catalog)

    def buffer(self, document: types.TextDocumentIdentifier) -> Buffer:
        """A file that is not open reads as empty."""
        return self.buffers.open.get(name_of(document.uri)) or Buffer(document.uri, "", self.buffers.codec)

    def at(self, params: _AtPosition) -> tuple[Buffer, int, Linked]:
        """With the largest open program that the file is part of, so that a library sees its importer's patterns."""
        buffer = self.buffer(params.text_document)
        programs = [self.buffers.checked(buffer), *self.buffers.all_checked()]
        around = (checked.linked for checked in programs if buffer.source.name in checked.linked.modules)
        return buffer, buffer.offset(params.position), max(around, key=lambda linked: len(linked.modules))

    def name_at(self, params: _AtPosition) -> tuple[Occurrence | None, list[Occurrence], Linked]:
        """The name under the cursor, and all its occurrences."""
        buffer, offset, linked = self.at(params)
        found = occurrence_at(linked.modules[buffer.source.name], offset)
        if found is None:
            return None, [], linked
        return found, same_as(found, linked, found.name in self.catalog.predicates), linked

    def report_server_error(self, error: Exception, source: Any) -> None:
        """A refusal is the answer to its request, and no fault of the server."""
        if getattr(error, "code", None) != types.LSPErrorCodes.RequestFailed:
            super().report_server_error(error, source)

    def publish(self) -> None:
        for buffer in self.buffers.open.values():
            shown = [diagnostic for _, diagnostic in problems(buffer, self.buffers)]
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(buffer.uri, shown, buffer.version))


def _changed(ls: ElogServer, params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams) -> None:
    document = ls.workspace.get_text_document(params.text_document.uri)
    ls.buffers.codec = ls.workspace.position_codec
    ls.buffers.put(params.text_document.uri, document.source, document.version)
    ls.publish()


def _saved(ls: ElogServer, params: types.DidSaveTextDocumentParams | types.DidChangeWatchedFilesParams) -> None:
    ls.buffers.forget()
    ls.publish()


def _closed(ls: ElogServer, params: types.DidCloseTextDocumentParams) -> None:
    ls.buffers.close(params.text_document.uri)
    ls.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))
    ls.publish()


def _completion(ls: ElogServer, params: types.CompletionParams) -> list[types.CompletionItem]:
    documents = ls.client_capabilities.text_document
    item = documents.completion.completion_item if documents and documents.completion else None
    return complete(*ls.at(params), ls.catalog, snippets=bool(item and item.snippet_support))


def _signature(ls: ElogServer, params: types.SignatureHelpParams) -> types.SignatureHelp | None:
    buffer, offset, linked = ls.at(params)
    return signature_help(cursor_at(buffer.source.text, offset), linked, ls.catalog)


def _hover(ls: ElogServer, params: types.HoverParams) -> types.Hover | None:
    found, same, _ = ls.name_at(params)
    text = found and describe(found, same, ls.catalog)
    return types.Hover(markdown(text), ls.buffers.location(found.span).range) if found and text else None


def _definition(ls: ElogServer, params: types.DefinitionParams) -> list[types.Location]:
    found, same, linked = ls.name_at(params)
    if found and found.kind == "file" and found.name in linked.modules:
        return [ls.buffers.location(Span(linked.modules[found.name].span.source, 0, 0))]
    return [ls.buffers.location(other.span) for other in same if other.defines]


def _references(ls: ElogServer, params: types.ReferenceParams) -> list[types.Location]:
    wanted = params.context.include_declaration
    return [ls.buffers.location(other.span) for other in ls.name_at(params)[1] if wanted or not other.defines]


def _highlights(ls: ElogServer, params: types.DocumentHighlightParams) -> list[types.DocumentHighlight]:
    buffer = ls.buffer(params.text_document)
    spans = (other.span for other in ls.name_at(params)[1] if other.span.source.name == buffer.source.name)
    return [types.DocumentHighlight(buffer.range(span.start, span.end)) for span in spans]


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from None


def _prepare_rename(ls: ElogServer, params: types.PrepareRenameParams) -> types.Range | None:
    found, same, linked = ls.name_at(params)
    if found is None:
        return None
    with _refusing():
        check_renamable(found, same, linked)
    return ls.buffers.location(name_span(found)).range


def _rename(ls: ElogServer, params: types.RenameParams) -> types.WorkspaceEdit | None:
    found, same, linked = ls.name_at(params)
    if found is None:
        return None
    name, changes = params.new_name.removeprefix("$"), dict[str, list[types.TextEdit]]()
    with _refusing():
        for place in map(ls.buffers.location, places_to_rename(found, same, name, linked)):
            changes.setdefault(place.uri, []).append(types.TextEdit(place.range, name))
    return types.WorkspaceEdit(changes)


def _symbols(ls: ElogServer, params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    buffer = ls.buffer(params.text_document)
    return outline(ls.buffers.checked(buffer).linked.modules[buffer.source.name], buffer)


def _formatting(ls: ElogServer, params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    buffer = ls.buffer(params.text_document)
    try:
        text = format_source(buffer.source)
    except ProgramError:
        return []  # the errors are on the screen already
    whole = buffer.range(0, len(buffer.source.text))
    return [] if text == buffer.source.text else [types.TextEdit(whole, text.replace("\n", buffer.newline))]


def _actions(ls: ElogServer, params: types.CodeActionParams) -> list[types.CodeAction]:
    return list(quick_fixes(ls.buffer(params.text_document), ls.buffers, params.range))


def create_server(catalog: Catalog) -> ElogServer:
    server = ElogServer(catalog)
    feature = server.feature
    feature(types.TEXT_DOCUMENT_DID_OPEN)(_changed)
    feature(types.TEXT_DOCUMENT_DID_CHANGE)(_changed)
    feature(types.TEXT_DOCUMENT_DID_SAVE)(_saved)
    feature(types.TEXT_DOCUMENT_DID_CLOSE)(_closed)
    feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(_saved)
    feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["@", "$", "^"]))(_completion)
    feature(types.TEXT_DOCUMENT_SIGNATURE_HELP, types.SignatureHelpOptions(trigger_characters=["(", ","]))(_signature)
    feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    feature(types.TEXT_DOCUMENT_DEFINITION)(_definition)
    feature(types.TEXT_DOCUMENT_REFERENCES)(_references)
    feature(types.TEXT_DOCUMENT_PREPARE_RENAME)(_prepare_rename)
    feature(types.TEXT_DOCUMENT_RENAME)(_rename)
    feature(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)(_highlights)
    feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)(_symbols)
    feature(types.TEXT_DOCUMENT_FORMATTING)(_formatting)
    feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))(_actions)
    return server
