"""`make install-test`: each extra is installed alone, on each Python, and used for what it is meant.

The quick tests also run with the oldest Python and packages that pyproject.toml allows.

It downloads, so its name keeps it out of `make test`. It installs the last commit, from a wheel and from a git URL.
"""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from http.cookiejar import CookieJar
from pathlib import Path

import pytest
from reportlab.pdfgen.canvas import Canvas

from tests.postgres import new_database
from tests.support import REPO

UV = [sys.executable, "-m", "uv", "--quiet"]
PRODUCTS = "examples/webshop/wrappers/products.elog"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(["git", "clone", "--quiet", REPO, folder / "clone"], check=True)
    subprocess.run([*UV, "build", "--out-dir", folder, folder / "clone"], check=True)
    return next(folder.glob("*.whl"))


class Installed:
    def __init__(self, folder, request):
        self.folder, self.fixture = folder, request.getfixturevalue

    def start(self, *args):
        command = [self.folder / "env/bin/elog", *args]
        return subprocess.Popen(command, cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, *args, stdin=""):
        with self.start(*args) as process:
            output = process.communicate(stdin, timeout=300)[0]
        assert process.returncode == 0, output
        return output

    def query(self, url):
        (self.folder / "q.elog").write_text(
            f'@relation r(n) = sql("{url}", "select 6 * 7 as n") n(S, X) :- root(S), r(X).'
        )
        assert json.loads(self.run("run", "q.elog", "examples/shop/page.html"))["n"] == [42]


def use_core(elog):
    assert "Fifty Useful Knots" in elog.run("run", "examples/shop/shop.elog", "examples/shop/page.html")
    assert "Fifty Useful Knots" in elog.run(
        "repl", "examples/shop/page.html", stdin='?- root(S), subelem(S, "//h3", X).\n'
    )
    (elog.folder / "c.elog").write_text('c(S, X) :- root(S), X = "Wien", isCity(X).')
    assert json.loads(elog.run("run", "c.elog", "examples/shop/page.html"))["c"] == ["Wien"]
    elog.run("learn", "examples/repair/before", "-o", "books.ocer")
    assert json.loads(elog.run("run", "books.ocer", "examples/repair/after/3.html"))["_status"] == "success"
    assert json.loads(elog.run("run", PRODUCTS, f"{elog.fixture('webshop').url}/search?q=lamp"))["product"]


def use_browser(elog):
    assert json.loads(elog.run("run", PRODUCTS, f"{elog.fixture('webshop').url}/deals", "--browser"))["product"]


def use_documents(elog):
    canvas = Canvas(str(elog.folder / "a.pdf"))
    canvas.drawString(72, 720, "Tide tables")
    canvas.save()
    assert "Tide tables" in elog.run("convert", "a.pdf")


def use_sql(elog):
    (elog.folder / "empty.db").touch()
    elog.query("sqlite+pysqlite:///empty.db")


def use_postgres(elog):
    elog.query(new_database(elog.fixture("postgres_server")))


def use_jobs(elog):
    source = f'name = "a"\nwrapper = "{PRODUCTS}"\nurl = "{elog.fixture("webshop").url}/search?q={{query}}"'
    (elog.folder / "job.toml").write_text(f'name = "prices"\n[[source]]\n{source}\n[inputs]\nfile = "in.csv"\n')
    (elog.folder / "in.csv").write_text("query\nlamp\n")
    elog.run("job", "run", "job.toml")
    assert "Lamp" in elog.run("job", "export", "job.toml")


def use_lsp(elog):
    calls = [
        {"id": 1, "method": "initialize", "params": {"capabilities": {}}},
        {"id": 2, "method": "shutdown"},
        {"method": "exit"},
    ]
    bodies = [json.dumps({"jsonrpc": "2.0", **call}) for call in calls]
    assert "hoverProvider" in elog.run("lsp", stdin="".join(f"Content-Length: {len(b)}\r\n\r\n{b}" for b in bodies))


def use_ui(elog):
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(CookieJar())
    )
    with elog.start("serve", "--no-browser") as server:
        try:
            assert b"<title>" in opener.open(server.stdout.readline().strip(), timeout=60).read()
        finally:
            server.terminate()


USES = {name.removeprefix("use_"): use for name, use in dict(globals()).items() if name.startswith("use_")}
FROM_WHEEL = [("wheel", extra) for extra in USES]


@pytest.mark.parametrize("python", os.environ.get("PYTHONS", "python3.11 python3.13").split(), ids=os.path.basename)
@pytest.mark.parametrize(("origin", "extra"), [*FROM_WHEEL, ("git", "core"), ("git", "all")])
def test_an_install_works(origin, extra, python, wheel, tmp_path, request):
    address = wheel.as_uri() if origin == "wheel" else f"git+{REPO.as_uri()}"
    requirement = f"elog{'' if extra == 'core' else f'[{extra}]'} @ {address}"
    subprocess.run([*UV, "venv", "--no-python-downloads", "--python", python, tmp_path / "env"], check=True)
    subprocess.run([*UV, "pip", "install", "--python", tmp_path / "env", requirement], check=True)
    shutil.copytree(REPO / "examples", tmp_path / "examples")
    for use in USES.values() if extra == "all" else [USES[extra]]:
        use(Installed(tmp_path, request))


def oldest_python() -> str:
    """The oldest 3.11 on this machine. On Debian 12 that is the system's own, 3.11.2."""
    listing = subprocess.check_output(
        [sys.executable, "-m", "uv", "python", "list", "3.11", "--only-installed", "--output-format=json"]
    )
    pythons = json.loads(listing)
    assert pythons, "no Python 3.11 is installed"
    return min(pythons, key=lambda python: python["version_parts"]["patch"])["path"]


@pytest.mark.timeout(3600)
def test_the_quick_tests_pass_on_the_lowest_versions(tmp_path: Path) -> None:
    clone, env, lowest = tmp_path / "clone", tmp_path / "env", tmp_path / "lowest.txt"
    subprocess.run(["git", "clone", "--quiet", REPO, clone], check=True)
    # The tools of `dev` have no bounds, so they take the newest versions that fit beside the lowest of the rest.
    resolve = ["pip", "compile", "pyproject.toml", "--extra", "all", "--resolution", "lowest-direct"]
    for command in (
        [*UV, "venv", "--no-python-downloads", "--python", oldest_python(), env],
        [*UV, *resolve, "--python", env, "--output-file", lowest],
        [*UV, "pip", "install", "--python", env, "--constraints", lowest, "--editable", ".[dev]", "--compile-bytecode"],
        [env / "bin/python", "-m", "compileall", "-q", "elog"],
        [env / "bin/pytest", "-q", "--numprocesses", "2", "--dist", "loadfile", "-m", "not services and not slow"],
    ):
        subprocess.run(command, cwd=clone, check=True)
