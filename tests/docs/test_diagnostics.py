"""Every code is in the manual, with an example that raises it and nothing else."""

import re

import pytest

from elog.engine.builtins.registry import Catalog
from elog.engine.diagnostics import ERRORS, WARNINGS
from elog.frontends.checker import check_path
from tests.support import REPO

PAGE = (REPO / "docs/diagnostics.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^### `([\w-]+)`\n(.*?)(?=^##|\Z)", PAGE, re.MULTILINE | re.DOTALL))


def test_the_page_has_every_code_under_its_severity():
    parts = PAGE.split("\n## Warnings\n")
    assert [set(re.findall(r"^### `(.+)`", part, re.MULTILINE)) for part in parts] == [set(ERRORS), set(WARNINGS)]


def test_every_code_in_the_source_is_declared():
    sources = "".join(path.read_text(encoding="utf-8") for path in (REPO / "elog").rglob("*.py"))
    assert set(re.findall(r'Diagnostic\(\s*"([\w-]+)"', sources)) <= {*ERRORS, *WARNINGS}


@pytest.mark.parametrize("code", SECTIONS)
def test_the_example_raises_its_code(code, tmp_path):
    path = tmp_path / "w.elog"
    # A section without rules is about a file that is not there.
    if example := re.search(r"```prolog.*?\n(.*?)```", SECTIONS[code], re.DOTALL):
        path.write_text(example[1], encoding="utf-8")
    assert {found.code for found in check_path(path, Catalog()).diagnostics} == {code}
