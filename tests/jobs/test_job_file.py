"""Faults, inputs and mappings: all that happens before a page is fetched."""

import sqlite3
import subprocess
import sys
import tomllib
import tracemalloc
from contextlib import closing
from itertools import islice
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import elog
from elog import jobs
from elog.io.settings import SettingsTable
from elog.jobs.inputs import MOST_TUPLES, open_inputs
from elog.jobs.job import prepare
from elog.wrappers.sites.params import Template
from tests.jobs.helpers import ITEM, job_command
from tests.support import command

HEAD = 'name = "prices"\n[[source]]\nname = "shop"\nwrapper = "item.elog"\n'
URL = 'url = "http://127.0.0.1:1/?q={query}"\n'
INPUTS = '[inputs]\nfile = "queries.csv"\n'
SOUND = HEAD + URL + INPUTS  # seven lines


@pytest.fixture(autouse=True)
def files(scratch):
    Path("item.elog").write_text(ITEM)
    Path("queries.csv").write_text("query,Price Range\nlamp,10-20\n")


def prepared(text):
    return prepare(jobs.read_job("job.toml", text))


def urls(text):
    ready = prepared(text)
    return [ready.sources[name].adapter.request(row)[0].partition("?")[2] for name, row in ready.tuples()]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('name = "prices"', "job.toml: `source` is missing"),
        ('name = "../up"', ":1: `name` must be up to 60 letters"),
        ("format = 2", "has format 2, and this Elog reads format 1"),
        ('name = "a"\n[source]\nname = "b"', ":2: `source` must be a list of tables"),
        (HEAD + INPUTS, ":2: `source[0].url` is missing"),
        (HEAD + URL + "dealy = 1", ":6: `source[0].dealy` is not a setting; did you mean `delay`?"),
        (HEAD + URL + "delay = -1", ":6: `source[0].delay` cannot be used: delay must be a number of seconds"),
        (HEAD + URL + 'auth = "me:hunter2"', ":6: `source[0].auth` is a secret"),
        (HEAD + URL + 'auth_env = "NOT_SET_AT_ALL"', ":6: `source[0].auth_env` names the environment variable"),
        (HEAD + 'url = "http://me:hunter2@127.0.0.1/"', ":5: `source[0].url` must be a valid URL"),
        (HEAD + 'url = "http://127.0.0.1/{q"', ":5: `source[0].url` has a stray brace"),
        (HEAD + URL, ":5: `source[0].url` needs `query`, which is not among the inputs"),
        (SOUND.replace("{query}", "{quary}"), ":7: `inputs.file` cannot be used: queries.csv:1: the header has no column 'quary'"),
        (SOUND.replace("item.elog", "lost.elog"), ":4: `source[0].wrapper` cannot be used: lost.elog: no such file"),
        (HEAD + URL + 'params = { qeury = "x" }', ":6: `source[0].params.qeury` is neither in the URL nor a @param"),
        (HEAD + URL + 'when = "colour:red"\n' + INPUTS, ":6: `source[0].when` asks for the unknown field `colour`"),
        (HEAD + URL + "resources = { gpu = 1 }\n" + INPUTS, ":6: `source[0].resources.gpu` is more than a worker has"),
        (SOUND + '[[source]]\nname = "shop"', ":9: `source[1].name` is that of an earlier source"),
        (SOUND + "product = { n = [] }", ":8: `inputs.product.n` must be a list of values"),
        (SOUND + "[inputs.product]\na = { from = 1, to = 99999 }\nb = { from = 1, to = 99999 }", "more than 100,000,000"),
        (SOUND + '[plan]\ncycle = "soon"', ":9: `plan.cycle` must be a time"),
        (SOUND + "[plan]\ncycle = nan", ":9: `plan.cycle` must be a time"),
        (SOUND + "[plan]\nworkers = [4, 2]", ":9: `plan.workers` must be a number or a range"),
        (SOUND + '[plan]\nschedule = "61 * * * *"', ":9: `plan.schedule` must be a cron line"),
        (SOUND + '[plan]\nschedule = "@daily"\ntimezone = "../Mars"', ":10: `plan.timezone` must name a known zone"),
        (SOUND + '[cluster]\naddress = "tls://127.0.0.1:1"', ":8: `cluster.tls` is missing"),
        (SOUND + '[cluster]\naddress = "tls://127.0.0.1:1"\ntls = { ca = "no.pem", cert = "no.pem" }', ":10: `cluster.tls.ca` names a file that is not there"),
        (SOUND + '[cluster]\nclass = "no_such.Cluster"', ":9: `cluster.class` cannot be imported"),
        (HEAD + URL + 'cookies_env = { id = "no_proxy" }', ":6: `source[0].cookies_env.id` must be the name of an environment variable"),
        (HEAD + URL + 'headers_env = { Key = "PATH" }\n' + INPUTS + '[cluster]\naddress = "far.example:1"', ":10: `cluster.address` must use tls://"),
        (SOUND + '[[table]]\nname = "elog_runs"', ":9: `table[0].name` must be up to 56 small letters"),
        (SOUND + '[[table]]\nname = "t"\nwhere = "price:<"', ":10: `table[0].where` cannot be used: the query, at character 7"),
        (SOUND + '[[table]]\nname = "t"\ncolumns = { a = "{prize}" }', ":10: `table[0].columns.a` uses the unknown field `prize`; did you mean `price`?"),
        (SOUND + '[[table]]\nname = "t"\ncolumns = { a = "price" }', "put braces around it"),
        (SOUND + '[[deliver]]\nfile = "queries.csv"', ":9: `deliver[0].file` would overwrite a file that the job reads"),
        (SOUND + '[[deliver]]\nfile = "a.csv"\ntable = "offers"', ":10: `deliver[0].table` names no table of this job"),
        (SOUND + '[[deliver]]\nwebhook = "http://127.0.0.1:1/hunter2"', ":9: `deliver[0].webhook` is a secret"),
        (SOUND + '[monitor]\nlibrary = "nowhere"', ":9: `monitor.library` cannot be used"),
    ],
    ids=lambda value: value[-30:] if "\n" not in value else "",
)  # fmt: skip
def test_a_fault_names_its_key_and_line(text, message):
    with pytest.raises(elog.UsageError) as raised:
        jobs.check_job("job.toml", text)
    assert message in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_a_fault_stops_the_command_before_anything_runs(shop):
    Path("queries.csv").write_text("query,note\nlamp,a\nsaw,b,c\n")
    Path("job.toml").write_text(SOUND.replace("http://127.0.0.1:1", shop.url))
    done = command("job", "run", "job.toml")
    assert (done.returncode, shop.log) == (2, [])
    assert b"job.toml:7: `inputs.file` cannot be used: queries.csv:3: the header has 2 columns" in done.stderr
    with pytest.raises(elog.UsageError, match="has not run yet"):
        job_command("export", "job.toml")
    with pytest.raises(elog.UsageError, match=r"would overwrite prices\.db"):
        job_command("export", "job.toml", "-o", "prices.db")


@pytest.mark.parametrize(
    ("rows", "count", "note"),
    [
        ("lamp;60\nsaw;100\nTotal;160\n;", 2, "line 4 (Total, 160) is left out, as it adds up the rows above"),
        ("lamp;1.000,50 €\nsaw;2,25 €\nSumme:;1.002,75 €", 2, "is left out"),
        ("lamp;$1,000.50\nsaw;cheap\nGRAND TOTAL;$1,000.50", 2, "is left out"),
        ("Shell;60\nEsso;100\nTotal;90", 3, "line 4 (Total, 90) is taken as an input; remove it if"),
        ("Shell;60\nTotal;60", 2, "is taken as an input"),
        ("Shell;\nEsso;\nTotal;", 3, "is taken as an input"),
        ("Shell;oil\nEsso;oil\nTotal;oil", 3, None),
        ("Shell;1\nTotal;1\nEsso;2", 3, None),
    ],
)
def test_a_last_row_is_left_out_only_if_it_adds_up_the_others_and_never_in_silence(rows, count, note):
    Path("queries.csv").write_text(f"query;budget\n{rows}\n", encoding="utf-8")
    checked = jobs.check_job("job.toml", SOUND)
    assert checked.tuples == {"shop": count}
    assert [note in said for said in checked.notes] == ([True] if note else [])


def test_inputs_from_a_workbook_a_query_and_a_product():
    (book := openpyxl.Workbook()).active.append(["Query"])
    book.active.append(["cre\u0300me"])
    book.save("queries.xlsx")
    with closing(sqlite3.connect("own.db")) as own:
        own.executescript("create table t (word, n); insert into t values ('saw', 1), (7, null)")
    assert urls(SOUND.replace(".csv", ".xlsx")) == ["q=cr%C3%A8me"]
    assert urls(HEAD + URL + '[inputs]\ndatabase = "own.db"\nsql = "select word as Query from t"') == ["q=saw", "q=7"]
    product = "[inputs.product]\npage = { from = 1, to = 3, step = 2 }\nnew = [true, 2026-01-02]"
    assert urls(SOUND.replace("{query}", "{query}.{page}.{new}") + product) == [
        f"q=lamp.{page}.{new}" for page in (1, 3) for new in ("true", "2026-01-02")
    ]


def test_inputs_in_windows_1251():
    Path("queries.csv").write_text("query\nлампа\n", encoding="cp1251")
    assert urls(SOUND) == ["q=%D0%BB%D0%B0%D0%BC%D0%BF%D0%B0"]


def test_parameters_are_renamed_merged_split_and_looked_up():
    Path("codes.csv").write_text("word;code\nLAMP;7\n")
    params = """url = "http://127.0.0.1:1/?{a}&{b}&{c}&{d}&{e}&{f}&{{{b:raw}}}"
        [source.params]
        a = "{query}"
        b = "{query}/{price range}"
        c = { value = "{price_range}", split = "-", part = -1 }
        d = { value = "{query}", lookup = { file = "codes.csv", from = "word", to = "code" } }
        e = { value = "{query}", lookup = { saw = 1 }, default = "all" }
        f = 5
    """
    assert urls(HEAD + params + INPUTS) == ["lamp&lamp%2F10-20&20&7&all&5&{lamp/10-20}"]


def test_a_value_that_does_not_fit_fails_its_tuple_with_the_reason():
    Path("item.elog").write_text("@param most: int\n@param least = 0\n" + ITEM)
    params = '[source.params]\nquery = { lookup = { lamp = 1 } }\nmost = "{price_range}"\nleast = ""\n'
    adapter = prepared(HEAD + URL + params + INPUTS).sources["shop"].adapter
    assert adapter.request({"query": "Lamp", "price_range": "5"}) == ("http://127.0.0.1:1/?q=1", {"most": "5"})
    results = [adapter.run({"query": word, "price_range": "x"}, {}) for word in ("saw", "lamp")]
    assert [(result.status, str(result.problems[0])) for result in results] == [
        ("error", "the parameter `query`: 'saw' is not in its lookup table"),
        ("error", "the parameter `most` is of type int, which `x` is not"),
    ]


def test_a_source_takes_only_the_tuples_that_meet_its_condition():
    product = '[inputs.product]\nquery = ["lamp", "saw"]\nsize = [9, 10]'
    assert jobs.check_job("job.toml", HEAD + URL + 'when = "query:lamp OR size:>9"\n' + product).tuples == {"shop": 3}


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_value_stays_one_parameter_of_the_url(value):
    template = Template.parse(SettingsTable({"url": "http://shop.example/?q={q}&n=1"}, Path(), ""), "url")
    assert parse_qs(urlsplit(template.fill_url({"q": value})).query) == {"q": [value], "n": ["1"]}


def test_the_version_follows_the_content_and_not_the_place():
    def version(folder):
        return (
            prepare(jobs.read_job(f"{folder}/job.toml", HEAD + 'url = "http://127.0.0.1:1/"'))
            .sources["shop"]
            .bundle.version
        )

    for folder, country in (("a", "PT"), ("b", "PT"), ("c", "ES")):
        Path(folder).mkdir()
        Path(folder, "item.elog").write_text('@import "more.elog"\n' + ITEM)
        Path(folder, "more.elog").write_text('@relation land(code) = csv("lands.csv")')
        Path(folder, "lands.csv").write_text(f"code\n{country}\n")
    assert version("a") == version("b") != version("c")


def test_without_the_extra_the_command_says_how_to_get_it():
    script = "import sys, elog.frontends.cli; sys.modules['distributed'] = None; elog.frontends.cli.main(['job', 'run', 'job.toml'])"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, 'elog: jobs need Dask and SQLAlchemy: pip install ".[jobs]"\n')


def test_the_largest_product_is_not_held_in_memory():
    table = SettingsTable(
        {"product": {"a": ["x", "y"], "b": {"from": 1, "to": MOST_TUPLES // 2}}}, Path("job.toml"), ""
    )
    tracemalloc.start()
    try:
        first = list(islice(open_inputs(table, []).rows, 2))
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
    assert [row.values for row in first] == [{"a": "x", "b": "1"}, {"a": "x", "b": "2"}]


def test_a_fault_after_a_long_list_is_placed_in_few_readings(monkeypatch):
    readings, read = [], tomllib.loads
    monkeypatch.setattr(tomllib, "loads", lambda text: readings.append(text) or read(text))
    text = f"{HEAD}[inputs.product]\nquery = [\n" + '"a = b",\n' * 500 + "]\n[plan]\nretris = 1\n"
    with pytest.raises(elog.UsageError, match=r"job.toml:509: `plan.retris`"):
        jobs.read_job("job.toml", text)
    assert len(readings) < 30


@pytest.mark.parametrize("line", ["retries = {}", 'schedule = "0 0 * * MON#{}"'])
def test_a_number_of_thousands_of_digits_is_a_fault(line):
    with pytest.raises(elog.UsageError, match=r"job\.toml"):
        jobs.read_job("job.toml", f"{HEAD}[plan]\n{line.format('9' * 5000)}")
