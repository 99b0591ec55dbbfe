"""Documents reach the rules from wherever pages do."""

import gzip
import io
import json
import pickle
import subprocess
import sys
from types import SimpleNamespace

import pytest
from reportlab.platypus import Table
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

import elog
from elog.engine.page import RawPage
from elog.io.documents import convert
from tests.io.documents.documents import STOCK, pdf, saved, word, word_table, xlsx
from tests.support import COMMAND, command

pytestmark = pytest.mark.slow

RULES = '@model { code+: text } code(S, X) :- root(S), subelem(S, "//tr/td[1]", X).'
CODES = ["007", "018", "204"]
FILES = {
    "csv": "".join(",".join(row) + "\n" for row in STOCK).encode(),
    "docx": word(lambda document: word_table(document, STOCK)),
    "pdf": pdf(Table(STOCK)),
    "xlsx": xlsx(STOCK),
}
PLUGIN = """
import html, elog
registry = elog.Registry()
@registry.converter("text/x-codes", ".codes", b"CODES")
def codes(data):
    return "<table>" + "".join(f"<tr><td>{html.escape(code)}" for code in data.decode().split()[1:])
"""


def run(folder, *args, **options):
    if not (folder / "w.elog").exists():
        (folder / "w.elog").write_text(RULES)
    lines = command("run", "w.elog", *args, cwd=folder, **options).stdout.splitlines()
    return {record["_source"]: record["code"] for record in map(json.loads, lines)}


@pytest.mark.parametrize("kind", FILES)
def test_python(kind, tmp_path, parser):
    wrapper, data = elog.compile(RULES, parser=parser), FILES[kind]
    (tmp_path / f"a.{kind.upper()}.gz").write_bytes(gzip.compress(data))
    (tmp_path / "misnamed.pdf").write_bytes(data)
    response = SimpleNamespace(
        url="https://example.com/get", headers={"Content-Type": "application/octet-stream"}, content=data
    )
    for page in (data, io.BytesIO(data), response, *tmp_path.iterdir()):
        assert wrapper.extract(page).data == {"code": CODES}


def test_a_linked_document():
    wrapper = elog.compile(RULES + ' root(U, D) :- root(S), subelem(S, "//a/@href", U), getDocument(U, D).')
    assert wrapper.extract(
        '<a href="a.pdf">', "https://example.com/", pages={"https://example.com/a.pdf": FILES["pdf"]}
    ).data == {"code": CODES}


def test_find_and_learn(tmp_path):
    assert list(elog.find(FILES["pdf"], "Brass cleat", "Oil lamp")[0].values) == [
        "Brass cleat",
        "Anchor chain",
        "Oil lamp",
    ]
    assert elog.learn([(FILES["xlsx"], {"code": CODES})]).extract(xlsx([*STOCK, ["300", "Oar", "1", "2.00"]])).data == {
        "code": [*CODES, "300"]
    }


@pytest.mark.parametrize(
    "page",
    [
        RawPage(b"<!doctype html><p>Please log in", None, "application/pdf"),
        RawPage(b"<html><p>Please log in", "https://example.com/a.csv"),
        RawPage(b"<p>It starts with %PDF-1.4"),
        RawPage(b"Hello, world\nGoodbye, moon\n"),
        RawPage(b"[[1,2],\n[3,4]]"),
        RawPage(b"a,b\n1,2\n", None, "text/html"),
        RawPage("a,b\n1,2\n"),
    ],
)
def test_pages_stay_pages(page):
    assert convert(page, elog.Limits()) is page


def test_a_folder_gives_its_documents_but_not_the_runs_own_tables(tmp_path):
    for kind, data in FILES.items():
        (tmp_path / f"a.{kind}").write_bytes(data)
    for name in ("known.csv", "~$a.xlsx"):
        (tmp_path / name).write_bytes(FILES["csv"])
    (tmp_path / "w.elog").write_text(RULES + ' @relation known(code) = csv("known.csv").')
    for output in ("earlier.csv", "earlier.xlsx"):
        command("run", "w.elog", ".", "-o", output, cwd=tmp_path)
    with (tmp_path / "now.csv").open("wb") as output:
        assert subprocess.run([*COMMAND, "run", "w.elog", "."], cwd=tmp_path, stdout=output).returncode == 0
    (tmp_path / "now.csv").unlink()
    assert run(tmp_path, ".", "-j2") == {f"./a.{kind}": CODES for kind in FILES}
    (tmp_path / "page.html").write_text("<tr><td>1")
    assert list(run(tmp_path, "*", "known.csv")) == ["a.docx", "a.pdf", "a.xlsx", "page.html", "known.csv"]


def test_an_archive_on_standard_input(tmp_path):
    members = {
        "a": ("application/pdf", FILES["pdf"]),
        "b": ("application/octet-stream", FILES["docx"]),
        "c.csv": ("text/plain", FILES["csv"]),
        "d": ("application/octet-stream", bytes(99)),
    }

    def save(stream):
        writer = WARCWriter(stream)
        for name, (media_type, data) in members.items():
            headers = StatusAndHeaders("200 OK", [("Content-Type", media_type)], "HTTP/1.1")
            writer.write_record(
                writer.create_warc_record(
                    f"https://example.com/{name}", "response", io.BytesIO(data), len(data), http_headers=headers
                )
            )

    assert run(tmp_path, stdin=saved(save)) == {f"https://example.com/{name}": CODES for name in ("a", "b", "c.csv")}


def test_the_command(tmp_path):
    assert b"<td>Brass cleat</td>" in command("convert", "-", stdin=FILES["pdf"]).stdout
    assert b"<td>Rope</td>" in command("convert", "-", "--type", "text/csv", stdin=b"name\nRope\n").stdout
    (tmp_path / "a.pdf").write_bytes(b"nothing of the kind")
    done = command("convert", "a.pdf", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, b"")
    assert done.stderr.startswith(b"elog: a.pdf: this should be a PDF file")


def test_a_plugins_converter_serves_workers_and_the_command(tmp_path):
    (tmp_path / "p.py").write_text(PLUGIN)
    (tmp_path / "a.codes").write_text("list 1 2")
    (tmp_path / "b").write_text("CODES <3>")
    assert run(tmp_path, "a.codes", "b", "-j2", "--plugin", "p.py") == {"a.codes": ["1", "2"], "b": ["<3>"]}
    assert command("convert", "b", "--plugin", "p.py", cwd=tmp_path).stdout == b"<table><tr><td>&lt;3&gt;\n"


@pytest.mark.parametrize(
    ("function", "outcome"), [(bytes.decode, None), (int, "`int` raised ValueError"), (len, "`len` returned int")]
)
def test_a_converter_wins_over_a_built_in_one_and_fails_one_page(function, outcome):
    registry = elog.Registry()
    registry.converter("text/csv")(function)
    result = pickle.loads(pickle.dumps(elog.compile(RULES, registry=registry))).extract(
        RawPage(b"<tr><td>9", None, "Text/CSV; header=absent")
    )
    assert result.problems[0].message.startswith(outcome) if outcome else result.data == {"code": ["9"]}


@pytest.mark.parametrize("marks", [(), ("pdf",), (b"",), (len,)])
def test_a_converter_must_say_what_it_takes(marks):
    with pytest.raises(elog.UsageError, match="media type"):
        elog.Registry().converter(*marks)


def test_the_pdf_library_is_imported_only_for_a_pdf():
    script = (
        f"import elog, sys; elog.compile({RULES!r}).extract({FILES['csv']!r}); sys.exit('pypdfium2' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
