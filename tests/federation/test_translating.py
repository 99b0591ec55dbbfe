"""Whatever a source can do, its answer to a query is that of a search through all its records."""

from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from elog.federation.adapters import Reply
from elog.federation.answers import _found
from elog.federation.translator import Abilities, translate
from elog.wrappers.sites.queries import matches, parse_query

RECORDS = [
    {"id": n, "name": name, "brand": brand, "kind": kind, "price": price}
    for n, (name, brand, kind, price) in enumerate(
        product(["red lamp", "lamp red", "red saw", "clock"], ["ace", "lamp"], ["home", "tool"], [1, 2, 3])
    )
]
LEAVES = ["red", "lamp", "saw", '"red lamp"', "cl*", "name:lamp", "brand:lamp", "kind:home", "kind:tool"]
LEAVES += ["price:2", "price:<3", "price:>=2", "price:1..2"]
QUERIES = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: (
        st.builds("NOT {}".format, inner) | st.builds("({} {} {})".format, inner, st.sampled_from(["AND", "OR"]), inner)
    ),
    max_leaves=6,
)
ABILITIES = st.builds(
    Abilities,
    text=st.sampled_from([None, "q"]),
    covers=st.sampled_from([(), ("name", "brand")]),
    has_phrases=st.booleans(),
    or_word=st.sampled_from([None, "OR"]),
    not_word=st.sampled_from([None, "-"]),
    exact=st.just({"kind": "kind"}),
    ranges=st.sampled_from([{}, {"price": ("min", "max")}, {"price": (None, "max")}]),
    required=st.just(()),
)


def site(request, can):
    """It does what it says it can, and no more."""
    values = dict(request)
    box = values.get("q", "")
    assert (can.has_phrases or '"' not in box) and (can.or_word or "OR" not in box) and (can.not_word or "-" not in box)
    return [
        record
        for record in RECORDS
        if (not box or matches(parse_query(box), {"name": record["name"], "brand": record["brand"]}))
        and values.get("kind", record["kind"]) == record["kind"]
        and int(values.get("min", 0)) <= record["price"] <= int(values.get("max", 9))
    ]


@settings(max_examples=400)
@given(QUERIES, ABILITIES, st.booleans())
def test_requests_and_checks_together_give_the_exact_answer(text, can, shows_kind):
    fields = ["id", "name", "brand", "price", *["kind"] * shows_kind]
    plan = translate(query := parse_query(text), can, fields, 1000)
    replies = {
        request: Reply([{name: r[name] for name in fields} for r in site(request, can)]) for request in plan.requests
    }
    assert plan.gaps == []
    assert sorted(found.row["id"] for found in _found("site", plan, replies)) == [
        r["id"] for r in RECORDS if matches(query, r)
    ]


def requests(text, **can):
    usual = {"text": "q", "covers": (), "has_phrases": False, "or_word": None, "not_word": None, "required": ()}
    plan = translate(parse_query(text), Abilities(**usual | {"exact": {}, "ranges": {}} | can), ["name", "price"], 4)
    return [dict(request).get("q") for request in plan.requests] or plan.gaps


def test_a_source_is_asked_no_more_often_than_it_must_be():
    assert requests("(lamp OR saw) -red") == ["lamp", "saw"]
    assert requests("(lamp OR saw) -red", or_word="|", not_word="NOT ") == ["(lamp | saw) NOT red"]
    assert requests("lamp (price:<5 OR price:>9)") == ["lamp"]


def test_what_a_source_cannot_answer_is_said():
    assert requests("price:<5", required=["q"]) == ["it needs a value for `q`, and the query gives none"]
    assert requests("lamp brand:ace") == ["its records lack `brand`, and it cannot search for brand:ace"]
    assert "would take 6 requests" in requests("(a OR b) (c OR d OR e)")[0]
    assert "more than 256 alternatives" in requests("(a OR b) " * 40)[0]
