"""A client and its central library, by path and through git."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.maintenance.library.kit import RULES, add, append, elog, files_in, init, labels, last, page, write

FITS_BOTH = RULES.replace('"//i"', '"//i | //em"')
LOCAL, CENTRAL = Path("client/wrappers/a/a.elog"), Path("central/wrappers/a/a.elog")


def git(*args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", "-C", "central", *identity, *args], check=True, capture_output=True, text=True).stdout


@pytest.fixture(autouse=True)
def _libraries(scratch):
    init("central", "central")
    init("client")
    for name in "abc":
        add(name, write("src/one.html", page(), labels()), folder="central")
    bundle("a", "b")


def bundle(*members):
    write("central/library.toml", f'format = 1\nrole = "central"\n[bundles]\npair = {list(members)}\n')


def pull(*args, status=0):
    return elog("library", "pull", "-L", "client", *args, status=status)


@pytest.fixture(params=["path", "git"])
def publish_and_pull(request):
    def by_git(*args, status=0):
        git("init")
        git("add", ".")
        git("commit", "--allow-empty", "-m", "Publish")
        return pull("--from", Path("central").resolve().as_uri(), *args, status=status)

    return by_git if request.param == "git" else lambda *args, status=0: pull("--from", "central", *args, status=status)


def pulled():
    return sorted(os.listdir("client/wrappers"))


def test_everything_arrives_byte_for_byte(publish_and_pull):
    CENTRAL.write_bytes(RULES.replace("\n", "\r\n").encode())
    elog("monitor", "-L", "central")
    publish_and_pull()
    assert files_in("client/wrappers") == files_in("central/wrappers")
    assert not Path("client/history").exists()
    assert pull() == "a is up to date\nb is up to date\nc is up to date\n"


def test_singly_and_in_bundles(publish_and_pull):
    publish_and_pull("c")
    assert pulled() == ["c"]
    publish_and_pull("pair")
    assert pulled() == ["a", "b", "c"]
    elog("monitor", "pair", "-L", "client")
    assert [bool(last(name, "client")) for name in "abc"] == [True, True, False]


def test_a_bundle_is_followed_as_it_grows(publish_and_pull):
    publish_and_pull("pair")
    assert pulled() == ["a", "b"]
    bundle("a", "b", "c")
    assert "c is new" in publish_and_pull()


def test_an_update_can_be_rolled_back(publish_and_pull):
    publish_and_pull("a")
    write(CENTRAL, FITS_BOTH)
    assert "a is updated" in publish_and_pull()
    assert LOCAL.read_text() == FITS_BOTH
    elog("repair", LOCAL, "--rollback")
    assert LOCAL.read_text() == RULES


def test_a_local_repair_stays_until_the_central_version_does_as_well(publish_and_pull, site):
    elog("library", "add", "a", site.serves(page(size="em")), "-L", "central")
    publish_and_pull("a")
    write(LOCAL, FITS_BOTH)
    assert "keeps its local changes" in publish_and_pull()
    assert "pulled, changed" in elog("library", "list", "-L", "client")
    append(CENTRAL, "% No cure.\n")
    assert "the local version stays, as it does better" in publish_and_pull()
    assert LOCAL.read_text() == FITS_BOTH
    write(CENTRAL, cure := FITS_BOTH + "% Checked.\n")
    assert "the central version is taken" in publish_and_pull()
    assert LOCAL.read_text() == cure
    assert FITS_BOTH.encode() in files_in("client/wrappers/a/a.elog.versions").values()


def test_no_version_wins_while_the_site_is_down(site):
    elog("library", "add", "a", site.serves(503), "-L", "central")
    pull("a", "--from", "central")
    write(LOCAL, FITS_BOTH)
    append(CENTRAL, "% No cure.\n")
    assert "HTTP 503" in pull(status=1)
    assert "keeps the local version" in pull("--prefer", "local")
    assert "keeps its local changes" in pull()
    assert LOCAL.read_text() == FITS_BOTH


def test_test_inputs_merge():
    elog("library", "add", "a", write("src/both.html", page()), "https://a.example/old", "-L", "central")
    pull("a", "--from", "central")
    elog("library", "add", "a", write("src/mine.html", page(5)), "https://a.example/mine", "-L", "client")
    write("client/wrappers/a/inputs/both.html", page(6))
    write("central/wrappers/a/inputs/both.html", page(7))
    write("central/wrappers/a/inputs/urls.txt", "https://a.example/new\n")
    for name in ("one.html", "one.json"):
        os.remove(f"central/wrappers/a/inputs/{name}")
    assert "both has changed on both sides" in pull()
    assert files_in("client/wrappers/a/inputs") == {
        "both.html": page(6).encode(),
        "mine.html": page(5).encode(),
        "urls.txt": b"https://a.example/mine\nhttps://a.example/new\n",
    }


def test_a_wrapper_of_ones_own_is_not_replaced():
    add("a", write("src/mine.html", page()), rules=FITS_BOTH, folder="client")
    mine = files_in("client/wrappers/a")
    assert "has its own wrapper of that name" in pull("--from", "central", status=1)
    assert (files_in("client/wrappers/a"), pulled()) == (mine, ["a", "b", "c"])


def test_a_removal_on_either_side_is_respected():
    pull("--from", "central")
    shutil.rmtree("central/wrappers/a")
    shutil.rmtree("client/wrappers/b")
    pull()
    assert pulled() == ["a", "c"]
    assert "b is new" in pull("b")


def test_the_source_is_found_again_from_another_folder(monkeypatch):
    pull("a", "--from", "central")
    monkeypatch.chdir("client/wrappers")
    assert elog("library", "pull", "-L", "..") == "a is up to date\n"


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("wrapper.toml", "format = 2", "upgrade Elog"),
        ("a.elog", "item(S, X :-", "a.elog:1"),
        ("a.elog", '@import "../b/b.elog"', "outside the wrapper's folder"),
    ],
)
def test_a_bad_central_version_replaces_nothing(file, text, words):
    pull("--from", "central")
    write(f"central/wrappers/a/{file}", text)
    append("central/wrappers/b/b.elog", "% Next.\n")
    output = pull(status=1)
    assert words in output and "b is updated" in output
    assert LOCAL.read_text() == RULES


def test_a_link_in_the_central_library_is_not_followed(publish_and_pull):
    os.symlink(write("private.html", page()).resolve(), "central/wrappers/a/inputs/link.html")
    assert "symbolic link" in publish_and_pull(status=1)
    assert pulled() == ["b", "c"]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([], "name the central library with --from"),
        (["--from", "nowhere"], "neither a folder nor a git URL"),
        (["--from", "src"], "src is not a library"),
        (["--from", "central", "pairs"], "did you mean `pair`"),
        (["--from", "central", "-L", "central"], "a central library does not pull"),
    ],
)
def test_a_wrong_call_changes_nothing(args, words):
    assert words in pull(*args, status=2)
    assert not Path("client/pulled.json").exists()


def test_a_git_url_that_fails_or_holds_a_password(closed_port):
    assert "git failed" in pull("--from", Path("nowhere").resolve().as_uri(), status=2)
    output = pull("--from", f"http://me:s3cret@127.0.0.1:{closed_port}/x.git", status=2)
    assert "credential helper" in output and "s3cret" not in output


@pytest.mark.parametrize(("text", "words"), [("<<<<<<< HEAD", "is damaged"), ('{"format": 2}', "upgrade Elog")])
def test_a_bad_record_of_pulls_is_refused(text, words):
    write("client/pulled.json", text)
    assert words in pull("--from", "central", status=2)
    assert Path("client/pulled.json").read_text() == text


def test_git_merges_two_histories_and_ignores_local_state():
    def monitor_and_commit(status):
        elog("monitor", "a", "-L", "central", status=status)
        git("add", ".")
        git("commit", "-m", "Monitor")

    git("init", "-b", "main")
    monitor_and_commit(0)
    git("branch", "side")
    monitor_and_commit(0)
    git("switch", "side")
    write(CENTRAL, RULES.replace("//i", "//em"))
    monitor_and_commit(1)
    git("merge", "main", "-m", "Merge")
    assert "Tests with a page: 3," in elog("library", "report", "-L", "central")
    assert not [name for name in git("ls-files").split() if name.startswith(".elog")]
