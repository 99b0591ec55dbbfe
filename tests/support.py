"""Short ways to run rules in tests."""

import subprocess
import sys
from pathlib import Path

import pytest

import elog
from elog.engine.syntax.printer import quote

REPO = Path(__file__).parents[1]
EXAMPLES = sorted((REPO / "examples").glob("*/*.elog"))
COMMAND = [sys.executable, "-m", "elog"]


def data(rules, page, url=None, **options):
    result = elog.compile(rules, **options).extract(page, url)
    assert result.status == "success", result.problems
    return result.data


def values(body, page, kind="text", url=None, **options):
    """The X of `root(_, S), body`."""
    return data(f"@model {{ v*: {kind} }} v(S, X) :- root(_, S), {body}.", page, url, **options)["v"]


def selected(path, page, kind="text", url=None, **options):
    path = path if path.startswith(("css(", "re(")) else quote(path)
    return values(f"subelem(S, {path}, X)", page, kind, url, **options)


def errors(rules, **options):
    with pytest.raises(elog.ProgramError) as raised:
        elog.compile(rules, **options)
    return raised.value.diagnostics


def problems(result):
    return [(problem.code, problem.field) for problem in result.problems]


def command(*args, stdin=b"", cwd=None):
    done = subprocess.run([*COMMAND, *map(str, args)], input=stdin, capture_output=True, cwd=cwd, timeout=120)
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return done
