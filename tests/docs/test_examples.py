import shutil

import pytest

from tests.docs.manual import PAGES, matches, run_page
from tests.support import REPO

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_s_examples_run_as_shown(page, tmp_path, monkeypatch):
    shutil.copytree(REPO / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    run_page(page)


@pytest.mark.parametrize(
    ("shown", "printed", "same"),
    [
        ("a\n...\nd\n", "a\nb\nc\nd\n", True),
        ("a\n...\nb\n", "a\nb\n", True),
        ("a\n...\n", "a\n", True),
        ("a\n", "a\nb\n", False),
        ("", "a\n", False),
        ("a  b\n", "a b\n", False),
        ('{\n  "a": [\n    1, ...\n  ]\n}\n', '{"a": [1, 2]}\n', True),
        ('{"a": "x, y"}\n', '{"a": "x,y"}\n', False),
    ],
)
def test_shown_output_is_matched(shown, printed, same):
    assert matches(shown, printed) is same


@pytest.mark.parametrize(
    "fence",
    ["console\n$ echo a\nb", "pycon\n>>> 1\n2", "prolog\np(X) :- .", "prolog invalid\np(1)."],
    ids=["console", "pycon", "prolog", "invalid"],
)
def test_a_wrong_example_fails(fence, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "page.md").write_text(f"```{fence}\n```\n")
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        run_page(tmp_path / "page.md")


def test_a_block_shares_one_shell_and_a_page_its_files_and_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "page.md").write_text(
        '```text title="a/b.txt"\nhi\n```\n'
        "```console\n$ cd a\n$ cat b.txt - <<'END' >c.txt\n$ x\nEND\n$ false\n$ echo $?\n1\n```\n"
        "```pycon\n>>> x = 1\n```\n```pycon\n>>> x\n1\n```\n"
    )
    run_page(tmp_path / "page.md")
    assert (tmp_path / "a/c.txt").read_text() == "hi\n$ x\n"
