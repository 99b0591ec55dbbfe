import csv
import io
import random
from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elog import InputError, UsageError
from elog.market import Memory, Offer, Pricing, match, read_offers
from elog.market.matcher.identity import names_of
from elog.market.pair_tables import read_labels, review_table
from tests.support import REPO, command

LEFT = """id,name,price
007,Norvik Aero NA-2820 notebook 8 GB RAM,799.00
008,Norvik Aero NA-2830 notebook 16 GB RAM,999.00
009,Sonora Calm Kopfhörer black,149.00
010,Granite Pocket drive 1 TB,79.00
"""
RIGHT = """id,title,maker,Preis
=a,Aero notebook NA2830 16GB,Norvik,1010.50
b,"Calm Kopfhörer, schwarz",Sonora,139.00
c,Pocket portable drive 1000GB,Granite,75.00
d,Oak garden bench,Tessel,210.00
"""
PAIRS = {("008", "=a"), ("009", "b"), ("010", "c")}


def ids(pairs):
    return {(pair.left.id, pair.right.id) for pair in pairs}


def f1(offers, matching, among=None):
    counts = Counter(offer.id for offer in offers if among is None or offer.id in among)
    wanted = sum(count * (count - 1) // 2 for count in counts.values())
    found = [pair for pair in matching.pairs if pair.left.id in counts]
    return 2 * sum(pair.left.id == pair.right.id for pair in found) / (len(found) + wanted)


def named(source, *names, **columns):
    return [
        Offer(source, f"{source}{at}", {"name": name} | {column: cells[at] for column, cells in columns.items()})
        for at, name in enumerate(names)
    ]


@pytest.fixture
def tables(write):
    return write("left.csv", LEFT), write("right.csv", RIGHT)


@pytest.mark.parametrize(
    ("sizes", "shared", "least"),
    [((300, 300), 280, 0.93), ((400, 400), 60, 0.75), ((80, 900), 30, 0.75), ((120, 150, 100), 60, 0.85)],
)
def test_accuracy_whatever_share_has_a_partner(catalogues, sizes, shared, least):
    offers = catalogues(sizes, shared)
    assert f1(offers, match(offers)) >= least


def test_tables_with_nothing_in_common(catalogues):
    assert len(match(catalogues((300, 300), 0)).pairs) <= 6


def test_labels_improve_the_other_pairs(catalogues):
    offers = catalogues((600, 1500), 250, seed=1)
    unaided, memory = match(offers), Memory()
    for pair in [*unaided.pairs, *unaided.doubtful]:
        if int(pair.left.id) % 2:
            memory.decide(pair.left.key, pair.right.key, pair.left.id == pair.right.id)
    rest = {offer.id for offer in offers if int(offer.id) % 2 == 0}
    assert f1(offers, match(offers, memory), rest) > f1(offers, unaided, rest)


def test_a_doubtful_pair_is_two_products_until_it_is_decided(catalogues):
    offers, memory = catalogues((150, 150), 60), Memory()
    matching = match(offers, memory)
    likely = [pair for pair in matching.pairs if pair.score < 0.85]
    assert likely
    assert all(pair in matching.doubtful for pair in likely)
    assert all(memory.products[pair.left.key] != memory.products[pair.right.key] for pair in matching.doubtful)
    keys = likely[0].left.key, likely[0].right.key
    assert "until you decide" in matching.explain(*keys)
    memory.decide(*keys, True)
    match(offers, memory)
    assert memory.products[keys[0]] == memory.products[keys[1]]


def test_a_few_rows(tables):
    assert ids(match(read_offers(*tables)).pairs) == PAIRS
    assert ids(match(named("a", "Norvik Aero NA-2820") + named("b", "NORVIK AERO NA2820")).pairs) == {("a0", "b0")}
    assert match(named("a", "Norvik Aero NA-2820") + named("b", "Norvik Terra NT-8340")).pairs == []


def test_a_barcode_decides_at_once():
    left = named("a", "Kettle", "Lumen View LV-7430 monitor", ean=["036000291452", "4045827397809"])
    right = named("b", "Wasserkocher", "Lumen View LV-7430 monitor", gtin=["0036000291452", "4045827401063"])
    matching = match(left + right)
    assert [(pair.right.id, pair.score, pair.reason) for pair in matching.pairs] == [("b0", 1, "barcode")]
    assert "their barcodes differ" in matching.explain(("a", "a1"), ("b", "b1"))


def test_a_barcode_that_every_row_has_decides_nothing(catalogues):
    offers = [Offer(*offer.key, {**offer.values, "ean": "4045827397809"}) for offer in catalogues((40, 40), 30)]
    assert f1(offers, match(offers)) > 0.85


def test_prices_count_only_in_one_currency_or_through_a_rate():
    offers = named("a", "Sonora Calm", price=["100 EUR"]) + named("b", "Sonora Calm", price=["16000 JPY"])
    assert "price" not in match(offers).explain(("a", "a0"), ("b", "b0"))
    assert "prices are close" in match(offers, pricing=Pricing("EUR", {"JPY": 0.0062})).explain(
        ("a", "a0"), ("b", "b0")
    )


def test_an_offer_that_is_listed_twice_matches_twice():
    offers = named("a", "Sonora Calm SC-1420") + named(
        "b", "Sonora Calm SC1420", "Sonora Calm SC1420", price=["9.00", "9.50"]
    )
    assert ids(match(offers).pairs) == {("a0", "b0"), ("a0", "b1")}


def test_fusion_keeps_every_value_with_its_origin(tables):
    offers = read_offers(*tables)
    products = match(offers).products
    kept = Counter(
        (key, value)
        for each in products
        for values in each.values.values()
        for value, keys in values.items()
        for key in keys
    )
    assert kept == Counter((offer.key, value) for offer in offers for value in offer.values.values())
    assert products[3].values["price"] == {"79.00": [("left", "010")], "75.00": [("right", "c")]}


def test_products_keep_their_numbers_and_names_as_days_arrive(catalogues):
    offers, memory, rng = catalogues((100, 100, 100), 80), Memory(), random.Random(0)
    first = match([offer for offer in offers if offer.source != "shop2" and rng.random() < 0.8], memory)
    before = {
        offer.key: (each.number, each.name) for each in first.products if len(each.offers) > 1 for offer in each.offers
    }
    after = {
        offer.key: (each.number, each.name) for each in match(offers[::-1], memory).products for offer in each.offers
    }
    assert len(before) > 50
    assert before.items() <= after.items()


def test_a_decision_moves_an_offer_to_another_product(tables):
    offers, memory = read_offers(*tables), Memory()
    match(offers, memory)
    memory.decide(("right", "=a"), ("left", "007"), True)
    memory.decide(("left", "009"), ("right", "b"), False)
    assert ids(match(offers, memory).pairs) == {("007", "=a"), ("010", "c")}
    assert len(set(memory.names.values())) == len(memory.names)


def test_synonyms_are_learned_and_used_in_the_next_run():
    models = [
        f"{brand} {brand[:2].upper()}-{4100 + 37 * n}"
        for n, brand in enumerate(["Norvik", "Lumen", "Tessel", "Altura"] * 2)
    ]
    offers = named("a", *(f"{model} couch" for model in models)) + named("b", *(f"{model} sofa" for model in models))
    match(offers, memory := Memory())
    assert memory.synonyms == {"sofa": "couch"}
    later = named("c", "Oak couch", "Oak table") + named("d", "Oak sofa", "Oak shelf")
    assert ids(match(later).pairs) == set()
    assert ids(match(later, memory).pairs) == {("c0", "d0")}


CELLS = st.dictionaries(
    st.sampled_from(["name", "price", "ean", "x", ""]), st.text("ab 12.-€", max_size=8) | st.just("036000291452")
)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from("stu"), CELLS), max_size=8))
def test_any_offers_fall_into_products_that_agree_with_the_pairs(rows):
    offers = [Offer(source, str(at), values) for at, (source, values) in enumerate(rows)]
    matching = match(offers)
    assert sorted(offer.key for each in matching.products for offer in each.offers) == sorted(
        offer.key for offer in offers
    )
    together = {
        frozenset((a.key, b.key))
        for each in matching.products
        for a, b in combinations(each.offers, 2)
        if a.source != b.source
    }
    assert {frozenset((pair.left.key, pair.right.key)) for pair in matching.pairs if pair.reason} == together
    assert all(0.5 < pair.score <= 1 for pair in matching.pairs)


def test_tables_as_people_save_them(write):
    saved = "Preisliste;;\r\n\r\nID;Name;PRICE\r\n" + LEFT.partition("\n")[2].replace(",", ";").replace(".", ",")
    clean = match(read_offers(write("left.csv", LEFT), write("right.csv", RIGHT)))
    messy = match(read_offers(write("left.csv", saved, "cp1252"), write("right.csv", RIGHT, "utf-8-sig")))
    assert [(pair.left.id, pair.right.id, pair.score) for pair in messy.pairs] == [
        (pair.left.id, pair.right.id, pair.score) for pair in clean.pairs
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,price\na,1\nA,2\n", ":3: the id 'a' is also that of line 2; name the column that tells them apart"),
        ("id,name\n1,a\n1,b\n", ":3: the id '1' is also that of line 2"),
        ("id,name\n,a\n", ":2: the row has no id"),
        ("id\n1\n", "no column to compare"),
        ("id,EAN\n1,4.04583E+12\n", ":2: the column 'EAN' holds 4.04583E.12, a long number that has been rounded"),
    ],
)
def test_bad_tables(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_offers(write("left.csv", text), write("right.csv", RIGHT))


def test_the_memory_format_keeps_opening(write):
    memory = Memory.read(REPO / "tests/market/memory-1.json")
    assert memory == Memory(
        {(("left", "009"), ("right", "b")): False}, {"sofa": "couch"}, {("left", "009"): 2}, {2: "Sonora Calm"}
    )
    for text, cause in (('{"format": 3}', "upgrade Elog"), ('{"format": 1}', "damaged"), ("id,name", "not a memory")):
        with pytest.raises(UsageError, match=cause):
            Memory.read(write("memory.json", text))


def rows_of(output):
    return list(csv.DictReader(io.StringIO(output.decode())))


def test_the_command_remembers_labels_and_feeds_the_reports(tables, write, tmp_path):
    flags = ["--memory", "memory.json", "--prices", "prices.xlsx", "--date", "2025-09-01"]
    found = rows_of(command("match", *tables, *flags, cwd=tmp_path).stdout)
    assert [(row["left_id"], row["right_id"]) for row in found] == [("008", "'=a"), ("009", "b"), ("010", "c")]
    labels = write("labels.csv", "left_id;right_id;match\n008;'=a;no\n009;b;\n")
    command("match", *tables, *flags, "--labels", labels, cwd=tmp_path)
    assert [row["left_id"] for row in rows_of(command("match", *tables, *flags, cwd=tmp_path).stdout)] == ["009", "010"]
    grid = rows_of(command("report", "grid", "prices.xlsx", "--own", "left", "--format", "csv", cwd=tmp_path).stdout)
    assert {row["product"]: row["diff"] for row in grid if row["diff"]} == {
        "Granite Pocket drive 1 TB": "4.00",
        "Sonora Calm Kopfhörer black": "10.00",
    }


def test_the_command_does_not_write_over_its_input(tables):
    done = command("match", *tables, "--review", tables[0])
    assert (done.returncode, tables[0].read_text(encoding="utf-8")) == (2, LEFT)


def test_the_review_table_comes_back_as_labels(catalogues, write):
    offers = catalogues((150, 150), 60)
    doubtful = match(offers).doubtful
    header, first, second, *rest = review_table(doubtful).csv().splitlines()
    filled = write("review.csv", "\n".join([header, f"Yes{first}", f"no{second}", *rest]))
    wanted = [(pair.left.key, pair.right.key, same) for pair, same in zip(doubtful, (True, False), strict=False)]
    assert list(read_labels(filled, names_of(offers))) == wanted
