"""Finds Chromium."""

import os
import shutil

from elog.errors import UsageError

VARIABLE = "ELOG_CHROMIUM"
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge")
_PLACES = (
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)


def find_chromium(stated: str | os.PathLike[str] | None = None) -> str:
    """The one that is stated here or in the environment, or else one on PATH. Raises UsageError."""
    if stated := stated or os.environ.get(VARIABLE):
        if found := shutil.which(os.path.expanduser(stated)):
            return found
        raise UsageError(f"the browser {stated} is not a program; correct --chromium or {VARIABLE}")
    if found := next(filter(None, map(shutil.which, (*_NAMES, *_PLACES))), None):
        return found
    raise UsageError(
        "no Chromium is on PATH; install it (`apt-get install chromium`, or Google Chrome), "
        f"or give its path with --chromium or {VARIABLE}"
    )
