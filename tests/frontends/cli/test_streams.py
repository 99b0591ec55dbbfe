"""PYTHONIOENCODING stands in for the ANSI code page that Windows gives to pipes and redirected files."""

import io
import os
import subprocess
import sys

import pytest

from elog.terminal import use_utf8


@pytest.fixture
def elog(tmp_path):
    (tmp_path / "p.html").write_text("<ul><li><h3>Łódź 1</h3><li><h3>Łódź 2</h3></ul>", "utf-8")
    (tmp_path / "w.elog").write_text('@model { x*: text }\nx(S, X) :- root(S), subelem(S, "//h3", X).')

    def call(*args, piped=""):
        environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
        command = [sys.executable, "-m", "elog", *args]
        done = subprocess.run(command, input=piped.encode(), capture_output=True, cwd=tmp_path, env=environment)
        return done.stdout.decode(), done.stderr.decode()

    return call


def test_output_and_messages_are_utf8(elog):
    assert '"Łódź 2"' in elog("find", "p.html", "Łódź 1")[0]
    assert elog("compile", "Łódź.ocer")[1].startswith("elog: Łódź.ocer")


def test_the_repl_reads_what_powershell_pipes(elog):
    out, err = elog("repl", "p.html", piped="\ufeff//h3[. = 'Łódź 2']\r\n")
    assert ("Łódź 2" in out, err) == (True, "opened p.html: 8 elements\n")


def test_line_ends_are_not_translated(monkeypatch):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n", write_through=True))
    monkeypatch.setattr("sys.stderr", None)
    use_utf8()
    print("Ł,1\r\n{}")
    assert sys.stdout.buffer.getvalue() == "Ł,1\r\n{}\n".encode()
