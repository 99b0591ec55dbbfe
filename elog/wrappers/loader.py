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
    """Compiles a wrapper file. Raises ProgramError, with all its errors, or InputError if it cannot be read.

    A written wrapper recovers changed pages by the companion beside it, if there is one. A `.py` file is a flow, and is
    run as Python: load only one that you trust.
    """
    if is_flow(file := Path(path)):
        from elog.flows.flow import load_flow

        return load_flow(Path(os.path.normpath(file)), options, load)
    if is_learned(file):
        from elog.induction.learned_wrapper import LearnedWrapper

        return LearnedWrapper(read_learned(file), os.path.normpath(file), options)
    written = build(read_source(file), options)
    if not os.path.lexists(companion := companion_path(file)):
        return written
    from elog.maintenance.companions import AccompaniedWrapper

    return AccompaniedWrapper(written, companion)


def compile(source: str, **options: Unpack[Options]) -> Wrapper:
    """Compiles a wrapper's text. The files that it names are relative to the working folder."""
    if isinstance(source, os.PathLike) or re.fullmatch(r"[^\n(%]*\.(elog|ocer)", source):
        raise UsageError(f"`compile` takes a wrapper's text; for a file, call elog.load({os.fspath(source)!r})")
    return build(source_of(source), options)
