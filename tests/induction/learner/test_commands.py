"""Learned wrappers on the command line, and beside written ones."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner

import elog
from elog.frontends.cli import main
from tests.support import REPO

pytestmark = pytest.mark.slow

NEW = "new/3.html"
WRITTEN = """@model { walk* { name: text  note?: text  link: text } }
walk(S, X) :- root(S), subelem(S, css("li.walk"), X).
name(S, X) :- walk(S), subelem(S, "h3", X).
note(S, X) :- walk(S), subelem(S, css("p.note"), X).
link(S, X) :- walk(S), subelem(S, "h3/a/@href", X).
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(REPO / "examples" / "learning", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("written.elog").write_text(WRITTEN)


@pytest.fixture(params=["structural", "forward", "backward"])
def view(request):
    assert run("learn", "samples", "-o", "w.ocer", "--views", request.param)[0] == 0
    return request.param


def run(*args, stdin=None):
    done = CliRunner().invoke(main, args, input=stdin, catch_exceptions=False)
    return done.exit_code, done.stdout, done.stderr


def scanned(wrapper, page=NEW):
    """Without the keys that only a learned wrapper has."""
    row = json.loads(run("run", wrapper, page, "--no-recover")[1])
    return {key: value for key, value in row.items() if key not in ("_recovered", "_evidence")}


def test_learning_ends_with_a_summary():
    status, out, err = run("learn", "samples/1.html", "samples/2.html", "-o", "w.ocer")
    assert (status, out) == (0, "")
    assert err.splitlines()[3].split()[:3] == ["walk.km", "number", "structural"]
    assert "6 structural" in err
    assert err.endswith("reproduces 2 of 2 samples\nwrote w.ocer\n")
    assert run("learn", "samples", "-o", "w.ocer")[2].endswith("replaced w.ocer\n")


def test_the_wrapper_passes_a_new_page(view):
    assert run("test", "w.ocer", "new", "--no-recover")[:2] == (0, "1 page: 1 passed\n")
    assert run("check", "w.ocer")[0] == 0


def test_the_compiled_program_runs_alone_and_is_formatted(view):
    Path("w.elog").write_text(run("compile", "w.ocer")[1])
    expected = [scanned("w.ocer", page) for page in (NEW, "written.elog")]
    Path("w.ocer").unlink()
    assert [scanned("w.elog", page) for page in (NEW, "written.elog")] == expected
    assert [row["_status"] for row in expected] == ["success", "error"]
    assert run("fmt", "--check", "w.elog")[0] == 0


def test_fields_in_place_of_a_file():
    fields = ["walk.name=Gull Point", "walk.start=Eastwick", "walk.name=Salt Marsh Loop", "walk.start=Little Haven"]
    assert run("learn", "samples/1.html", "-o", "w.ocer", "--partial", *(f"--field={f}" for f in fields))[0] == 0
    assert scanned("w.ocer")["walk"][1] == {"name": "Mill Creek", "start": "Stonegate"}
    assert (
        run(
            "learn",
            "samples/1.html",
            "-o",
            "w.ocer",
            "--field",
            "a=Home",
            "--field",
            "a=Maps",
            "--field",
            "next=?page=2",
        )[0]
        == 0
    )
    assert scanned("w.ocer", "samples/2.html")["next"] == "?page=3"
    assert scanned("w.ocer")["a"] == ["Home", "Events"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("learn samples -o w.elog", "ends in .ocer"),
        ("learn samples -o w.ocer --views tree", "there is no view `tree`"),
        ("learn samples -o w.ocer --field a=b", "--field labels one page"),
        ("learn samples/1.html -o w.ocer --field name", "write NAME=VALUE"),
        ("learn samples/1.html -o w.ocer --field a=Home --field a.b=Maps", "both as a value and as a list"),
        ("learn samples/1.html -o w.ocer --field name=Eastwik", 'the nearest text is "Eastwick"'),
        ("learn lost.html -o w.ocer", "lost.html"),
        ("learn written.elog -o w.ocer", "has no labels: write them in written.json"),
        ("learn samples -o no/w.ocer", "no/w.ocer"),
        ("compile lost.ocer", "lost.ocer"),
    ],
)
def test_a_wrong_call(args, message):
    status, _, err = run(*args.split())
    assert (status, message in err, Path("w.ocer").exists()) == (2, True, False), err


@pytest.mark.parametrize("content", [b"", b'{"walk": [', b"[1]", b"\x00\x01\x02", b'{"next": "nowhere at all"}'])
def test_a_bad_label_file_is_named_and_the_old_wrapper_stays(content):
    Path("w.ocer").write_text("old")
    Path("samples/2.json").write_bytes(content)
    status, _, err = run("learn", "samples", "-o", "w.ocer")
    assert (status, "2.json" in err or "2.html" in err, Path("w.ocer").read_text()) == (2, True, "old"), err


def test_samples_with_one_name_are_told_apart():
    shutil.copy("samples/2.html", "new/1.html")
    Path("new/1.json").write_text('{"walk": [{"name": "Three Cowes"}]}')
    assert 'new/1.html: walk.name: "Three Cowes"' in run("learn", "samples/1.html", "new/1.html", "-o", "w.ocer")[2]


def test_fmt_leaves_a_learned_wrapper_alone():
    run("learn", "samples", "-o", "w.ocer")
    before = Path("w.ocer").read_bytes()
    status, _, err = run("fmt", "w.ocer")
    assert (status, "elog compile" in err, Path("w.ocer").read_bytes()) == (2, True, before)


def test_written_rules_build_on_an_imported_wrapper(view):
    rules = """@import "w.ocer"
        @model { walk* { name: text  link: text }  long*: text }
        link(S, X) :- walk(S), name(S, N), subatt(N, "href", X).
        long(S, X) :- root(S), name(W, X), km(W, K), K > 10.
        token_stream(1). name_found(1)."""
    wrapper = elog.compile(rules)
    data = wrapper.extract(Path(NEW)).data
    assert (data["walk"][1], data["long"]) == ({"name": "Mill Creek", "link": "/walks/mill-creek"}, ["Seal Rocks"])
    assert wrapper.extract("<p>Closed</p>").problems[0].code == "rejected"


def test_a_written_rule_follows_the_learned_link(view):
    wrapper = elog.compile(
        '@import "w.ocer" @model { walk* { name: text } } root(U, D) :- next(_, U), getDocument(U, D).'
    )
    site = {"https://a.example/?page=2": Path("samples/2.html"), "https://a.example/?page=3": Path(NEW)}
    result = wrapper.extract(Path("samples/1.html"), "https://a.example/", pages=site)
    assert (result.status, len(result.data["walk"]), result.data["walk"][-1]) == ("success", 8, {"name": "Mill Creek"})


def test_a_first_page_alone_teaches_the_link_by_its_words():
    wrapper = elog.learn([Path("samples/1.html")], views=["forward"])
    links = [wrapper.extract(Path(page), recover=False).data["next"] for page in ("samples/2.html", NEW)]
    assert links == ["?page=3", None]


def test_written_rules_feed_the_learned_ones_in_one_fixpoint():
    run("learn", "samples", "-o", "w.ocer")
    wrapper = elog.compile('@import "w.ocer" walk(S, X) :- root(S), subelem(S, "//aside", X).')
    page = Path(NEW).read_text().replace("</body>", '<aside><p class="facts">2 km, from Home</p></aside>')
    assert wrapper.extract(page).data["walk"][2] == {"name": None, "km": 2, "start": "Home", "note": None}


@pytest.mark.parametrize("names", [("a.ocer", "b.ocer"), ("new/w.ocer", "samples/w.ocer"), ("2 A.ocer", "2-b.ocer")])
def test_two_imported_wrappers_keep_their_helpers_apart(names):
    markup = Path(NEW).read_text()
    elog.learn([(markup, {"walk": ["Seal Rocks", "Mill Creek"]})], views=["forward"]).save(names[0])
    elog.learn([(markup, {"note": "Low tide only"})], views=["forward"]).save(names[1])
    rules = f'@import "{names[0]}" @import "{names[1]}" @model {{ walk*: text  note: text }}'
    result = elog.compile(rules).extract(markup)
    assert (result.data, result.status) == ({"walk": ["Seal Rocks", "Mill Creek"], "note": "Low tide only"}, "success")


def test_two_imported_wrappers_may_not_share_a_field():
    run("learn", "samples", "-o", "a.ocer")
    shutil.copy("a.ocer", "b.ocer")
    with pytest.raises(elog.ProgramError, match=r"`walk` is learned both here and in a\.ocer"):
        elog.compile('@import "a.ocer" @import "b.ocer"')


def test_compare_agrees_on_the_shared_fields(view):
    status, out, err = run("compare", "w.ocer", "written.elog", "samples", "new", "--no-recover")
    assert (status, out) == (0, "3 pages: 3 same\n")
    assert "only written.elog has them: walk.link" in err


def test_compare_shows_each_disagreement():
    run("learn", "samples", "-o", "w.ocer")
    Path("written.elog").write_text(WRITTEN.replace("p.note", "p.remark"))
    status, out, _ = run("compare", "w.ocer", "written.elog", NEW, "lost.html", "--no-recover")
    assert status == 1
    assert 'walk[0].note: only w.ocer has "Low tide only"' in out
    assert out.endswith("2 pages: 1 different, 1 unreadable\n")


def test_compare_tells_when_one_rejects_a_page_or_nothing_is_shared():
    run("learn", "samples", "-o", "w.ocer")
    Path("closed.html").write_text("<p>Closed</p>")
    assert (
        "only w.ocer has the status error" in run("compare", "written.elog", "w.ocer", "closed.html", "--no-recover")[1]
    )
    Path("other.elog").write_text('a(S, X) :- root(S), subelem(S, "//a", X).')
    status, _, err = run("compare", "other.elog", "w.ocer", NEW)
    assert (status, "no field in common" in err) == (2, True)


def test_why_explains_a_learned_value(view):
    proof = str(elog.load("w.ocer").extract(Path(NEW), recover=False).why("walk[1].start"))
    assert "Stonegate" in proof
    assert ("subelem(" if view == "structural" else "context(") in proof
    assert "found no `walk`" in run("explain", "w.ocer", "written.elog", "--no-recover")[1]


def test_the_repl_labels_and_learns():
    lines = ":label walk.name=Gull Point\n:label walk.name=Old Quary\n:label walk.name=\n"
    lines += ":label walk.name=Gull Point\n:label walk.name=Salt Marsh Loop\n:learn w.ocer\n"
    status, out, err = run("repl", "samples/1.html", stdin=f"{lines}:open {NEW}\n:show\n:learn w.ocer\n")
    assert (status, 'the nearest text is "Old Quarry"' in err, "Mill Creek" in out) == (0, True, True), err
    assert scanned("w.ocer")["walk"] == [{"name": "Seal Rocks"}, {"name": "Mill Creek"}]
    assert "w.ocer exists" in run("repl", "samples/1.html", stdin=":learn w.ocer\n")[2]


def test_the_repl_learns_from_the_file_beside_the_page():
    assert "reproduces 1 of 1" in run("repl", "samples/1.html", stdin=":learn\n")[1]
    Path("samples/1.json").unlink()
    assert "nothing is labelled yet" in run("repl", "samples/1.html", stdin=":learn\n")[2]


def test_the_repl_loads_a_learned_wrapper_and_never_saves_rules_over_it(view):
    before = Path("w.ocer").read_bytes()
    out = run(
        "repl", NEW, stdin=":load w.ocer\n?- km(W, K), K > 10, name(W, N).\n:save\n:save! w.ocer\n:save w.elog\n"
    )[1]
    assert "Seal Rocks" in out
    assert Path("w.ocer").read_bytes() == before
    assert scanned("w.elog") == scanned("w.ocer")


def test_a_learned_wrapper_pickles():
    wrapper = pickle.loads(pickle.dumps(elog.learn(sorted(Path("samples").glob("*.html")))))
    assert wrapper.extract(Path(NEW), recover=False).data["walk"][1]["km"] == 3


def python(code, **variables):
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_running_needs_no_machine_learning_library():
    run("learn", "samples", "-o", "w.ocer")
    code = f"import elog, pathlib, sys; print(elog.load('w.ocer').extract(pathlib.Path('{NEW}'), recover=False).status, 'sklearn' in sys.modules)"
    assert python(code) == "success False\n"


def test_the_same_samples_give_the_same_file_in_any_process():
    code = """if True:
        import elog, os, pathlib
        from tests.induction.learner.sites import pages
        for name in ("nested_lists", "without_containers", "in_attributes", "equal_values"):
            elog.learn(pages(name, range(3))).save(file := os.environ["PYTHONHASHSEED"] + ".ocer")
            print(ascii(pathlib.Path(file).read_text("utf-8")))
    """
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda seed: python(code, PYTHONHASHSEED=seed, PYTHONPATH=str(REPO)), "12")
    assert first == second


@pytest.mark.parametrize(
    ("labels", "is_right"),
    [
        ({"name": "Desk lamp", "price": {"amount": 11.5, "currency": "GBP"}, "tag": ["red", "tall"]}, True),
        ({"price": {"amount": 11.5, "currency": "USD"}}, False),
        ({"name": "Desk  lamp"}, False),
        ({"tag": ["tall", "red"]}, False),
    ],
)
def test_learn_reproduces_a_sample_only_if_test_passes_it(labels, is_right):
    Path("lamp.html").write_text("<h1>Desk lamp</h1><b>&pound;11.50</b><ul><li>red</li><li>tall</li></ul>")
    Path("lamp.json").write_text(json.dumps(labels))
    assert f"reproduces {int(is_right)} of 1" in run("learn", "lamp.html", "-o", "lamp.ocer")[2]
    assert (run("test", "lamp.ocer", "lamp.html")[0] == 0) == is_right
