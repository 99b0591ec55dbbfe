import gzip
import io
import random

import pytest

from elog.engine.page import RawPage
from elog.errors import InputError, LimitError
from elog.io.inputs.files import Content, encode_like, read_page, read_text, text_blocks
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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_as_people_save_it(tmp_path, encoding, newline):
    (tmp_path / "rules").write_bytes(f"café{newline}5 €{newline}".encode(encoding))
    assert read_text(tmp_path / "rules") == "café\n5 €\n"


@pytest.mark.parametrize("data", [b"PK\3\4\0\0", b"\x89PNG\r\n\x1a\n\0", NOISE, bytes(99), b"%PDF-1.7\n"], ids=len)
def test_binary_is_not_text(tmp_path, data):
    (tmp_path / "rules").write_bytes(data)
    with pytest.raises(InputError, match="binary"):
        read_text(tmp_path / "rules")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_that_browsers_cannot_tell_is_refused_with_advice(tmp_path, encoding):
    (tmp_path / "rules").write_bytes("café\n5 €\n".encode(encoding))
    with pytest.raises(InputError, match="if it is UTF-16 or UTF-32, save it as UTF-8"):
        read_text(tmp_path / "rules")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("query\nлампа\n", "cp1251"),
        ("query\nЧайник электрический\n", "koi8-r"),
        ("query\nżarówka\nłóżko\nksiążka\n", "cp1250"),
        ("query\n電気ケトル①\n", "cp932"),
        ("query\n电水壶\n冰箱\n台灯\n", "gbk"),
        ("query\n주전자\n냉장고\n", "cp949"),
        ("query\ncrème brûlée\n", "cp1252"),
        ("sku,price\n" + "A1,£5.99\n" * 300, "cp1252"),
        ("size\n10 µm\n47µF\n", "cp1252"),
        ("sku,size\n" + "A1,3×4\n" * 300, "cp1252"),
        ("\ufeffquery\nлампа\n", "utf-16-be"),
        ('% <meta charset="koi8-r">\np("лампа \ufffd").\n', "utf-8"),
        ('p("\x1b$B$7\x1b(B").\n', "utf-8"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_the_encoding_is_told_and_kept(tmp_path, text, encoding):
    (path := tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert read_text(path) == "".join(text_blocks(path)) == text.removeprefix("\ufeff")
    assert encode_like(read_text(path) + "more\n", path.read_bytes(), path) == (text + "more\n").encode(encoding)


def test_a_large_file_may_show_its_encoding_late(tmp_path):
    text = "lamp\n" * 1000 + "лампа\n"
    (tmp_path / "t.csv").write_bytes(text.encode("cp1251"))
    assert "".join(text_blocks(tmp_path / "t.csv", 100)) == text


def test_damaged_text_names_its_line(tmp_path):
    (tmp_path / "t.csv").write_bytes("\ufeffquery\nлампа\n".encode() + b"caf\xe9s\n")
    with pytest.raises(InputError, match=r"t\.csv:3: the text is not valid UTF-8"):
        read_text(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("before", "after"),
    [("plain", "café"), ("café", "лампа"), ("café", "fenêtre"), ("café", "Ã©")],
    ids=["ASCII is UTF-8", "does not fit", "would be read as Polish", "would be read as UTF-8"],
)
def test_a_rewritten_file_becomes_utf8_rather_than_lose_text(tmp_path, before, after):
    assert encode_like(f"{after}\n", f"{before}\r\n".encode("cp1252"), tmp_path) == f"{after}\r\n".encode()
