import random
from datetime import date

import pytest

from elog import UsageError
from elog.market import Market, Memory, Offer, Warehouse, match
from tests.support import command

DAY = date(2025, 9, 1)
AERO, TERRA, CALM = "Norvik Aero NA-2820", "Norvik Terra NT-8340", "Sonora Calm SC-1420"


def listed(source, *names, **columns):
    return [Offer(source, str(row), {"name": name, "price": "50 EUR", **columns}) for row, name in enumerate(names, 1)]


def state(warehouse):
    return sorted((product, offer.key) for product, offer in warehouse.listings()), sorted(
        warehouse.sightings(), key=str
    )


def partners(warehouse, key):
    products = {offer.key: product for product, offer in warehouse.listings()}
    return {other for other in products if products[other] == products[key] and other != key}


@pytest.fixture
def warehouse(database):
    with Warehouse(database) as opened:
        opened.load(listed("You", AERO, TERRA, CALM) + listed("Barn", AERO, TERRA) + listed("Haus", AERO, TERRA), DAY)
        yield opened


def test_a_decision_moves_one_offer_and_unseats_another(warehouse):
    warehouse.decide((("Barn", "1"), ("You", "2"), True))
    assert partners(warehouse, ("You", "2")) == {("Barn", "1"), ("Haus", "2")}
    assert partners(warehouse, ("You", "1")) == {("Haus", "1")}
    assert Market(warehouse).history(TERRA).series.keys() == {"You", "Barn", "Haus"}


def test_a_later_decision_overrules_an_earlier_one_until_it_is_withdrawn(warehouse):
    before = state(warehouse)
    warehouse.decide((("You", "3"), ("Barn", "1"), True))
    between = state(warehouse)
    warehouse.decide((("You", "2"), ("Barn", "1"), True))
    assert partners(warehouse, ("You", "3")) == set()
    assert [(each.names, each.holds) for each in warehouse.decisions()] == [
        ((TERRA, AERO), True),
        ((CALM, AERO), False),
    ]
    warehouse.withdraw((("Barn", "1"), ("You", "2")))
    assert state(warehouse) == between
    warehouse.withdraw((("You", "3"), ("Barn", "1")))
    assert (state(warehouse), warehouse.decisions()) == (before, [])
    with pytest.raises(UsageError, match="there is no decision on '3' of You"):
        warehouse.withdraw((("You", "3"), ("Barn", "1")))


def test_an_overruled_decision_that_is_withdrawn_first_leaves_no_trace(warehouse):
    before, pairs = state(warehouse), [(("You", "3"), ("Barn", "1")), (("You", "2"), ("Barn", "1"))]
    for pair in pairs:
        warehouse.decide((*pair, True))
    for pair in pairs:
        warehouse.withdraw(pair)
    assert state(warehouse) == before


@pytest.mark.parametrize(
    ("pair", "same"), [((("You", "1"), ("Barn", "1")), False), ((("You", "3"), ("Barn", "1")), True)]
)
def test_changing_a_decision_gives_names_and_history_back(warehouse, pair, same):
    before = state(warehouse)
    warehouse.decide((*pair, same))
    assert state(warehouse) != before
    warehouse.decide((*pair, not same))
    assert state(warehouse) == before
    assert [each.same for each in warehouse.decisions()] == [not same]


def test_a_decision_follows_its_offers_when_rows_shift(warehouse):
    warehouse.decide((("You", "3"), ("Barn", "1"), True))
    warehouse.load(listed("Barn", TERRA, AERO), date(2025, 9, 2))
    assert partners(warehouse, ("You", "3")) == {("Barn", "2")}
    (decision,) = warehouse.decisions()
    warehouse.withdraw((decision.left.key, decision.right.key))
    assert partners(warehouse, ("Barn", "2")) == {("You", "1"), ("Haus", "1")}
    assert len(Market(warehouse).history(AERO).series["Barn"]) == 2


def test_a_barcode_does_not_join_two_own_products_through_a_decision():
    code = {"ean": "4045827397809"}
    offers, memory = (
        [*listed("You", AERO, **code), Offer("You", "2", {"name": CALM}), *listed("Barn", AERO, **code)],
        Memory(),
    )
    match(offers, memory)
    memory.decide(("You", "2"), ("Barn", "1"), True)
    assert [(pair.left.id, pair.right.id) for pair in match(offers, memory).pairs] == [("2", "1")]


def test_labels_of_one_run_hold_together_and_a_later_one_overrules_them():
    offers, memory = listed("You", AERO, TERRA, CALM) + listed("Barn", "Notebook"), Memory()
    for id in "12":
        memory.decide(("You", id), ("Barn", "1"), True)
    assert [pair.left.id for pair in match(offers, memory).pairs] == ["1", "2"]
    memory.decide(("You", "3"), ("Barn", "1"), True)
    assert [pair.left.id for pair in match(offers, memory).pairs] == ["3"]


def test_any_decisions_join_no_two_offers_of_a_source_and_can_be_undone(tmp_path, catalogues):
    offers, rng = catalogues((30, 30, 30), 20), random.Random(0)
    with Warehouse(tmp_path / "w.db") as warehouse:
        warehouse.load(offers, DAY)
        before, queue = state(warehouse), warehouse.doubtful()
        pairs = {frozenset((pair.left.key, pair.right.key)) for pair in queue[:4]}
        few = [offer.key for offer in offers if int(offer.id) < 4]
        while len(pairs) < 20:
            pairs |= {frozenset(pair) for pair in [rng.sample(few, 2)] if pair[0][0] != pair[1][0]}
        made = rng.sample(sorted(map(sorted, pairs)), len(pairs))
        for first, second in made:
            same = rng.random() < 0.7
            warehouse.decide((first, second, same))
            assert (second in partners(warehouse, first)) == same
            seats = [(product, offer.source) for product, offer in warehouse.listings()]
            assert len(set(seats)) == len(seats)
        for first, second in reversed(made):
            warehouse.withdraw((first, second))
        assert (state(warehouse), warehouse.doubtful()) == (before, queue)


def test_a_memory_withdraws_a_decision_and_knows_a_source_in_another_case():
    def products(own):
        found = match(listed(own, AERO, CALM) + listed("Barn", AERO, TERRA), memory).products
        return [(product.name, len(product.offers)) for product in found]

    memory = Memory()
    before = products("us")
    memory.decide(("Barn", "2"), ("us", "2"), True)
    assert products("us") == products("Us") == [(AERO, 2), (CALM, 2)]
    memory.decide(("Barn", "2"), ("Us", "2"), None)
    assert (products("Us"), memory.decisions) == (before, {})


@pytest.mark.slow
def test_the_commands_list_and_withdraw_decisions(write, tmp_path):
    with Warehouse(tmp_path / "m.db") as warehouse:
        warehouse.load(listed("You", AERO, CALM) + listed("Barn", AERO, TERRA), DAY)
        before = state(warehouse)
        warehouse.decide((("You", "2"), ("Barn", "2"), True))
        header, row = command("warehouse", "review", "m.db", "--decided", cwd=tmp_path).stdout.decode().splitlines()
        assert row == f",You,2,{CALM},Barn,2,{TERRA},yes,yes"
        write("labels.csv", f"{header}\nwithdraw{row.replace('You', 'you')}")
        assert command("warehouse", "decide", "m.db", "labels.csv", cwd=tmp_path).returncode == 0
        assert (state(warehouse), warehouse.decisions()) == (before, [])
