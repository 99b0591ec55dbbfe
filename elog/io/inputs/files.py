"""Single files: pages as bytes, rules and labels as text, and writes that are all or nothing."""

import codecs
import errno
import json
import os
import re
import shutil
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from elog.engine.page import RawPage
from elog.errors import InputError, UsageError
from elog.io.inputs.streams import Content, unreadable
from elog.limits import Limits

# UTF-32 comes first, as its little-endian mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a]|\A%PDF-\d")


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


def decode_text(data: bytes, path: Path) -> str:
    # Old Windows tools end a file with Ctrl-Z.
    text = data.decode(_encoding_of(data, path)).lstrip("\ufeff").removesuffix("\x1a")
    if binary := _BINARY.search(text):
        line = text.count("\n", 0, binary.start()) + 1
        raise InputError(f"{path} is a binary file, not text: line {line} holds {binary[0]!r}")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def text_blocks(path: Path, size: int = 1 << 20) -> Iterator[str]:
    """What `read_text` gives, in pieces of about `size` that end with a line, so that a large file is never held."""
    encoding = _encoding_of_large(path, size)
    if encoding is None:
        yield read_text(path)
        return
    with path.open(encoding=encoding) as stream:
        line = 1
        while block := stream.read(size) + stream.readline():
            if binary := _BINARY.search(block := block.lstrip("\ufeff").removesuffix("\x1a")):
                line += block.count("\n", 0, binary.start())
                raise InputError(f"{path} is a binary file, not text: line {line} holds {binary[0]!r}")
            line += block.count("\n")
            yield block


def _encoding_of_large(path: Path, size: int) -> str | None:
    """None for a small file, and for one that does not decode: reading it whole says why."""
    if not path.is_file() or path.stat().st_size <= size:
        return None
    with open_file(path) as stream:
        start = stream.read(4096)
        marked = [encoding for mark, encoding in _BYTE_ORDER_MARKS if start.startswith(mark)]
        for encoding in marked[:1] or [_unmarked_utf16(start) or "utf-8", "cp1252"]:
            stream.seek(0)
            with suppress(UnicodeDecodeError):
                deque(codecs.iterdecode(iter(lambda: stream.read(size), b""), encoding), maxlen=0)
                return encoding
    return None


def encode_like(text: str, original: bytes, path: Path) -> bytes:
    """A text with the encoding, the byte order mark and the commoner line end of the file that it replaces."""
    encoding = _encoding_of(original, path)
    before = original.decode(encoding)
    newline = "\r\n" if 2 * before.count("\r\n") > before.count("\n") else "\n"
    return ("\ufeff" * before.startswith("\ufeff") + text.replace("\n", newline)).encode(encoding)


def _encoding_of(data: bytes, path: Path) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            try:
                data.decode(encoding)
            except UnicodeDecodeError as error:
                name = encoding.upper().removesuffix("-LE").removesuffix("-BE")
                raise InputError(f"{path} is marked as {name}, but byte {error.start} is not") from error
            return encoding
    with suppress(UnicodeDecodeError):
        data.decode(encoding := _unmarked_utf16(data) or "utf-8")
        return encoding
    try:
        data.decode("cp1252")
    except UnicodeDecodeError as error:
        if _BINARY.search(data.decode("latin-1")):
            raise InputError(f"{path} is a binary file, not text") from error
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: the text is neither UTF-8 nor Windows-1252; save it as UTF-8") from error
    return "cp1252"


def _unmarked_utf16(data: bytes) -> str | None:
    """In UTF-16, ASCII characters have a zero in every other byte."""
    even, odd = data[:4096:2], data[1:4096:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if high.count(0) > len(high) / 3 and low.count(0) < len(low) / 20:
            return encoding
    return None


# Wrapper files as tools handle them: found in folders, and rewritten in place.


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


_STRING_OR_CONSTANT = re.compile(r'"(?:\\.|[^"\\])*"|(NaN|-?Infinity)')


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
