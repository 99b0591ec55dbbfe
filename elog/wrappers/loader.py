"""`elog.load` and `elog.compile`."""

import os
import re
from pathlib import Path
from typing import Unpack

from elog.engine.syntax.parser import source_of
from elog.errors import UsageError
from elog.wrappers.extraction import Options
from elog.wrappers.files import companion_path, is_flow, is_learned, read_learned, read_source
from elog.wrappers.wrapper import Wrapper, build


def load(path: str | os.PathLike[str], **options: Unpack[Options]) -> Wrapper:
    """Compile a wrapper file. A written wrapper recovers changed pages by the companion beside it, if there is one.

    Args:
        path: An `.elog` or `.ocer` file, a standard wrapper such as "std:product", or a flow. A flow is a `.py` file
            and is run: load only one that you trust.
        **options: `params` are values for `@param`, and `relations` rows or files for `@relation`. `registry` adds
            predicates and types, `parser` is "turbohtml" or "lxml", and `limits` bounds the cost of a page. `model`
            is a dataclass or a pydantic class that takes the place of `@model`.

    Raises:
        ProgramError: The rules have errors. It lists them all.
        InputError: The file cannot be read.
        UsageError: A parameter, a relation or the parser is unknown.
    """
    file = Path(path)
    if options.get("model") is not None and (is_flow(file) or is_learned(file)):
        raise UsageError(f"`model` is for written rules, and {file} brings its own; use `result.into(…)`")
    if is_flow(file):
        from elog.flows.flow import load_flow

        return load_flow(Path(os.path.normpath(file)), options, load)
    if is_learned(file):
        from elog.induction.learned_wrapper import LearnedWrapper

        return LearnedWrapper(read_learned(file), os.path.normpath(file), options)
    written = build(read_source(file), options)
    companion = companion_path(file)
    if not os.path.lexists(companion):
        return written
    from elog.maintenance.companions import AccompaniedWrapper

    return AccompaniedWrapper(written, companion)


def compile(source: str, **options: Unpack[Options]) -> Wrapper:
    """Compile a wrapper's text, with the options and errors of `load`. Its files are relative to the working folder."""
    if isinstance(source, os.PathLike) or re.fullmatch(r"[^\n(%]*\.(elog|ocer)|std:\w+", source):
        raise UsageError(f"`compile` takes a wrapper's text; for a file, call elog.load({os.fspath(source)!r})")
    return build(source_of(source), options)
