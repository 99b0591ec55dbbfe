import io
import shutil

import pytest

from elog.frontends.repl.commands import run_lines
from elog.frontends.repl.screen import Screen
from elog.frontends.repl.session import Session
from elog.frontends.repl.shell import Shell
from tests.support import REPO


class Repl:
    """Call it with lines to get what they print; `errors` and `ok` tell the rest."""

    def __init__(self, session):
        self.session, self._out, self._err = session, io.StringIO(), io.StringIO()
        self._shell = Shell(session, Screen(self._out, self._err))

    def __call__(self, *lines):
        for stream in (self._out, self._err):
            stream.seek(0)
            stream.truncate()
        self.ok = run_lines(self._shell, "\n".join(lines).split("\n"))
        self.errors = self._err.getvalue()
        assert "internal error" not in self.errors
        return self._out.getvalue()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with the shop example in it."""
    shutil.copytree(REPO / "examples" / "shop", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def make_repl():
    return lambda **options: Repl(Session(options))


@pytest.fixture
def repl(make_repl):
    made = make_repl()
    made(":open page.html")
    return made


@pytest.fixture
def shop(repl):
    repl(":load shop.elog")
    return repl
