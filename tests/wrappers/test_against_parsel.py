"""An example with parsel code beside it gives the same records, and is no longer."""

import json
import runpy

import pytest

import elog
from tests.support import EXAMPLES

pytestmark = pytest.mark.parametrize(
    "path", [path for path in EXAMPLES if path.with_name("with_parsel.py").exists()], ids=lambda path: path.stem
)


def test_both_give_the_same_records(path):
    page = path.with_name("page.html")
    theirs = runpy.run_path(path.with_name("with_parsel.py"))["extract"](page.read_text(encoding="utf-8"))
    ours = json.loads(elog.load(path).extract(page).to_json())
    assert ours == theirs | {"_source": str(page), "_status": "success"}


def test_the_wrapper_is_no_longer(path):
    def size(file):
        """Without blank lines, comments, imports and indentation."""
        lines = [" ".join(line.split()) for line in file.read_text(encoding="utf-8").splitlines()]
        code = [line for line in lines if line and not line.startswith(("%", "#", "import ", "from "))]
        return len(code), sum(map(len, code))

    (lines, characters), (their_lines, their_characters) = size(path), size(path.with_name("with_parsel.py"))
    assert lines <= their_lines
    assert characters <= their_characters
