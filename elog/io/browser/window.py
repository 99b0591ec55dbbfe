"""An isolated browser context with its tabs, and `--browser`, which runs a fetched page's scripts in one."""

import asyncio
import logging
import re
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib.resources import files
from time import monotonic, sleep, time
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypedDict, TypeVar
from urllib.parse import urlsplit

from elog.engine.dom.parser import FROZEN_CONTENT_TYPE, page_encoding, with_layout
from elog.engine.values.urls import is_url
from elog.errors import ExtractionError, LimitError
from elog.io.browser.chromium import START_SECONDS, BrowserError, Chromium, first_line, in_thread
from elog.io.browser.traffic import Traffic, for_browser, keep_changes
from elog.io.http.errors import FetchError, timed_out, too_many_redirects
from elog.io.http.session import REDIRECTS, BrowserRequest, HttpResponse, Visit
from elog.io.inputs.pages import kind_of
from elog.limits import Limits

if TYPE_CHECKING:
    from playwright.async_api import Dialog, Download, Frame, JSHandle, Page

    from elog.io.client import Client

POLL_SECONDS = 0.04
_QUIET_SECONDS = 0.1
_MAX_ACTIVE_SECONDS = 2.5
"""How long timers, images and changes are waited for, once the requests are over. A ticker never ends."""
_MAX_REPEATS = 3
_AWAITED = ("Document", "Script", "Stylesheet", "XHR", "Fetch")
_QUERY_NUMBER = re.compile(r"(?<==)(?:0\.\d{10,}|(\d{10})(?:\d{3})?)\b")
T = TypeVar("T")
FREEZE = files("elog.io.browser").joinpath("freeze.js").read_text("utf-8")
_MEASURE = files("elog.io.browser").joinpath("measure.js").read_text("utf-8")
_ACTIVITY = files("elog.io.browser").joinpath("activity.js").read_text("utf-8")
_REPORT = "window[Symbol.for('elog.activity')]?.report()"
_UNLESS_LARGER = "({markup, layout, url}, most) => markup.length > most ? [null, null, url] : [markup, layout, url]"
_PER_HOST = 6
_GRACE_SECONDS = 2
_UNSENT = ("content-encoding", "content-length", "transfer-encoding", "set-cookie", "connection")
_log = logging.getLogger("elog.browser")


class ActivityReport(TypedDict):
    """From `activity.js`."""

    state: str
    requests: int
    changes: int
    timers: int
    leaving: bool


@dataclass(slots=True)
class PendingRequests:
    """Those of a window. A request that a page keeps repeating by itself is not waited for."""

    awaited: dict[BrowserRequest, float] = field(default_factory=dict)
    """With the time of each one's start."""
    ignored: set[BrowserRequest] = field(default_factory=set)
    started: int = 0
    pages_started: int = 0
    last_change: float = 0.0
    repeats: Counter[tuple[str, bytes | None]] = field(default_factory=Counter)
    _polls: set[tuple[str, bytes | None]] = field(default_factory=set)

    def begin(self, request: BrowserRequest) -> None:
        if request.kind not in _AWAITED:
            return
        key = _QUERY_NUMBER.sub(_unless_cache_buster, request.url), request.body
        self.repeats[key] += request.kind in ("XHR", "Fetch")
        if self.repeats[key] > _MAX_REPEATS:
            self._polls.add(key)
        if key in self._polls and not request.is_page:
            self.ignored.add(request)
        else:
            self.awaited[request] = self.last_change = monotonic()
            self.started += 1
            self.pages_started += request.is_page

    def end(self, request: BrowserRequest) -> None:
        self.ignored.discard(request)
        if self.awaited.pop(request, None):
            self.last_change = monotonic()

    def is_loading_page(self) -> bool:
        return any(request.is_page for request in list(self.awaited))


def _unless_cache_buster(number: re.Match[str]) -> str:
    """That is a random number or the time. Any other may be the id of a record."""
    return number[0] if number[1] and abs(int(number[1]) - time()) > 600 else ""


class IdleWait:
    """One wait for a page to settle. `pages_before` counts the pages requested before the action that it follows."""

    def __init__(self, requests: PendingRequests, pages_before: int) -> None:
        self._requests, self._pages_before = requests, pages_before
        self._busy = self._active = monotonic()
        self._changes = -1
        self.pause = POLL_SECONDS
        """Until the next look is worth taking."""

    def is_reached(self, report: ActivityReport | None, last_heard: float) -> bool:
        """There is no report while one document gives way to another."""
        now, requests = monotonic(), self._requests
        if report is None or requests.awaited or report["state"] == "loading":
            self._busy, self.pause = now, POLL_SECONDS
            return False
        # A script's request is counted there a moment before it arrives here.
        is_expected = report["requests"] > len(requests.ignored) or report["state"] != "complete" or report["timers"]
        is_leaving = report["leaving"] and requests.pages_started == self._pages_before
        if is_expected or is_leaving or report["changes"] != self._changes:
            self._active, self._changes = now, report["changes"]
        busy = max(self._busy, requests.last_change)
        left = _QUIET_SECONDS - (now - max(busy, self._active, last_heard))
        self.pause = min(left, _QUIET_SECONDS / 2)
        return left <= 0 or now - busy >= _MAX_ACTIVE_SECONDS


_IDLE = ActivityReport(state="complete", requests=0, changes=0, timers=0, leaving=False)


class PageError(ExtractionError):
    """The browser is well, but could not do what it was told."""

    code = "browser"


class Question(NamedTuple):
    """A dialog."""

    kind: str
    text: str


@dataclass(frozen=True)
class Frozen:
    markup: str
    """The tree alone."""
    snapshot: str
    """With its layout."""
    url: str
    handle: "JSHandle"
    """Of what `freeze.js` gave, with the live elements."""


class Window:
    """Its plain methods are for any thread but the driver's."""

    def __init__(self, chromium: Chromium, traffic: Traffic) -> None:
        self.chromium, self.traffic, self.web, self.requests = chromium, traffic, traffic.web, PendingRequests()
        self.answer: bool | str | None = None
        """To dialogs: accept, dismiss, or this text. Without one they are dismissed."""
        self.is_attended = False
        """Whether dialogs are left to the person at the window."""
        self.dialogs: list[Question] = []
        self.downloads: list[Download] = []
        self.wants_download = False
        self.statuses: dict[str, int] = {}
        """Of its pages, by URL."""
        self._tabs_seen: set[str] = set()
        self._tabs_opened = 0
        self._unloaded_popups: set[str] = set()
        self.popup_trouble: FetchError | None = None
        """Why the latest popup has no page. That matters only to one who wants it: it may be an advertisement."""
        self._errors: list[ExtractionError] = []
        self._warned: set[str] = set()
        self._pages_before = 0
        self._slots: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_PER_HOST))

    @classmethod
    @contextmanager
    def open(cls, traffic: Traffic) -> Iterator[Self]:
        """A context of its own, with no cookies and no storage, in one of the client's browsers."""
        with traffic.client.browsers().borrowed() as chromium:
            window = chromium.window = cls(chromium, traffic)
            chromium.run(window._open(), START_SECONDS)
            try:
                yield window
            finally:
                chromium.window = None
                if chromium.is_alive:
                    try:
                        chromium.run(window.context.close(), 10)
                    except Exception:
                        chromium.kill()

    def call(self, work: Coroutine[Any, Any, T]) -> T:
        """Raises PageError, or BrowserError. While a page is being fetched, the client's time-outs count instead."""
        from playwright.async_api import Error

        try:
            return self.chromium.run(work, self.web.timeout + _GRACE_SECONDS, self.requests.is_loading_page)
        except Error as error:
            raise PageError(first_line(error.message)) from error

    def new_tab(self) -> "Page":
        return self.chromium.run(self.context.new_page(), START_SECONDS)

    def go(self, frame: "Frame", url: str, referrer: str | None = None) -> None:
        """Raises ExtractionError."""
        try:
            self.call(frame.goto(url, wait_until="commit", timeout=0, referer=referrer))
        except PageError as error:
            self.raise_trouble()
            if "interrupted by another navigation" not in str(error):
                raise PageError(f"the browser shows no page there: {str(error).partition(' at ')[0]}") from None
        self.settle(frame)

    async def history(self, tab: "Page") -> tuple[int, list[dict[str, Any]]]:
        """The index of its current entry, and all entries."""
        found = await self._command(tab, "Page.getNavigationHistory")
        return found["currentIndex"], found["entries"]

    def go_to_entry(self, frame: "Frame", index: int) -> None:
        async def go() -> None:
            entry = (await self.history(frame.page))[1][index]
            await self._command(frame.page, "Page.navigateToHistoryEntry", {"entryId": entry["id"]})
            while not self._errors:
                with suppress(Exception):  # it does not answer between two documents
                    if (await self.history(frame.page))[0] == index:
                        return
                await asyncio.sleep(POLL_SECONDS)

        self.call(go())
        self.settle(frame)

    def await_tabs(self) -> None:
        """A popup's request comes before Playwright tells of the popup, which it never does of one that downloads.

        Raises FetchError if the latest could not be loaded.
        """
        deadline = monotonic() + _GRACE_SECONDS
        while self._tabs_opened < len(self._tabs_seen) and monotonic() < deadline:
            sleep(POLL_SECONDS)
        self._tabs_opened = max(self._tabs_opened, len(self._tabs_seen))
        trouble, self.popup_trouble = self.popup_trouble, None
        if trouble:
            raise trouble

    def settle(self, frame: "Frame") -> None:
        """Waits for the requests under way, and for what scripts make of them. Raises ExtractionError if one failed."""
        requests, started = self.requests, self.requests.started
        idle, since = IdleWait(requests, self._pages_before), monotonic()
        requests.repeats.clear()
        try:
            while not idle.is_reached(self._report(frame), self.traffic.last_heard) and not self._errors:
                if requests.pages_started - self._pages_before > self.web.max_redirects + 1:
                    raise too_many_redirects(self.web.max_redirects)
                if requests.is_loading_page():
                    since = monotonic()
                elif monotonic() - since > self.web.timeout + self.web.delay * min(requests.started - started, 100):
                    self._give_up()
                    break
                sleep(idle.pause)
        finally:
            self._pages_before = requests.pages_started
        self.raise_trouble()

    def raise_trouble(self) -> None:
        errors, self._errors = self._errors, []
        if errors:
            raise errors[0]

    def freeze(self, frame: "Frame") -> Frozen:
        async def freeze() -> Frozen:
            handle = await frame.evaluate_handle(f"({FREEZE})(({_MEASURE})())")
            most = self.traffic.limits.max_bytes
            markup, layout, url = await handle.evaluate(_UNLESS_LARGER, most)
            if markup is None:
                raise LimitError(f"the page has grown larger than {most:,} bytes", "max_bytes")
            return Frozen(markup, with_layout(markup, layout, most), url, handle)

        try:
            return self.call(freeze())
        except PageError:  # the page has just moved on
            self.settle(frame)
            return self.call(freeze())

    def _report(self, frame: "Frame") -> ActivityReport | None:
        if frame.page.is_closed() or frame.is_detached():
            if not self.chromium.is_alive:
                raise BrowserError("the browser died, perhaps for lack of memory")
            return _IDLE
        try:
            return self.call(frame.evaluate(_REPORT)) or _IDLE
        except PageError:
            return None

    def _give_up(self) -> None:
        awaited = self.requests.awaited
        overdue = [request for request, start in list(awaited.items()) if monotonic() - start > self.web.timeout / 2]
        for request in overdue:
            self._note(request, timed_out(self.web.timeout))
        self.requests.ignored.update(awaited)
        awaited.clear()
        if not overdue:
            self._warn("restless", "the page keeps making requests, and is read as it is; --block can stop them")

    async def _command(self, tab: "Page", name: str, arguments: dict[str, Any] | None = None) -> dict[str, Any]:
        session = await self.context.new_cdp_session(tab)
        try:
            return await session.send(name, arguments)
        finally:
            await session.detach()

    async def _open(self) -> None:
        self.context = await self.chromium.browser.new_context(
            user_agent=self.traffic.client.user_agent, service_workers="block", no_viewport=self.web.headed
        )
        self.context.on("dialog", self._answer_dialog)
        self.context.on("page", self._adopt)
        await self.context.add_init_script(_ACTIVITY)

    def _adopt(self, tab: "Page") -> None:
        self._tabs_opened += 1
        tab.on("download", lambda download: self.downloads.append(download))

    async def _answer_dialog(self, dialog: "Dialog") -> None:
        self.dialogs.append(Question(dialog.type, dialog.message))
        with suppress(Exception):  # its page may have gone
            if isinstance(self.answer, str):
                await dialog.accept(self.answer)
            elif self.answer or dialog.type == "beforeunload":
                await dialog.accept(dialog.default_value)
            elif not self.is_attended:
                await dialog.dismiss()

    async def intercept(self, event: dict[str, Any]) -> None:
        request = _request_of(event, event["resourceType"] == "Document" and await self._is_tab(event["frameId"]))
        if self.traffic.is_unwanted(request):
            return await self.chromium.refuse(event)
        self.requests.begin(request)
        try:
            async with self._slots[f"{request.role} {urlsplit(request.url).netloc}"]:
                if self.chromium.window is not self:
                    return None
                fetched = await in_thread(lambda: self.traffic.answer(request))
            if request.is_page:
                self.statuses[request.url] = fetched.status
                if fetched.status not in REDIRECTS:
                    self._unloaded_popups.discard(request.frame)
            await self.chromium.devtools.send("Fetch.fulfillRequest", self._fulfilment(request, fetched))
        except Exception as error:
            if isinstance(error, ExtractionError):
                self._note(request, error)
            await self.chromium.refuse(event)
        finally:
            self.requests.end(request)

    async def _is_tab(self, frame: str) -> bool:
        with suppress(Exception):  # a frame within its page's process is no target
            target = await self.chromium.devtools.send("Target.getTargetInfo", {"targetId": frame})
            if target["targetInfo"]["type"] == "page" and frame not in self._tabs_seen:
                self._tabs_seen.add(frame)
                if target["targetInfo"].get("openerId"):
                    self._unloaded_popups.add(frame)
                    self.popup_trouble = None
        return frame in self._tabs_seen

    def _fulfilment(self, request: BrowserRequest, fetched: HttpResponse) -> dict[str, Any]:
        headers = {name: value for name, value in fetched.headers.items() if name not in _UNSENT}
        if request.kind == "Document" and self.wants_download and "html" not in headers.get("content-type", "html"):
            headers["content-disposition"] = "attachment;" + headers.get("content-disposition", "").partition(";")[2]
        lines = [*headers.items(), *(("set-cookie", cookie) for cookie in fetched.cookies)]
        if request.kind == "Document" and "scripts" in self.traffic.blocks:
            lines.append(("content-security-policy", "script-src 'none'"))
        head = "\0".join(f"{name}: {value}" for name, value in lines).encode(errors="surrogateescape")
        return {
            "requestId": request.id,
            "responseCode": fetched.status,
            "responsePhrase": "OK" if fetched.status == 200 else "Other",
            "binaryResponseHeaders": b64encode(head).decode(),
            "body": b64encode(fetched.body).decode(),
        }

    def _note(self, request: BrowserRequest, error: ExtractionError) -> None:
        """Without its own site's scripts and data, a page would look empty. Other failures are usual on the web."""
        parts = urlsplit(request.url)
        name = self.traffic.secrets.hide(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}")[:200]
        is_vital = request.kind in ("Script", "XHR", "Fetch") and request not in self.requests.ignored
        if isinstance(error, LimitError) or not isinstance(error, FetchError):
            self._errors.append(error)
        elif request.frame in self._unloaded_popups:
            self.popup_trouble = FetchError(f"cannot load {name}: {error}", error.trouble)
            self._warn(name, f"a popup stays empty: {self.popup_trouble}")
        elif request.is_page:
            self._errors.append(FetchError(f"cannot load {name}: {error}", error.trouble))
        elif is_vital and error.trouble == "down" and parts.hostname in self.traffic.zones:
            hint = "if the page does not need it, use --block"
            self._errors.append(FetchError(f"the page's request for {name} failed: {error}; {hint}"))
        elif is_vital or request.kind == "Document" or error.trouble == "blocked":
            self._warn(parts.netloc, f"the page goes without {name}: {error}")

    def _warn(self, topic: str, message: str) -> None:
        if topic not in self._warned and self.chromium.window is self:
            self._warned.add(topic)
            _log.warning("elog: %s", message)


def _request_of(event: dict[str, Any], is_page: bool) -> BrowserRequest:
    given = event["request"]
    headers = {name.lower(): value for name, value in given["headers"].items()}
    body = b"".join(b64decode(entry.get("bytes", "")) for entry in given.get("postDataEntries", ()))
    sent = body if body or given["method"] in ("POST", "PUT", "PATCH") else None
    parts = event["resourceType"], event["frameId"], is_page, event.get("redirectedRequestId")
    return BrowserRequest(event["requestId"], given["url"], given["method"], headers, sent, *parts)


def needs_rendering(visit: Visit, fetched: HttpResponse) -> bool:
    """Documents, feeds and JSON have no scripts."""
    page = fetched.page()
    is_whole = 200 <= fetched.status < 300 and 0 < len(fetched.body) <= visit.max_bytes
    is_markup = "html" in page.media_type or (not page.media_type and b"<html" in fetched.body[:1024].lower())
    return is_whole and is_markup and not kind_of(page)


def render(client: "Client", visit: Visit, fetched: HttpResponse) -> HttpResponse:
    """Raises ExtractionError."""
    session = visit.session
    traffic = Traffic(client, session, visit.permit, Limits(max_bytes=visit.max_bytes))
    traffic.first = _to_show(fetched)
    with Window.open(traffic) as window:
        for cookie in for_browser(session):
            with suppress(PageError):  # one that browsers refuse
                window.call(window.context.add_cookies([cookie]))
        cookies, frame = window.call(window.context.cookies()), window.new_tab().main_frame
        window.go(frame, fetched.url + visit.url.fragment, f"{visit.referrer.origin}/" if visit.referrer else None)
        tree = window.freeze(frame)
        later = window.call(window.context.cookies())
        keep_changes(session, cookies, later)
    url = tree.url.partition("#")[0] if is_url(tree.url) else fetched.url
    status, headers = window.statuses.get(url, 200), {"content-type": FROZEN_CONTENT_TYPE}
    sets_cookies = fetched.sets_cookies | ({"rendered"} if later != cookies else set())
    return HttpResponse(status, headers, tree.snapshot.encode(), (), url, traffic.zones, sets_cookies, traffic.bytes)


def _to_show(fetched: HttpResponse) -> HttpResponse:
    """Chromium guesses a missing charset by other rules, and would save an attachment instead of showing it."""
    page = fetched.page()
    headers = {name: value for name, value in fetched.headers.items() if name != "content-disposition"}
    # The page keeps its own encoding, as that is also the one of its scripts, styles and forms.
    headers["content-type"] = f"{page.media_type or 'text/html'}; charset={page_encoding(page)}"
    return replace(fetched, status=200, headers=headers)
