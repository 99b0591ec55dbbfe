"""`elog.record`."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from elog.browser.traffic import Traffic
from elog.errors import ExtractionError, UsageError
from elog.flows.recording.recorder import Recorder
from elog.limits import Limits
from elog.loading import WRAPPER_SUFFIXES, is_flow
from elog.sources.wrapper_files import write_whole
from elog.values.urls import is_url
from elog.web.client import Client
from elog.web.settings import Web

_log = logging.getLogger("elog.flows")


def record(
    url: str,
    path: str | os.PathLike[str] | None = None,
    *,
    wrapper: str | os.PathLike[str] | None = None,
    web: Web | None = None,
) -> str:
    """Shows a browser until it is closed, and gives a flow that does what was done in it.

    The flow is also written to `path`, after each step. With a `wrapper`, it ends by extracting.
    """
    web = replace(web or Web(), headed=True)
    if not is_url(url):
        raise UsageError(f"write a URL that starts with http:// or https://, not `{url.rpartition('@')[2][:80]}`")
    if web.cache or web.offline:
        raise UsageError("a recording is of the live site; give --cache to the run of its flow")
    file = None if path is None else Path(path)
    if file and (os.path.lexists(file) or not is_flow(file) or not file.parent.is_dir()):
        raise UsageError(f"{file} is there already" if file.exists() else f"{file} must be a .py file, in a folder")
    if wrapper and not (os.path.isfile(wrapper) and os.fspath(wrapper).lower().endswith(WRAPPER_SUFFIXES)):
        raise UsageError(f"{wrapper} is not an .elog or .ocer file")
    named = Path(os.path.relpath(wrapper, file.parent if file else ".")) if wrapper else None

    def save() -> None:
        if file:
            write_whole(file, recorder.source().encode())

    with web.open() as client, recording(url, client, named) as recorder:
        try:
            with suppress(KeyboardInterrupt):
                while recorder.is_open:
                    if recorder.catch_up(0.2):
                        save()
                    _report(recorder)
            recorder.catch_up()
        finally:
            save()
    return recorder.source()


@contextmanager
def recording(url: str, client: Client, wrapper: Path | None = None) -> Iterator[Recorder]:
    crawl = client.crawl(url, limits := Limits())
    with client.browsers().window(Traffic(client, crawl.session, crawl.first_permit(), limits)) as window:
        yield Recorder(window, url, wrapper)


def _report(recorder: Recorder) -> None:
    """A page that is refused would otherwise look like a click that does nothing."""
    try:
        recorder.window.raise_trouble()
    except ExtractionError as error:
        _log.warning("elog: %s", error)
