"""Single files: pages as bytes, rules and labels as text, and writes that are all or nothing."""

import errno
import io
import json
import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from elog.engine.page import RawPage
from elog.errors import InputError, UsageError
from elog.io.inputs.streams import Content, unreadable
from elog.limits import Limits
from elog.text import encoding_of, python_codec

_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a]|\A%PDF-\d")
_UNDECODED = re.compile("[\udc80-\udcff]")

_STRING_OR_CONSTANT = re.compile(r'"(?:\\.|[^"\\])*"|(NaN|-?Infinity)')


def open_file(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except (OSError, ValueError) as error:
        raise unreadable(str(path), error) from error


def read_page(path: Path, limits: Limits) -> RawPage:
    """A file's bytes, inflated if they are gzip."""
    with open_file(path) as stream:
        return RawPage(Content(stream, str(path)).read_capped(limits), file_name=path.name)


def read_one(name: str, limits: Limits) -> RawPage:
    """A file, or standard input for `-`."""
    if name == "-":
        return RawPage(Content(sys.stdin.buffer, "standard input").read_capped(limits))
    return read_page(Path(name), limits)


def read_text(path: Path) -> str:
    """A text file as editors and spreadsheets save it, with LF line ends."""
    return decode_text(read_bytes(path), path)


def read_bytes(path: Path) -> bytes:
    with open_file(path) as stream:
        try:
            return stream.read()
        except OSError as error:
            raise unreadable(str(path), error) from error


def decode_text(data: bytes, name: Path | str, charset: str | None = None) -> str:
    """Bytes as text, with LF line ends. `charset` is the declared one. Raises InputError if they are no text."""
    return "".join(_decode_blocks(io.BytesIO(data), encoding_of(data, charset), name))


def text_blocks(path: Path, size: int = 1 << 20) -> Iterator[str]:
    """What `read_text` gives, in pieces of about `size` that end with a line, so that a large file is never held.

    The first piece that is not plain ASCII decides the encoding.
    """
    with open_file(path) as stream:
        pieces = iter(lambda: stream.read(size) + stream.readline(), b"")
        sample = next((piece for piece in pieces if not piece.isascii()), b"")
        stream.seek(0)
        yield from _decode_blocks(stream, encoding_of(sample), path, size)


def _decode_blocks(stream: BinaryIO, encoding: str, name: Path | str, size: int = -1) -> Iterator[str]:
    invalid = f"the text is not valid {encoding.removesuffix('-SIG')}; save it as UTF-8"
    line = 1
    try:
        with io.TextIOWrapper(stream, python_codec(encoding) or encoding, "surrogateescape") as text:
            while block := text.read(size) + text.readline():
                # Old Windows tools end a file with Ctrl-Z.
                block = block.lstrip("\ufeff").removesuffix("\x1a")
                binary = _BINARY.search(block)
                fault = binary or _UNDECODED.search(block)
                line += block.count("\n", 0, fault.start() if fault else None)
                if binary:
                    advice = "; if it is UTF-16 or UTF-32, save it as UTF-8" if binary[0] == "\0" else ""
                    raise InputError(f"{name} is a binary file, not text: line {line} holds {binary[0]!r}{advice}")
                if fault:
                    raise InputError(f"{name}:{line}: {invalid}")
                yield block
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{name}: {invalid}") from error


def encode_like(text: str, original: bytes, path: Path) -> bytes:
    """Encode a text with the encoding, the byte order mark and the commoner line end of the file that it replaces.

    Where it would not be read back the same in that encoding, it is written as UTF-8.
    """
    codec = "utf-8" if original.isascii() else python_codec(encoding_of(original)) or "utf-8"
    before = original.decode(codec, "replace")
    mark = "\ufeff" if before.startswith("\ufeff") else ""
    newline = "\r\n" if 2 * before.count("\r\n") > before.count("\n") else "\n"
    saved = mark + text.replace("\n", newline)
    with suppress(UnicodeError, InputError):
        data = saved.encode(codec)
        if decode_text(data, path) == text:
            return data
    return saved.encode(errors="replace")


def find_wrappers(paths: Iterable[Path], suffixes: tuple[str, ...] = (".elog",)) -> list[Path]:
    """Each file once. A folder stands for the wrappers at any depth in it, hidden ones aside."""
    found: list[Path] = []
    for path in paths:
        files = sorted(_walk(path, suffixes)) if os.path.isdir(path) else [path]
        if not files:
            raise UsageError(f"there is no {' or '.join(suffixes)} file in {path}")
        found += (Path(os.path.normpath(file)) if os.path.isdir(path) else file for file in files)
    return list(dict.fromkeys(found))


def _walk(top: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    for folder, folders, names in os.walk(top, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(folder, name) for name in names if name.lower().endswith(suffixes) and name[0] != ".")


def write_whole(path: Path, data: bytes) -> None:
    """Like `rewrite`, for a file that may not be there yet."""
    with replacing(path) as stream:
        stream.write(data)


def rewrite(path: Path, data: bytes) -> None:
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    write_whole(path, data)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """All or nothing. A file that is there keeps its mode, and a symbolic link stays one."""
    target = path.resolve()
    if (is_there := target.exists()) and not (target.is_file() and os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "the file is read-only", str(path))
    draft = target.with_name(f".elog-{os.urandom(8).hex()}")
    try:
        stream = draft.open("xb")
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    try:
        with stream:
            if is_there:
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def label_path(page: Path) -> Path:
    """`a.json` for `a.html` and for `a.html.gz`."""
    return (page.with_suffix("") if page.suffix.lower() == ".gz" else page).with_suffix(".json")


def read_labels(path: Path) -> dict[str, Any]:
    """Numbers with a fraction become Decimals. Raises InputError, with the line and column of a syntax error."""
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path} is empty")

    def refuse_constant(name: str) -> NoReturn:
        position = next(match.start() for match in _STRING_OR_CONSTANT.finditer(text) if match[1])
        raise json.JSONDecodeError(f"JSON has no {name}; write null", text, position)

    try:
        labels = json.loads(text, parse_float=Decimal, parse_constant=refuse_constant, object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}:{error.colno}: not valid JSON: {_cause(error)}") from None
    except (RecursionError, InvalidOperation):
        raise InputError(f"{path}: it nests too deep, or a number in it is too large") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(labels, dict):
        raise InputError(f"{path}: it must hold one JSON object, in the shape that `elog run` prints")
    return labels


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of two labels under one key, a JSON reader would drop the first in silence."""
    record = dict(pairs)
    if len(record) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f'the key "{key}" stands twice in one object')
    return record


def _cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if before.endswith(",") and after.startswith(("]", "}")):
        return f"remove the comma before `{after[0]}`"
    if after.startswith(("//", "/*", "#")):
        return 'it has no comments; use a key such as "_note"'
    if error.msg == "Extra data":
        return "more follows the first object, and a page has only one"
    message = error.msg.removesuffix(" at").removesuffix(" starting")
    return message if message.startswith("JSON") else message[0].lower() + message[1:]
