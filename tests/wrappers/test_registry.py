import pickle

import pytest

import elog
from tests.support import data, errors, values

registry = elog.Registry()
registry.concept("sku", r"(?P<line>[A-Z]{2})-(?P<number>\d+)", check=str.isascii)


@registry.predicate
def shouted(text):
    return text.isupper()


@registry.predicate("word(+Text, -Position, -Word)")
def words(text):
    yield from enumerate(text.split(), 1)


@registry.predicate("linked(+X:object)")
def linked(item):
    return item.kind == "element" and item.get("href") is not None


@registry.function
def slug(text):
    return text.lower().replace(" ", "-")


@registry.function("upper(X)")
def broken(text):
    return 1 / 0


@registry.type("stars", schema={"type": "integer"})
def stars(text):
    return text.count("★") or int(text)


PAGE = "<p>Big Sale</p><a href=/>AB-12</a><p>★★</p>"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("leaf(X), shouted(X)", ["AB-12"]),
        ("label(P, p), word(P, 2, X)", ["Sale"]),
        ("leaf(X), linked(X)", ["AB-12"]),
        ('subelem(S, "//p[1]", P), X = slug(P)', ["big-sale"]),
        ("leaf(X), isSku(X)", ["AB-12"]),
        ("mention(S, sku, M), part(M, sku, number, X)", ["12"]),
        ('X = elog.upper("a")', ["A"]),
    ],
)
def test_users_extend_the_language(body, expected):
    assert values(body, PAGE, registry=registry) == expected


def test_a_custom_type_converts_fails_and_has_a_schema():
    wrapper = pickle.loads(pickle.dumps(elog.compile("@model { p*: stars } p(X) :- label(X, p).", registry=registry)))
    result = wrapper.extract(PAGE)
    assert (result.status, result.data) == ("failure", {"p": [None, 2]})
    assert "integer" in str(wrapper.json_schema())


def test_an_exception_in_an_extension_fails_one_page_by_name():
    result = elog.compile("v(upper(X)) :- leaf(X).", registry=registry).extract(PAGE)
    assert result.status == "error"
    assert "`upper(X)` raised ZeroDivisionError" in result.problems[0].message


def test_a_registry_changes_only_the_wrappers_that_get_it():
    assert errors("v(X) :- leaf(X), shouted(X).")[0].code == "unknown-predicate"
    assert data('v(upper("a")) :- root(_).', PAGE) == {"v": ["A"]}


def test_a_bad_signature_is_refused():
    with pytest.raises(elog.UsageError, match="signature"):
        elog.Registry().predicate("Bad name")(len)
