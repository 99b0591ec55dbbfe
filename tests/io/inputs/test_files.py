import gzip
import io
import random

import pytest

from elog.engine.page import RawPage
from elog.errors import InputError, LimitError
from elog.io.inputs.files import read_page, read_text
from elog.io.inputs.streams import Content
from elog.limits import Limits

NOISE = random.Random(0).randbytes(300_000)
ZIPPED = gzip.compress(NOISE)


@pytest.mark.parametrize(
    ("stored", "content"),
    [
        (b"<p>\xe9", b"<p>\xe9"),
        (b"", b""),
        (ZIPPED, NOISE),
        (gzip.compress(b"a") + gzip.compress(b"") + gzip.compress(b"b") + b"\0" * 100_000, b"ab"),
    ],
    ids=["plain", "empty", "gzip", "members and padding"],
)
def test_gzip_is_recognised_by_content(tmp_path, stored, content):
    for name in ("page.html", "page.html.gz"):
        (tmp_path / name).write_bytes(stored)
        assert read_page(tmp_path / name, Limits()) == RawPage(content)


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (ZIPPED[:1000], "cut off"),
        (ZIPPED[:-1], "cut off"),
        (ZIPPED[:-8] + b"\1" * 8, "damaged"),
        (ZIPPED + b"rubbish", "damaged"),
    ],
    ids=["early", "last byte", "checksum", "trailer"],
)
def test_faulty_gzip(tmp_path, stored, cause):
    (tmp_path / "page").write_bytes(stored)
    with pytest.raises(InputError, match=cause):
        read_page(tmp_path / "page", Limits())


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_size_limit_is_inclusive(tmp_path, pack):
    (tmp_path / "page").write_bytes(pack(b"x" * 10))
    assert read_page(tmp_path / "page", Limits(max_bytes=10)).content == b"x" * 10
    with pytest.raises(LimitError, match="--max-bytes"):
        read_page(tmp_path / "page", Limits(max_bytes=9))


def test_a_bomb_is_refused_before_it_is_inflated():
    content = Content(io.BytesIO(gzip.compress(bytes(10_000_000)) * 100), "bomb")
    with pytest.raises(LimitError):
        content.read_capped(Limits(max_bytes=1000))
    assert content.tell() < 200_000


@pytest.mark.parametrize("read", [read_text, lambda path: read_page(path, Limits())])
def test_unreadable_files_name_the_cause(tmp_path, read):
    with pytest.raises(InputError, match="absent: no such file"):
        read(tmp_path / "absent")
    with pytest.raises(InputError, match="is a folder"):
        read(tmp_path)
    with pytest.raises(InputError, match="cannot be read: file name too long"):
        read(tmp_path / ("x" * 1000))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_as_people_save_it(tmp_path, encoding, newline):
    (tmp_path / "rules").write_bytes(f"café{newline}5 €{newline}".encode(encoding))
    assert read_text(tmp_path / "rules") == "café\n5 €\n"


@pytest.mark.parametrize("data", [b"PK\3\4\0\0", b"\x89PNG\r\n\x1a\n\0", NOISE, bytes(99), b"%PDF-1.7\n"], ids=len)
def test_binary_is_not_text(tmp_path, data):
    (tmp_path / "rules").write_bytes(data)
    with pytest.raises(InputError, match="binary"):
        read_text(tmp_path / "rules")
