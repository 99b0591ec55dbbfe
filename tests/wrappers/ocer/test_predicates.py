"""What compiled wrappers are made of, as a rule author uses it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import elog
from elog.engine.runtime import evaluation
from elog.engine.values.features import FEATURES, SEMANTIC, SYNTACTIC, feature
from elog.induction.learner.learner import train
from elog.wrappers.ocer.learned import classify
from tests.support import data, errors, problems, values

PAGE = """<table><tr><th>Price</th><td class="sum big">6</td></tr><tr><th>Size</th><td id="s" lang="en">L</td></tr></table>
<p>a<br>b<script>c</script><span hidden>d</span></p>"""


@pytest.mark.parametrize(
    ("tokenizer", "context", "found"),
    [
        ("[<td>]", "[?]", ["6", "L"]),
        ("[<td>]", "^ ^ [<td>]", ["6"]),
        ("[<td>]", "[<td>] $", ["L"]),
        ('[<td>] "Price"', '"Price" [<td>]', ["6"]),
        ('[<td>] "Price"', '!"Price" [<td>]', ["L"]),
        ('[<td>] "Price" </th>', '"Price" ? [<td>]', ["6"]),
        ('[<td>] "Price" "Size"', '("Price"|"Size") [<td>]', ["6", "L"]),
        ("[<td>] <td.sum>", "[<td>]", ["L"]),
        ("[<td>] <td.sum> <td.big>", "[<td.sum.big>] </td.big.sum>", ["6"]),
        ("[<td>] <td#s>", "[<td#s>]", ["L"]),
        ("[<td>] <td@lang=en>", "[<td@lang=en>]", ["L"]),
        ("[<td>] <td@lang>", "[<td@lang>]", ["L"]),
        ("[#text]", "[#text]", ["Price", "6", "Size", "L", "a", "b"]),
        ("[#text] <*> </*>", "[#text] <br> #text", ["a"]),
    ],
)
def test_tokens_in_context(tokenizer, context, found, parser):
    assert values(f"tokenize(S, '{tokenizer}', T), context(T, '{context}', X)", PAGE, parser=parser) == found


def test_a_stream_stays_within_its_element():
    assert values('subelem(S, "//tr[2]", R), tokenize(R, "[#text]", T), context(T, "^ [?]", X)', PAGE) == ["Size"]


def test_tokenat_works_both_ways_and_only_between_tokens_that_take_labels():
    start = 'tokenize(S, "[<th>] [<td>] <tr>", T), subelem(S, "//td", D)'
    assert values(f"{start}, tokenat(T, D, -1, X)", PAGE) == ["Price", "Size"]
    assert values(f"{start}, tokenat(T, X, 1, D)", PAGE) == ["Price", "Size"]
    assert values(f"{start}, tokenat(T, D, 2, X)", PAGE) == ["Size"]
    assert values(f"{start}, tokenat(T, D, 1, X)", PAGE) == []


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('tokenize(S, "td", T), context(T, "[?]", X)', "does not belong in a tokenizer"),
        ('tokenize(S, "[<td>]", T), context(T, "<td>", X)', "one token in square brackets"),
        ('tokenize(S, "[<td>]", T), context(T, "<td>:a [<td>]", X)', "no labels here"),
        ('subelem(S, "//td", X), feature(X, lenght) > 1', "length"),
    ],
)
def test_a_slip_is_found_before_any_page(body, message):
    (error,) = errors(f"v(S, X) :- root(S), {body}.")
    assert message in f"{error.message} {error.hint}"


LINEUP = "<i>0</i><h2>A</h2><i>1</i><i>2</i><h2>B<i>3</i></h2><h2>C</h2><i>4</i>"


@pytest.mark.parametrize(
    ("name", "pairs"), [("preceding", ["1A", "2A", "3B3", "4C"]), ("following", ["0A", "1B3", "2B3", "3C"])]
)
def test_the_nearest_of_a_lineup(name, pairs):
    body = f'subelem(S, "//i", I), {name}(ordered{{H : label(H, h2)}}, I, Y), X = concat(I, Y)'
    assert sorted(values(body, LINEUP)) == pairs
    assert values(body.replace("h2", "h6"), LINEUP) == []


def test_a_lineup_does_not_reach_into_another_document():
    rules = """@model { v*: text }  root(U, D) :- root(S), subelem(S, "//a/@href", U), getDocument(U, D).
        v(S, X) :- root(S), subelem(S, "//i", I), preceding(ordered{H : label(H, h2)}, I, X)."""
    pages = {"https://a.example/2": "<i>1</i>"}
    result = elog.compile(rules).extract('<h2>A</h2><a href="2">More</a>', "https://a.example/1", pages=pages)
    assert (result.data, [problem.code for problem in result.problems]) == ({"v": []}, ["barren"])


ALARMS = """@model { item+: text }  @error closed  @error odd
    item(S, X) :- root(S), subelem(S, "//li", X).
    closed(concat("closed: ", X)) :- root(S), subelem(S, "//h1", X).
    odd(S, X) :- root(S), subelem(S, "//b", X)."""


def test_an_instance_of_an_error_pattern_rejects_the_page_and_keeps_its_data():
    assert data(ALARMS, "<li>Leek") == {"item": ["Leek"]}
    result = elog.compile(ALARMS).extract("<h1>holiday</h1><b>Sorry</b><li>Leek")
    assert (result.status, result.data, problems(result)) == ("error", {"item": ["Leek"]}, [("rejected", None)] * 2)
    assert [problem.message for problem in result.problems] == ["Sorry", "closed: holiday"]


def test_an_error_pattern_must_exist_and_is_no_output():
    assert errors(f"{ALARMS} @error clsed")[0].hint == "did you mean `closed`?"
    assert data(ALARMS.replace("@model { item+: text }", ""), "<li>Leek") == {"item": ["Leek"]}


CYCLE = '@model { s3*: text }  s0(X) :- root(S), subelem(S, "//p[1]", X).' + "".join(
    f's{(n + step) % 4}(X) :- root(S), subelem(S, "//p[@class={step}]", X), nextsibling(Y, X), s{n}(Y).'
    for n in range(4)
    for step in range(3)
)


@pytest.mark.parametrize("max_keys", [200_000, 50], ids=["indexed", "too many keys"])
def test_the_index_wakes_only_the_rules_that_can_fire(monkeypatch, max_keys):
    steps, woken, triggered_by = [n * n % 7 % 3 for n in range(600)], [], evaluation.RuleIndex.triggered_by

    def counting(self, facts):
        woken.extend(found := list(triggered_by(self, facts)))
        return iter(found)

    monkeypatch.setattr(evaluation.RuleIndex, "triggered_by", counting)
    monkeypatch.setattr(evaluation, "_MAX_KEYS", max_keys)
    found = data(CYCLE, "".join(f"<p class={step}>{n}</p>" for n, step in enumerate(steps)))
    assert found == {"s3": [str(n) for n in range(600) if sum(steps[: n + 1]) % 4 == 3]}
    assert (len(woken) < 1.3 * len(steps)) == (max_keys > 600)


def test_the_index_raises_nothing_that_the_recursion_would_not_reach():
    rules = '@model { on*: text }  on(X) :- root(S), subelem(S, "//p[1]", X).' + "".join(
        f'on(X) :- on(Y), nextsibling(Y, X), label(X, {tag}), subatt(X, "path", P), contains(X, text(P)).'
        for tag in "pab"
    )
    assert len(data(rules, '<p path=".">x</p>' * 40 + '<hr><p path="[[">y</p>')["on"]) == 40


def test_there_are_54_features():
    assert (len(SYNTACTIC), len(SEMANTIC), len(FEATURES)) == (42, 12, 54)


SYNTAX = {"length": 22, "words": 4, "word_length": 5, "longest_word": 7, "digits": 6, "numbers": 2, "longest_number": 3}
SYNTAX |= {"capitalised_share": 50, "upper_words": 1, "digit_share": 27, "letter_share": 40, "upper_share": 18}
SYNTAX |= {"lower_share": 22, "space_share": 13, "mark_share": 18, "starts_upper": 1, "ends_mark": 1}
SYNTAX |= {"commas": 1, "dots": 1, "brackets": 1}


def test_the_syntactic_features_of_one_text():
    found = {name: feature("Anchor USB 1,299.5 (3)", name) for name in SYNTACTIC}
    assert found == dict.fromkeys(SYNTACTIC, 0) | SYNTAX


OTHERS = {"starts_digit": "1a", "starts_lower": "a1", "starts_mark": "$1", "ends_digit": "a1", "ends_letter": "1é"}
OTHERS |= {"semicolons": ";", "colons": ":", "exclamations": "!", "questions": "?", "dashes": "–", "slashes": "/"}
OTHERS |= {"quotes": "«", "apostrophes": "’", "ampersands": "&", "percents": "%", "hashes": "#", "ats": "@"}
OTHERS |= {"underscores": "_", "bars": "|", "pluses": "+", "stars": "*", "equals": "="}
OTHERS |= {"names": "by Ada Lund", "phrases": "at the pier", "sentences": "It floats.", "urls": "https://a.example"}
OTHERS |= {"emails": "ada@shop.example", "times": "at 9:30", "dates": "4 March 2025", "years": "since 1998"}
OTHERS |= {"prices": "12,50 €", "quantities": "2.5 kg", "phones": "(555) 010-0199", "codes": "KT-204"}


@pytest.mark.parametrize(("name", "text"), OTHERS.items())
def test_each_other_feature(name, text):
    assert (feature(text, name), feature("Plain 7 WORDS ", name)) == (1, 0)


@given(st.text())
def test_a_feature_of_any_text_is_a_count(text):
    assert all(type(value := feature(text, name)) is int and value >= 0 for name in FEATURES), value


def test_rules_can_use_a_feature():
    assert values('subelem(S, "//td", X), feature(X, digits) > 0', PAGE) == ["6"]


def test_the_classifier_gives_probabilities():
    tree = train({"price": [f"${n}.99" for n in range(30)], "name": [f"Ada {'B' + 'o' * n}" for n in range(1, 30)]})
    leaf = classify(tree, "$120.50")
    assert leaf["price"] > 0.9
    assert 0 < leaf["name"] == pytest.approx(1 - leaf["price"], abs=0.001)


def test_the_basic_scan_is_validated_by_content():
    def page(pairs):
        return "<table class='menu'>" + "".join(f"<tr><td>{a}</td><td>{b}</td></tr>" for a, b in pairs) + "</table>"

    dishes = [(f"Soup of {chr(97 + n % 26) * (2 + n // 26)}", f"${n}.50") for n in range(150)]
    wrapper = elog.learn([(page(dishes), {"dish": [{"name": name, "price": price} for name, price in dishes]})])
    assert wrapper.extract(page([*dishes[:5], ("Bread", "free")]), recover=False).status == "success"
    swapped = wrapper.extract(page(pair[::-1] for pair in dishes[:5]), recover=False)
    assert (swapped.status, swapped.problems[0].message) == ("error", "the values of `name` are unlike the samples")
