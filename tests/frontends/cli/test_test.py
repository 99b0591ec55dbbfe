import gzip
import json

import pytest
from click.testing import CliRunner

from elog.frontends.cli import main
from tests.support import EXAMPLES

RULES = '@model { item+: text  price?: price } item(S, X) :- root(S), subelem(S, "//li", X). price(S, X) :- root(S), subelem(S, "//b", X).'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "w.elog").write_text(RULES)
    (tmp_path / "a.html").write_text("<b>€1.50</b><li>é<li>y", encoding="utf-8")
    return tmp_path


def run(*args, wrapper="w.elog"):
    done = CliRunner().invoke(main, ["test", str(wrapper), *map(str, args)], catch_exceptions=False)
    return done.exit_code, done.output


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_pass(path):
    assert run(path.parent, wrapper=path) == (0, "1 page: 1 passed\n")


def test_differences_are_shown_by_path(folder):
    (folder / "a.json").write_text('{"item": ["y"], "price": {"amount": 1.51}}')
    shown = 'a.html: failed\n  item[0]: unexpected "é"\n  price.amount: expected 1.51, got 1.50\n1 page: 1 failed\n'
    assert run("a.html") == (1, shown)


def test_a_long_list_of_differences_is_cut_unless_verbose(folder):
    (folder / "a.json").write_text(json.dumps({"item": ["é", "y", *"z" * 30]}))
    assert "and 10 more" in run("a.html")[1]
    assert run("a.html", "-v")[1].count("missing") == 30


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_labels_as_windows_saves_them(folder, encoding):
    (folder / "a.json").write_bytes('{\r\n"item": ["é", "y"]\r\n}\r\n'.encode(encoding))
    assert run("a.html")[0] == 0


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ('{\n "item": [1 2]}', "a.json:2:13: not valid JSON: expecting ',' delimiter"),
        ('{"item": [1,]}', "comma"),
        ('{"NaN": NaN}', "a.json:1:9: not valid JSON: JSON has no NaN"),
        ("{}\n{}", "a.json:2:1: not valid JSON: more follows"),
        ('{"item": 1, "item": 2}', 'the key "item" stands twice'),
        ("[]", "one JSON object"),
        ("", "a.json is empty"),
        pytest.param("[" * 100_000, "a.json", id="deep"),
    ],
)
def test_broken_labels_are_reported_and_never_overwritten(folder, labels, message):
    (folder / "a.json").write_text(labels)
    for flags in ([], ["--update"]):
        status, output = run("a.html", *flags)
        assert status == 1 and message in output
    assert (folder / "a.json").read_text() == labels


def test_nothing_passes_without_labels(folder):
    assert "there is no a.json" in run("a.html")[1]
    (folder / "a.json").write_text('{"_note": "later"}')
    assert run("a.html") == (1, "a.html: unchecked\n  a.json labels nothing\n1 page: 1 unchecked\n")
    assert "b.html: no such file" in run("b.html")[1]


def test_status_is_compared_where_it_is_labelled(folder):
    (folder / "a.html").write_text("<p>")
    for labels, status in [({}, 0), ({"_status": "failure"}, 0), ({"_status": "success"}, 1)]:
        (folder / "a.json").write_text(json.dumps({"item": []} | labels))
        assert run("a.html")[0] == status


def test_an_error_fails_and_is_not_recorded(folder):
    (folder / "a.html").write_text("")
    (folder / "a.json").write_text('{"item": []}')
    assert run("a.html") == (1, "a.html: failed\n  error: the page is empty\n1 page: 1 failed\n")
    assert run("a.html", "--update")[0] == 1
    assert (folder / "a.json").read_text() == '{"item": []}'


def test_update_creates_then_leaves_alone(folder):
    (folder / "b.html.gz").write_bytes(gzip.compress(b"<p>"))
    assert run(".", "--update")[1].endswith("2 pages: 2 created\n")
    assert '"amount": 1.50,' in (folder / "a.json").read_text(encoding="utf-8")
    assert json.loads((folder / "b.json").read_text()) == {"item": [], "price": None, "_status": "failure"}
    (folder / "b.json").write_text(compact := '{"item":null,"price":null,"_status":"failure"}')
    assert run(".", "--update") == (0, "2 pages: 2 unchanged\n")
    assert (folder / "b.json").read_text() == compact
    assert run("*.html*") == run("a.html", "a.json", "b.html.gz", "b.json") == (0, "2 pages: 2 passed\n")


def test_update_adds_fields_and_keeps_notes_and_mode(folder):
    (labels := folder / "a.json").write_text('{"_note": "mine", "item": ["é", "y"]}', encoding="utf-8")
    labels.chmod(0o640)
    assert run("a.html", "--update") == (0, "a.html: updated\n1 page: 1 updated\n")
    assert list(json.loads(labels.read_bytes())) == ["item", "price", "_note"]
    assert labels.stat().st_mode & 0o777 == 0o640
    assert sorted(path.name for path in folder.iterdir()) == ["a.html", "a.json", "w.elog"]


def test_update_never_overwrites_a_json_page(folder):
    (folder / "api.json").write_text('{"a": 1}')
    assert run("api.json", "--update")[0] == 1
    assert (folder / "api.json").read_text() == '{"a": 1}'


def test_wrong_calls(folder):
    (folder / "bad.elog").write_text("p(X) :- .")
    assert run()[0] == run("a.html", wrapper="bad.elog")[0] == 2
