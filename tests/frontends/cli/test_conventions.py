"""Every command keeps to docs/commands.md, "In every command"."""

import os
import pkgutil
import shlex
import subprocess
import sys
from collections import defaultdict
from importlib import import_module
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from elog.frontends.cli import commands, main
from tests.support import COMMAND

CONTEXT = click.Context(main, **main.context_settings)
PAGE = "<ul>" + "".join(f'<li class="lamp"><h3>Lamp {n}</h3><b>${n}.50</b></li>' for n in range(1, 6)) + "</ul>"
FILES = {
    "w.elog": '@import "part.elog"\n@model { name+: text }\n',
    "part.elog": 'name(S, X) :- root(S), subelem(S, "//h3", X).\n',
    "pages/p.html": PAGE,
    "pages/feed.xml": '<?xml version="1.0"?>\n<records><h3>Lamp</h3></records>',
    "a.csv": "id,name,price\n1,Norvik Aero NA-2820,799 EUR\n",
    "b.csv": "id,name,price\n1,Norvik Aero NA2820,749 EUR\n",
    "words.csv": "word,means\nlappy,laptop\n",
    "prices.csv": "product,source,price,currency,date\nAero,You,7,EUR,2025-09-01\n",
    "job.toml": 'name = "j"\n[[source]]\nname = "a"\nwrapper = "w.elog"\nurl = "https://shop.example/"\n',
}


def leaves(group=main, path=()):
    for name in group.list_commands(CONTEXT):
        command = group.get_command(CONTEXT, name)
        if isinstance(command, click.Group):
            yield from leaves(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


LEAVES = dict(leaves())
FLAGS = [(name, flag) for name, command in LEAVES.items() for flag in command.params if isinstance(flag, click.Option)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pages").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)


def elog(line, **settings):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False, **settings)


def test_the_overview_has_every_command_and_imports_none():
    modules = [import_module(f"{commands.__name__}.{found.name}") for found in pkgutil.iter_modules(commands.__path__)]
    defined = {value for module in modules for value in vars(module).values() if isinstance(value, click.Command)}
    inner = {command for group in defined for command in getattr(group, "commands", {}).values()}
    assert main.list_commands(CONTEXT) == sorted(command.name for command in defined - inner)
    script = "import sys; from elog.frontends.cli import main; main(['-h'], standalone_mode=False); print(*sys.modules)"
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "Make a wrapper:\n  suggest " in shown
    assert not {"elog.frontends.cli.commands", "elog.engine.runtime", "lxml"} & set(shown.split())


def test_a_flag_is_spelled_alike_and_explained_everywhere():
    spellings, long_names = defaultdict(set), defaultdict(set)
    for _, flag in FLAGS:
        spellings[flag.opts[-1]].add((*flag.opts, flag.is_flag))
        long_names[flag.opts[0]].add(flag.opts[-1])
    assert {name: found for name, found in {**long_names, **spellings}.items() if len(found) > 1} == {}
    assert not {"--json", "--csv", "--out", "--quiet", "--max"} & spellings.keys()
    assert [(name, flag.name) for name, flag in FLAGS if not (flag.help or "")[:1].isupper()] == []
    unnamed = ("INTEGER", "INTEGER RANGE", "FLOAT", "FLOAT RANGE")
    assert [(name, flag.name) for name, flag in FLAGS if flag.make_metavar(CONTEXT) in unnamed] == []


@pytest.mark.parametrize("name", LEAVES)
def test_help_a_wrong_flag_and_ctrl_c(name, monkeypatch):
    shown = elog(f"{name} -h")
    assert shown.exit_code == 0
    assert [flag.name for owner, flag in FLAGS if owner == name and flag.opts[-1] not in shown.stdout] == []
    if "--timeout" in shown.stdout and "--cache" in shown.stdout:
        assert shown.stdout.index("--help") < shown.stdout.index("Fetching:")

    wrong = elog(f"{name} --zzz")
    assert (wrong.exit_code, wrong.stdout) == (2, "")
    assert wrong.stderr.startswith("elog: no such option") and wrong.stderr.endswith(f"Try `elog {name} --help`.\n")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(LEAVES[name], "parse_args", interrupt)
    assert elog(f"{name} x").exit_code == 130


@pytest.mark.parametrize("name", [name for name, flag in FLAGS if flag.name == "output"])
def test_an_output_that_cannot_be_written_is_refused_first(name):
    for output, reason in ("gone/x", "cannot write gone/x: there is no folder gone"), ("pages", "pages is a folder"):
        refused = elog(f"{name} -o {output}")
        assert refused.exit_code == 2 and refused.stderr.startswith(f"elog: {reason}")


@pytest.mark.parametrize(
    "line",
    [
        "run w.elog pages/p.html -o pages/p.html",
        "run w.elog pages -o pages/p.html",
        "run w.elog pages -o pages/feed.xml",
        "run w.elog 'pages/*.html' -o pages/p.html",
        "run w.elog pages -o part.elog",
        "schema w.elog -o w.elog",
        "compile w.elog -o w.elog",
        "convert a.csv -o a.csv",
        "suggest pages/p.html -o pages/p.html",
        "match a.csv b.csv -o b.csv",
        "match a.csv b.csv --vocabulary words.csv --review words.csv",
        "report grid prices.csv -o prices.csv",
        "report grid prices.csv --vocabulary words.csv -o words.csv",
        "warehouse review a.csv -o a.csv",
        "job export job.toml -o job.toml",
        "search job.toml lamp -o job.toml",
    ],
)
def test_no_output_replaces_an_input(line):
    refused, file = elog(line), line.split()[-1]
    assert refused.exit_code == 2
    assert refused.stderr == f"elog: the output would overwrite {file}, which this command also uses\n"
    assert Path(file).read_text() == FILES[file]


@pytest.mark.parametrize("output", ["pages/out.xml", "pages/out.csv", "pages/out.xlsx", "pages/out.json"])
def test_an_output_beside_the_pages_can_be_written_again(output):
    assert [elog(f"run w.elog pages -o {output}").exit_code for _ in range(2)] == [0, 0]


PRINTING = [
    "run w.elog pages",
    "schema w.elog",
    "convert a.csv",
    "suggest pages/p.html",
    "match a.csv b.csv",
    "report grid prices.csv",
]


@pytest.mark.parametrize("line", PRINTING)
def test_a_file_gets_what_would_be_printed(line):
    printed = elog(line).stdout
    assert printed and elog(f"{line} -o -").stdout == printed and not Path("-").exists()
    assert elog(f"{line} -o out").stdout == "" and Path("out").read_text() == printed.replace("\r\n", "\n")


@pytest.mark.parametrize("line", ["--help", "schema w.elog", "report grid prices.csv", "test w.elog pages"])
def test_a_closed_pipe_ends_a_command_quietly(line):
    reader, writer = os.pipe()
    os.close(reader)
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with open(writer, "wb") as pipe:
        done = subprocess.run([*COMMAND, *line.split()], stdout=pipe, stderr=subprocess.PIPE, env=buffered)
    assert (done.returncode, done.stderr) == (1, b"")


WITH_WRAPPER = ["run % pages", "test % pages", "explain % pages/p.html", "compare % w.elog pages", "repair % pages"]
WITH_WRAPPER += ["companion % pages", "schema %", "compile %", "repl -w %"]


@pytest.mark.parametrize(
    "line",
    [*WITH_WRAPPER, "fmt %", "learn % -o w.ocer", "match % a.csv", "report grid %", "job check %", "search % a"],
)
def test_a_missing_wrapper_sample_table_or_settings_file(line):
    refused = elog(line.replace("%", "lost"))
    assert (refused.exit_code, refused.stderr) == (2, "elog: lost: no such file\n")


@pytest.mark.parametrize("line", WITH_WRAPPER)
def test_a_page_in_place_of_the_wrapper(line):
    refused = elog(line.replace("%", "pages/p.html"))
    assert refused.exit_code == 2 and refused.stderr.startswith("elog: pages/p.html is a page, not a wrapper;")


@pytest.mark.parametrize(
    "line",
    [
        "run w.elog %",
        "test w.elog %",
        "compare w.elog w.elog %",
        "explain w.elog %",
        "convert %",
        "find % a",
        "suggest %",
    ],
)
def test_a_missing_page(line):
    done = elog(line.replace("%", "lost.html"))
    assert done.exit_code == 1 and "no such file" in done.output and "error: lost.html" not in done.output


@pytest.mark.parametrize("line", ["run w.elog -", "explain w.elog - name", "convert -", "find - 'Lamp 1'", "suggest -"])
def test_a_page_from_standard_input(line):
    done = elog(line, input=PAGE)
    assert done.exit_code == 0 and done.stdout
