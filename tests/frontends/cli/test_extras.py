"""Without an extra, a command says which to install; and what is imported is declared."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

from tests.support import REPO

pytestmark = pytest.mark.slow
OF_EXTRAS = "alembic cronsim dask distributed lsprotocol playwright psycopg pygls pypdfium2 sqlalchemy starlette tomlkit tzlocal uvicorn"
RELATION = '@relation r(a) = sql("%s", "select 1")\na(S, X) :- root(S), r(X).'
FILES = {
    "p.html": "<h1>A",
    "w.elog": 'a(S, X) :- root(S), subelem(S, "//h1", X).',
    "sql.elog": RELATION % "sqlite+pysqlite:///x.db",
    "postgres.elog": RELATION % "postgresql://db.example/x",
    "x.pdf": "%PDF-1.4\n",
    "a.csv": "name,price\nLamp,€12.50\n",
}


@pytest.mark.parametrize(
    ("line", "missing", "extra"),
    [
        ("convert x.pdf", OF_EXTRAS, "documents"),
        ("run w.elog SHOP/products --browser", OF_EXTRAS, "browser"),
        ("run sql.elog p.html", OF_EXTRAS, "sql"),
        ("run postgres.elog p.html", OF_EXTRAS, "postgres"),
        ("run postgres.elog p.html", "psycopg", "postgres"),
        ("lsp", OF_EXTRAS, "lsp"),
        ("serve", OF_EXTRAS, "ui"),
        ("job check job.toml", OF_EXTRAS, "jobs"),
        ("warehouse load m.db a.csv", OF_EXTRAS, "jobs"),
    ],
    ids=lambda value: "none" if value == OF_EXTRAS else value,
)
def test_a_command_names_the_extra_that_it_lacks(line, missing, extra, tmp_path, webshop):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({missing.split()})); from elog.frontends.cli import main; main()"
    )
    arguments = line.replace("SHOP", webshop.url).split()
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode and f'pip install ".[{extra}]"' in done.stderr and "Traceback" not in done.stderr


def normal(name):
    return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")


def test_every_imported_library_is_declared():
    settings = tomllib.loads((REPO / "pyproject.toml").read_text())
    project, for_building = settings["project"], settings["build-system"]["requires"]
    extras = [names for extra, names in project["optional-dependencies"].items() if extra not in ("dev", "bench")]
    declared = {normal(name) for names in (project["dependencies"], for_building, *extras) for name in names}
    declared |= {"dask", "lsprotocol"}  # distributed and pygls each pin their own version of these
    imported = set()
    for file in (REPO / "elog").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    imported.discard("compression")  # in the standard library from Python 3.14
    origins, libraries = packages_distributions(), imported - sys.stdlib_module_names - {"elog"}
    assert {name for name in libraries if not declared & set(map(normal, origins.get(name, [name])))} == set()
