"""Chromium processes, each with the Playwright driver that controls it and a relay for its WebSockets.

The driver's process ends when its standard input closes, and Chromium when its pipe to the driver does. So neither
outlives this process, however that ends.
"""

import asyncio
import logging
import os
import re
import shutil
import signal
import weakref
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager, suppress
from threading import Lock, Semaphore, Thread
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar

from elog.errors import ExtractionError, UsageError
from elog.io.http.errors import FetchError
from elog.io.http.threads import run_into

if TYPE_CHECKING:
    from playwright.async_api import Browser, Playwright

    from elog.io.browser.window import Window
    from elog.io.web import Web

T = TypeVar("T")
START_SECONDS = 60
_log = logging.getLogger("elog.browser")
LEAN_FLAG = (
    "--disable-features="
    # The address bar's pop-ups cost each window two renderers, even when it is headless.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    # So do the toolbar, and the renderer that is kept ready for a next site, which a window seldom has.
    "InitialWebUI,WebUIReloadButton,SpareRendererForSitePerProcess,"
    # Chromium reads only the last such flag, so these repeat what Playwright turns off.
    "AimEnabled,AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,"
    "HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,"
    "OptimizationHints,PaintHolding,PreconnectToSearch,SuppressFullscreenFromUnfocusedView,TcpPortRandomizationWin,"
    "ThirdPartyStoragePartitioning,Translate,msEdgeUpdateLaunchServicesPreferredVersion,msForceBrowserSignIn"
)
_PATH_VARIABLE = "ELOG_CHROMIUM"
_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
_SOCKS_VERSION, _CONNECT_BY_NAME = b"\x05", b"\x05\x01\x00\x03"
_NO_LOGIN, _CONNECTED = b"\x05\x00", b"\x05\x00\x00\x01" + bytes(6)


class BrowserError(FetchError):
    """The browser hung or died. Another one may well succeed."""

    code = "browser"

    def __init__(self, message: str) -> None:
        super().__init__(message, harmless=True)


class Driver:
    def __init__(self) -> None:
        try:
            from playwright.async_api import async_playwright
        except ImportError:
            raise UsageError('a browser needs Playwright: pip install ".[browser]"') from None
        self._loop = asyncio.new_event_loop()
        # Work that a dead browser has cut short ends in errors that its caller has already reported.
        self._loop.set_exception_handler(lambda *_: None)
        Thread(target=self._serve, name="elog-browser", daemon=True).start()
        self.playwright: Playwright = self.run(async_playwright().start(), START_SECONDS)

    def run(self, work: Coroutine[Any, Any, T], seconds: float, is_waiting: Callable[[], bool] = bool) -> T:
        """Raises TimeoutError. The time starts anew for as long as the work `is_waiting` for something else."""
        if self._loop.is_closed():
            work.close()
            raise BrowserError("the browser is closed")
        future, deadline = asyncio.run_coroutine_threadsafe(work, self._loop), monotonic() + seconds
        try:
            while not wait([future], 0.1).done:
                if is_waiting():
                    deadline = monotonic() + seconds
                elif monotonic() > deadline:
                    raise TimeoutError
            return future.result()
        finally:
            future.cancel()

    def close(self) -> None:
        with suppress(Exception):
            self.run(self.playwright.stop(), 10)
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._loop.stop)

    def _serve(self) -> None:
        self._loop.run_forever()
        tasks = asyncio.all_tasks(self._loop)
        for task in tasks:
            task.cancel()
        if tasks:
            self._loop.run_until_complete(asyncio.wait(tasks, timeout=1))
        self._loop.close()


async def in_thread(work: Callable[[], T]) -> T:
    """As `asyncio.to_thread`, whose pool would hold up the end of the program for every slow server."""
    future: Future[T] = Future()
    Thread(target=run_into, args=(future, work), daemon=True).start()
    return await asyncio.wrap_future(future)


class Chromium:
    def __init__(self, executable: str, *, headed: bool) -> None:
        self.driver = Driver()
        self.window: Window | None = None
        self._pid: int | None = None
        self._is_dead = False
        try:
            self.driver.run(self._start(executable, headed), START_SECONDS)
        except BaseException as error:
            self.close()
            if isinstance(error, UsageError | KeyboardInterrupt):
                raise
            raise BrowserError("the browser hung or died while it started") from None

    @property
    def is_alive(self) -> bool:
        return not self._is_dead and self.browser.is_connected()

    def run(self, work: Coroutine[Any, Any, T], seconds: float, is_waiting: Callable[[], bool] = bool) -> T:
        """Raises BrowserError where the browser has died or hangs, and otherwise what the work raises."""
        try:
            return self.driver.run(work, seconds, is_waiting)
        except TimeoutError:
            self.kill()
            cause = f"the browser hung for {seconds:g} s, perhaps in a script, and was ended"
            raise BrowserError(f"{cause}; --timeout gives a page longer") from None
        except Exception as error:
            if self.is_alive and "crashed" not in str(error).partition("\n")[0] and self._answers():
                raise
            self.kill()
            raise BrowserError("the browser died, perhaps for lack of memory") from None

    def close(self) -> None:
        if self._pid and self.is_alive:
            with suppress(Exception):
                self.driver.run(self.browser.close(), 5)
        self.kill()
        with suppress(Exception):
            self.driver.run(self._close_relay(), 1)
        self.driver.close()

    def kill(self) -> None:
        if self._pid and self.is_alive:
            with suppress(OSError):
                os.kill(self._pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._is_dead = True

    def _answers(self) -> bool:
        try:
            return bool(self.driver.run(self.devtools.send("Browser.getVersion"), 5))
        except Exception:
            return False

    async def _start(self, executable: str, headed: bool) -> None:
        self._relay = await asyncio.start_server(self._relay_socket, "127.0.0.1", 0)
        relay = f"127.0.0.1:{self._relay.sockets[0].getsockname()[1]}"
        flags = [
            # Whatever is not intercepted ends at the relay, which speaks SOCKS alone: only WebSockets get through.
            f"--proxy-server=http={relay};https={relay};socks=socks5://{relay}",
            "--proxy-bypass-list=<-loopback>",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--webrtc-ip-handling-policy=disable_non_proxied_udp",
            "--disable-quic",
            LEAN_FLAG,
        ]
        self.browser = await self._launch(executable, flags, headed)
        # At the level of the browser: Playwright's own routes see no redirect, and pass changed headers on to it.
        self.devtools = await self.browser.new_browser_cdp_session()
        processes = (await self.devtools.send("SystemInfo.getProcessInfo"))["processInfo"]
        self._pid = next(process["id"] for process in processes if process["type"] == "browser")
        self.devtools.on("Fetch.requestPaused", self._intercept)
        await self.devtools.send("Fetch.enable")

    async def _launch(self, executable: str, flags: list[str], headed: bool) -> "Browser":
        from playwright.async_api import Error

        is_root, complaint = hasattr(os, "geteuid") and os.geteuid() == 0, ""
        for sandboxed in (False,) if is_root else (True, False):
            try:
                return await self.driver.playwright.chromium.launch(
                    executable_path=executable,
                    headless=not headed,
                    args=flags,
                    chromium_sandbox=sandboxed,
                    handle_sigint=False,
                )
            except Error as error:
                complaint = error.message
                if not sandboxed or not re.search("sandbox|namespace", complaint):
                    break
                _log.warning("elog: Chromium's sandbox does not work on this system, so it runs without")
        if "XServer" in complaint or "$DISPLAY" in complaint:
            raise UsageError("there is no display to show the browser on")
        raise UsageError(f"cannot start the browser {executable}: {first_line(complaint)}")

    async def _intercept(self, event: dict[str, Any]) -> None:
        with suppress(Exception):  # the page may have gone meanwhile
            if self.window:
                await self.window.intercept(event)
            else:
                await self.refuse(event)

    async def refuse(self, event: dict[str, Any]) -> None:
        """Unlike other reasons, this one leaves a tab on the page that it has."""
        await self.devtools.send("Fetch.failRequest", {"requestId": event["requestId"], "errorReason": "Aborted"})

    async def _relay_socket(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """As much of SOCKS 5 as Chromium needs for a WebSocket."""
        with closing(writer), suppress(OSError, EOFError, ValueError, ExtractionError):
            if await reader.readexactly(1) != _SOCKS_VERSION:
                return
            await _read_prefixed(reader)
            writer.write(_NO_LOGIN)
            if await reader.readexactly(4) != _CONNECT_BY_NAME or not self.window:
                return
            traffic = self.window.traffic
            host, port = (await _read_prefixed(reader)).decode(), int.from_bytes(await reader.readexactly(2))
            for address in await in_thread(lambda: traffic.socket_addresses(host, port)):
                try:
                    far_reader, far_writer = await asyncio.open_connection(address, port)
                except OSError:
                    continue
                writer.write(_CONNECTED)
                await asyncio.gather(_pump(reader, far_writer, bool), _pump(far_reader, writer, traffic.received))
                return

    async def _close_relay(self) -> None:
        self._relay.close()


class Browsers:
    """The browsers of one client. They start when they are needed, and one that has died is replaced."""

    def __init__(self, web: "Web") -> None:
        self._web, self._executable = web, find_chromium(web.chromium)
        self._room, self._lock = Semaphore(min(web.concurrency, os.cpu_count() or 1)), Lock()
        self._all: list[Chromium] = []
        self._idle: list[Chromium] = []
        self._finalizer = weakref.finalize(self, _close, os.getpid(), self._all)

    def close(self) -> None:
        self._finalizer()

    @contextmanager
    def borrowed(self) -> Iterator[Chromium]:
        with self._room:
            chromium = self._take()
            try:
                yield chromium
            finally:
                self._idle.append(chromium)

    def _take(self) -> Chromium:
        with self._lock:
            if not self._finalizer.alive:
                raise BrowserError("the browser is closed")
            while self._idle:
                chromium = self._idle.pop()
                if chromium.is_alive:
                    return chromium
                self._all.remove(chromium)
                chromium.close()
        chromium = Chromium(self._executable, headed=self._web.headed)
        self._all.append(chromium)
        return chromium


def _close(owner: int, browsers: list[Chromium]) -> None:
    if os.getpid() == owner:  # not in a forked child
        for chromium in browsers:
            chromium.close()


def first_line(message: str) -> str:
    """Of Playwright's message, without the name of its method, and without its log, which repeats what was typed."""
    line = message.partition("\n")[0]
    method, _, rest = line.partition(": ")
    return (rest if "." in method and " " not in method else line).removeprefix("Error: ")


def find_chromium(stated: str | os.PathLike[str] | None = None) -> str:
    """The one that is stated here or in the environment, or else one on PATH. Raises UsageError."""
    stated = stated or os.environ.get(_PATH_VARIABLE)
    for found in map(shutil.which, [os.path.expanduser(stated)] if stated else _PROGRAMS):
        if found:
            return found
    if stated:
        raise UsageError(f"the browser {stated} is not a program; correct --chromium or {_PATH_VARIABLE}")
    raise UsageError(
        "no Chromium is on PATH; install it (`apt-get install chromium`, or Google Chrome), "
        f"or give its path with --chromium or {_PATH_VARIABLE}"
    )


async def _read_prefixed(reader: asyncio.StreamReader) -> bytes:
    return await reader.readexactly((await reader.readexactly(1))[0])


async def _pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter, count: Callable[[int], object]) -> None:
    with closing(sink):
        while chunk := await source.read(65536):
            count(len(chunk))
            sink.write(chunk)
            await sink.drain()
