import subprocess
import sys

import pytest
from click.testing import CliRunner

from elog.frontends.cli import main
from tests.maintenance.repair import shop
from tests.maintenance.repair.shop import BLOCKED, RENAMED, files_in, page, save
from tests.support import REPO

pytestmark = pytest.mark.slow


@pytest.fixture
def elog(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shop.written(tmp_path)
    save(tmp_path / "new.html", page(2, RENAMED))
    save(tmp_path / "blocked.html", BLOCKED)
    return lambda line: CliRunner().invoke(main, line.split())


def test_a_dry_run_a_repair_and_a_rollback(elog, tmp_path):
    before = files_in(tmp_path)
    assert "+author(" in elog("repair books.elog new.html --dry-run").output
    assert files_in(tmp_path) == before
    assert elog("repair books.elog new.html --mode breakout").exit_code == 0
    assert (tmp_path / "books.elog").read_text() == shop.RULES.replace("p.author", "p.writer")
    assert elog("repair books.elog --rollback").exit_code == 0
    assert before.items() <= files_in(tmp_path).items()


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("repair books.elog blocked.html", 1, "refused: recovery is unsure of blocked.html"),
        ("repair books.elog", 2, "name the pages"),
        ("repair books.elog lost.html", 2, "lost.html"),
        ("repair books.elog --rollback", 2, "no earlier version"),
        ("repair books.elog new.html --rollback", 2, "alone"),
        ("repair books.elog.ocer new.html", 2, "name books.elog"),
        ("companion books.elog blocked.html", 2, "gets right"),
    ],
)
def test_what_cannot_be_done_writes_nothing(elog, tmp_path, line, status, message):
    before, done = files_in(tmp_path), elog(line)
    assert (done.exit_code, message in done.output) == (status, True), done.output
    assert files_in(tmp_path) == before


def test_the_example_tells_the_whole_story():
    make = ["make", "repair-demo", f"VENV={sys.prefix}", f"--old-file={sys.prefix}/.installed"]
    before = files_in(REPO / "examples/repair")
    done = subprocess.run(make, cwd=REPO, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("3 pages: 3 passed") == 2
    assert '"_recovered": true' in done.stdout
    assert files_in(REPO / "examples/repair") == before
