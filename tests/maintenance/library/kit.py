"""Small wrappers and pages, and the command run in this process."""

import json
from pathlib import Path

from click.testing import CliRunner

from elog.frontends.cli import main
from elog.maintenance.library.folder import Library

RULES = """\
@model { item+ { name: text  size: int  note?: text } }
item(S, X) :- root(S), subelem(S, "//li", X).
name(S, X) :- item(S), subelem(S, "//b", X).
size(S, X) :- item(S), subelem(S, "//i", X).
note(S, X) :- item(S), subelem(S, "//u", X).
"""
QUICK = "\n[fetch]\ntimeout = 5\nretries = 0\n"


def page(count=4, sizeless=0, size="i", note=False):
    rows = (
        f"<li><b>Item {n}</b>{f'<{size}>{n}</{size}>' * (n >= sizeless)}{'<u>new</u>' * note}</li>"
        for n in range(count)
    )
    return f"<html><title>Items</title><ul>{''.join(rows)}</ul></html>"


def labels(count=4):
    return {"item": [{"name": f"Item {n}", "size": n} for n in range(count)]}


def write(name, text, labelled=None):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    if labelled is not None:
        path.with_suffix(".json").write_text(json.dumps(labelled, default=float), encoding="utf-8")
    return path


def append(name, text):
    with open(name, "a", encoding="utf-8") as file:
        file.write(text)


def elog(*args, status=0):
    done = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def init(folder=".", role="client"):
    elog("library", "init", folder, "--role", role)
    append(Path(folder, "library.toml"), QUICK)


def add(name, *inputs, rules=RULES, folder="."):
    return elog("library", "add", write(f"src/{name}.elog", rules), *inputs, "-L", folder)


def last(name, folder="."):
    return Library(Path(folder)).history.latest(name)


def verdict(name, folder="."):
    health = last(name, folder)
    return health.status, health.state


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }
