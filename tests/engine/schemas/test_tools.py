"""A schema goes wherever a wrapper's imports go."""

import json
import pickle
import shutil
from pathlib import Path

import pytest

import elog
from elog.engine.diagnostics import Source
from elog.engine.syntax.printer import format_source
from elog.frontends.watcher import wrapper_files
from elog.maintenance.library.entries import dependencies_of
from tests.support import REPO, command


@pytest.fixture(autouse=True)
def example(tmp_path, monkeypatch):
    """With its schema in two files."""
    shutil.copytree(REPO / "examples/imported", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("offer.xsd").rename("types.xsd")
    Path("offer.xsd").write_text(
        '<schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:example:offers"><include schemaLocation="types.xsd"/></schema>'
    )


def test_a_library_and_a_watcher_know_its_files():
    files = list(map(Path, ["offer.elog", "offer.xsd", "types.xsd"]))
    found = dependencies_of(Path("offer.elog"), Path())
    assert (found.files, found.faults, wrapper_files(Path("offer.elog"))) == (files, [], files)


def test_a_worker_needs_none_of_them():
    packed = pickle.dumps(elog.load("offer.elog"))
    Path("types.xsd").unlink()
    wrapper, page = pickle.loads(packed), Path("page.html").read_text()
    assert [wrapper.extract(one).status for one in (page, page.replace("New", "Broken"))] == ["success", "failure"]


def test_the_formatter_keeps_the_directive():
    assert (
        format_source(Source("w", "@model  from\n'a.xsd#A'. % ours\nfrom(X):-leaf(X)."))
        == '@model from "a.xsd#A"  % ours\nfrom(X) :- leaf(X).\n'
    )


def test_a_schema_is_no_file_of_rules_and_rules_are_no_schema():
    with pytest.raises(elog.ProgramError, match=r'write `@model from "offer\.xsd"`'):
        elog.compile('@import "offer.xsd"')
    with pytest.raises(elog.ProgramError, match=r"an \.xsd or a \.json file"):
        elog.compile('@model from "offer.elog"')


def test_the_printed_schema_asks_for_no_more_rules_and_never_replaces_its_source():
    Path("m.json").write_text(json.dumps(elog.load("offer.elog").json_schema() | {"title": "Ours"}))
    Path("w.elog").write_text(Path("offer.elog").read_text().replace("offer.xsd", "m.json"))
    assert (
        elog.load("w.elog").extract(Path("page.html")).data == elog.load("offer.elog").extract(Path("page.html")).data
    )
    command("schema", "w.elog", "-o", "m.json")
    assert "Ours" in Path("m.json").read_text()


def test_a_field_that_needs_no_rule_is_not_said_to_be_missing():
    result = elog.load("offer.elog").extract(Path("page.html").read_text().replace("h1", "h2"))
    assert "ProductName" in str(result.why_not())
    assert "ValidUntil" not in str(result.why_not())
