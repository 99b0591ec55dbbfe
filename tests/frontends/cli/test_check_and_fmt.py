import json
import sqlite3
import stat

import pytest

from elog.engine.builtins.registry import Catalog
from elog.frontends.checker import check_path
from tests.support import command

pytestmark = pytest.mark.slow

GOOD = 'p(S, X) :- root(_, S), subelem(S, "//p", X).\n'
LONE = "p(X) :- root(U, X).\n"
MESSY, TIDY = "% é\na(X):-leaf(X).", "% é\na(X) :- leaf(X).\n"


def run(folder, files, *args, **options):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    done = command(*args, cwd=folder, **options)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize(
    ("text", "flags", "status", "words"),
    [
        (GOOD, ["--strict"], 0, "1 file checked: no problems"),
        (LONE, [], 0, "w.elog:1:14: warning[lone-variable]"),
        (LONE, ["--strict"], 1, "1 warning"),
        ("p(X) :- q(X). r(X) :- s(X).", [], 2, "2 errors"),
        (b"\x00\x01\x02", [], 2, "error[unreadable]"),
        (" \n", [], 2, "w.elog is empty"),
        ("\x1b[32m" + GOOD, [], 2, "invisible character U+001B"),
    ],
)
def test_the_exit_status_of_check(tmp_path, text, flags, status, words):
    found, _, messages = run(tmp_path, {"w.elog": text}, "check", "w.elog", *flags)
    assert found == status and words in messages


def test_check_as_json_goes_on_after_a_missing_file(tmp_path):
    status, output, _ = run(tmp_path, {}, "check", "gone.elog", "-", "--format", "json", stdin=LONE.encode())
    piped, gone = json.loads(output)
    assert (status, gone["code"], gone["file"]) == (2, "unreadable", "gone.elog")
    assert piped == {
        "file": "<stdin>", "line": 1, "column": 14, "end_line": 1, "end_column": 15, "severity": "warning",
        "code": "lone-variable", "message": "`U` is used only once", "hint": "if any value will do, write `_` or `_U`",
    }  # fmt: skip


def test_a_library_is_checked_with_its_importer_and_reported_once(tmp_path):
    files = {
        "main.elog": '@import "lib/bold.elog"\n' + GOOD,
        "lib/bold.elog": "bold(X) :- p(S), child(S, X).\nodd(X) :- nobody(X).",
        ".hidden/x.elog": "(",
    }
    _, output, _ = run(tmp_path, files, "check", ".", "--format", "json")
    assert [(found["file"], found["line"]) for found in json.loads(output)] == [("lib/bold.elog", 2)]


def test_check_reads_tables_and_runs_no_sql(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "connect", pytest.fail)
    sqlite = '@relation s(a) = sql("t.csv", "select 1") @relation given(a)'
    (tmp_path / "w.elog").write_text(f'@relation r(a, b) = csv("t.csv") {sqlite}')
    (tmp_path / "t.csv").write_text("a,c\n1,2\n")
    assert [found.code for found in check_path(tmp_path / "w.elog", Catalog()).diagnostics] == ["relation"]
    (tmp_path / "t.csv").write_text("a,b\n1,22\n")
    assert check_path(tmp_path / "w.elog", Catalog()).diagnostics == ()


def test_check_knows_a_plugin(tmp_path):
    plugin = "import elog\nr = elog.Registry()\n@r.predicate\ndef shiny(x): return True\n"
    files = {"w.elog": "p(X) :- leaf(X), shiny(X).", "ext.py": plugin}
    assert run(tmp_path, files, "check", "w.elog", "--plugin", "ext.py")[0] == 0


@pytest.mark.parametrize("name", ["check", "fmt"])
def test_a_folder_without_wrappers_is_a_wrong_call(tmp_path, name):
    status, _, messages = run(tmp_path, {}, name, ".")
    assert status == 2 and "there is no .elog" in messages


def test_fmt_goes_on_after_a_broken_file_and_leaves_it_alone(tmp_path):
    status, _, messages = run(tmp_path, {"a.elog": "a(X):-", "sub/b.elog": MESSY}, "fmt", ".", "gone.elog")
    assert status == 2 and "a.elog:1:7: error[syntax]" in messages and "gone.elog" in messages
    assert ((tmp_path / "a.elog").read_text(), (tmp_path / "sub/b.elog").read_text()) == ("a(X):-", TIDY)


def test_check_and_diff_write_nothing(tmp_path):
    assert run(tmp_path, {"a.elog": MESSY, "b.elog": TIDY}, "fmt", "--check", ".") == (1, "", "would format a.elog\n")
    status, output, _ = run(tmp_path, {}, "fmt", "--diff", ".")
    assert (status, output.splitlines()[-3:]) == (0, ["-a(X):-leaf(X).", "\\ No newline at end of file", "+a(X) :- leaf(X)."])  # fmt: skip
    assert run(tmp_path, {}, "fmt", "--check", "b.elog")[0] == 0
    assert (tmp_path / "a.elog").read_text() == MESSY


def test_fmt_is_a_filter_for_standard_input(tmp_path):
    assert run(tmp_path, {}, "fmt", "-", stdin=MESSY.encode()) == (0, TIDY, "")
    assert run(tmp_path, {}, "fmt", "-", stdin=b"a(")[:2] == (2, "")


def test_a_file_stays_as_it_was_saved(tmp_path):
    forms = [("", "\r\n", "utf-8"), ("\ufeff", "\n", "utf-8"), ("\ufeff", "\r\n", "utf-16-be"), ("", "\n", "cp1252")]

    def saved(text):
        return {f"{i}.elog": (mark + text.replace("\n", end)).encode(code) for i, (mark, end, code) in enumerate(forms)}

    assert run(tmp_path, saved(MESSY), "fmt", ".")[0] == 0
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == saved(TIDY)


def test_fmt_keeps_links_and_modes_and_does_not_touch_a_tidy_file(tmp_path):
    (real := tmp_path / "real.txt").write_text(MESSY)
    real.chmod(0o640)
    (tmp_path / "link.elog").symlink_to(real)
    run(tmp_path, {}, "fmt", "link.elog")
    assert (tmp_path / "link.elog").is_symlink() and real.read_text() == TIDY
    assert stat.S_IMODE((before := real.stat()).st_mode) == 0o640
    run(tmp_path, {}, "fmt", "link.elog")
    assert real.stat().st_ino == before.st_ino
