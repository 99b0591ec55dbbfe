"""An offer's history stays its own, whatever its shop does to ids, names and files."""

import random
from datetime import date

import pytest

from elog import InputError
from elog.market import Market, Memory, Offer, Warehouse, match
from elog.market.matcher import matcher
from elog.market.matcher.identity import names_of
from elog.market.pair_tables import read_labels
from tests.support import command

AERO, CALM, DRIVE, SAW = "Norvik Aero NA-2820", "Sonora Calm SC-1420", "Granite Pocket GP-100", "Tessel saw TS-9"
EAN, OTHER_EAN = "4045827397809", "4045827401063"


def day(number):
    return date(2025, 9, number)


def rows(source, *listed):
    """Each is a name and a price, and its id is its row."""
    return [
        Offer(source, str(row), {"name": name, "price": f"{price} EUR"}) for row, (name, price) in enumerate(listed, 1)
    ]


def histories(warehouse, source="Barn"):
    market = Market(warehouse)
    series = {name: market.history(name).series.get(source) for name, _ in warehouse.listings()}
    return {name: {when.day: price for when, price in points} for name, points in series.items() if points}


@pytest.fixture
def warehouse(tmp_path):
    with Warehouse(tmp_path / "w.db") as opened:
        yield opened


def test_prices_stay_with_their_products_when_rows_shift(database):
    with Warehouse(database) as warehouse:
        warehouse.load(rows("Barn", (AERO, 749), (CALM, 139), (DRIVE, 75)), day(1))
        warehouse.load(rows("Barn", (SAW, 20), (AERO, 740), (f"{CALM} headphones", 135)), day(3))
        warehouse.load(rows("Barn", (DRIVE, 70), (SAW, 21), (AERO, 730)), day(4))
        warehouse.load(rows("Barn", (CALM, 137), (AERO, 745)), day(2))
        assert histories(warehouse) == {
            AERO: {1: 749, 2: 745, 3: 740, 4: 730},
            CALM: {1: 139, 2: 137, 3: 135, 4: None},
            DRIVE: {1: 75, 2: None, 4: 70},
            SAW: {3: 20, 4: 21},
        }
        ids = {name: offer.id for name, offer in warehouse.listings()}
        assert ids.pop(CALM).startswith("3 (earlier")
        assert ids == {DRIVE: "1", SAW: "2", AERO: "3"}


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        (("1", AERO, 749), ("1", "NORVIK Aero Notebook NA2820, silver", 699), True),
        (("1", "Granite drive 1 TB", 79), ("1", "Granite Drive (1000GB)", 30), True),
        (("1", "Oak gardn bench", 210), ("1", "Oak garden bench", 199), True),
        (("1", "Oak bench", 210), ("1", "Oak bench for the garden - SALE", 150), True),
        (("1", "Sonora Calm headphones", 139), ("1", "Sonora Calm Kopfhörer", 135), True),
        (("1", "Kettle", 30, EAN), ("7", "Wasserkocher", 30, EAN), True),
        (("1", AERO, 749), ("x9", AERO.upper(), 500), True),
        (("1", AERO, 749), ("1", "Norvik Aero NA-2830", 749), False),
        (("1", "Granite drive 1 TB", 79), ("1", "Granite drive 2 TB", 85), False),
        (("1", "Desk lamp, black", 20), ("1", "Desk lamp, white", 20), False),
        (("1", "Oak garden bench", 210), ("1", "Oak garden table", 390), False),
        (("1", AERO, 749), ("1", f"Sleeve for {AERO}", 29), False),
        (("1", "Kettle", 30, EAN), ("1", "Kettle", 30, OTHER_EAN), False),
        (("SKU-A77-B", "Lamp", 20), ("SKU-A77-B", "Saw", 20), False),
    ],
)
def test_what_is_the_same_offer(warehouse, before, after, same):
    memory, numbers = Memory(), set()
    for number, (id, name, price, *code) in enumerate((before, after), 1):
        offers = [Offer("Barn", id, {"name": name, "price": str(price), **dict(zip(["ean"], code, strict=False))})]
        warehouse.load(offers, day(number))
        numbers.add(match(offers, memory).products[0].number)
    assert len(histories(warehouse)) == len(numbers) == (1 if same else 2)


def test_namesakes_are_told_apart_by_their_other_columns(warehouse):
    def shirts(*sizes):
        return [
            Offer("Barn", str(row), {"name": "Shirt", "size": size, "price": str(len(size))})
            for row, size in enumerate(sizes)
        ]

    warehouse.load(shirts("S", "XL"), day(1))
    warehouse.load(shirts("XXL", "S", "XL"), day(2))
    assert sorted(list(prices.values()) for prices in histories(warehouse).values()) == [[1, 1], [2, 2], [3]]


def test_any_order_of_rows_and_days_gives_the_same_histories(tmp_path, catalogues):
    rng, stock = random.Random(0), catalogues((60,), 0)
    days = {number: rng.sample(range(60), 45) for number in range(1, 7)}
    wanted = sorted([(when, 1000 + 10 * item + when) for when in days if item in days[when]] for item in range(60))

    def listed(when):
        values = ({**stock[item].values, "cost": "", "price": str(1000 + 10 * item + when)} for item in days[when])
        return [Offer("Barn", str(row), each | {"date": str(day(when))}) for row, each in enumerate(values)]

    for at, loads in enumerate([[[1], [2], [3], [4], [5], [6]], [[4], [1], [6], [2, 5], [3]], [list(days)]]):
        with Warehouse(tmp_path / f"{at}.db") as warehouse:
            for load in loads:
                warehouse.load([offer for when in load for offer in listed(when)])
            found = ([point for point in each.items() if point[1]] for each in histories(warehouse).values())
            assert sorted(found) == wanted


def test_an_offer_that_has_ended_makes_way_for_its_successor(warehouse):
    warehouse.load(rows("You", (AERO, 799)) + rows("Barn", (AERO, 749)), day(1))
    warehouse.load([Offer("Barn", "new", {"name": "Aero NA2820 by Norvik", "price": "739 EUR"})], day(2))
    assert histories(warehouse) == {AERO: {1: 749, 2: 739}}


def test_a_memory_follows_shifted_rows_with_its_decisions(tmp_path):
    def run(*names, label=None):
        offers = rows("You", (AERO, 9), (CALM, 9), (DRIVE, 9)) + rows("Barn", *((name, 9) for name in names))
        memory = Memory.read(tmp_path / "m.json")
        if label:
            memory.follow(offers)
            memory.decide(("You", label[0]), ("Barn", label[1]), True)
        pairs = match(offers, memory).pairs
        memory.save(tmp_path / "m.json")
        return [pair.left.id + pair.right.id for pair in pairs]

    assert run(AERO, "Tessel Vault disk", label="32") == ["11", "32"]
    assert run("Tessel Vault disk", CALM, AERO) == ["13", "22", "31"]
    assert run(SAW, CALM) == ["22"]
    assert run("Tessel Vault disk", "Oak bench", label="12") == ["12", "31"]


def test_a_review_is_read_by_its_names_when_rows_have_shifted_since(write):
    review = write("r.csv", f"left_id,left_name,right_id,right_name\n1,{AERO},1,{CALM}\n")
    ours = rows("You", (f"{AERO} notebook", 9))
    assert list(read_labels(review, names_of(ours + rows("Barn", (SAW, 9), (CALM, 9))))) == [
        (("You", "1"), ("Barn", "2"), True)
    ]
    with pytest.raises(InputError, match=f"r.csv:2: the id '1' of Barn is now that of '{SAW}'"):
        list(read_labels(review, names_of(ours + rows("Barn", (SAW, 9)))))


def test_one_table_of_several_days_may_count_each_days_rows(write, tmp_path):
    days = [(1, AERO, 749, 1), (2, DRIVE, 75, 1), (1, CALM, 139, 2), (2, AERO, 739, 2)]
    write("barn.csv", "id,name,price,date\n" + "".join("{},{},{},2025-09-0{}\n".format(*row) for row in days))
    write("you.csv", f"id,name,price,date\n1,{AERO},799,2025-09-01\n")
    command("match", "you.csv", "barn.csv", "--prices", "p.csv", cwd=tmp_path)
    market = Market(tmp_path / "p.csv")
    prices = {name: [price for _, price in market.history(name).series["barn"]] for name in (AERO, DRIVE, CALM)}
    assert prices == {AERO: [749, 739], DRIVE: [75], CALM: [139]}


def test_a_days_files_add_up_until_one_replaces_them(database):
    first, second = rows("Barn", (AERO, 749), (CALM, 139)), rows("barn ", (DRIVE, 75))
    with Warehouse(database) as warehouse:
        warehouse.load(first, day(1))
        assert "kept from earlier loads of the day: 2" in str(warehouse.load(second, day(1)))
        warehouse.load(rows("Barn", (CALM, 129), (AERO, 749)), day(1))
        assert histories(warehouse) == {AERO: {1: 749}, CALM: {1: 129}, DRIVE: {1: 75}}
        assert [warehouse.load(first, day(1)).offers for _ in range(2)] == [2, 0]
        assert histories(warehouse)[CALM] == {1: 139}
        assert warehouse.load(first, day(1), replace=True).dropped == 1
        assert [row.product for row in Market(warehouse).grid().rows] == [AERO, CALM]
        assert Market(warehouse).sources == ["Barn"]


def test_two_files_of_one_load_may_both_count_their_rows(warehouse):
    warehouse.load(rows("Barn", (AERO, 749)) + rows("BARN", (CALM, 139)), day(1))
    assert histories(warehouse) == {AERO: {1: 749}, CALM: {1: 139}}


def test_the_first_of_two_files_ends_only_its_own_offers(warehouse):
    def vanished():
        return [(alert.date.day, alert.product) for alert in Market(warehouse).alerts() if alert.kind == "vanished"]

    warehouse.load(rows("Barn", (AERO, 749), (CALM, 139)), day(1))
    warehouse.load(rows("Barn", (DRIVE, 75), (SAW, 20)), day(1))
    warehouse.load(rows("Barn", (AERO, 749)), day(2))
    assert vanished() == [(2, CALM)]
    assert len(Market(warehouse).grid().rows) == 3
    warehouse.load(rows("Barn", (SAW, 20)), day(2))
    assert vanished() == [(2, DRIVE), (2, CALM)]
    for number in (3, 4):
        warehouse.load(rows("Barn", (AERO, 749)), day(number))
    assert vanished()[:-2] == [(4, SAW)]


def test_a_row_that_a_corrected_file_lacks_ends_the_next_day(warehouse):
    warehouse.load(rows("Barn", (AERO, 749), (CALM, 139)), day(1))
    for number in (1, 2):
        warehouse.load(rows("Barn", (AERO, 739)), day(number))
    assert histories(warehouse) == {AERO: {1: 739, 2: 739}, CALM: {1: 139, 2: None}}


def test_a_load_compares_only_what_is_new(warehouse, catalogues, monkeypatch):
    offers, compared = catalogues((700, 700), 500), []
    wanted = match(offers).pairs
    late = next(pair for pair in wanted if pair.score > 0.999)
    warehouse.load([offer for offer in offers if offer != late.right], day(1))
    score_pairs = matcher.score_pairs
    monkeypatch.setattr(
        matcher, "score_pairs", lambda records, *rest: compared.append(len(records)) or score_pairs(records, *rest)
    )
    assert warehouse.load([late.right], day(1), partial=["shop1"]).new_products == 0
    assert sum(compared) < 450
    warehouse.load(offers, day(2))
    compared.clear()
    renumbered = [Offer(offer.source, f"{row}", offer.values) for row, offer in enumerate(offers)]
    assert (warehouse.load(renumbered, day(3)).new_products, compared) == (0, [])
