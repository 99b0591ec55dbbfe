"""Single files: pages as bytes, perhaps gzipped; rules and labels as text; and writes that are all or nothing."""

import errno
import io
import json
import os
import re
import shutil
import sys
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from elog.engine.page import RawPage
from elog.errors import InputError, LimitError, UsageError
from elog.io.inputs.drafts import new_draft
from elog.limits import Limits
from elog.text import encoding_of, python_codec

_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a]|\A%PDF-\d")
_UNDECODED = re.compile("[\udc80-\udcff]")

_STRING_OR_CONSTANT = re.compile(r'"(?:\\.|[^"\\])*"|(NaN|-?Infinity)')
GZIP_MAGIC = b"\x1f\x8b"
CHUNK_SIZE = 1 << 16
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
_Members = deque[tuple[int, int]]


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
    try:
        return path.read_bytes()
    except (OSError, ValueError) as error:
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


def file_within(folder: Path, name: str | Path) -> Path | None:
    """The plain file of this name, if it is still inside the folder once links are resolved."""
    try:
        if not Path(os.path.normpath(folder / name)).is_relative_to(folder):
            return None
        file = (folder / name).resolve(strict=True)
        return file if file.is_relative_to(folder) and file.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None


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
    """Create or replace a file, all or nothing."""
    with replacing(path) as stream:
        stream.write(data)


def rewrite(path: Path, data: bytes) -> None:
    """Like `write_whole`, but raises FileNotFoundError where the file has gone."""
    path.stat()
    write_whole(path, data)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """All or nothing. A file that is there keeps its mode, and a symbolic link stays one."""
    with drafting(path) as draft:
        yield draft.stream


@dataclass(slots=True)
class Draft:
    """A file's next content, which takes its place when the block ends without an exception."""

    stream: BinaryIO
    target: Path | None
    """It may be changed to another file of that folder, or to None to drop the draft."""


@contextmanager
def drafting(path: Path) -> Iterator[Draft]:
    """The one way to write a file. Raises OSError, with the file's name."""
    target = path.resolve()
    is_there = target.exists()
    if is_there and not (target.is_file() and os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "the file is read-only", str(path))
    with ExitStack() as stack:
        try:
            file, stream = stack.enter_context(new_draft(target))
        except OSError as error:
            raise type(error)(error.errno, error.strerror, str(path)) from None
        try:
            with stream:
                if is_there:
                    shutil.copymode(target, file)
                draft = Draft(stream, target)
                yield draft
                stream.flush()
                os.fsync(stream.fileno())
        except BaseException as error:
            with suppress(OSError):
                file.unlink()
            if isinstance(error, OSError) and (error.filename == str(file) or error.errno in _NO_ROOM):
                raise type(error)(error.errno, error.strerror, str(path)) from None
            raise
        if draft.target is None:
            file.unlink()
            return
        try:
            os.replace(file, draft.target)
        except PermissionError as error:  # on Windows, a spreadsheet may have it open
            raise PermissionError(error.errno, f"{error.strerror}; the new content is in {file}", str(path)) from None
        except OSError as error:
            with suppress(OSError):
                file.unlink()
            raise type(error)(error.errno, error.strerror or str(error), str(path)) from None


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


def chunks_of(stream: BinaryIO | io.RawIOBase) -> Iterator[bytes]:
    return iter(partial(stream.read, CHUNK_SIZE), b"")


def join_capped(chunks: Iterable[bytes], name: str, limits: Limits) -> bytes:
    """Stops at the first chunk past the limit, so that a compression bomb is never inflated in full."""
    parts = []
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > limits.max_bytes:
            raise LimitError(f"{name} is larger than {limits.max_bytes:,} bytes", "max_bytes")
        parts.append(chunk)
    return b"".join(parts)


def unreadable(name: str, error: OSError | ValueError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{name}: no such file")
    if isinstance(error, IsADirectoryError):
        return InputError(f"{name} is a folder, not a file")
    cause = getattr(error, "strerror", None) or str(error)
    return InputError(f"{name} cannot be read: {cause[:1].lower()}{cause[1:]}")


class Content(io.RawIOBase):
    """What a stream holds, inflated if it is gzip. Closing this leaves the stream open.

    The gzip module would do, but for `locate`: it does not tell where its members start.
    """

    def __init__(self, source: BinaryIO, name: str) -> None:
        self._name = name
        self._unread = memoryview(b"")
        self._position = 0
        # Pairs of offsets, stored and inflated. A buffer reads one chunk ahead, so only the last few matter.
        self._members: _Members = deque(maxlen=16)
        # Not a method's generator: that would be a cycle, and each file's buffer would wait for the garbage collector.
        self._chunks = _read_chunks(source, name, self._members)

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        if not self._unread:
            self._unread = memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._unread))
        buffer[:size] = self._unread[:size]
        self._unread = self._unread[size:]
        self._position += size
        return size

    def starts_with(self, prefix: bytes) -> bool:
        """Looks ahead without consuming."""
        while len(self._unread) < len(prefix) and (chunk := next(self._chunks, b"")):
            self._unread = memoryview(bytes(self._unread) + chunk)
        return self._unread[: len(prefix)] == prefix

    def read_capped(self, limits: Limits) -> bytes:
        return join_capped(chunks_of(self), self._name, limits)

    def locate(self, position: int) -> tuple[int, int]:
        """How to come back to a position just read: the offset to seek to, and the content to skip from there."""
        for stored, inflated in reversed(self._members):
            if inflated <= position:
                return stored, position - inflated
        return (0, position) if self._members else (position, 0)


def _read_chunks(source: BinaryIO, name: str, members: _Members) -> Iterator[bytes]:
    try:
        data = source.read(CHUNK_SIZE)
        if data.startswith(GZIP_MAGIC):
            yield from _inflate(data, partial(source.read, CHUNK_SIZE), name, members)
        elif data:
            yield data
            yield from chunks_of(source)
    except OSError as error:
        raise unreadable(name, error) from error


def _inflate(data: bytes, read: Callable[[], bytes], name: str, members: _Members) -> Iterator[bytes]:
    stored_size, inflated_size = len(data), 0
    while data:
        members.append((stored_size - len(data), inflated_size))
        inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
        # The last chunk of a member is held back until its checksum has been seen.
        held = b""
        while not inflater.eof:
            if not data:
                data = read()
                stored_size += len(data)
            try:
                chunk = inflater.decompress(data, CHUNK_SIZE)
            except zlib.error as error:
                cause = str(error).rpartition(": ")[2]
                raise InputError(f"{name}: the gzip data is damaged ({cause})") from error
            cut_off = not (data or chunk or inflater.eof)
            if held and (chunk or cut_off):
                yield held
            if cut_off:
                raise InputError(f"{name}: the gzip data is cut off")
            held = chunk or held
            inflated_size += len(chunk)
            data = inflater.unconsumed_tail
        if held:
            yield held
        # Tape and block tools pad with zeros.
        data = inflater.unused_data.lstrip(b"\0")
        while not data and (more := read()):
            stored_size += len(more)
            data = more.lstrip(b"\0")
