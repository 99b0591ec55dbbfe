"""The REPL through a pseudo-terminal."""

import os
import shlex
import sys

import pytest

from tests.support import COMMAND

pexpect = pytest.importorskip("pexpect")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")]

UP, TAB, CTRL_C, CTRL_D = "\x1b[A", "\t", "\x03", "\x04"
# Bracketed paste is switched on when the prompt starts to read, and off when it has an entry.
READING, ACCEPTED = "\x1b[?2004h", "\x1b[?2004l"


class Terminal:
    def __init__(self, folder, *arguments, **environment):
        settings = {
            "TERM": "xterm",
            "XDG_STATE_HOME": str(folder / "state"),
            "PROMPT_TOOLKIT_NO_CPR": "1",
            "NO_COLOR": "",
        }
        inherited = {name: value for name, value in os.environ.items() if name not in ("LINES", "COLUMNS", "VISUAL")}
        self.child = pexpect.spawn(
            COMMAND[0],
            [*COMMAND[1:], "repl", *arguments],
            env=inherited | settings | environment,
            encoding="utf-8",
            timeout=60,
            dimensions=(24, 100),
        )
        self.child.delaybeforesend = None  # each step waits for its own answer
        self.type("", until=READING)
        self.type("", until="elog>")

    def type(self, keys, until):
        self.child.send(keys)
        self.child.expect_exact(until)
        return self.child.before

    def enter(self, keys=""):
        """What is printed in answer."""
        self.type(keys + "\r", until=ACCEPTED)
        return self.type("", until=READING)

    def leave(self):
        self.type(CTRL_D, until=pexpect.EOF)
        return self.child.wait()


@pytest.fixture
def start(folder):
    started = []

    def start(*arguments, **environment):
        started.append(Terminal(folder, *arguments, **environment))
        return started[-1]

    yield start
    for terminal in started:
        terminal.child.close(force=True)


def test_a_rule_is_continued_completed_and_highlighted(start):
    terminal = start("page.html")
    assert "\x1b[0;91mS" in terminal.type("book(S, X) :- root(_, S),\r", until="...")
    terminal.type("subel" + TAB, until="em")
    terminal.type('(S, css("article.prod' + TAB, until="uct")
    assert "book: 3 instances" in terminal.enter('"), X).')
    assert "no full stop" in terminal.enter("p(X) :- book(X)\r")
    terminal.type(CTRL_D, until="not saved")
    terminal.type("", until=READING)
    assert terminal.leave() == 0


def test_history_outlives_the_process(start):
    first = start()
    first.enter("?- X = 6 * 7.")
    assert first.leave() == 0
    second = start()
    second.type(UP, until="7")
    assert "42" in second.enter()


def test_ctrl_c_stops_a_query_and_clears_a_line_but_keeps_the_state(start, folder):
    (folder / "wait.py").write_text(
        "import elog\nregistry = elog.Registry()\n@registry.predicate\ndef endless(x):\n"
        "    print('RUNNING', flush=True)\n    while True: pass\n"
    )
    terminal = start("page.html", "shop.elog", "--plugin", "wait.py")
    for entry in ("?- book(X), endless(X).", "slow(X) :- book(X), endless(X)."):
        terminal.type(entry + "\r", until="RUNNING")
        terminal.type(CTRL_C, until="interrupted")
        terminal.type("", until=READING)
    terminal.type("half(X) :-\r" + CTRL_C, until=READING)
    assert "2 answers" in terminal.enter("?- book(X).")
    assert terminal.leave() == 0


def test_a_long_answer_is_capped_until_all_is_asked_for(start, folder):
    (folder / "long.html").write_text("".join(f"<p>[red]item {n}\x1b[2J {'word ' * 40}end</p>" for n in range(50)))
    terminal = start("long.html")
    capped = terminal.enter("//p")
    assert "32 more" in capped and "50 matches" in capped and "[red]item 0" in capped
    assert "item 49" not in capped and "word end" not in capped and "\x1b[2J" not in capped
    whole = terminal.enter(":all")
    assert "item 49" in whole and "word end" in whole


def test_a_paste_may_hold_many_entries(start):
    assert "2 answers" in start().enter("\x1b[200~p(1).\r\r% two\rp(\r2).\r?- p(X).\x1b[201~")


def test_editing_at_the_prompt_and_in_an_editor(start, folder):
    (folder / "editor.py").write_text(
        "import os, pathlib, sys\npath = pathlib.Path(sys.argv[1])\ntext = path.read_text().rstrip()\n"
        "path.write_text(text + '.' if text.endswith('p(8)') else text + chr(10) + 'p(8)')\nos.utime(path, (1, 1))\n"
    )
    terminal = start(EDITOR=shlex.join([sys.executable, "editor.py"]))
    terminal.enter("p(1).")
    terminal.enter(":edit p")
    terminal.enter("\x7f\x7f\x7f7).")
    assert "no full stop" in terminal.enter(":edit")
    terminal.enter()
    terminal.enter(":save p.elog")
    assert (folder / "p.elog").read_text() == "p(7).\np(8).\n"


def test_json_keys_complete_and_a_field_is_edited(start, folder):
    (folder / "d.json").write_text('{"products": [{"name": "Lamp", "amount": 24.95}]}')
    terminal = start("d.json")
    assert "24.95" in terminal.enter(":tree")
    terminal.type('item+ = json("pro' + TAB, until="ducts")
    assert "item: 1 instance" in terminal.enter('")')
    terminal.type('item.cost: price = json("am' + TAB, until="ount")
    assert "cost: 1 instance" in terminal.enter('")')
    terminal.enter(":edit cost")
    assert "Lamp" in terminal.enter("\x7f" * len('amount")') + 'name")')
