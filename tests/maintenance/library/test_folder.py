"""Making a library, adding to it, and the files that it stores."""

import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elog import UsageError
from elog.io.settings import SettingsTable
from tests.maintenance.library.kit import RULES, add, append, elog, files_in, init, labels, page, write

SAMPLE = Path(__file__).parent / "format-1"
HEAD = 'format = 1\nrole = "client"\n'
MAIL = f'{HEAD}\n[alerts.email]\nto = "me@example.com"\nfrom = "elog@example.com"\n'


def test_init_keeps_what_is_there():
    write(".gitattributes", "*.png binary")
    init()
    assert Path(".gitattributes").read_text().startswith("*.png binary\nwrappers/")
    assert "is a library already" in elog("library", "init", status=2)


def test_the_library_is_named_by_flag_or_environment(monkeypatch):
    init("lib")
    assert "is not a library" in elog("library", "list", status=2)
    monkeypatch.setenv("ELOG_LIBRARY", "lib")
    assert elog("library", "list").startswith("wrapper")


def test_imports_tables_and_parameters_come_along():
    init("lib")
    write("src/shared/items.elog", RULES.replace("item(S, X) :- root(S),", "item(S, X) :- root(S), tag($tag),"))
    write("src/site/tags.csv", "name\nli\n")
    main = write(
        "src/site/main.elog",
        '@import "../shared/items.elog"\n@param tag: text\n@relation tag(name) = csv("tags.csv")\n',
    )
    saved = write("src/a.html", page(), labels())
    assert "tag" in elog("library", "add", main, saved, "-L", "lib", status=2)
    elog("library", "add", main, saved, "--param", "tag=li", "-L", "lib")
    shutil.rmtree("src")
    assert elog("monitor", "-L", "lib") == ""


def test_a_new_version_keeps_the_old_and_a_page_never_replaces_another():
    init()
    add("items", write("src/a.html", page()))
    assert "kept in wrappers/items/items.elog.versions/1" in add("items", "src/a.html", rules=RULES + "% Next.\n")
    elog("library", "add", "items", write("src/a.html", page(5)))
    assert files_in("wrappers/items/inputs") == {"a.html": page().encode(), "a-2.html": page(5).encode()}
    assert Path("wrappers/items/items.elog.versions/1/items.elog.old").read_text() == RULES


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["w.elog"], "needs a test input"),
        (["w.elog", "lost.html"], "lost.html"),
        (["w.elog", "ftp://a.example/"], "http"),
        (["w.elog", "a.html", "--name", "../up"], "cannot name a wrapper"),
        (["bad.elog", "a.html"], "bad.elog:1"),
        (["a.html", "a.html"], "is not an .elog or .ocer file"),
        (["sql.elog", "a.html"], "allow_sql"),
    ],
)
def test_a_wrong_addition_writes_nothing(args, words):
    init("lib")
    write("sql.elog", RULES + '@relation t(a) = sql("t.db", "select 1")')
    for name, text in {"w.elog": RULES, "bad.elog": "item(", "a.html": page()}.items():
        write(name, text)
    assert words in elog("library", "add", *args, "-L", "lib", status=2)
    assert not Path("lib/wrappers").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("format = 2", "has format 2, and this Elog reads format 1; upgrade Elog"),
        ("", "does not state its format"),
        ("format = 1\nrole =", "is not valid TOML"),
        ("format = 1", "library.toml: `role` is missing"),
        (HEAD + "auto_repiar = true", "library.toml:3: `auto_repiar` is not a setting; did you mean `auto_repair`"),
        (HEAD + "[fetch]\n# timeout = 1\ntimeout = 0", "library.toml:5: `fetch.timeout` must be from"),
        (HEAD + '[bundles]\nx = [\n  "a",\n  3,\n]', "library.toml:4: `bundles.x` must be a list of strings"),
        (HEAD + 'alerts.webhook = { url = "s3cret" }', "library.toml:3: `alerts.webhook.url` is a secret"),
        (HEAD + '[alerts.webhook]\nurl_env = "s3cret"', "library.toml:4: `alerts.webhook.url_env` must be the name"),
        (MAIL, "library.toml:4: `alerts.email.host` is missing"),
        (
            MAIL + 'host = "a.example"\nuser = "me"\nsecurity = "none"',
            "library.toml:9: `alerts.email.security` must be",
        ),
    ],
)
def test_a_mistake_in_the_settings_is_placed(text, words):
    write("library.toml", text)
    output = elog("library", "list", status=2)
    assert words in output and "s3cret" not in output


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(encoding, site):
    init()
    add("items", site.serves(page()))
    for name in ("library.toml", "wrappers/items/wrapper.toml", "wrappers/items/inputs/urls.txt"):
        Path(name).write_text(f"# Café\n{Path(name).read_text()}\n", encoding=encoding, newline="\r\n")
    assert elog("monitor") == ""


DECOYS = ["", "# key = 1", 'text{n} = """\n[table]\nkey = 1\n"""', "list{n} = [\n  1,\n]", "inner{n}.key = 1"]


@given(st.lists(st.sampled_from(DECOYS), max_size=12), st.integers(0, 12), st.sampled_from(["\n", "\r\n"]))
def test_the_line_of_a_key_is_found_among_look_alikes(decoys, place, line_end):
    statements = [decoy.format(n=n) for n, decoy in enumerate(decoys)]
    before = "\n".join(["[table]", *statements[:place], ""])
    text = "\n".join([f"{before}key = [\n  2,\n]", *statements[place:]]).replace("\n", line_end)
    line = before.count("\n") + 1
    with pytest.raises(UsageError, match=f"^x.toml:{line}: `table.key` must be a string"):
        SettingsTable.parse(text.encode(), Path("x.toml"), 1, assumed=1).table("table").get("key", str)


def test_a_library_in_format_1_still_works(site, monkeypatch):
    """The sample must never change: it stands for the libraries that users have."""
    shutil.copytree(SAMPLE, ".", dirs_exist_ok=True)
    shutil.copytree("outbox", "client/.elog/outbox")
    monkeypatch.setenv("ELOG_LIBRARY", "client")
    monkeypatch.setenv("HOOK", site.url)
    assert elog("library", "list").splitlines()[1].split() == [
        "items",
        "e27aabfdc71b",
        "pulled",
        "down",
        "2025-03-02",
        "2",
    ]
    report = [line.split() for line in elog("library", "report", "--days", 36_500).splitlines()]
    assert report[1] == ["2025-03-01", "2", "100%", "0%", "0%", "0%", "75%", "100%", "0"]
    assert report[2] == ["2025-03-02", "2", "50%", "0%", "50%", "50%", "100%", "100%", "1"]
    assert elog("library", "pull") == "items is up to date\n"
    assert files_in("client")["pulled.json"] == (SAMPLE / "client/pulled.json").read_bytes()
    write("client/wrappers/items/inputs/urls.txt", site.serves(page()))
    assert elog("monitor", "all") == "items: success, by the basic scan (was down)\n"
    assert [alert["data"]["state"] for alert in site.posts[0]["alerts"]] == ["down", "well"]
    append("central/wrappers/items/items.elog", "% Next.\n")
    assert "items is updated" in elog("library", "pull")
