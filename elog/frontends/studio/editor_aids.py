"""Highlighting and completion for a wrapper's text. Offsets count code points."""

from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.workspace import PositionCodec

from elog.engine.diagnostics import Source
from elog.engine.syntax.highlight import ElogLexer
from elog.errors import ElogError
from elog.frontends.lsp.buffers import Buffer
from elog.frontends.lsp.completion import complete
from elog.frontends.lsp.cursor import cursor_at
from elog.frontends.studio.runs import Runner

_MAX_OFFERS = 50


def tokens(text: str) -> list[tuple[int, int, str]]:
    """Each with its kind, such as `Name Function`."""
    found = ElogLexer().get_tokens_unprocessed(text)
    return [(start, start + len(piece), " ".join(kind)) for start, kind, piece in found if piece.strip()]


def completions(runner: Runner, source: Source, offset: int) -> dict[str, Any]:
    """Each offer takes the place of the text from `start` up to the offset."""
    path, offset = Path(source.name), max(0, min(offset, len(source.text)))
    cursor = cursor_at(source.text, offset)
    try:
        if cursor.inside:  # an import's completion lists a folder
            runner.workspace.path(path.parent / cursor.word.rpartition("/")[0] if cursor.word[:1] != "/" else "/")
        buffer = Buffer(path.as_uri(), source.text, PositionCodec(types.PositionEncodingKind.Utf32))
        items = complete(buffer, offset, runner.link(source), runner.catalog, snippets=False)
    except ElogError:
        items = []
    typed = source.text[cursor.start : offset].lower()
    offers = [{"word": item.label, "detail": item.detail} for item in items if item.label.lower().startswith(typed)]
    return {"start": cursor.start, "offers": offers[:_MAX_OFFERS]}
