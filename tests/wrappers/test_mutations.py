"""Whatever is changed in a text that Elog parses, it is read or refused with one of Elog's own errors."""

from contextlib import suppress

from hypothesis import example, given, settings

import elog
from elog import jobs
from elog.engine.syntax.parser import parse, source_of
from elog.engine.syntax.printer import format_source, quote
from elog.wrappers.ocer.learned import parse_rules
from tests.mutations import mutations
from tests.support import EXAMPLES, REPO

WRAPPERS = {path.read_text(encoding="utf-8"): path.with_name("page.html") for path in EXAMPLES}
PAGE = "".join(page.read_text(encoding="utf-8") for page in WRAPPERS.values())
JOB = (REPO / "examples/webshop/jobs/prices.toml").read_text(encoding="utf-8")
SMALL_PAGE = '<div id="a" class="x"><h3>A<b>1</b></h3><p class="x">2 <a href="u">L</a></p><p>3</p></div><p>4</p>'
XPATHS = [
    "//div[@id='a']/p[1]/text()",
    "(//p)[last()] | //a/@href",
    "//p[../h3 and position() < 2]/following-sibling::p[1]",
    "for $i in 1 to 3 return //p[$i] ! upper-case(.)",
    "string-join(tokenize(//h3, '1'), '-') => replace('a', '$0')",
]
SELECTORS = ["div#a > p.x a[href]::attr(href)", "p:nth-child(2n+1)::text", "h3 + p ~ p:not(.x), div:has(> h3) b"]


@settings(max_examples=150)
@given(mutations(list(WRAPPERS)))
def test_rules(text):
    with suppress(elog.ProgramError):
        assert parse(format_source(source_of(text))) == parse(text)
        assert elog.compile(text).extract(PAGE).to_dict()["_status"] in ("success", "failure", "error")


@settings(max_examples=200)
@given(mutations(XPATHS).map(quote) | mutations(SELECTORS).map(lambda text: f"css({quote(text)})"))
@example(quote("9" * 5000 + " to 1"))
def test_paths_give_the_same_on_both_back_ends(path):
    rules = f"@model {{ v*: text }} v(S, X) :- root(_, S), subelem(S, {path}, X)."
    with suppress(elog.ProgramError):
        first, second = (
            elog.compile(rules, parser=parser).extract(f"<html><head></head><body>{SMALL_PAGE}")
            for parser in ("turbohtml", "lxml")
        )
        assert (first.status, first.data) == (second.status, second.data)


@settings(max_examples=200)
@given(mutations(['<td>:name [<td>] "Price" -> price', "!(<a>|#text):!none [<p.note>] ? </p> -> a+b % why"]))
def test_transducer_rules_are_printed_as_they_are_read(text):
    try:
        rules = parse_rules(text, "forward")
    except elog.InputError as error:
        assert "in the forward rule" in str(error)
    else:
        assert parse_rules("\n".join(map(str, rules)), "forward") == rules


@settings(max_examples=200)
@given(mutations([JOB]) | mutations(["*/5 1-3,7 L JAN-MAR MON#2"]).map(lambda cron: JOB.replace("0 6 * * *", cron)))
def test_job_files_and_schedules(text):
    try:
        assert jobs.read_job("job.toml", text).sources
    except (elog.UsageError, elog.InputError) as error:
        assert str(error).startswith("job.toml")
