"""The `.ocer` file: what is written reads back, people may edit it, and damage is named."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from elog.wrappers.ocer.file import dump, parse
from elog.wrappers.ocer.learned import Learned, LearnedField, Sample, Selection, Take
from tests.induction.learner.sites import pages
from tests.support import REPO

RELEASED = Path(__file__).with_name("format-1.ocer")
"""As the first release wrote it. Never write it anew: such files must run for ever."""
TEXT = RELEASED.read_text(encoding="utf-8")
NEW = REPO / "examples" / "learning" / "new" / "3.html"
WALKS = [
    {"name": "Seal Rocks", "km": 12.5, "start": "North Sands", "note": "Low tide only"},
    {"name": "Mill Creek", "km": 3, "start": "Stonegate", "note": None},
]
BY_HAND = """ocer = 1
tokenizer = '[<td>] <tr>'
forward = '''
% The cells of a row count one another.
<tr> [<td>]           -> name
<td>:name [<td>]      -> skipped   % a state, which no field takes
<td>:skipped [<td>]   -> price
'''
[[field]]
key = "name"
repeated = true
view = "forward"
[[field]]
key = "price"
type = "number"
repeated = true
view = "forward"
"""
TABLE = "<table><tr><td>Leek<td>soup<td>6<tr><td>Miso<td>soup<td>7</table>"


@pytest.fixture
def load(tmp_path):
    def loaded(content):
        (tmp_path / "w.ocer").write_bytes(content if isinstance(content, bytes) else content.encode())
        return elog.load(tmp_path / "w.ocer")

    return loaded


def edited(text, old, new):
    assert old in text
    return text.replace(old, new)


@pytest.mark.parametrize("view", ["structural", "forward", "backward"])
def test_a_file_of_format_1_runs_under_each_of_its_views(load, view):
    result = load(edited(TEXT, 'view = "structural"', f'view = "{view}"')).extract(NEW, recover=False)
    assert (result.data, result.status) == ({"walk": WALKS, "next": None}, "success")


@pytest.mark.parametrize("name", ["awkward_text", "odd_names", "typed_records", "nested_lists", "feed"])
def test_what_was_learned_reads_back_whole(name):
    learned = elog.learn(pages(name, range(2))).learned
    assert parse(dump(learned), "w.ocer") == learned


ANY_TEXT = st.text(st.sampled_from("'\"\\\n\r\t\x00\x7f\x85\u2028 #=[a") | st.characters(codec="utf-8"), max_size=12)


@given(ANY_TEXT, ANY_TEXT, ANY_TEXT)
def test_any_text_stays_text(key, body, markup):
    field = LearnedField(key, "a", rules=(Selection(body),), takes=(Take("a", key, body),))
    learned = Learned((field,), landmarks=(body,), samples=(Sample(key, f"{markup}\nocer = 2\n", {key: body}),))
    assert parse(dump(learned), "w.ocer") == learned


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_as_windows_saves_it(load, encoding):
    wrapper = load(
        edited(TEXT, 'key = "next"', 'key = "nächste"\npattern = "next"').replace("\n", "\r\n").encode(encoding)
    )
    assert wrapper.extract(NEW, recover=False).data == {"walk": WALKS, "nächste": None}


def test_a_newer_format_is_refused_whatever_else_it_holds(load):
    with pytest.raises(elog.InputError, match="has format 2, and this Elog reads up to 1; upgrade"):
        load("ocer = 2\n<<< another syntax >>>")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ocer = 1", "", "not a learned wrapper"),
        ("ocer = 1", "ocer = 0", "format 0"),
        ("revision = 1", "revision = ", "line 3"),
        ("revision = 1", 'revision = "1"', ":3: `revision` must be a whole number"),
        ("revision = 1", "revison = 1", "did you mean `revision`"),
        ('view = "structural"', 'view = "tree"', "view` must be one of: structural"),
        ('"structural", "forward"', '"tree", "forward"', "`views` must be a list of some of"),
        ("validation_threshold = 0.01", "validation_threshold = 0.9", "thresholds"),
        ('key = "km"', 'key = "name"', "a `pattern` of its own"),
        ('anchor = "name"', 'anchor = "next"', "not one of its fields"),
        ('type = "record"', 'type = "text"', "either be a record"),
        ("then = 1,", "then = 0,", "leads to no later node"),
        ('feature = "length"', 'feature = "size"', "feature` must be one of: "),
        ('"walk": [', '"walk": [[', "are not JSON"),
        ("[<li>] ", "li ", "does not belong in a tokenizer"),
    ],
)
def test_damage_is_named(load, old, new, message):
    with pytest.raises(elog.InputError, match=f"w.ocer.*{message}"):
        load(edited(TEXT, old, new))


def test_a_structural_rule_that_was_edited_badly_names_the_file(load):
    with pytest.raises(elog.ProgramError, match=r"(?s)w\.ocer.*did you mean `subelem`"):
        load(edited(TEXT, """'subelem(S, css("li.walk"), X)'""", """'subelm(S, css("li.walk"), X)'"""))


def test_a_file_that_was_cut_short_at_any_line_is_refused():
    lines = TEXT.splitlines(keepends=True)
    for count in range(len(lines)):
        with pytest.raises(elog.InputError):
            parse("".join(lines[:count]), "w.ocer")


@settings(max_examples=80)
@given(
    st.integers(0, TEXT.index("[[sample]]")), st.integers(0, 6), st.sampled_from(["", "0", "-", "x", '"', "nan", "]"])
)
def test_other_damage_never_gives_another_kind_of_exception(start, length, text):
    with suppress(elog.ElogError):
        wrapper = elog.LearnedWrapper(parse(TEXT[:start] + text + TEXT[start + length :], "w.ocer"), "w.ocer", {})
        assert wrapper.extract(NEW, recover=False).status in ("success", "failure", "error")


def test_a_transducer_written_by_hand(load):
    result = load(BY_HAND).extract(TABLE, recover=False)
    assert (result.data, result.status) == ({"name": ["Leek", "Miso"], "price": [6, 7]}, "success")


def test_the_first_token_without_a_rule_is_the_error(load):
    result = load(BY_HAND).extract(TABLE.replace("6", "6<td>new<td>hot"), recover=False)
    assert (result.status, [p.message for p in result.problems]) == (
        "error",
        ["the forward transducer has no rule for `new`"],
    )


def test_a_learned_transducer_edited_by_hand(load):
    text = edited(TEXT, 'view = "structural"', 'view = "forward"')
    text = edited(
        edited(text, "<p.note> <p.pager>", "<p.note> <p.tip> <p.pager>"), "[<p.note>] ->", "[(<p.note>|<p.tip>)] ->"
    )
    page = NEW.read_text().replace('"note"', '"tip"')
    assert (
        load(edited(text, "|<p.note>)] -> none", "|<p.note>|<p.tip>)] -> none"))
        .extract(page, recover=False)
        .data["walk"]
        == WALKS
    )


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("<tr> [<td>]", "ends in `-> label`"),
        ("<tr> <td> -> name", "one token in square brackets"),
        ("tr [<td>] -> name", "`tr` is not a token"),
        ("<tr> [<td>] <td>:price -> name", "only the tokens before"),
        ("[<td>] -> name", "can match one token"),
        ("</tr> <tr> [<td>] -> name", "add `</tr>` to the tokenizer"),
        ('"Name" <tr> [<td>] -> name', 'add `"Name"` to the tokenizer'),
        ("<tr> [<td.first>] -> name", "add `<td.first>` to the tokenizer"),
        ("[<tr>] -> name", r"add `\[<tr>\]` to the tokenizer"),
        ("<tr> [<td>] -> nmae", "no forward rule gives the label `name`.*`nmae`"),
        ("<tr> [<td>] -> stuck", "the label `stuck` is reserved"),
    ],
)
def test_a_slip_in_a_rule(load, rule, message):
    with pytest.raises(elog.InputError, match=message):
        load(edited(BY_HAND, "<tr> [<td>]           -> name", rule))


def test_the_format_s_line_may_be_indented_and_have_a_comment(load):
    assert load(edited(TEXT, "ocer = 1", "  ocer = 1  # do not edit")).extract(NEW).data["walk"] == WALKS


def test_a_number_of_thousands_of_digits_is_damage(load):
    with pytest.raises(elog.InputError, match="is damaged"):
        load(edited(TEXT, "revision = 1", f"revision = {'9' * 5000}"))


def test_a_spare_rule_that_binds_nothing_is_passed_over(load):
    wrapper = load(edited(TEXT, 'css("p.pager > a"), E), subatt(E, "href", X)', 'css("p.pager > a"), E)'))
    assert wrapper.extract(NEW).data["walk"] == WALKS


def test_a_field_without_a_view_uses_the_transducer_that_gives_its_label():
    text = BY_HAND.replace('view = "forward"\n', "")
    assert parse(text, "menu.ocer") == parse(BY_HAND, "menu.ocer")
    with pytest.raises(elog.InputError, match="no transducer gives the label `cost`"):
        parse(text.replace('key = "price"', 'key = "cost"'), "menu.ocer")
