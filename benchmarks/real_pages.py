"""Speed against parsel on real pages, for a written wrapper and for a learned one.

Usage: python benchmarks/real_pages.py SITE...

Each SITE is a folder of pages, with `page.json` beside `page.html`. A wrapper is learned from up to three. Those of
its fields that are one path become the `(path)[1]` that parsel and the written wrapper both run, on up to three others.
"""

import json
import re
import sys
import warnings
from pathlib import Path
from statistics import median
from typing import Any

import parsel
from contenders import Extract, tidy
from speed import best_seconds

import elog
from elog.engine.dom.parser import decode
from elog.engine.dom.path_text import css_to_xpath
from elog.engine.syntax.printer import quote
from elog.wrappers.ocer.learned import LearnedField

ONE_PATH = re.compile(r'subelem\(S, (css\()?"([^"]+)"\)?, [XE]\)(?:, subatt\(E, "([\w-]+)", X\))?(?:, X != "")?')
OWN_ATTRIBUTE = re.compile(r'subatt\(S, "(\w+)", X\), X != ""')


def xpath_of(field: LearnedField) -> str | None:
    body = field.rules[0].body if field.rules and field.link == "within" else ""
    if match := ONE_PATH.fullmatch(body):
        path = css_to_xpath(match[2]) if match[1] else re.sub("^/", "./", match[2])
        return f"{path}/@{match[3]}" if match[3] else path
    return f"@{match[1]}" if (match := OWN_ATTRIBUTE.fullmatch(body)) else None


def with_parsel(record: str, paths: list[str]) -> Extract:
    def texts(scope: Any, path: str) -> list[str]:
        if re.search(r"(@[\w-]+|text\(\))\)\[1\]$", path):
            return [tidy(text) for text in scope.xpath(path).getall()]
        return [tidy("".join(node.xpath(".//text()").getall())) for node in scope.xpath(path)]

    def extract(html: str) -> Any:
        page = parsel.Selector(html)
        return [[texts(scope, path) for path in paths] for scope in (page.xpath(record) if record else [page])]

    return extract


def with_rules(record: str, paths: list[str]) -> Extract:
    fields, parent = " ".join(f"f{n}*: text" for n in range(len(paths))), "r" if record else "root"
    rules = "".join(f"f{n}(S, X) :- {parent}(S), subelem(S, {quote(path)}, X).\n" for n, path in enumerate(paths))
    if not record:
        page = elog.compile(f"@model {{ {fields} }} {rules}")
        return lambda html: [list(page.extract(html).data.values())]
    wrapper = elog.compile(
        f"@model {{ r* {{ {fields} }} }} r(S, X) :- root(S), subelem(S, {quote(record)}, X). {rules}"
    )
    return lambda html: [list(one.values()) for one in wrapper.extract(html).data["r"]]


def letters(data: object) -> str:
    """parsel runs the texts of neighbouring blocks together."""
    return "".join(json.dumps(data, ensure_ascii=False).split())


def measure(site: Path) -> tuple[float, float | None] | str:
    """The written wrapper's speed and the learned one's time, as times parsel's; or why the site is left out."""
    files = sorted(site.glob("*.html"))
    samples = files[: min(3, len(files) - 1)]
    with warnings.catch_warnings(action="ignore"):
        learned = elog.learn([(file, json.loads(file.with_suffix(".json").read_bytes())) for file in samples])
    pages, fields = [decode(file.read_bytes(), None) for file in files[len(samples) :][:3]], learned.learned.fields
    record, fields = (xpath_of(fields[0]), fields[0].fields) if fields[0].fields else ("", fields)
    paths = [f"({path})[1]" for path in map(xpath_of, fields) if path]
    if record is None or not paths:
        return "no field that is one path"
    runners = {"parsel": with_parsel(record, paths), "written": with_rules(record, paths)}
    if any(letters(runners["parsel"](page)) != letters(runners["written"](page)) for page in pages):
        return "parsel gives other data"
    best = best_seconds(runners, pages)
    unchanged = [page for page in pages if not learned.extract(page).recovered]
    other = best_seconds({"parsel": runners["parsel"], "learned": learned.extract}, unchanged) if unchanged else None
    return best["parsel"] / best["written"], other and other["learned"] / other["parsel"]


def main(sites: list[Path]) -> None:
    speeds, times = [], []
    for site in sites:
        if isinstance(outcome := measure(site), str):
            print(f"{site.name:34} left out: {outcome}")
            continue
        speed, time = outcome
        speeds.append(speed)
        times += [time] if time else []
        print(f"{site.name:34} written {speed:4.1f}x the speed" + (f", learned {time:4.1f}x the time" if time else ""))
    print(
        f"median of {len(speeds)} sites: written {median(speeds):.1f}x the speed, learned {median(times):.1f}x the time"
    )


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
