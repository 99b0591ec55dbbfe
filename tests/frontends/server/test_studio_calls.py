"""What the studio's calls refuse."""

import pytest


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
        (call("open_page"), "name: missing"),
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
