"""Processor time from typing a rule to its preview on a 1 MB page, against a REPL that would parse the page again."""

import io
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from pages import list_page

from elog.frontends.repl.commands import run_entry
from elog.frontends.repl.screen import Screen
from elog.frontends.repl.session import Session
from elog.frontends.repl.shell import Shell

ROUNDS = 25
RECORDS = 'product(S, X) :- root(_, S), subelem(S, css("article.product"), X).'
ENTRIES = {
    "a rule with one instance": 'heading(S, X) :- root(_, S), subelem(S, "//title", X).',
    "a rule for every record": 'title(S, X) :- product(S), subelem(S, "//h3/a", X).',
    "a query": '?- product(X), not contains(X, css("p.stock")).',
}


def seconds(shell: Shell, entry: str, reopened: Path | None) -> float:
    before, start = shell.session.draft, process_time()
    if reopened:
        shell.session.open(reopened)
    if not run_entry(shell, entry):
        sys.exit(f"failed: {entry}")
    taken = process_time() - start
    shell.session.change(before)
    return taken


def report(page: Path) -> None:
    session = Session()
    shell = Shell(session, Screen(io.StringIO(), io.StringIO(), interactive=True))
    session.open(page)
    run_entry(shell, RECORDS)
    print(f"{page.stat().st_size / 1e6:.2f} MB, {len(session.instances('product').rows)} records, best of {ROUNDS}")
    for name, entry in ENTRIES.items():
        rounds = [(seconds(shell, entry, None), seconds(shell, entry, page)) for _ in range(ROUNDS)]
        kept, parsed = map(min, zip(*rounds, strict=True))
        print(f"  {name:26} {kept * 1000:6.1f} ms, {kept / parsed:.2f} of the {parsed * 1000:.1f} ms with a new parse")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        path = Path(folder, "page.html")
        path.write_text(list_page(0, records=1750), encoding="utf-8")
        report(path)
