"""How a runner is set apart from its parent and asked to stop. On Windows, `terminate` would kill it outright."""

import signal
import subprocess
import sys
from typing import Any

STOP_SIGNALS: tuple[int, ...]
"""Those that a runner takes as it does Ctrl-C."""
DETACHED: dict[str, Any]
"""Options of `Popen` that keep the parent's Ctrl-C from the child."""

if sys.platform == "win32":
    STOP_SIGNALS = (signal.SIGTERM, signal.SIGBREAK)
    DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    _REQUEST = signal.CTRL_BREAK_EVENT
else:
    STOP_SIGNALS = (signal.SIGTERM,)
    DETACHED = {"start_new_session": True}
    _REQUEST = signal.SIGTERM


def ask_to_stop(runner: "subprocess.Popen[bytes]") -> None:
    """So that it can close its cluster. It must have been started with DETACHED."""
    try:
        runner.send_signal(_REQUEST)
    except OSError:  # Ctrl-Break needs a console, which a service lacks
        runner.terminate()
