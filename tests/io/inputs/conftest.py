import gzip

import pytest


class Warc:
    """Builds records byte by byte, as a library would refuse to write the faulty ones."""

    @staticmethod
    def record(kind: str, url: str, block: bytes, *fields: str) -> bytes:
        head = ["WARC/1.0", f"WARC-Type: {kind}", f"WARC-Target-URI: {url}", *fields, f"Content-Length: {len(block)}"]
        return "\r\n".join(head).encode() + b"\r\n\r\n" + block + b"\r\n\r\n"

    @classmethod
    def response(
        cls, url: str, body: bytes, *headers: str, status: int = 200, type: str | None = "text/html", fields=()
    ) -> bytes:
        head = [f"HTTP/1.1 {status} Reason", *([f"Content-Type: {type}"] if type else []), *headers]
        return cls.record("response", url, "\r\n".join(head).encode() + b"\r\n\r\n" + body, *fields)

    @staticmethod
    def pack(records: list[bytes], packing: str) -> bytes:
        if packing == "gzip per record":
            return b"".join(map(gzip.compress, records))
        return gzip.compress(b"".join(records)) if packing == "one gzip" else b"".join(records)


@pytest.fixture
def warc() -> type[Warc]:
    return Warc


@pytest.fixture(params=["plain", "gzip per record", "one gzip"])
def packing(request) -> str:
    return request.param


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """Makes files that hold their own names, in the working folder."""
    monkeypatch.chdir(tmp_path)

    def make(*names: str) -> None:
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(name.encode())

    return make
