"""Explanations as users meet them: in results, on the command line and in notebooks."""

import io
import json
import pickle
import subprocess
import sys

import lxml.html
import pytest
from rich.console import Console

import elog
from tests.support import REPO, command

pytestmark = pytest.mark.slow

SHOP = REPO / "examples/shop"
RULES = '@model { v: int } v(S, X) :- root(_, S), subelem(S, css("b.price"), X).'


def test_a_failure_carries_its_reason_also_through_pickling():
    result = elog.compile(RULES).extract("<b class=prices>1</b>")
    (problem,) = result.to_dict()["_problems"]
    assert problem["why"].endswith('selects nothing at `.price`; did you mean css("b.prices")?')
    assert pickle.loads(pickle.dumps(result)).to_json() == result.to_json()
    assert result._traced is None


def test_a_wrong_value_says_where_it_came_from():
    (problem,) = elog.compile(RULES).extract("\n<b class=price>free</b>").to_dict()["_problems"]
    assert problem["why"].endswith(':1 gives <b class="price"> "free" at page line 2')


def test_reasons_are_worked_out_lazily_once_and_never_raise():
    calls, registry = [], elog.Registry()

    @registry.predicate
    def flaky(text):
        calls.append(text)
        if len(calls) > 1:
            raise RuntimeError("not again")
        return False

    result = elog.compile(RULES.replace("X).", "X), flaky(X)."), registry=registry).extract("<b class=price>1</b>")
    assert len(calls) == 1
    assert (
        result.to_dict()["_problems"]
        == result.to_dict()["_problems"]
        == [{"code": "missing", "field": "v", "message": "nothing found"}]
    )
    assert len(calls) == 2


def test_a_successful_run_never_loads_the_explainer():
    script = f"import elog, sys; elog.compile({RULES!r}).extract('<b class=price>1').to_json(); sys.exit('elog.wrappers.explain' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_page_text_steers_no_terminal():
    result = elog.compile(RULES.replace("int", "text")).extract("<b class=price>\x1b[2J[red]a[/red]\x9b</b>")
    answer, console = result.why("v"), Console(file=io.StringIO(), width=200)
    console.print(answer)
    assert isinstance(answer, elog.Explanation)
    assert console.file.getvalue() == f"{answer}\n"
    assert "[red]a[/red]" in str(answer) and not {"\x1b", "\x9b"} & set(str(answer))


def test_a_notebook_gets_a_capped_and_escaped_table():
    rules = '@model { row+ { v: text  w: text } } row(S, X) :- root(_, S), subelem(S, "//li", X). v(S, S) :- row(S). w(S, X) :- row(S), subelem(S, "b", X).'
    tree = lxml.html.fromstring(elog.compile(rules).extract("<li>&lt;script>x&lt;/script>" * 60)._repr_html_())
    assert tree.xpath("//th/text()") == ["v", "w"]
    assert tree.xpath("//td[1]/text()") == ["<script>x</script>"] * 50
    assert not tree.xpath("//script")
    assert all(part in tree.text_content() for part in ("failure", "50 of 60 rows", "and 50 more", "selects nothing"))


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        ([], "the data meets the model"),
        (["book[0].price"], "book[0].price is <td>"),
        (["book", "--why-not"], "book has 2 instances"),
        (["price", "--text", "£2.50"], '"£2.50" is no `price`'),
        (["--plan"], "6 rules in 6 strata"),
    ],
)
def test_the_command(arguments, start):
    done = command("explain", "shop.elog", "page.html", *arguments, cwd=SHOP)
    assert (done.returncode, done.stdout.decode()[: len(start)]) == (0, start)


def test_the_command_explains_each_problem_as_json(tmp_path):
    (tmp_path / "w.elog").write_text(
        RULES.replace("v: int", "v: int  w: int") + '\nw(S, X) :- root(_, S), subelem(S, "//i", X).'
    )
    answer = json.loads(
        command("explain", "w.elog", "-", "--format", "json", stdin=b"<i>1</i><i>2</i>", cwd=tmp_path).stdout
    )
    assert answer["culprit"] == {"file": "w.elog", "line": 1, "column": 50, "text": 'subelem(S, css("b.price"), X)'}
    assert answer["lines"][-1]["text"].startswith("w: 2 matches for a single field")


@pytest.mark.parametrize(
    ("arguments", "status", "said"), [(["page.html", "prise"], 2, "`price`"), (["none.html"], 1, "none.html")]
)
def test_the_command_refuses(arguments, status, said):
    done = command("explain", "shop.elog", *arguments, cwd=SHOP)
    assert done.returncode == status and said in done.stderr.decode()


@pytest.mark.parametrize("format_", ["json", "xml", "csv"])
def test_a_run_writes_the_reason(tmp_path, format_):
    (tmp_path / "w.elog").write_text(RULES)
    done = command("run", "w.elog", "-", "--format", format_, stdin=b"<b class=prices>1</b>", cwd=tmp_path)
    assert b"b.prices" in done.stdout and b"b.prices" in done.stderr
