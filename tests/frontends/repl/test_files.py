import elog
from elog.engine.syntax.parser import source_of
from elog.engine.syntax.printer import format_source


def test_saving_formats_and_keeps_comments(shop, folder):
    shop("% the picture", 'picture(S,X):-book(S),subelem(S,"//img",X).', ":save")
    text = (folder / "shop.elog").read_text(encoding="utf-8")
    assert text.startswith("% A shop listing")
    assert "% the picture\npicture(S, X)" in text
    assert text == format_source(source_of(text))
    assert "not saved" not in shop.errors


def test_an_unrelated_file_is_overwritten_only_on_demand(repl, folder):
    before = (folder / "shop.elog").read_bytes()
    repl("p(1).", ":save shop.elog")
    assert ":save!" in repl.errors
    assert (folder / "shop.elog").read_bytes() == before
    repl(":save! shop.elog", "p(2).", ":save")
    assert (folder / "shop.elog").read_text() == "p(1).\np(2).\n"


def test_a_file_that_changed_on_disk_is_not_overwritten(shop, folder):
    (folder / "shop.elog").write_text("p(1).\n")
    shop("q(1).", ":save")
    assert "has changed on disk" in shop.errors
    assert "1 answer" in shop(":load", "?- p(X).")
    assert "1 answer" in shop(":undo", "?- q(X).")


def test_clearing_forgets_the_file(shop):
    shop(":clear", "p(1).", ":save")
    assert "no file yet" in shop.errors


def test_the_page_and_imports_are_never_overwritten(repl, folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    repl('@import "shop.elog"', ":save! page.html", ":save! shop.elog", ":save missing/w.elog", ":save .")
    assert repl.errors.count("error:") == 4
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_failed_save_leaves_things_as_they_were(shop, folder, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    before = {path: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setattr("os.fsync", fail)
    shop("p(1).", ":save", ":save new.elog")
    assert shop.errors.count("No space left") == 2
    assert shop.session.is_unsaved
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_named_files_stay_right_across_folders(repl, folder):
    (folder / "from").mkdir()
    (folder / "to" / "deep").mkdir(parents=True)
    (folder / "from" / "codes.csv").write_text("code\nx\n")
    (folder / "from" / "w.elog").write_text('@import "../shop.elog"\n@relation known(code) = csv("codes.csv")\n')
    assert "1 answer" in repl(":load from/w.elog", "?- known(X).", ":save to/deep/w.elog")
    text = (folder / "to" / "deep" / "w.elog").read_text()
    assert '"../../shop.elog"' in text
    assert '"../../from/codes.csv"' in text
    assert elog.load(folder / "to" / "deep" / "w.elog").extract(folder / "page.html").status == "success"
