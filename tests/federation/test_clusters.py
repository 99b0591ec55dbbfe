import subprocess
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from elog.federation.clusters import clustered
from elog.federation.hits import Hit, SourceRecord
from elog.wrappers.sites.queries import parse_query, words


def clusters(titles, query="jaguar"):
    hits = [Hit([SourceRecord("s", 0, {"title": title, "price_currency": "USD"})]) for title in titles]
    return {own.label: [hit.fields["title"] for hit in own.hits] for own in clustered(hits, parse_query(query))}


def test_hits_are_grouped_by_what_the_query_s_word_means_in_them():
    cars = ["Jaguar sports car review", "Used Jaguar sports car for sale", "The new electric sports car by Jaguar"]
    cats = ["The jaguar of the rainforest", "Rainforest predators: jaguar and puma", "Jaguar cubs in the rainforest"]
    guitars = ["Fender Jaguar pickups", "Restringing a Fender Jaguar"]
    assert clusters([*cars, *cats, *guitars, "Jaguar 1994"]) == {
        "Rainforest": cats,
        "Sports car": cars,
        "Fender Jaguar": guitars,
        "Other": ["Jaguar 1994"],
    }


VOCABULARY = [
    "red",
    "Lamp",
    "LAMP",
    "café",
    "cafe",
    "the",
    "other",
    "desk",
    "台灯",
    "台灯罩",
    "42",
    ",",
    "jaguar",
    "ß",
    "ǅabc",
    "ﬁne",
]


@settings(max_examples=60)
@given(st.lists(st.lists(st.sampled_from(VOCABULARY), max_size=5).map(" ".join), max_size=14), st.randoms())
def test_each_hit_is_in_one_cluster_whose_label_it_holds_in_whatever_order_they_come(titles, dice):
    found = clusters(titles)
    assert sorted(title for own in found.values() for title in own) == sorted(titles)
    for label, own in found.items():
        assert label == "Other" or (len(own) > 1 and all(set(words(label)) <= set(words(title)) for title in own))
    shuffled = clusters(dice.sample(titles, len(titles)))
    assert [(label, sorted(own)) for label, own in shuffled.items()] == [
        (label, sorted(own)) for label, own in found.items()
    ]


def test_a_search_imports_scikit_learn_and_sqlalchemy_only_when_it_needs_them(tmp_path):
    (tmp_path / "s.toml").write_text('[[source]]\nname = "docs"\nfolder = "."')
    code = "import sys, elog.federation as f; f.search('s.toml', 'x'); assert not {'sklearn', 'sqlalchemy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
