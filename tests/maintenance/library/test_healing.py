"""Accuracy before and after recovery, and automatic repair."""

import json
from pathlib import Path

import pytest

from elog import learn
from tests.maintenance.library.kit import elog, files_in, init, last, verdict, write
from tests.maintenance.repair import shop

CHANGED = shop.page(2, shop.RENAMED)


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    file = tmp_path_factory.mktemp("learned") / "books.ocer"
    learn([(shop.page(n), shop.labels(n)) for n in (0, 1)]).save(file)
    return file


def test_a_central_library_records_recovery_and_does_not_repair(learned):
    init(role="central")
    elog("library", "add", learned, write("src/new.html", CHANGED, shop.labels(2)))
    before = files_in("wrappers")
    assert "accuracy 79.1% before recovery and 100% after" in elog("monitor")  # 5 authors, of 24 values
    assert verdict("books") == ("success", "recovered")
    assert files_in("wrappers") == before


def test_a_client_can_turn_repair_off(learned):
    write("library.toml", 'format = 1\nrole = "client"\nauto_repair = false')
    elog("library", "add", learned, write("src/new.html", CHANGED))
    elog("monitor")
    assert (last("books").state, last("books").repair) == ("recovered", "")


def test_a_client_repairs_a_learned_wrapper_and_can_roll_back(learned, site):
    init()
    elog(
        "library",
        "add",
        learned,
        write("src/old.html", shop.page(0), shop.labels(0)),
        site.serves(shop.page(2), CHANGED),
    )
    elog("monitor")
    assert "kept in wrappers/books/books.ocer.versions/1" in elog("monitor")
    repaired = last("books")
    assert elog("monitor") == "books: success, by the basic scan (was recovered)\n"
    assert repaired.repaired and repaired.version != last("books").version
    elog("repair", "wrappers/books/books.ocer", "--rollback")
    assert Path("wrappers/books/books.ocer").read_bytes() == learned.read_bytes()


def test_a_client_repairs_a_written_wrapper_by_its_companion(site):
    init()
    elog("companion", write("src/books.elog", shop.RULES), *(write(f"src/{n}.html", shop.page(n)) for n in (0, 1)))
    elog("library", "add", "src/books.elog", site.serves(CHANGED))
    assert "and it was repaired" in elog("monitor")
    assert "writer" in Path("wrappers/books/books.elog").read_text(encoding="utf-8")
    assert json.loads(elog("monitor", "--format", "json"))["state"] == "well"


def test_recovery_under_98_percent_is_an_error_and_teaches_nothing(learned):
    init()
    truth = shop.labels(2)
    truth["book"][0]["author"] = "Somebody Else"
    elog("library", "add", learned, write("src/new.html", CHANGED, truth))
    before = files_in("wrappers")
    assert "95.8% after" in elog("monitor", status=1)
    assert (verdict("books"), files_in("wrappers")) == (("error", "broken"), before)


def test_recovery_of_fewer_records_than_ever_is_not_trusted(learned, site):
    init()
    shorter = CHANGED[: CHANGED.rindex("<article")] + CHANGED.rpartition("</article>")[2]
    elog("library", "add", learned, site.serves(shop.page(2), shorter))
    elog("monitor")
    assert "book: 4 found, where there are usually 5" in elog("monitor", status=1)
    assert not last("books").repaired


def test_no_repair_while_an_input_is_down(learned, site):
    init()
    elog("library", "add", learned, write("src/new.html", CHANGED), site.serves(503))
    assert f"cannot be tested while {site.url} is down" in elog("monitor", status=3)


def test_a_block_page_is_not_recovered_from(learned, site):
    init()
    elog("library", "add", learned, site.serves(shop.BLOCKED))
    assert 'the page says "Access denied"' in elog("monitor", status=3)


def test_an_automatic_repair_outlasts_a_pull(learned, site):
    init("central", "central")
    init()
    elog("library", "add", learned, site.serves(CHANGED), "-L", "central")
    elog("library", "pull", "--from", "central")
    elog("monitor")
    repaired = files_in("wrappers")
    assert "keeps its local changes" in elog("library", "pull")
    assert files_in("wrappers") == repaired
    assert "is updated" in elog("library", "pull", "--prefer", "central")
    assert Path("wrappers/books/books.ocer").read_bytes() == learned.read_bytes()
