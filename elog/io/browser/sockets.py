"""WebSockets cannot be intercepted, so they leave Chromium by SOCKS 5, and meet the address guard here."""

import asyncio
from collections.abc import Callable
from contextlib import closing, suppress

from elog.errors import ExtractionError
from elog.io.browser.driver import in_thread
from elog.io.browser.traffic import Traffic

_VERSION, _CONNECT_BY_NAME = b"\x05", b"\x05\x01\x00\x03"
_NO_LOGIN, _CONNECTED = b"\x05\x00", b"\x05\x00\x00\x01" + bytes(6)


class SocketRelay:
    def __init__(self, traffic: Callable[[], Traffic | None]) -> None:
        self._traffic = traffic

    async def start(self) -> int:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return int(self._server.sockets[0].getsockname()[1])

    async def close(self) -> None:
        self._server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, ValueError, ExtractionError):
            if await reader.readexactly(1) != _VERSION:
                return
            await _counted(reader)
            writer.write(_NO_LOGIN)
            if await reader.readexactly(4) != _CONNECT_BY_NAME or not (traffic := self._traffic()):
                return
            host, port = (await _counted(reader)).decode(), int.from_bytes(await reader.readexactly(2))
            for address in await in_thread(lambda: traffic.socket_addresses(host, port)):
                try:
                    far_reader, far_writer = await asyncio.open_connection(address, port)
                except OSError:
                    continue
                writer.write(_CONNECTED)
                await asyncio.gather(_pump(reader, far_writer, bool), _pump(far_reader, writer, traffic.received))
                return


async def _counted(reader: asyncio.StreamReader) -> bytes:
    return await reader.readexactly((await reader.readexactly(1))[0])


async def _pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter, count: Callable[[int], object]) -> None:
    with closing(sink):
        while chunk := await source.read(65536):
            count(len(chunk))
            sink.write(chunk)
            await sink.drain()
