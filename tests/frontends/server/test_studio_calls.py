"""What the studio's calls give, and what they refuse."""

import json

import pytest

from tests.maintenance.repair import shop
from tests.support import command


@pytest.fixture
def call(served, tmp_path):
    """The folder has the shop, and a link `out` to a folder outside it."""
    served.copy("shop")
    for name in ("w.elog", "page.html", "rows.csv"):
        (tmp_path / name).write_text("secret\n")
    (served.folder / "out").symlink_to(tmp_path)
    return lambda route, /, **arguments: served.call(f"studio/api/{route}", **arguments)


def test_no_call_reads_or_writes_outside_the_folder(call, served, tmp_path):
    page = call("open_page", name="page.html")[1]["id"]
    (served.folder / "page.json").unlink()
    (served.folder / "page.json").symlink_to(tmp_path / "page.json")
    (served.folder / "shop.elog.versions").symlink_to(tmp_path)
    answers = [
        call("open_page", name="out/page.html"),
        call("open_wrapper", file=str(tmp_path / "w.elog")),
        call("save_wrapper", file="out/new.elog", text="x"),
        call("save_page", page=page, file="out/new.html"),
        call("label", page=page, version=None, path="a", pick={"node": 1}),
        call("learn", pages=[page], file="out/new.ocer"),
        call("repair", file="shop.elog", pages=[page]),
    ]
    assert {status for status, _ in answers} == {403}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["page.html", "rows.csv", "w.elog"]
    assert call("files")[1]["pages"] == ["page.html"]
    assert call("complete", work={"text": '@import "out/'}, offset=13)[1]["offers"] == []


@pytest.mark.parametrize(
    "text",
    [
        '@import "out/w.elog"',
        '@relation r(a) = csv("out/rows.csv")',
        '@relation r(a) = sql("sqlite:///out/a.db", "select 1")',
    ],
)
def test_nor_does_a_wrapper(call, text):
    page = call("open_page", name="page.html")[1]["id"]
    _, answer = call("run", work={"text": text, "pages": [page]})
    assert "view" not in answer
    assert any(words in answer["diagnostics"][0]["message"] for words in ("outside the folder", "no database server"))


def test_a_flow_is_not_run(call, served):
    (served.folder / "flow.py").write_text("open('ran', 'w')")
    for status, answer in (call("open_wrapper", file="flow.py"), call("repair", file="flow.py", pages=[])):
        assert (status, "is a flow" in answer["error"]) == (400, True)
    assert "is a flow" in call("run", work={"text": '@import "flow.py"'})[1]["diagnostics"][0]["message"]
    assert not (served.folder / "ran").exists()


def test_a_wrong_call_is_told_why(call):
    work = {"text": "", "pages": [call("open_page", name="page.html")[1]["id"]]}
    for (status, answer), why in [
        (call("open_page"), "name: Field required"),
        (call("open_page", name="file:///page.html"), "must start with http"),
        (call("tree", page="gone"), "no longer open"),
        (call("save_wrapper", file="page.html", text=""), "ends in .elog"),
        (call("add", work=work, pick={"node": 10**6}), "no such node"),
        (
            call("narrow", work={**work, "text": 'a(X) :- root(S), subelem(S, "//a", X).'}, pattern="a", node=10**6),
            "no such node",
        ),
        (call("add", work={**work, "text": "a("}, pick={"node": 1}), "line 1 of the source has an error"),
    ]:
        assert (status, why in answer["error"]) == (400, True), answer


@pytest.mark.parametrize("make", [shop.written, shop.learned])
@pytest.mark.parametrize(
    ("markup", "is_recovered"),
    [(shop.page(2), False), (shop.page(2, shop.RENAMED), True), (shop.BLOCKED, None)],
    ids=["unchanged", "changed", "blocked"],
)
def test_the_output_is_what_elog_run_gives(call, served, make, markup, is_recovered):
    wrapper, saved = make(served.folder), shop.save(served.folder / "books.html", markup)
    expected = json.loads(command("run", wrapper, saved).stdout)
    page = call("open_page", name=saved.name)[1]["id"]
    work = {"text": call("open_wrapper", file=wrapper.name)[1]["text"], "file": wrapper.name, "pages": [page]}
    view = call("run", work=work)[1]["view"]
    assert [book["author"] for book in view["data"]["book"]] == [book["author"] for book in expected["book"]]
    assert view["status"] == call("check", work=work)[1][0]["status"] == expected["_status"]
    assert [one["message"] for one in view["problems"]] == [one["message"] for one in expected.get("_problems", [])]
    if is_recovered is not None:
        assert (view["status"], view["recovered"]) == ("success", is_recovered)


def test_a_link_that_is_not_followed_is_no_success(call):
    text = 'next(S, X) :- root(S), getDocument("https://shop.example/2", X).'
    view = call("run", work={"text": text, "pages": [call("open_page", name="page.html")[1]["id"]]})[1]["view"]
    assert (view["status"], view["unfollowed"]) == ("incomplete", 1)
