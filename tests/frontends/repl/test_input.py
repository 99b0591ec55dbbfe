import pytest

from elog.frontends.repl.completion import complete, signature_at
from elog.frontends.repl.entries import split_entries
from elog.frontends.repl.prompt import InputHistory
from tests.support import command


@pytest.mark.parametrize(
    "expected",
    [
        ["p(X) :-\n  q(X),\n\n  % why\n  r(X)\n  [1].", "?- p(X)", "//a"],
        ["p(X)\n  :- q(X).", ":list"],
        ["@model\n{\n  a: text\n\n  b* {\n c: text }\n}", "@param n = 1", "h3"],
        ['p("""a.\n:list\n?- b.""").', "p(1.5)."],
        ["% about p\np(1).", "?- p(X),\n q(X)."],
        ["p(X) :- q(X)", "?- p(X).", "p(X :- q(X),", "r(X) :- q(X).", 'p("a).', ":list"],
        [":replace 3 p(X) :-\n q(X).", ":replace @model {\n a: text }", ":undo"],
        ["p(X) :- q(X) and r(X),\n s(X).", "a.b"],
    ],
)
def test_lines_are_cut_into_entries(expected):
    assert [entry for _, entry in split_entries("\n".join(expected).split("\n"))] == expected


def test_a_pipe_gets_plain_whole_answers(folder):
    (folder / "long.html").write_text("".join(f"<p>{n} {'word ' * 60}end</p>" for n in range(300)))
    lines = '\ufeffp(S, X) :-\r\n  root(_, S),\r\n  subelem(S, "//p", X).\r\n?- p(X).\r\n:quit\r\nnever(\r\n'
    done = command("repl", "long.html", stdin=lines.encode())
    assert done.returncode == 0
    assert f"300  <p> 299 {'word ' * 60}end\n300 answers\n".encode() in done.stdout
    assert b"\x1b" not in done.stdout + done.stderr
    assert b"elog>" not in done.stdout
    assert b"not saved" in done.stderr


def test_a_failed_line_sets_the_status_and_the_rest_still_runs():
    done = command("repl", "shop.elog", "page.html", stdin=b"\n:nonsense\n?- book(_).")
    assert (done.returncode, done.stdout) == (1, b"true\n")
    assert b"input line 2: error: there is no command" in done.stderr


@pytest.mark.parametrize("arguments", [["missing.html"], ["-w", "page.html"], ["page.html", "page.json"]])
def test_a_wrong_call(arguments):
    assert command("repl", *arguments).returncode == 2


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (":wh", [":why", ":whynot"]),
        (":load sh", ["shop.elog"]),
        (":drop ti", ["title"]),
        (":help subt", ["subtext"]),
        ("?- book(B), sto", ["stock"]),
        ("p(S, X) :- book(S),\n subel", ["subelem"]),
        ("@im", ["@import"]),
        ('@import "sh', ["shop.elog"]),
        ("@model { title: pr", ["price"]),
        ('?- subelem(S, css("main art', ["article"]),
        ('?- subelem(S, css("article.', ["product", "advert"]),
        ("?- subelem(S, \"//p[@class='s", ["stock"]),
        ('?- subelem(S, "//a/@h', ["href"]),
        ('?- subatt(A, "sr', ["src"]),
        ('?- subtext(S, re("a', []),
        ("p.", ["stock"]),
        ("//ma", ["main"]),
        (":in book a.t", ["tag"]),
        ("p(X) :- % sub", []),
    ],
)
def test_completion(shop, typed, expected):
    assert [one.text for one in complete(shop.session, typed)] == expected


def test_ids_are_completed_unless_they_would_steer_the_terminal(repl, folder):
    (folder / "ids.html").write_text('<p id=main><p id="ma\x1b[2J">')
    repl(":open ids.html")
    for typed in ("#ma", "//*[@id='ma"):
        assert [one.text for one in complete(repl.session, typed)] == ["main"]


def test_the_open_call_has_its_signature_shown(shop):
    assert signature_at(shop.session, '?- subelem(S, css("a"), ').startswith("subelem(S, Path, X)")
    assert signature_at(shop.session, "?- book(") == ""


def test_history_tolerates_a_place_that_cannot_be_used(folder):
    for path in (folder / "page.html" / "history", folder):
        history = InputHistory(path)
        history.append_string("p(1).")
        assert list(history.load_history_strings()) == []
        assert history.get_strings() == ["p(1)."]


@pytest.mark.parametrize("unfinished", ["a(S, X) :- root(S),", "?- root(S", "@model {"])
def test_an_unfinished_line_does_not_swallow_exit(repl, unfinished):
    assert "answer" not in repl(unfinished, "exit", "?- root(S).")
    assert repl.errors.startswith("input line 1: ") and "exit" not in repl.errors


def test_exit_within_a_long_string_or_indented_is_text():
    for lines in (['note("""', "exit", '""").'], ["@model {", "  exit", "  : text }"]):
        assert next(split_entries(lines))[1].split("\n")[:2] == lines[:2]
