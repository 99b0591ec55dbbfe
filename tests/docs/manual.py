"""Reads the manual's pages, and runs their examples.

A page's fences run in order, in one scratch folder that holds a copy of examples/:

    ```prolog title="x.elog"    any fence with a title is written to that file
    ```prolog                   must parse
    ```prolog invalid           must fail to compile
    ```console                  `$ command`, then what it prints on both streams; `...` stands for anything
    ```pycon                    a doctest; the page's blocks share their names

Other fences, such as `sh` and `text`, are only shown. Text between `<!-- generated: … -->` and `<!-- end -->` is
written by docs/generate.py.
"""

import doctest
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import elog
from elog.engine.syntax.parser import parse_leniently, source_of
from tests.support import REPO

PAGES = [REPO / "README.md", *sorted((REPO / "docs").glob("*.md"))]
FENCE = re.compile(r"^( *)(`{3,})([^\n`]*)\n(.*?)^\1\2 *$", re.MULTILINE | re.DOTALL)
_HEREDOC = re.compile(r"<<-?\s*['\"]?(\w+)")
_JSON_SPACE = re.compile(r'("(?:\\.|[^"\\\n])*")|\s*([{}\[\],:]|\.\.\.)\s*')
_END_OF_OUTPUT = "\x1e"


@dataclass(frozen=True)
class Fence:
    place: str
    info: str
    text: str


def fences(page: Path) -> list[Fence]:
    text, found = page.read_text(encoding="utf-8"), []
    for match in FENCE.finditer(text):
        line = text.count("\n", 0, match.start()) + 1
        found.append(Fence(f"{page.name}:{line}", match[3].strip(), re.sub(f"(?m)^{match[1]}", "", match[4])))
    return found


def run_page(page: Path) -> None:
    """In the working folder."""
    names: dict[str, object] = {}
    for fence in fences(page):
        language, *words = fence.info.split() or [""]
        if title := re.search(r'title="([^"]+)"', fence.info):
            Path(title[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(title[1]).write_text(fence.text, encoding="utf-8")
        if language == "console":
            _run_console(fence)
        elif language == "pycon":
            _run_doctest(fence, names)
        elif language == "prolog" and "invalid" in words:
            with pytest.raises(elog.ProgramError):
                elog.compile(fence.text)
        elif language == "prolog" and not title:
            errors = parse_leniently(source_of(fence.text))[1]
            assert not errors, f"{fence.place}: {errors[0]}"


def _run_doctest(fence: Fence, names: dict[str, object]) -> None:
    test = doctest.DocTestParser().get_doctest(fence.text, names, fence.place, None, 0)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report: list[str] = []
    assert not runner.run(test, out=report.append, clear_globs=False).failed, "".join(report)
    names.update(test.globs)


def _run_console(fence: Fence) -> None:
    """One shell runs the whole block, so `cd` and `$?` work."""
    steps = _steps(fence)
    script = "".join(f"{command}\nstatus=$?; printf '{_END_OF_OUTPUT}'; (exit $status)\n" for command, _ in steps)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"},
        encoding="utf-8",
        timeout=300,
    )
    *outputs, rest = done.stdout.split(_END_OF_OUTPUT)
    assert len(outputs) == len(steps), f"{fence.place}: the shell stopped early: {rest}"
    for (command, expected), actual in zip(steps, outputs, strict=True):
        assert matches(expected, actual), f"{fence.place}: $ {command}\n--- shown\n{expected}--- printed\n{actual}"


def _steps(fence: Fence) -> list[tuple[str, str]]:
    """Each command, with the output shown under it."""
    steps: list[tuple[str, str]] = []
    lines = iter(fence.text.splitlines())
    for line in lines:
        if not line.startswith("$ "):
            assert steps, f"{fence.place}: a console block starts with `$ `"
            steps[-1] = steps[-1][0], f"{steps[-1][1]}{line}\n"
            continue
        command = line[2:]
        while command.endswith("\\"):
            command += "\n" + next(lines)
        if heredoc := _HEREDOC.search(command.replace("<<<", "")):
            while not command.endswith(f"\n{heredoc[1]}"):
                command += "\n" + next(lines)
        steps.append((command, ""))
    return steps


def matches(expected: str, actual: str) -> bool:
    expected, actual = (re.sub(r"(?m)[ \t]+$", "", text).strip("\n") for text in (expected, actual))
    if re.search(r"(?m)^[{\[]", expected):
        expected, actual = (_JSON_SPACE.sub(lambda m: m[1] or m[2], text) for text in (expected, actual))
    # On a line of its own, the wildcard may also stand for no line at all.
    pieces = re.split(r"(?m)^ *\.\.\.$\n?|\.\.\.", expected)
    return re.fullmatch(".*".join(map(re.escape, pieces)) + "\n?", actual + "\n", re.DOTALL) is not None
