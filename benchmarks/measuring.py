"""The processor time and peak memory of one `elog` command, with its workers, under caps."""

import os
import resource
import subprocess
import sys
from pathlib import Path

MOST_SECONDS = 300
MOST_BYTES = 4 * 2**30


def _cap() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))


def peak_megabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(*args: object, folder: Path | None = None) -> tuple[float, float]:
    """Seconds and megabytes. A file `stdin` in the folder is the standard input."""
    typed = folder / "stdin" if folder and (folder / "stdin").exists() else os.devnull
    with open(typed, "rb") as stdin, open(os.devnull, "wb") as stdout:
        command = [sys.executable, "-m", "elog", *map(str, args)]
        process = subprocess.Popen(
            command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, cwd=folder, preexec_fn=_cap
        )
    messages = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"elog {args[0]} ended with {os.waitstatus_to_exitcode(status)}: {messages[-500:]}")
    return usage.ru_utime + usage.ru_stime, peak_megabytes(usage)
