"""Each kind of input at any size. A maker writes its files into the working folder, and returns the command."""

import contextlib
import gzip
import io
import json
import shutil
import sqlite3
from collections.abc import Callable, Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import docx
import openpyxl
from contenders import LIST_XPATH
from large_pages import labels
from market import write_offers
from pages import URL, list_page
from reportlab.platypus import PageBreak, SimpleDocTemplate, Table

from elog.frontends.cli import main

Maker = Callable[[int], str]
KINDS: dict[str, tuple[int, Maker]] = {}
_ROWS = '@model { row+ { cell+: text } } row(S, X) :- root(S), subelem(S, "//tr[td]", X).'
_ROWS += 'cell(S, X) :- row(S), subelem(S, "td", X).'


def kind(name: str, usual: int) -> Callable[[Maker], Maker]:
    return lambda make: KINDS.setdefault(name, (usual, make))[1]


def write(name: str, content: str | Iterable[str]) -> None:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else "\n".join(content), encoding="utf-8")


def elog(command: str) -> None:
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())), contextlib.redirect_stderr(io.StringIO()):
        try:
            main(command.split())
        except SystemExit as stop:
            assert not stop.code, command


def stock(count: int) -> list[list[str]]:
    rows = ([f"C{n}", f"Brass cleat {n}", str(n % 97), f"{n % 500}.50"] for n in range(count))
    return [["Code", "Item", "Qty", "Price"], *rows]


def workbook(count: int) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in stock(count):
        sheet.append(row)
    book.save("stock.xlsx")


def samples(count: int, folder: str = "samples") -> None:
    for n in range(count):
        write(f"{folder}/{n}.html", page := list_page(n, 12))
        write(f"{folder}/{n}.json", json.dumps(labels(page)))


def wide(count: int) -> list[str]:
    """A wrapper with a rule for each of its fields, and their page."""
    write("page.html", (f"<dl><dt>Name {n}</dt><dd>Value {n}</dd></dl>" for n in range(count)))
    rule = """f{0}(S, X) :- root(S), subelem(S, "//dd", X), before(S, X, "//dt[.='Name {0}']", 0, 0)."""
    rules = ["@model { " + " ".join(f"f{n}: text" for n in range(count)) + " }", *map(rule.format, range(count))]
    write("wide.elog", rules)
    return rules


def on_wide(command: str) -> Maker:
    def make(count: int) -> str:
        wide(count)
        return command

    return make


kind("rules and fields, run", 50)(on_wide("run wide.elog page.html"))
kind("rules and fields, checked", 50)(on_wide("check wide.elog"))
kind("rules and fields, formatted", 50)(on_wide("fmt wide.elog"))
kind("rules and fields, explained", 50)(on_wide("explain wide.elog page.html"))


@kind("rules typed into the REPL", 30)
def typed(count: int) -> str:
    write("stdin", wide(count)[1:])
    return "repl page.html"


@kind("imported files", 10)
def imports(count: int) -> str:
    model, *rules = wide(count)
    for n, rule in enumerate(rules):
        write(f"{n}.elog", rule)
    write("wide.elog", [model, *(f'@import "{n}.elog"' for n in range(count))])
    return "run wide.elog page.html"


def joined(relation: str, count: int) -> str:
    write("page.html", (f"<p>C{n}</p>" for n in range(0, count, count // 100)))
    rule = 'item(S, X) :- root(S), subelem(S, "//p", P), stock(text(P), X).'
    write("join.elog", ["@model { item+: text }", relation, rule])
    return "run join.elog page.html"


@kind("facts in a wrapper", 1000)
def facts(count: int) -> str:
    return joined("\n".join(f'stock("{code}", "{item}").' for code, item, *_ in stock(count)), count)


@kind("rows of a CSV relation", 20_000)
def csv_relation(count: int) -> str:
    write("stock.csv", map(",".join, stock(count)))
    return joined('@relation stock(code, item) = csv("stock.csv")', count)


@kind("rows of an XLSX relation", 10_000)
def xlsx_relation(count: int) -> str:
    workbook(count)
    return joined("@relation stock(code, item)", count) + " --relation stock=stock.xlsx"


@kind("rows of an SQL relation", 20_000)
def sql_relation(count: int) -> str:
    with sqlite3.connect("stock.db") as database:
        database.execute("create table stock (code, item, qty, price)")
        database.executemany("insert into stock values (?, ?, ?, ?)", stock(count))
    return joined('@relation stock(code, item) = sql("stock.db", "select code, item from stock")', count)


def on_folder(flags: str) -> Maker:
    def make(count: int) -> str:
        write("list.elog", LIST_XPATH)
        for n in range(count):
            write(f"pages/{n}.html", list_page(n))
        return f"run list.elog pages --base-url {URL} {flags}"

    return make


for _format in ("json", "csv", "xml", "xlsx"):
    kind(f"pages of a folder, to {_format.upper()}", 200)(on_folder(f"-o out.{_format}"))


@kind("pages of a WARC file", 200)
def archive(count: int) -> str:
    write("list.elog", LIST_XPATH)
    with open("pages.warc.gz", "wb") as file:
        for n in range(count):
            body = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n" + list_page(n).encode()
            head = f"WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: {URL}{n}\r\nContent-Length: {len(body)}"
            file.write(gzip.compress(head.encode() + b"\r\n\r\n" + body + b"\r\n\r\n", 1))
    return "run list.elog pages.warc.gz"


@kind("pages with page.json, tested", 50)
def tested(count: int) -> str:
    elog(command := on_folder("")(count).replace("run", "test", 1) + " --update")
    return command.removesuffix(" --update")


@kind("pages of a folder, by XPath 3", 50)
def by_xpath_3(count: int) -> str:
    command = on_folder("")(count)
    write("list.elog", """@model { name+: text } name(S, X) :- root(S), subelem(S, "//h3[matches(., 'a')]", X).""")
    return command


class Shop(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(gzip.compress(list_page(len(self.path)).encode(), 1))

    def log_message(self, *_: object) -> None:
        pass


@kind("URLs", 200)
def urls(count: int) -> str:
    write("list.elog", LIST_XPATH)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Shop)
    Thread(target=server.serve_forever, daemon=True).start()
    return "run list.elog --delay 0 " + " ".join(f"http://127.0.0.1:{server.server_port}/{n}" for n in range(count))


@kind("entries of an XML file", 5000)
def sitemap(count: int) -> str:
    entries = "".join(f"<url><loc>{URL}{n}</loc></url>" for n in range(count))
    write(
        "map.xml",
        f'<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>',
    )
    write("map.elog", '@model { link+: url } link(S, X) :- root(S), subelem(S, "//loc", X).')
    return "run map.elog map.xml"


@kind("entries of a JSON file", 5000)
def json_items(count: int) -> str:
    write("items.json", json.dumps({"items": [{"code": code, "item": item} for code, item, *_ in stock(count)]}))
    rules = 'item(S, X) :- root(S), json(S, "items[*]", X). code(S, X) :- item(S), json(S, "code", X).'
    write("items.elog", ["@model { item+ { code: text } }", rules])
    return "run items.elog items.json"


def on_rows(document: str) -> str:
    write("rows.elog", _ROWS)
    return f"run rows.elog {document}"


@kind("rows of a CSV document", 5000)
def csv_document(count: int) -> str:
    write("stock.csv", map(",".join, stock(count)))
    return on_rows("stock.csv")


@kind("rows of an XLSX document", 5000)
def xlsx_document(count: int) -> str:
    workbook(count)
    return on_rows("stock.xlsx")


@kind("rows of a DOCX document", 1000)
def word_document(count: int) -> str:
    document = docx.Document()
    table = document.add_table(0, 4)
    for row in stock(count):
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    document.save("stock.docx")
    return on_rows("stock.docx")


@kind("pages of a PDF document", 20)
def pdf_document(count: int) -> str:
    SimpleDocTemplate("stock.pdf").build([part for _ in range(count) for part in (Table(stock(30)), PageBreak())])
    return on_rows("stock.pdf")


@kind("documents of a folder", 30)
def documents(count: int) -> str:
    xlsx_document(100)
    word_document(100)
    pdf_document(2)
    Path("files").mkdir()
    for n in range(count):
        suffix = ("xlsx", "docx", "pdf")[n % 3]
        shutil.copy(f"stock.{suffix}", f"files/{n}.{suffix}")
    return on_rows("files")


@kind("samples, learned", 3)
def learning(count: int) -> str:
    samples(count)
    return "learn samples -o list.ocer"


@kind("fields, learned", 8)
def learning_fields(count: int) -> str:
    for page in range(3):
        values = {f"f{n}": f"Value {page}x{n}" for n in range(count)}
        write(
            f"samples/{page}.html", (f"<dl><dt>Name {name}</dt><dd>{text}</dd></dl>" for name, text in values.items())
        )
        write(f"samples/{page}.json", json.dumps(values))
    return "learn samples -o wide.ocer"


def changed_page(seed: int) -> str:
    return list_page(seed, 12).replace('"price"', '"cost"').replace("h3", "h2")


@kind("pages of a folder, by a learned wrapper", 200)
def learned(count: int) -> str:
    elog(learning(3))
    return on_folder("")(count).replace("list.elog", "list.ocer")


@kind("pages of a folder, recovered", 20)
def recovering(count: int) -> str:
    elog(learning(3))
    for n in range(count):
        write(f"pages/{n}.html", changed_page(n))
    return "run list.ocer pages"


@kind("samples in an .ocer file, repaired", 3)
def repairing(count: int) -> str:
    elog(learning(count))
    write("changed.html", changed_page(99))
    return "repair list.ocer changed.html"


@kind("wrappers of a library, monitored", 20)
def monitoring(count: int) -> str:
    elog("library init")
    elog(learning(2))
    for n in range(count):
        elog(f"library add list.ocer samples --name site{n}")
    return "monitor"


def sources(count: int) -> list[str]:
    write("list.elog", LIST_XPATH)
    source = '[[source]]\nname = "s{0}"\nwrapper = "list.elog"\nurl = "https://s{0}.example/?q={{q}}"'
    return list(map(source.format, range(count)))


@kind("sources of a job, checked", 20)
def job_sources(count: int) -> str:
    write("job.toml", ['name = "prices"', *sources(count), "[inputs]", 'product = { q = ["lamp", "saw"] }'])
    return "job check job.toml"


@kind("input rows of a job, checked", 20_000)
def job_inputs(count: int) -> str:
    write("job.toml", ['name = "prices"', *sources(1), "[inputs]", 'file = "queries.csv"'])
    write("queries.csv", ["q", *(f"lamp {n}" for n in range(count))])
    return "job check job.toml"


@kind("sources and words of a search, planned", 10)
def searching(count: int) -> str:
    write("shops.toml", sources(count))
    return f"search shops.toml --plan ({')('.join(f'word{n}' for n in range(count))})"


@kind("words of a vocabulary, matched", 500)
def vocabulary(count: int) -> str:
    write("words.csv", ["word,means", *(f"word{n} x,means{n}" for n in range(count))])
    return " ".join(map(str, write_offers(Path(), 1000))) + " --vocabulary words.csv"
