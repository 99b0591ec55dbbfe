import csv
import gzip
import io
import json
import os
import pty
import subprocess

import openpyxl
import pytest
from click.testing import CliRunner
from lxml import etree
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from elog.frontends.cli.commands.run import run_command
from elog.wrappers import batch
from tests.support import COMMAND, command

RULES = """@model { item+ { name: text  link?: url } }
item(S, X) :- root(S), subelem(S, "//li", X).
name(S, S) :- item(S).
link(S, X) :- item(S), subelem(S, "a/@href", X).
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "w.elog").write_text(RULES)
    (tmp_path / "pages").mkdir()
    for number in range(1, 13):
        (tmp_path / f"pages/{number}.html").write_text(f"<li><a href=x>n{number}</a>")
    return tmp_path


def run(folder, *args, **options):
    done = command("run", "w.elog", *args, cwd=folder, **options)
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()], done.stderr.decode()


def names(records):
    return [item["name"] for record in records for item in record["item"]]


def test_one_line_an_input(folder):
    assert run(folder, "pages/1.html", "--base-url", "https://a.example/b/", "--no-recover") == (
        0,
        [{"item": [{"name": "n1", "link": "https://a.example/b/x"}], "_source": "pages/1.html", "_status": "success"}],
        "",
    )


def test_folders_globs_gzip_warc_and_standard_input(folder):
    (folder / "z.html.gz").write_bytes(gzip.compress(b"<li>zipped"))
    with (folder / "site.warc.gz").open("wb") as file:
        writer, headers = WARCWriter(file), StatusAndHeaders("200 OK", [("Content-Type", "text/html")], "HTTP/1.1")
        body = io.BytesIO(b"<li><a href=x>archived</a>")
        writer.write_record(writer.create_warc_record("https://a.example/", "response", body, http_headers=headers))
    status, records, _ = run(folder, "pages", "pages/1?.html", "z.html.gz", "-", "site.warc.gz", stdin=b"<li>piped")
    assert (status, names(records)[10:]) == (0, ["n11", "n12", "n10", "n11", "n12", "zipped", "piped", "archived"])
    assert records[-1]["item"][0]["link"] == "https://a.example/x"


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_bad_input_fails_alone_and_order_is_kept(folder, jobs):
    (folder / "empty.html").touch()
    (folder / "other.html").write_text("<p>no list")
    status, records, messages = run(folder, "-j", jobs, "empty.html", "gone.html", "other.html", "pages")
    assert (status, [record["_status"] for record in records[:4]]) == (1, ["error", "error", "failure", "success"])
    assert names(records) == [f"n{number}" for number in range(1, 13)]
    assert "empty.html: error: the page is empty" in messages
    assert "15 inputs: 2 error, 1 failure, 12 success" in messages


def test_a_worker_that_dies_costs_one_input(folder):
    plugin = (
        "import os, elog\nr = elog.Registry()\n@r.predicate\ndef safe(text):\n    return text != 'n5' or os._exit(9)\n"
    )
    (folder / "plugin.py").write_text(plugin)
    (folder / "w.elog").write_text(RULES.replace('"//li", X)', '"//li", X), safe(X)'))
    status, records, _ = run(folder, "pages", "-j", 2, "--plugin", "plugin.py")
    assert (status, [record["_status"] for record in records]) == (1, ["success"] * 4 + ["error"] + ["success"] * 7)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["run", "gone.elog", "pages"], "gone.elog"),
        (["run", "bad.elog", "pages"], "bad.elog:1:9: error[unknown-predicate]"),
        (["run", "w.elog", "pages", "--param", "x=1"], "no parameter `x`"),
        (["run", "w.elog", "pages", "--base-url", "a.example"], "absolute"),
        (["run", "w.elog", "pages", "--plugin", "gone.py"], "plugin"),
        (["run", "w.elog", "pages", "--max-facts", "0"], "above 0"),
        (["run", "w.elog", "pages/1.html", "-o", "pages/1.html"], "overwrite"),
        (["run", "w.elog", "pages", "--headed"], "need --browser"),
        (["run", "w.elog", "pages", "-o", "gone/out.csv"], "gone/out.csv"),
    ],
)
def test_a_wrong_call_exits_with_2(folder, args, words):
    (folder / "bad.elog").write_text("p(X) :- q(X).")
    done = command(*args, cwd=folder)
    assert (done.returncode, done.stdout) == (2, b"")
    assert words in done.stderr.decode()


def test_formats_keep_text_as_text(folder):
    def output(format):
        return command("run", "w.elog", "--format", format, cwd=folder, stdin=b"<li>=1+&lt;b&gt;").stdout

    assert next(csv.DictReader(io.StringIO(output("csv").decode())))["name"] == "'=1+<b>"
    cell = openpyxl.load_workbook(io.BytesIO(output("xlsx"))).active["A2"]
    assert (cell.value, cell.data_type) == ("=1+<b>", "s")
    document = etree.fromstring(output("xml"))
    assert document.findtext(".//name") == "=1+<b>"
    etree.XMLSchema(etree.fromstring(command("schema", "w.elog", "--format", "xml", cwd=folder).stdout)).assertValid(
        document
    )


def test_a_database_s_url_as_a_relation_is_refused_without_showing_it(tmp_path):
    (tmp_path / "w.elog").write_text("@relation r(a) a(S, X) :- root(S), r(X).")
    done = command("run", "w.elog", "-", "--relation", "r=postgresql://ann:secret@db.example/x", cwd=tmp_path)
    assert done.returncode == 2 and b"sql(" in done.stderr and b"secret" not in done.stderr


def test_parameters_relations_and_saved_pages(folder):
    (folder / "skip.csv").write_text("name\nn2\n")
    (folder / "w.elog").write_text(
        """@param last: int  @relation skip(name)  @model { item*: text }
        item(X) :- label(X, li), not skip(X).
        root(U, D) :- label(X, li), N = replace(X, "n", ""), N < $last, U = concat(N + 1, ".html"), getDocument(U, D)."""
    )
    flags = ["--param", "last=4", "--relation", "skip=skip.csv", "--pages", "pages"]
    assert run(folder, "pages/1.html", *flags)[1][0]["item"] == ["n1", "n3", "n4"]


def on_terminal(folder, stream):
    leader, follower = pty.openpty()
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: follower}
    process = subprocess.Popen(
        [*COMMAND, "run", "w.elog", "pages"], cwd=folder, env=os.environ | {"TERM": "xterm"}, **streams
    )
    os.close(follower)
    shown = b""
    try:
        while chunk := os.read(leader, 4096):
            shown += chunk
    except OSError:  # how Linux ends a terminal's output
        pass
    os.close(leader)
    assert process.wait() == 0
    return shown.decode()


def test_a_person_is_told_where_to_look_if_nothing_is_extracted(folder):
    assert "nothing was extracted" not in on_terminal(folder, "stderr")
    (folder / "w.elog").write_text('name(S, X) :- root(S), subelem(S, "li.item", X).')
    assert "`elog explain w.elog PAGE`" in on_terminal(folder, "stderr")


def test_a_terminal_gets_indented_json_or_a_progress_bar(folder):
    assert '\n  "item": [' in on_terminal(folder, "stdout")
    assert "12/12" in on_terminal(folder, "stderr")


def test_a_closed_pipe_is_no_error_message(folder):
    process = subprocess.Popen(
        [*COMMAND, "run", "w.elog", *["pages"] * 200], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    assert b"n1" in process.stdout.readline()
    process.stdout.close()
    with process.stderr:
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.parametrize(("flags", "pools"), [([], [3]), (["-j", "1"], []), (["--plugin", "plugin.py"], [])], ids=str)
def test_a_long_run_spreads_over_the_cores_unless_that_could_change_it(folder, monkeypatch, flags, pools):
    (folder / "plugin.py").write_text("import elog\nr = elog.Registry()\n")
    started, pool = [], batch._pool
    monkeypatch.setattr(batch, "_SECONDS_ALONE", 0)
    monkeypatch.setattr(batch, "_cores", lambda: 3)
    monkeypatch.setattr(batch, "_pool", lambda size, prepare: started.append(size) or pool(size, prepare))
    monkeypatch.chdir(folder)
    result = CliRunner().invoke(run_command, ["w.elog", "pages", *flags])
    assert names(map(json.loads, result.stdout.splitlines())) == [f"n{number}" for number in range(1, 13)]
    assert started == pools
