"""Every code is in the manual, with an example that raises it and nothing else."""

import re

import pytest

import elog
from elog.engine.builtins.registry import Catalog
from elog.engine.diagnostics import NOTES, WARNINGS
from elog.frontends.checker import check_path
from tests.support import REPO

ERRORS = (
    "unreadable",
    "syntax",
    "import",
    "unknown-predicate",
    "unknown-function",
    "unknown-type",
    "unknown-parameter",
    "arity",
    "unsafe",
    "binding-mode",
    "argument",
    "bad-path",
    "bad-range",
    "unstratified",
    "model",
    "unfilled-field",
    "fallback",
    "schema",
    "duplicate",
    "relation",
)
PAGE = (REPO / "docs/language.md").read_text(encoding="utf-8")
ROW = re.compile(r"^\| `([\w-]+)` \|[^|]+\|(?: `(.+)`)? \|$", re.MULTILINE)
TABLES = [dict(ROW.findall(part)) for part in PAGE.split("\n### Errors\n")[1].split("\n### Warnings\n")]
EXAMPLES = TABLES[0] | TABLES[1]


def test_the_page_has_every_code_under_its_severity():
    assert [set(table) for table in TABLES] == [set(ERRORS), set(WARNINGS)]


def test_every_code_in_the_source_is_declared():
    sources = "".join(path.read_text(encoding="utf-8") for path in (REPO / "elog").rglob("*.py"))
    assert set(re.findall(r'Diagnostic\(\s*"([\w-]+)"', sources)) <= {*ERRORS, *WARNINGS, *NOTES}


@pytest.mark.parametrize("code", EXAMPLES)
def test_the_example_raises_its_code(code, tmp_path):
    path = tmp_path / "w.elog"
    # A row without an example is about a file that is not there.
    if example := EXAMPLES[code]:
        path.write_text(example, encoding="utf-8")
    assert {found.code for found in check_path(path, Catalog()).diagnostics} == {code}
    if example and code in ERRORS:
        with pytest.raises(elog.ProgramError):
            elog.load(path)
