"""What holds for both kinds of wrapper."""

import os
from dataclasses import replace

import pytest

import elog
from elog.maintenance.repair import versions
from elog.maintenance.repair.labels import RepairCase, RepairRefused, check_recovered
from elog.wrappers.ocer.learned import Sample
from tests.maintenance.repair import shop
from tests.maintenance.repair.shop import BLOCKED, CHANGES, REDESIGNED, RENAMED, WITHOUT_AUTHOR, files_in, labels, page

pytestmark = pytest.mark.slow


@pytest.fixture(params=[shop.learned, shop.written])
def wrapper(request, tmp_path):
    return request.param(tmp_path)


def is_right(wrapper, number, layout=shop.OLD):
    result = elog.load(wrapper).extract(page(number, layout), recover=False)
    return result.status == "success" and result.data == labels(number)


@pytest.mark.parametrize("change", CHANGES)
def test_after_a_repair_the_basic_scan_reads_both_layouts(wrapper, change):
    assert not is_right(wrapper, 7, CHANGES[change])
    proposal = elog.repair(wrapper, [(page(2, CHANGES[change]), None)])
    assert (proposal.refusal, proposal.mode) == (None, "evolutionary")
    proposal.apply()
    assert is_right(wrapper, 7, CHANGES[change])
    assert is_right(wrapper, 8)


def test_a_breakout_from_labels_forgets_the_old_samples(wrapper):
    proposal = elog.repair(wrapper, [(page(2, REDESIGNED), labels(2))], mode="breakout")
    assert "old sample" not in str(proposal)
    proposal.apply()
    assert is_right(wrapper, 7, REDESIGNED)
    assert '<article class="product"' not in next(wrapper.parent.glob("*.ocer")).read_text()


def test_repairs_are_rolled_back_one_by_one(wrapper):
    states = []
    for layout in (RENAMED, shop.WRAPPED):
        states.append({file: file.read_bytes() for file in wrapper.parent.iterdir() if file.is_file()})
        proposal = elog.repair(wrapper, [(page(2, layout), labels(2))])
        assert all(file.read_bytes() == content for file, content in states[-1].items())
        assert proposal.apply().name == str(len(states))
    for state in reversed(states):
        replaced = wrapper.read_bytes()
        assert replaced in files_in(elog.rollback(wrapper)).values()
        assert {file: file.read_bytes() for file in state} == state
    with pytest.raises(elog.UsageError, match="no earlier version"):
        elog.rollback(wrapper)


def test_an_unchanged_page_needs_no_repair(wrapper):
    before, proposal = files_in(wrapper.parent), elog.repair(wrapper, [(page(2), None)])
    assert (proposal.needed, proposal.apply()) == (False, None)
    assert files_in(wrapper.parent) == before


@pytest.mark.parametrize("markup", [BLOCKED, page(2, ""), page(2, WITHOUT_AUTHOR)], ids=["blocked", "empty", "gone"])
def test_nothing_is_learned_from_a_page_without_the_data(wrapper, markup):
    before, proposal = files_in(wrapper.parent), elog.repair(wrapper, [(markup, None)])
    if proposal.needed:
        with pytest.raises(elog.UsageError, match="refused"):
            proposal.apply()
    assert files_in(wrapper.parent) == before


def test_one_unsure_page_stops_the_repair(wrapper):
    assert "unsure of page 2" in elog.repair(wrapper, [(page(2, RENAMED), None), (BLOCKED, None)]).refusal


def test_an_evolutionary_repair_that_breaks_an_old_sample_is_refused(tmp_path):
    row = "<ul><li>{}</li><li>{}</li></ul>".format
    old = [(row(a, b), {"home": a, "away": b}) for a, b in (("Leeds", "Derby"), ("Luton", "Stoke"))]
    new = [(row(b, a), {"home": a, "away": b}) for a, b in (("Derby", "Luton"), ("Stoke", "Leeds"), ("Hull", "York"))]
    rules = "@model { home: text  away: text }\n" + "".join(
        f'{name}(S, X) :- root(S), subelem(S, "//li", X) [{n}].\n' for n, name in ((1, "home"), (2, "away"))
    )
    elog.learn(old).save(tmp_path / "w.ocer")
    elog.learn_companion(shop.save(tmp_path / "w.elog", rules), old)
    # The same markup now means the opposite, so no one version can be right on both.
    new.append((old[0][0] + "\n\n", {"home": "Derby", "away": "Leeds"}))
    for wrapper in (tmp_path / "w.ocer", tmp_path / "w.elog"):
        refused = elog.repair(wrapper, new, mode="evolutionary")
        assert refused.refusal
        assert refused.recommended == "breakout"
        elog.repair(wrapper, new).apply()
        assert elog.load(wrapper).extract(row("Bury", "Bath"), recover=False).data == {"home": "Bath", "away": "Bury"}


def test_a_file_that_changed_meanwhile_is_not_overwritten(wrapper):
    proposal = elog.repair(wrapper, [(page(2, RENAMED), labels(2))])
    wrapper.write_bytes(wrapper.read_bytes() + b"\n")
    before = files_in(wrapper.parent)
    with pytest.raises(elog.UsageError, match="has changed"):
        proposal.apply()
    assert files_in(wrapper.parent) == before


def test_a_failed_write_leaves_every_file_as_it_was(tmp_path, monkeypatch):
    proposal = elog.repair(shop.written(tmp_path), [(page(2, RENAMED), labels(2))])
    before, move = files_in(tmp_path), os.replace

    def full_disk(source, target):
        if target.name == "books.elog.ocer":
            raise OSError("no space left")
        move(source, target)

    monkeypatch.setattr(os, "replace", full_disk)
    with pytest.raises(OSError, match="no space"):
        proposal.apply()
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("index", ["{", "[]", '{"notes.txt": null}', '{"books.ocer": "../x"}'])
def test_a_damaged_version_is_not_restored(tmp_path, index):
    wrapper = shop.save(tmp_path / "books.ocer", "old")
    (versions.commit(wrapper, {wrapper: b"old"}, {wrapper: b"new"}) / "files.json").write_text(index)
    with pytest.raises(elog.InputError, match=r"files\.json"):
        elog.rollback(wrapper)
    assert wrapper.read_text() == "new"


@pytest.mark.parametrize(
    ("given", "message"),
    [({"book": [{"titel": "x"}]}, "did you mean `title`"), ({"book": {"title": "x"}}, "must be a list")],
)
def test_labels_must_fit_the_model(wrapper, given, message):
    with pytest.raises(elog.UsageError, match=message):
        elog.repair(wrapper, [(page(2), given)])


@pytest.mark.parametrize(
    ("recovered", "message"),
    [(shop.books(2)[:1], "at most 1"), ([book | {"author": "Price"} for book in shop.books(2)], "for every")],
)
def test_implausible_recovery_counts_only_if_a_label_confirms_it(recovered, message):
    fields, samples = elog.compile(shop.RULES).model.fields, [Sample("old", "", labels(0))]
    case = RepairCase(Sample("new", "", {"book": recovered}), True, None, {})
    with pytest.raises(RepairRefused, match=message):
        check_recovered(fields, [case], samples)
    check_recovered(fields, [replace(case, own_labels={"book": recovered})], samples)
