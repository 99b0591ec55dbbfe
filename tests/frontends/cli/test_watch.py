import pexpect
import pytest

from elog.frontends.watcher import Watch
from tests.support import COMMAND, command

RULES = """@import "lib.elog"
@relation extra(word) = csv("words.csv")
@model { v*: text }
v(S, shout(X)) :- root(S), found(S, X).
v(S, X) :- root(S), extra(X).
"""
PLUGIN = "import elog\nr = elog.Registry()\n@r.function\ndef shout(text): return text + '%s'\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "pages").mkdir()
    files = {
        "w.elog": RULES,
        "lib.elog": 'found(S, X) :- root(S), subelem(S, "//b", X).',
        "words.csv": "word\none\n",
        "plugin.py": PLUGIN % "1",
        "pages/a.html": "<b>bold</b><i>italic</i>",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_every_save_runs_again_until_ctrl_c(folder):
    args = [*COMMAND[1:], "run", "w.elog", "pages", "--plugin", "plugin.py", "--watch"]
    with pexpect.spawn(COMMAND[0], args, cwd=folder, encoding="utf-8", timeout=60) as child:

        def shows(text):
            child.expect_exact(text)
            child.expect_exact("watching for changes")

        shows("bold1")
        (folder / "lib.elog").write_text('found(S, X) :- root(S), subelem(S, "//i", X).')
        shows("italic1")
        (folder / "plugin.py").write_text(PLUGIN % "2")
        shows("italic2")
        (folder / "words.csv").write_text("word\ntwo\n")
        shows('"two"')
        (folder / "pages/b.html").write_text("<i>new</i>")
        shows("new2")
        (folder / "w.elog").write_text(RULES + '@import "later.elog"')
        shows("error[import]")
        (folder / "later.elog").write_text('v(S, "late") :- root(S).')
        shows('"late"')
        (folder / "w.elog").unlink()
        shows("w.elog: no such file")
        (folder / "draft").write_text(RULES + 'v(S, "renamed") :- root(S).')
        (folder / "draft").replace(folder / "w.elog")
        shows('"renamed"')
        child.sendintr()
        child.expect(pexpect.EOF)
        assert "Traceback" not in child.before
        assert child.wait() == 130


def test_the_output_is_not_watched_and_a_burst_of_saves_is_one_change(folder):
    output = folder / "pages/out.xml"
    watch = Watch(folder / "w.elog", [str(folder / "pages")], [], [], output)
    saves = iter([output, None, None, folder / "lib.elog", folder / "words.csv", None])

    def save_next(_):
        if file := next(saves):
            file.write_text("changed")

    assert watch.wait(save_next) == [str(folder / "lib.elog"), str(folder / "words.csv")]


def test_standard_input_cannot_be_watched(folder):
    done = command("run", "w.elog", "--watch", cwd=folder)
    assert done.returncode == 2 and b"--watch needs files" in done.stderr
